// The headers that requests are checked by, and those that replies carry.
#ifndef PIXGAUGE_SERVER_HEADERS_H
#define PIXGAUGE_SERVER_HEADERS_H

#include <microhttpd.h>

#include "server/call.h"

// Or NULL.
static inline const char *header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

// `key` is NULL if none is needed.
bool headers_authorize(struct MHD_Connection *connection, const char *key, struct error *error);

bool headers_check_encoding(struct MHD_Connection *connection, struct error *error);

// `timing` may be NULL.
void headers_add(struct MHD_Response *response, struct MHD_Connection *connection,
                 const struct reply *reply, const char *backend, const struct timing *timing);

#endif
