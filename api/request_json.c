// Reads an application/json body into a request. Values become the text that a query string would
// have, so that each parameter is parsed in one place.
#include <errno.h>
#include <string.h>

#include "api/outline.h"
#include "api/parameter.h"

static struct slice slice_of(const char *text) {
    return (struct slice){text, strlen(text)};
}

static size_t count_values(const char *text, size_t size) {
    size_t count = 0;
    for (const char *next = text; next < text + size; next++)
        count += (*next == ',') | (*next == '[') | (*next == ':');
    return count;
}

static bool parse_text(struct request *request, const struct outline *outline, const char *text) {
    struct slice body = outline->body;
    size_t values = count_values(text, outline->size);
    if (values > MAX_JSON_VALUES)
        return FAIL(&request->error, ERROR_TOO_LARGE,
                    "The JSON body has more than %d values. Send pixels as base64, not as a list "
                    "of numbers.",
                    MAX_JSON_VALUES);
    // cJSON would end a string at a NUL, and what stands before it would pass for the whole.
    if (memchr(text, '\0', outline->size) || strstr(text, "\\u0000"))
        return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                    "The body is sent as JSON, but it has a NUL. Send an image file under another "
                    "Content-Type, and JSON in UTF-8.");
    size_t bytes = outline->size + (values + 1) * (sizeof(cJSON) + 48);
    if (!pool_charge(request->arena.pool, bytes, &request->error))
        return false;
    request->json_bytes = bytes;
    const char *end = text;
    errno = 0;
    request->json = cJSON_ParseWithLengthOpts(text, outline->size + 1, &end, true);
    if (!request->json && errno == ENOMEM)
        return fail_no_memory(&request->error);
    if (!request->json)
        return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                    "The body is sent as JSON, but it is not valid JSON near byte %zu of %zu.",
                    outline_offset_in_body(outline, (size_t)(end - text)), body.size);
    return cJSON_IsObject(request->json) ||
           FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                "The JSON body must be an object, as in {\"image\": \"BASE64\"}.");
}

static bool parse(struct request *request, const struct outline *outline) {
    struct arena before = request->arena;
    char *text = arena_allocate(&request->arena, outline->size + 1);
    if (!text)
        return false;
    outline_write(outline, text);
    bool is_parsed = parse_text(request, outline, text);
    arena_rewind(&request->arena, &before);
    return is_parsed;
}

static bool add_images(struct request *request, enum role role, const cJSON *member,
                       const struct outline *outline) {
    size_t place = 0;
    const cJSON *item = cJSON_IsArray(member) ? member->child : member;
    for (; item; item = item == member ? NULL : item->next) {
        if (!cJSON_IsString(item))
            return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                        "\"%s\" must be a base64 string or data: URI, or a list of them.",
                        member->string);
        struct slice text = *item->valuestring ? slice_of(item->valuestring)
                                               : outline_next_omitted(outline, role, &place);
        if (!request_add_part(request, role, slice_of(""), text, true))
            return false;
    }
    return true;
}

static bool add_parameter(struct request *request, const cJSON *member) {
    const cJSON *first = cJSON_IsArray(member) ? member->child : member;
    size_t room = 1;
    for (const cJSON *item = first; item; item = item == member ? NULL : item->next)
        room += 1 + (cJSON_IsString(item) ? strlen(item->valuestring) : NUMBER_BYTES);
    char *text = arena_allocate(&request->arena, room), *end = text;
    if (!text)
        return false;
    for (const cJSON *item = first; item; item = item == member ? NULL : item->next) {
        end = stpcpy(end, item == first ? "" : ",");
        if (cJSON_IsString(item))
            end = stpcpy(end, item->valuestring);
        else if (cJSON_IsNumber(item))
            end = print_real(end, item->valuedouble);
        else if (cJSON_IsBool(item))
            end = stpcpy(end, cJSON_IsTrue(item) ? "true" : "false");
        else
            return FAIL(&request->error, ERROR_INVALID_PARAMETER,
                        "\"%.100s\" must be a string, a number, true or false, or a flat list of "
                        "them. Parameters are members of the body's top object.",
                        member->string);
    }
    return request_add_field(request, slice_of(member->string),
                             (struct slice){text, (size_t)(end - text)});
}

bool request_add_json(struct request *request, struct slice body) {
    struct outline outline;
    if (!outline_plan(&outline, body, &request->arena) || !parse(request, &outline))
        return false;
    unsigned roles_seen = 0;
    const cJSON *member;
    cJSON_ArrayForEach (member, request->json) {
        enum role role = role_named(slice_of(member->string));
        bool is_empty_list = cJSON_IsArray(member) && !member->child;
        if (cJSON_IsNull(member) || (is_empty_list && find_choice(id_names, member->string) >= 0))
            continue;
        if (role < ROLE_COUNT && roles_seen & 1U << role)
            return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                        "The JSON body has \"%s\" twice. Give several as one list.",
                        member->string);
        roles_seen |= 1U << role;
        if (!(role < ROLE_COUNT ? add_images(request, role, member, &outline)
                                : add_parameter(request, member)))
            return false;
    }
    return true;
}
