#include "server/probe.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { PROBE_SECONDS = 5 };

// On Linux, a connection to the wildcard address goes to loopback.
bool probe_health(const struct address *address, struct error *error) {
    static const char request[] = "GET /healthz HTTP/1.0\r\n\r\n";
    char status[sizeof "HTTP/1.1 200"] = "";
    struct timeval limit = {.tv_sec = PROBE_SECONDS};
    int server = socket(address->socket.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool is_answered =
        server >= 0 && setsockopt(server, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
        setsockopt(server, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
        connect(server, (const struct sockaddr *)&address->socket, address->size) == 0 &&
        send(server, request, strlen(request), MSG_NOSIGNAL) > 0 &&
        recv(server, status, sizeof status - 1, MSG_WAITALL) >= 0;
    if (!is_answered)
        error_set(error, ERROR_BACKEND_FAILURE, "No answer from %s: %s.", address->text,
                  strerror(errno == EAGAIN || errno == EINPROGRESS ? ETIMEDOUT : errno));
    else if (strcmp(status + strlen("HTTP/1.1"), " 200") != 0)
        error_set(error, ERROR_BACKEND_FAILURE, "%s is not healthy: it answers \"%s\".",
                  address->text, status);
    // Reading to the end keeps the daemon from logging a client that left.
    for (char rest[512]; is_answered && recv(server, rest, sizeof rest, 0) > 0;)
        continue;
    if (server >= 0)
        close(server);
    return !error->code;
}
