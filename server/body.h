// A request's body: gathered into one pooled buffer, then read by its content type.
#ifndef PIXGAUGE_SERVER_BODY_H
#define PIXGAUGE_SERVER_BODY_H

#include "api/request.h"

// Set the first four members and zero the rest. The owner releases `buffer`.
struct body {
    struct pool *pool;
    uint64_t limit;
    bool is_for_gpu;
    const char *content_type; // In the request's arena, or NULL.
    struct buffer buffer;
    size_t size, room;
    struct list runs; // For multipart_read, in the request's arena.
};

// Whether a body of this size could ever be taken.
bool body_check_size(const struct body *body, uint64_t size, struct error *error);

// The room that it would make in order to grow to this size.
size_t body_room_for(const struct body *body, size_t size);

// Makes room for a body of this size in all.
bool body_reserve(struct body *body, uint64_t size, struct error *error);

bool body_append(struct body *body, struct request *request, struct slice piece,
                 struct error *error);

// Whether the body is one raw image, going by the request's fields so far.
bool body_is_raw_image(const struct body *body, const struct request *request);

// Adds the body's images and parameters to the request.
bool body_read(const struct body *body, struct request *request);

#endif
