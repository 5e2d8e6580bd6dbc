#include "server/addresses.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

#include "api/parameter.h"

static const char *parse_path(const char *path, struct address *address) {
    struct sockaddr_un *local = (struct sockaddr_un *)&address->socket;
    if (!*path || strlen(path) >= sizeof local->sun_path)
        return "unix:PATH with a path of 1 to 107 bytes";
    local->sun_family = AF_UNIX;
    memcpy(local->sun_path, path, strlen(path) + 1);
    address->size = sizeof *local;
    address->is_local = true;
    return NULL;
}

const char *address_parse(const char *text, struct address *address) {
    static const char expected[] =
        "HOST:PORT with a host that resolves, as in 127.0.0.1:8080, or unix:PATH";
    address->text = text;
    if (strncmp(text, "unix:", 5) == 0)
        return parse_path(text + 5, address);
    const char *colon = strrchr(text, ':');
    double port;
    if (!colon || !read_number(colon + 1, &port) || port < 0 || port > UINT16_MAX)
        return expected;
    bool bracketed = text[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
    // "localhost" often resolves to ::1 first, where clients that try 127.0.0.1 would find nothing.
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICSERV,
                                     .ai_family = bracketed ? AF_INET6 : AF_INET,
                                     .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(host, colon + 1, &hints, &found) != 0)
        return expected;
    memcpy(&address->socket, found->ai_addr, address->size = found->ai_addrlen);
    freeaddrinfo(found);
    address->is_local =
        bracketed ? IN6_IS_ADDR_LOOPBACK(&((struct sockaddr_in6 *)&address->socket)->sin6_addr)
                  : ntohl(((struct sockaddr_in *)&address->socket)->sin_addr.s_addr) >> 24 == 127;
    return NULL;
}

static bool copy_unescaped(char *to, size_t room, const char *start, const char *end) {
    bool fits = (size_t)snprintf(to, room, "%.*s", (int)(end - start), start) < room;
    MHD_http_unescape(to);
    return fits;
}

// Reads digits after `mark`, if that comes next.
static const char *read_suffix(const char *text, char mark, unsigned *number) {
    char *end = (char *)text;
    if (*text == mark && isdigit((unsigned char)text[1])) {
        unsigned long value = strtoul(text + 1, &end, 10);
        *number = (unsigned)LESSER(value, UINT16_MAX + 1);
    }
    return end;
}

const char *store_address_parse(const char *text, struct store_address *store) {
    static const char expected[] =
        "memory or redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], without TLS";
    if (strcasecmp(text, "memory") == 0)
        return NULL;
    if (strncasecmp(text, "redis://", 8) != 0 && strncasecmp(text, "valkey://", 9) != 0)
        return expected;
    const char *host = strchr(text, '/') + 2, *at = strrchr(host, '@');
    if (at) {
        const char *colon = memchr(host, ':', (size_t)(at - host));
        if (!copy_unescaped(store->user, sizeof store->user, host, colon ? colon : host) ||
            !copy_unescaped(store->password, sizeof store->password, colon ? colon + 1 : host, at))
            return expected;
        host = at + 1;
    }
    bool is_bracketed = *host == '[' && strchr(host, ']');
    const char *end = host + strcspn(host, is_bracketed ? "]" : ":/");
    store->port = 6379;
    const char *rest =
        read_suffix(read_suffix(end + is_bracketed, ':', &store->port), '/', &store->database);
    bool is_valid = copy_unescaped(store->host, sizeof store->host, host + is_bracketed, end) &&
                    *store->host && store->port && store->port <= UINT16_MAX && !rest[*rest == '/'];
    return is_valid ? NULL : expected;
}
