#include "server/listener.h"

#include <errno.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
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

static const char *path_of(const struct address *address) {
    const struct sockaddr_un *local = (const struct sockaddr_un *)&address->socket;
    return local->sun_family == AF_UNIX ? local->sun_path : NULL;
}

// A daemon that was killed leaves its socket's file behind.
static void remove_if_stale(const struct address *address) {
    struct stat file;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probe < 0)
        return;
    if (connect(probe, (const struct sockaddr *)&address->socket, address->size) != 0 &&
        errno == ECONNREFUSED && lstat(path_of(address), &file) == 0 && S_ISSOCK(file.st_mode))
        unlink(path_of(address));
    close(probe);
}

static bool open_socket(struct listener *listener, const struct address *address) {
    struct sockaddr_in6 bound = {0};
    socklen_t size = sizeof bound;
    int on = 1;
    if (path_of(address))
        remove_if_stale(address);
    listener->socket = socket(address->socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener->socket < 0 ||
        setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(listener->socket, (const struct sockaddr *)&address->socket, address->size) != 0 ||
        listen(listener->socket, SOMAXCONN) != 0 ||
        getsockname(listener->socket, (struct sockaddr *)&bound, &size) != 0)
        return false;
    const char *text = address->text;
    if (path_of(address))
        snprintf(listener->url, sizeof listener->url, "%s", text);
    else // The port is at the same place in IPv4.
        snprintf(listener->url, sizeof listener->url, "http://%.*s:%u",
                 (int)(strrchr(text, ':') - text), text, ntohs(bound.sin6_port));
    return true;
}

bool listener_start(struct listener *listener, const struct address *address,
                    struct MHD_Daemon *daemon, struct error *error) {
    listener->daemon = daemon;
    listener->address = address;
    int failure = open_socket(listener, address)
                      ? pthread_create(&listener->thread, NULL, accept_connections, listener)
                      : errno;
    if (!failure)
        return true;
    if (listener->socket >= 0)
        close(listener->socket);
    return FAIL(error, ERROR_BACKEND_FAILURE, "Cannot listen on %s: %s.", address->text,
                strerror(failure));
}

void listener_stop(struct listener *listener) {
    if (path_of(listener->address))
        unlink(path_of(listener->address));
    shutdown(listener->socket, SHUT_RDWR);
    pthread_join(listener->thread, NULL);
    close(listener->socket);
}
