// Takes a fuzzed body through the steps that the server does.
#ifndef PIXGAUGE_TESTS_FUZZ_REQUESTS_H
#define PIXGAUGE_TESTS_FUZZ_REQUESTS_H

#include "api/endpoint.h"
#include "server/body.h"
#include "tests/fuzz/fuzz.h"

static inline void open_small_request(struct request *request, const struct endpoint *endpoint) {
    struct decode_options limits = small_decode_options();
    request_open(request, endpoint, limits.pool, limits.max_pixels);
}

static inline void close_small_request(struct request *request) {
    struct pool *pool = request->decoding.pool;
    request_close(request);
    REQUIRE(pool_bytes_on_loan(pool) == 0);
    pool_destroy(pool);
}

// Reads the body, resolves the parameters, decodes every part and closes the request. Each step
// must fail exactly when it leaves an error.
static inline void finish_request(struct request *request, const char *content_type,
                                  const uint8_t *data, size_t size) {
    struct body body = {.content_type = content_type, .buffer.data = (uint8_t *)data, .size = size};
    bool is_valid = body_read(&body, request) && request_resolve(request);
    REQUIRE(is_valid == !request->error.code);
    for (enum role role = 0; is_valid && role < ROLE_COUNT; role++)
        for (size_t index = 0; index < request->parts[role].count; index++) {
            request_decode(request, role, index);
            const struct part *part = request_part(request, role, index);
            REQUIRE(part->is_id || part->error.code || part->image.origin);
        }
    close_small_request(request);
}

#endif
