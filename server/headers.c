#include "server/headers.h"

#include <ctype.h>
#include <nettle/memops.h>
#include <nettle/sha2.h>
#include <string.h>
#include <sys/random.h>

enum { MAX_REQUEST_ID = 200 };

static void digest(const char *text, uint8_t hash[SHA256_DIGEST_SIZE]) {
    struct sha256_ctx context;
    sha256_init(&context);
    sha256_update(&context, strlen(text), (const uint8_t *)text);
    sha256_digest(&context, SHA256_DIGEST_SIZE, hash);
}

bool headers_authorize(struct MHD_Connection *connection, const char *key, struct error *error) {
    if (!key)
        return true;
    const char *given = header(connection, "Authorization");
    if (!given || strncasecmp(given, "Bearer ", 7) != 0)
        return FAIL(error, ERROR_UNAUTHORIZED,
                    "This server needs a key. Send the header \"Authorization: Bearer KEY\".");
    // Hashes are compared, so that the time taken tells nothing of the key's length either.
    uint8_t expected[SHA256_DIGEST_SIZE], actual[SHA256_DIGEST_SIZE];
    digest(key, expected);
    digest(given + 7 + strspn(given + 7, " "), actual);
    return memeql_sec(expected, actual, sizeof actual) ||
           FAIL(error, ERROR_UNAUTHORIZED, "The key is not this server's.");
}

bool headers_check_encoding(struct MHD_Connection *connection, struct error *error) {
    const char *encoding = header(connection, "Content-Encoding");
    return !encoding || strcasecmp(encoding, "identity") == 0 ||
           FAIL(error, ERROR_UNSUPPORTED_FORMAT,
                "Content-Encoding: %.40s is not supported. Send the body as it is.", encoding);
}

static bool is_echoable(const char *id) {
    size_t length = 0;
    while (id && isprint((unsigned char)id[length]))
        length++;
    return length && length <= MAX_REQUEST_ID && !id[length];
}

// An id names a request in logs and guards nothing, so a count after a random prefix will do.
static const char *new_request_id(char room[static 33]) {
    static _Thread_local uint64_t prefix, count;
    if (!count++ && getrandom(&prefix, sizeof prefix, 0) < 0)
        prefix = (uintptr_t)&prefix;
    snprintf(room, 33, "%016jx%08jx", prefix, count);
    return room;
}

void headers_add(struct MHD_Response *response, struct MHD_Connection *connection,
                 const struct reply *reply, const char *backend, const struct timing *timing) {
    char text[96 + 3 * NUMBER_BYTES];
    const char *id = header(connection, "X-Request-Id");
    MHD_add_response_header(response, "Content-Type", reply->content_type);
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "Pixgauge-Backend", backend);
    MHD_add_response_header(response, "X-Request-Id", is_echoable(id) ? id : new_request_id(text));
    if (timing) {
        char *end = print_real(stpcpy(text, "decode;dur="), rint(timing->decode * 1e6) / 1e3);
        end = print_real(stpcpy(end, ", queue;dur="), rint(timing->queue * 1e6) / 1e3);
        *print_real(stpcpy(end, ", compute;dur="), rint(timing->compute * 1e6) / 1e3) = '\0';
        MHD_add_response_header(response, "Server-Timing", text);
    }
    if (reply->status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    if (reply->status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "1");
}
