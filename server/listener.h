// Accepts connections on a thread of its own, and deals them out to libmicrohttpd's threads. Left
// to accept for themselves, a few of those take most of a burst and keep it for good.
#ifndef PIXGAUGE_SERVER_LISTENER_H
#define PIXGAUGE_SERVER_LISTENER_H

#include <microhttpd.h>
#include <pthread.h>

#include "server/settings.h"

struct listener {
    struct MHD_Daemon *daemon;
    int socket;
    const struct address *address;
    char url[NI_MAXHOST + 16]; // With the port that the system picked, if the address has 0.
    pthread_t thread;
};

// The listener must not move until it is stopped.
bool listener_start(struct listener *listener, const struct address *address,
                    struct MHD_Daemon *daemon, struct error *error);

void listener_stop(struct listener *listener);

#endif
