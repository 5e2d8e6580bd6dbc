// The uploads in progress. libmicrohttpd misses a client's leaving if the close arrives together
// with its last bytes, and the body's memory would then stay on loan until the idle timeout.
// Any thread may call these functions.
#ifndef PIXGAUGE_SERVER_UPLOADS_H
#define PIXGAUGE_SERVER_UPLOADS_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/queue.h>

// Zeroed, it is in no list.
struct upload {
    int socket;
    bool is_listed;
    LIST_ENTRY(upload) link;
};

// Initialise the lock and zero the rest.
struct uploads {
    pthread_mutex_t lock;
    LIST_HEAD(, upload) list;
};

// The socket must stay open until the upload is removed.
void uploads_add(struct uploads *uploads, struct upload *upload, int socket);

// Does nothing if the upload is not listed.
void uploads_remove(struct uploads *uploads, struct upload *upload);

// Makes libmicrohttpd look again at each connection whose client has gone.
void uploads_sweep(struct uploads *uploads);

#endif
