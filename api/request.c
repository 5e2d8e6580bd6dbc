// Collects a request's fields and parts, and decodes the parts.
#include "api/request.h"

#include <stdio.h>
#include <string.h>

#include "api/base64.h"
#include "api/parameter.h"

enum { ARENA_BLOCK_BYTES = 8 << 10 };

const char *const role_names[] = {"image", "template", "template_mask", "mask", "reference", NULL};

const char *const id_names[] = {"image_id", "template_id",  "template_mask_id",
                                "mask_id",  "reference_id", NULL};

static const size_t most_parts[ROLE_COUNT] = {MAX_IMAGES, MAX_TEMPLATES, MAX_TEMPLATES, 1, 1};

void request_open(struct request *request, const struct endpoint *endpoint, struct pool *pool,
                  uint64_t max_pixels) {
    *request = (struct request){
        .endpoint = endpoint,
        .arena = {pool, &request->error, .block_bytes = ARENA_BLOCK_BYTES},
        .decoding = {pool, max_pixels, .raw.channels = 1},
    };
}

void part_release(struct part *part) {
    image_release(&part->image);
    buffer_release(&part->decoded_base64);
}

void request_close(struct request *request) {
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        for (size_t index = 0; index < request->parts[role].count; index++)
            part_release(request_part(request, role, index));
        request->parts[role].count = 0;
    }
    cJSON_Delete(request->json);
    request->json = NULL;
    pool_refund(request->arena.pool, request->json_bytes);
    request->json_bytes = 0;
    arena_clear(&request->arena);
}

enum role role_named(struct slice name) {
    enum role role = 0;
    while (role < ROLE_COUNT && (strlen(role_names[role]) != name.size ||
                                 memcmp(role_names[role], name.data, name.size) != 0))
        role++;
    return role;
}

const char *request_field(const struct request *request, const char *name) {
    const struct field *fields = request->fields.items;
    for (size_t index = 0; index < request->fields.count; index++) {
        if (strcmp(fields[index].name, name) == 0)
            return fields[index].text;
    }
    return NULL;
}

static bool check_count(struct request *request, enum role role, size_t count) {
    return count < most_parts[role] ||
           FAIL(&request->error, count > 1 ? ERROR_TOO_LARGE : ERROR_INVALID_PARAMETER,
                "A request takes at most %zu of \"%s\". Send the others in another request.", count,
                role_names[role]);
}

// Unlike other parameters, these may be repeated. Brackets and quotes are what a JSON array becomes
// in a form field.
static bool add_id_field(struct request *request, enum role role, char *text) {
    struct list *ids = &request->ids[role];
    size_t before = ids->count;
    for (char *id, *rest; (id = strtok_r(text, ", \t\r\n[]\"", &rest)); text = NULL) {
        const char **entry = check_count(request, role, ids->count)
                                 ? LIST_PUSH(ids, &request->arena, const char *)
                                 : NULL;
        if (!entry)
            return false;
        *entry = id;
    }
    return ids->count > before ||
           FAIL(&request->error, ERROR_INVALID_PARAMETER,
                "%s must be one id or more from POST /v1/images, but it is empty.", id_names[role]);
}

bool request_add_field(struct request *request, struct slice name, struct slice text) {
    struct field field = {copy_trimmed(&request->arena, name.data, LESSER(name.size, 100)), NULL};
    if (!field.name)
        return false;
    if (memchr(name.data, '\0', name.size))
        return FAIL(&request->error, ERROR_UNKNOWN_PARAMETER,
                    "No parameter has a NUL in its name, as \"%s\" does.", field.name);
    if (request->fields.count == MAX_FIELDS)
        return FAIL(&request->error, ERROR_TOO_LARGE, "A request takes up to %d parameters.",
                    MAX_FIELDS);
    if (text.size > MAX_FIELD_BYTES)
        return FAIL(&request->error, ERROR_TOO_LARGE,
                    "The parameter \"%s\" has %zu bytes, and the limit is %d. If it is a picture, "
                    "name it image.",
                    field.name, text.size, MAX_FIELD_BYTES);
    char *copy = copy_trimmed(&request->arena, text.data, text.size);
    if (!copy)
        return false;
    // No parameter takes a NUL, and the text before one must not pass for the whole.
    field.text = memchr(text.data, '\0', text.size) ? "(binary data)" : copy;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (strcmp(field.name, id_names[role]) == 0 && field.text == copy)
            return add_id_field(request, role, copy);
    }
    const char *earlier = request_field(request, field.name);
    if (earlier)
        return strcmp(earlier, field.text) == 0 ||
               FAIL(&request->error, ERROR_INVALID_PARAMETER,
                    "%s is given twice, as \"%.60s\" and as \"%.60s\". Give it once; a list is "
                    "written with commas.",
                    field.name, earlier, field.text);
    struct field *entry = LIST_PUSH(&request->fields, &request->arena, struct field);
    if (entry)
        *entry = field;
    return entry;
}

bool request_add_part(struct request *request, enum role role, struct slice name,
                      struct slice bytes, bool is_base64) {
    size_t index = request->parts[role].count;
    if (!check_count(request, role, index))
        return false;
    char digits[NUMBER_BYTES];
    if (!name.size)
        name = (struct slice){digits, (size_t)(print_unsigned(digits, index) - digits)};
    char *copy = arena_zeroed(&request->arena, LESSER(name.size, MAX_NAME_BYTES) + 1, 1);
    struct part *part = LIST_PUSH(&request->parts[role], &request->arena, struct part);
    if (!copy || !part)
        return false;
    part->name = memcpy(copy, name.data, LESSER(name.size, MAX_NAME_BYTES));
    part->bytes = bytes;
    part->is_base64 = is_base64;
    request->upload_count++;
    return true;
}

bool request_add_ids(struct request *request) {
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        for (size_t index = 0; index < request->ids[role].count; index++) {
            struct part *part = check_count(request, role, request->parts[role].count)
                                    ? LIST_PUSH(&request->parts[role], &request->arena, struct part)
                                    : NULL;
            if (!part)
                return false;
            part->name = ((const char **)request->ids[role].items)[index];
            part->is_id = true;
            request->id_count++;
        }
    }
    return true;
}

static bool decode_base64(struct part *part, struct pool *pool) {
    struct base64 text = base64_inspect(part->bytes.data, part->bytes.size);
    if (!pool_acquire(pool, text.room, &part->decoded_base64, &part->error))
        return false;
    uint8_t *bytes = part->decoded_base64.data, *end = base64_read(bytes, text);
    if (!end)
        return FAIL(&part->error, ERROR_MALFORMED_REQUEST,
                    "\"%.*s\" is not base64 or a base64 data: URI. Send the file's bytes, as the "
                    "server fetches no URL and reads no path.",
                    (int)LESSER(part->bytes.size, 40), part->bytes.data);
    part->bytes = (struct slice){(const char *)bytes, (size_t)(end - bytes)};
    part->is_base64 = false;
    return true;
}

static bool decode_part(struct part *part, const struct decode_options *options) {
    image_release(&part->image);
    return decode_image((const uint8_t *)part->bytes.data, part->bytes.size, options, &part->image,
                        &part->error);
}

void request_decode(const struct request *request, enum role role, size_t index) {
    struct part *part = request_part(request, role, index);
    struct decode_options options = request->decoding;
    if (part->is_id || (part->is_base64 && !decode_base64(part, options.pool)))
        return;
    // Only images are raw, and `page` does not concern a mask or template that has just one.
    if (role != ROLE_IMAGE)
        options.raw.width = options.page = 0;
    // The host reads the samples of templates, and of an image that is drawn on or stored.
    options.leave_jpeg &= request->can_leave_jpeg &&
                          (role == ROLE_IMAGE || role == ROLE_REFERENCE) &&
                          request->query.step_count && !request->renders;
    if (decode_part(part, &options) && part->image.pages > 1 &&
        options.page != request->decoding.page) {
        options.page = request->decoding.page;
        decode_part(part, &options);
    }
}

size_t request_side_count(const struct request *request) {
    size_t count = 0;
    for (enum role role = ROLE_IMAGE + 1; role < ROLE_COUNT; role++)
        count += request->parts[role].count;
    return count;
}

const struct part *request_decode_side(const struct request *request, size_t index) {
    enum role role = ROLE_IMAGE + 1;
    while (index >= request->parts[role].count)
        index -= request->parts[role++].count;
    request_decode(request, role, index);
    return request_part(request, role, index);
}

bool request_check_sides(struct request *request) {
    for (enum role role = ROLE_IMAGE + 1; role < ROLE_COUNT; role++) {
        for (size_t index = 0; index < request->parts[role].count; index++) {
            struct part *part = request_part(request, role, index);
            struct error cause = part->error;
            if (!cause.code)
                continue;
            // A template that cannot be read fails its own entry. The others fail every image.
            struct error *error = role == ROLE_TEMPLATE || role == ROLE_TEMPLATE_MASK
                                      ? &request_part(request, ROLE_TEMPLATE, index)->error
                                      : &request->error;
            part->error.code = ERROR_NONE;
            error_set(error, cause.code, "In the %s: %s", role_names[role], cause.detail);
        }
    }
    return !request->error.code;
}
