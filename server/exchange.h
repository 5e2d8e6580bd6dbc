// One request and its reply, on a connection's thread. That thread only moves bytes: a call is
// handed on with its connection suspended.
#ifndef PIXGAUGE_SERVER_EXCHANGE_H
#define PIXGAUGE_SERVER_EXCHANGE_H

#include <microhttpd.h>

#include "server/clients.h"

// What the connections of one daemon share.
struct exchanges {
    struct clients clients;
    atomic_size_t resuming; // Threads that still use the daemon, though their request may be over.
};

// libmicrohttpd's callbacks. Each takes the `struct exchanges` first.

void exchange_connection(void *exchanges, struct MHD_Connection *connection, void **state,
                         enum MHD_ConnectionNotificationCode change);

void *exchange_begin(void *exchanges, const char *target, struct MHD_Connection *connection);

enum MHD_Result exchange_continue(void *exchanges, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *size, void **state);

void exchange_end(void *exchanges, struct MHD_Connection *connection, void **state,
                  enum MHD_RequestTerminationCode reason);

#endif
