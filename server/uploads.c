#include "server/uploads.h"

#include <poll.h>
#include <sys/socket.h>

void uploads_add(struct uploads *uploads, struct upload *upload, int socket) {
    pthread_mutex_lock(&uploads->lock);
    *upload = (struct upload){socket, .is_listed = true};
    LIST_INSERT_HEAD(&uploads->list, upload, link);
    pthread_mutex_unlock(&uploads->lock);
}

void uploads_remove(struct uploads *uploads, struct upload *upload) {
    if (!upload->is_listed)
        return;
    pthread_mutex_lock(&uploads->lock);
    LIST_REMOVE(upload, link);
    pthread_mutex_unlock(&uploads->lock);
    upload->is_listed = false;
}

void uploads_sweep(struct uploads *uploads) {
    pthread_mutex_lock(&uploads->lock);
    for (struct upload *upload = LIST_FIRST(&uploads->list); upload;
         upload = LIST_NEXT(upload, link)) {
        // Shutting a side that the client has closed loses nothing, and raises a new epoll event.
        if (poll(&(struct pollfd){upload->socket, .events = POLLRDHUP}, 1, 0) > 0)
            shutdown(upload->socket, SHUT_RD);
    }
    pthread_mutex_unlock(&uploads->lock);
}
