#include "server/headers.h"

#include <ctype.h>
#include <string.h>
#include <sys/random.h>

#include "api/times.h"

bool headers_check_encoding(struct MHD_Connection *connection, struct error *error) {
    const char *encoding = header(connection, "Content-Encoding");
    return !encoding || strcasecmp(encoding, "identity") == 0 ||
           FAIL(error, ERROR_UNSUPPORTED_FORMAT,
                "Content-Encoding: %.40s is not supported. Send the body as it is.", encoding);
}

// There may be several Prefer headers, each a list of preferences with parameters.
static enum MHD_Result find_async(void *is_found, enum MHD_ValueKind kind, const char *name,
                                  const char *value) {
    static const char wanted[] = "respond-async";
    (void)kind;
    while (strcasecmp(name, "Prefer") == 0 && value && *(value += strspn(value, ", \t"))) {
        size_t length = strcspn(value, ",;= \t");
        *(bool *)is_found |= length == strlen(wanted) && strncasecmp(value, wanted, length) == 0;
        value += strcspn(value, ",");
    }
    return MHD_YES;
}

bool headers_prefer_async(struct MHD_Connection *connection) {
    bool is_found = false;
    MHD_get_connection_values(connection, MHD_HEADER_KIND, find_async, &is_found);
    return is_found;
}

void headers_find_id(struct MHD_Connection *connection, char id[static MAX_REQUEST_ID + 1]) {
    const char *given = header(connection, "X-Request-Id");
    size_t length = 0;
    while (given && isprint((unsigned char)given[length]))
        length++;
    if (length && length <= MAX_REQUEST_ID && !given[length]) {
        memcpy(id, given, length + 1);
        return;
    }
    // An id names a request in logs and guards nothing, so a count after a random prefix will do.
    static _Thread_local uint64_t prefix, count;
    if (!count++ && getrandom(&prefix, sizeof prefix, 0) < 0)
        prefix = (uintptr_t)&prefix;
    snprintf(id, MAX_REQUEST_ID + 1, "%016jx%08jx", prefix, count);
}

bool headers_are_preflight(struct MHD_Connection *connection, const char *method,
                           const struct access *access) {
    return strcmp(method, "OPTIONS") == 0 && header(connection, "Access-Control-Request-Method") &&
           access_allows_origin(access, header(connection, "Origin"));
}

void headers_add(struct MHD_Response *response, const struct reply *reply, const char *backend,
                 const struct summary *summary) {
    if (reply->content_type)
        MHD_add_response_header(response, "Content-Type", reply->content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Pixgauge-Backend", backend);
    MHD_add_response_header(response, "X-Request-Id", summary->id);
    if (summary->is_timed) {
        char text[64 + 3 * NUMBER_BYTES];
        char *end = print_milliseconds(stpcpy(text, "decode;dur="), summary->timing.decode);
        end = print_milliseconds(stpcpy(end, ", queue;dur="), summary->timing.queue);
        *print_milliseconds(stpcpy(end, ", compute;dur="), summary->timing.compute) = '\0';
        MHD_add_response_header(response, "Server-Timing", text);
    }
    if (*reply->location)
        MHD_add_response_header(response, "Location", reply->location);
    if (reply->status == MHD_HTTP_ACCEPTED)
        MHD_add_response_header(response, "Preference-Applied", "respond-async");
    if (reply->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (reply->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "1");
}

void headers_add_origin(struct MHD_Response *response, struct MHD_Connection *connection,
                        const struct access *access, bool is_preflight) {
    if (!access->origins)
        return;
    const char *origin = header(connection, "Origin");
    MHD_add_response_header(response, "Vary", "Origin");
    if (!access_allows_origin(access, origin))
        return;
    MHD_add_response_header(response, "Access-Control-Allow-Origin", origin);
    if (!is_preflight) {
        MHD_add_response_header(
            response, "Access-Control-Expose-Headers",
            "Location, Pixgauge-Backend, Retry-After, Server-Timing, X-Request-Id");
        return;
    }
    const char *asked = header(connection, "Access-Control-Request-Headers");
    if (asked)
        MHD_add_response_header(response, "Access-Control-Allow-Headers", asked);
    MHD_add_response_header(response, "Access-Control-Allow-Methods", "GET, POST, DELETE");
    MHD_add_response_header(response, "Access-Control-Max-Age", "7200");
}
