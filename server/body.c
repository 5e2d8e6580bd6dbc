#include "server/body.h"

#include <ctype.h>
#include <microhttpd.h>
#include <string.h>

#include "api/parameter.h"
#include "server/multipart.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { UNCACHED_BYTES = 1 << 20, CACHE_LINE = 64, BLOCK_BYTES = 1024 };

bool body_check_size(const struct body *body, uint64_t size, struct error *error) {
    uint64_t limit = LESSER(body->limit, pool_budget(body->pool));
    return size <= limit ||
           FAIL(error, ERROR_TOO_LARGE,
                "The body has %ju bytes or more, and the limit is %ju. Send less at a time, or "
                "raise the server's %s.",
                size, limit, limit == body->limit ? "--max-body" : "--memory");
}

// A body grows to powers of two, so that whether it fits does not depend on how it is cut.
size_t body_room_for(const struct body *body, size_t size) {
    size_t room = body->room ? 1 : size;
    while (room < size)
        room *= 2;
    return GREATER(size, LESSER(room, body->limit));
}

bool body_reserve(struct body *body, uint64_t size, struct error *error) {
    if (size <= body->room)
        return true;
    struct buffer larger;
    size_t room = body_room_for(body, size);
    if (!body_check_size(body, size, error))
        return false;
    // Both copies are needed at once, and that they can never fit is no reason to try again.
    pool_begin_work(body->pool, body->buffer.capacity, 0);
    bool has_room = pool_acquire(body->pool, room, &larger, error);
    pool_end_work();
    if (!has_room)
        return false;
    if (body->size)
        memcpy(larger.data, body->buffer.data, body->size);
    buffer_release(&body->buffer);
    body->buffer = larger;
    body->room = room;
    return true;
}

static const char MULTIPART[] = "multipart/form-data", JSON[] = "application/json";

static bool has_type(const struct body *body, const char *type) {
    const char *content_type = body->content_type;
    size_t length = strlen(type);
    return content_type && strncasecmp(content_type, type, length) == 0 &&
           strchr("; \t", content_type[length]);
}

// A long body that a GPU will fetch is written past the cache. Otherwise the processor first reads
// each line that it is about to overwrite, and drops the sockets' buffers to make room for it.
static void copy_in(struct body *body, const char *bytes, size_t size) {
    uint8_t *to = body->buffer.data + body->size;
    size_t done = 0;
#ifdef __SSE2__
    if (body->is_for_gpu && body->room >= UNCACHED_BYTES) {
        done = LESSER(round_up(body->size, CACHE_LINE) - body->size, size);
        memcpy(to, bytes, done);
        for (size_t end = size - (size - done) % CACHE_LINE; done < end; done += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + done),
                             _mm_loadu_si128((const __m128i *)(bytes + done)));
    }
#endif
    memcpy(to + done, bytes + done, size - done);
    body->size += size;
}

// Copying and searching take turns, so that each block is searched while its stores drain.
static bool copy_and_skim(struct body *body, struct arena *arena, struct slice piece) {
    size_t run_start = body->size;
    for (size_t done = 0, size; done < piece.size; done += size) {
        size_t start = body->size;
        size = LESSER(BLOCK_BYTES - start % BLOCK_BYTES, piece.size - done);
        copy_in(body, piece.data + done, size);
        if (!multipart_may_have_boundary(piece, done, size))
            continue;
        if (!multipart_add_run(&body->runs, arena, run_start, start - run_start))
            return false;
        run_start = body->size;
    }
    return multipart_add_run(&body->runs, arena, run_start, body->size - run_start);
}

bool body_append(struct body *body, struct request *request, struct slice piece,
                 struct error *error) {
    if (!body_reserve(body, body->size + piece.size, error))
        return false;
    if (!has_type(body, MULTIPART))
        copy_in(body, piece.data, piece.size);
    else if (!copy_and_skim(body, &request->arena, piece))
        *error = request->error;
#ifdef __SSE2__
    _mm_sfence();
#endif
    return !error->code;
}

// curl labels every body a form unless told otherwise, so the bytes decide: "name=" and then text.
static bool is_form(struct slice bytes) {
    size_t index = 0;
    while (index < bytes.size &&
           (isalpha((unsigned char)bytes.data[index]) || bytes.data[index] == '_'))
        index++;
    if (!index || index == bytes.size || bytes.data[index] != '=')
        return false;
    while (index < bytes.size &&
           (isprint((unsigned char)bytes.data[index]) || isspace((unsigned char)bytes.data[index])))
        index++;
    return index == bytes.size;
}

static struct slice unescaped(char *text) {
    for (char *plus = text; (plus = strchr(plus, '+'));)
        *plus = ' ';
    return (struct slice){text, MHD_http_unescape(text)};
}

static bool read_form(struct request *request, struct slice bytes) {
    char *rest = copy_trimmed(&request->arena, bytes.data, bytes.size);
    for (char *value; (value = strsep(&rest, "&"));) {
        char *name = strsep(&value, "=");
        if (value && *value && !request_add_field(request, unescaped(name), unescaped(value)))
            return false;
    }
    return !request->error.code;
}

bool body_is_raw_image(const struct body *body, const struct request *request) {
    return request_field(request, "width") && !has_type(body, MULTIPART) && !has_type(body, JSON);
}

bool body_read(const struct body *body, struct request *request) {
    struct slice bytes = {(const char *)body->buffer.data, body->size};
    if (!bytes.size)
        return true;
    if (has_type(body, MULTIPART))
        return multipart_read(request, body->content_type, bytes, body->runs);
    if (has_type(body, JSON))
        return request_add_json(request, bytes);
    if (has_type(body, "application/x-www-form-urlencoded") && !body_is_raw_image(body, request) &&
        is_form(bytes))
        return read_form(request, bytes);
    return request_add_part(request, ROLE_IMAGE, (struct slice){"", 0}, bytes, false);
}
