// A request to an operation, whichever way it came: named values, and images with a role.
//
// One thread fills it and resolves it. After that, threads may decode different parts at once.
#ifndef PIXGAUGE_API_REQUEST_H
#define PIXGAUGE_API_REQUEST_H

#include <cjson/cJSON.h>

#include "api/id.h"
#include "api/json.h"
#include "compute/batch.h"
#include "compute/decode/decode.h"

enum { MAX_IMAGES = 10000, MAX_TEMPLATES = 4096, MAX_FIELDS = 256, MAX_FIELD_BYTES = 2 << 20 };

enum { MAX_NAME_BYTES = 1024 };

// Each value costs cJSON a node of 64 bytes or more, so their number is bounded before parsing.
enum { MAX_JSON_VALUES = 200000 };

enum role { ROLE_IMAGE, ROLE_TEMPLATE, ROLE_TEMPLATE_MASK, ROLE_MASK, ROLE_REFERENCE, ROLE_COUNT };

extern const char *const role_names[ROLE_COUNT + 1], *const id_names[ROLE_COUNT + 1];

struct slice {
    const char *data;
    size_t size;
};

struct field {
    const char *name, *text;
};

struct part {
    const char *name; // The file's name, the id, or the part's index.
    struct slice bytes;
    bool is_base64;
    struct buffer decoded_base64;
    struct image image;
    struct error error;

    bool is_id;   // It names a stored image, which the server finds.
    void *record; // The server's hold on a stored image.
    // Of an image that this request has stored.
    char id[ID_BYTES];
    double seconds_left;
};

struct request {
    const struct endpoint *endpoint;
    struct arena arena;
    struct error error;
    struct list fields, parts[ROLE_COUNT];
    struct list ids[ROLE_COUNT]; // Of text. They become parts after the uploads.
    size_t upload_count, id_count;
    cJSON *json;
    bool can_leave_jpeg; // The backend has `jpeg_engines`.
    size_t json_bytes;   // Charged to the pool for `json`.

    // Set by request_resolve.
    struct decode_options decoding;
    struct query query;
    const struct endpoint *steps[MAX_STEPS]; // For each of the query's steps.
    double ttl;                              // Of the images that it stores.
    bool renders;                            // The reply is a file from the endpoint, not JSON.
};

// The request must not move afterwards.
void request_open(struct request *request, const struct endpoint *endpoint, struct pool *pool,
                  uint64_t max_pixels);
void request_close(struct request *request);

// Those below that return false leave the reason in `request->error`.

// Names and text are copied. The bytes of an image must outlive the request.
bool request_add_field(struct request *request, struct slice name, struct slice text);
bool request_add_part(struct request *request, enum role role, struct slice name,
                      struct slice bytes, bool is_base64);
bool request_add_json(struct request *request, struct slice body);

// Makes parts of the ids. Resolving does that.
bool request_add_ids(struct request *request);

// The role of this name, or ROLE_COUNT.
enum role role_named(struct slice name);

// A parameter's text, or NULL.
const char *request_field(const struct request *request, const char *name);

// Reads the parameters, and checks that they and the parts suit the operation.
bool request_resolve(struct request *request);

static inline struct part *request_part(const struct request *request, enum role role,
                                        size_t index) {
    return index < request->parts[role].count ? (struct part *)request->parts[role].items + index
                                              : NULL;
}

// A failure goes to the part's own error.
void request_decode(const struct request *request, enum role role, size_t index);

// The parts other than images, which every image needs. Decode them all, then check them.
size_t request_side_count(const struct request *request);
const struct part *request_decode_side(const struct request *request, size_t index);
bool request_check_sides(struct request *request);

static inline size_t part_held_bytes(const struct part *part) {
    return part->image.storage.capacity + part->decoded_base64.capacity;
}

void part_release(struct part *part);

#endif
