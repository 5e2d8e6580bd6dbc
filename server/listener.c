#include "server/listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

enum { RETRY_MICROSECONDS = 10000 };

static void *accept_connections(void *argument) {
    const struct listener *listener = argument;
    for (;;) {
        struct sockaddr_storage peer;
        socklen_t size = sizeof peer;
        int client = accept4(listener->socket, (struct sockaddr *)&peer, &size, SOCK_CLOEXEC);
        if (client >= 0) // The daemon closes it, even on failure.
            MHD_add_connection(listener->daemon, client, (struct sockaddr *)&peer, size);
        else if (errno == EINVAL) // The socket has been shut.
            return NULL;
        else if (errno != ECONNABORTED) // Out of files or memory, for now.
            usleep(RETRY_MICROSECONDS);
    }
}

static unsigned port_of(const struct sockaddr_storage *address) {
    return ntohs(((const struct sockaddr_in *)address)->sin_port); // The same place in IPv6.
}

static bool open_socket(struct listener *listener, struct sockaddr_storage address) {
    socklen_t size = sizeof address;
    int on = 1;
    listener->socket = socket(address.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener->socket < 0 ||
        setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(listener->socket, (struct sockaddr *)&address, size) != 0 ||
        listen(listener->socket, SOMAXCONN) != 0 ||
        getsockname(listener->socket, (struct sockaddr *)&address, &size) != 0)
        return false;
    listener->port = port_of(&address);
    return true;
}

bool listener_start(struct listener *listener, const struct address *address,
                    struct MHD_Daemon *daemon, struct error *error) {
    listener->daemon = daemon;
    int failure = open_socket(listener, address->socket)
                      ? pthread_create(&listener->thread, NULL, accept_connections, listener)
                      : errno;
    if (!failure)
        return true;
    if (listener->socket >= 0)
        close(listener->socket);
    return FAIL(error, ERROR_BACKEND_FAILURE, "Cannot listen on %s:%u: %s.", address->host,
                port_of(&address->socket), strerror(failure));
}

void listener_stop(struct listener *listener) {
    shutdown(listener->socket, SHUT_RDWR);
    pthread_join(listener->thread, NULL);
    close(listener->socket);
}
