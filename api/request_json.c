// Reads an application/json body into a request. Values become the text that a query string would
// have, so that each parameter is parsed in one place.
//
// cJSON copies strings a byte at a time. So it is given an outline of the body, in which the
// strings of images are left empty, and those are read where they lie.
#include <errno.h>
#include <string.h>

#include "api/parameter.h"
#include "api/request.h"

// The inside of a string that is left out of the outline.
struct omission {
    enum role role;
    struct slice text;
};

struct omissions {
    struct omission *first, *end;
    size_t bytes;
};

static struct slice slice_of(const char *text) {
    return (struct slice){text, strlen(text)};
}

// As cJSON does.
static const char *skip_space(const char *next, const char *end) {
    while (next < end && (unsigned char)*next <= ' ')
        next++;
    return next;
}

// Finds the inside of the first whole string from `next` on, which is outside any.
static bool find_string(const char *next, const char *end, struct slice *text) {
    const char *opening = memchr(next, '"', (size_t)(end - next)), *closing = opening;
    while (closing && (closing = memchr(closing + 1, '"', (size_t)(end - closing - 1)))) {
        const char *escapes = closing;
        while (escapes[-1] == '\\')
            escapes--;
        *text = (struct slice){opening + 1, (size_t)(closing - opening - 1)};
        if ((closing - escapes) % 2 == 0)
            return true;
    }
    return false;
}

static bool find_omissions(struct request *request, struct slice body, struct omissions *found) {
    const char *next = body.data, *end = body.data + body.size;
    struct list list = {0};
    enum role role = ROLE_COUNT;
    for (struct slice text; list.count <= MAX_JSON_VALUES && find_string(next, end, &text);) {
        next = skip_space(text.data + text.size + 1, end);
        if (next < end && *next == ':') {
            role = role_named(text);
        } else if (role < ROLE_COUNT) {
            struct omission *omission = LIST_PUSH(&list, &request->arena, struct omission);
            if (!omission)
                return false;
            *omission = (struct omission){role, text};
            found->bytes += text.size;
        }
    }
    found->first = list.items;
    found->end = list.count ? found->first + list.count : found->first;
    return true;
}

static void write_outline(char *outline, struct slice body, struct omissions omissions) {
    const char *next = body.data;
    for (const struct omission *omission = omissions.first; omission != omissions.end; omission++) {
        outline = mempcpy(outline, next, (size_t)(omission->text.data - next));
        next = omission->text.data + omission->text.size;
    }
    *(char *)mempcpy(outline, next, (size_t)(body.data + body.size - next)) = '\0';
}

static size_t offset_in_body(size_t offset, struct slice body, struct omissions omissions) {
    for (const struct omission *omission = omissions.first;
         omission != omissions.end && omission->text.data < body.data + offset; omission++)
        offset += omission->text.size;
    return offset;
}

static size_t count_values(struct slice text) {
    size_t count = 0;
    for (const char *next = text.data; next < text.data + text.size; next++)
        count += (*next == ',') | (*next == '[') | (*next == ':');
    return count;
}

static bool parse_outline(struct request *request, struct slice outline, struct slice body,
                          struct omissions omissions) {
    size_t values = count_values(outline);
    if (values > MAX_JSON_VALUES)
        return FAIL(&request->error, ERROR_TOO_LARGE,
                    "The JSON body has more than %d values. Send pixels as base64, not as a list "
                    "of numbers.",
                    MAX_JSON_VALUES);
    // cJSON would end a string at a NUL, and what stands before it would pass for the whole.
    if (memchr(body.data, '\0', body.size) || strstr(outline.data, "\\u0000"))
        return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                    "The body is sent as JSON, but it has a NUL. Send an image file under another "
                    "Content-Type, and JSON in UTF-8.");
    size_t bytes = outline.size + (values + 1) * (sizeof(cJSON) + 48);
    if (!pool_charge(request->arena.pool, bytes, &request->error))
        return false;
    request->json_bytes = bytes;
    const char *end = outline.data;
    errno = 0;
    request->json = cJSON_ParseWithLengthOpts(outline.data, outline.size + 1, &end, true);
    if (!request->json && errno == ENOMEM)
        return fail_no_memory(&request->error);
    if (!request->json)
        return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                    "The body is sent as JSON, but it is not valid JSON near byte %zu of %zu.",
                    offset_in_body((size_t)(end - outline.data), body, omissions), body.size);
    return cJSON_IsObject(request->json) ||
           FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                "The JSON body must be an object, as in {\"image\": \"BASE64\"}.");
}

static bool parse(struct request *request, struct slice body, struct omissions omissions) {
    struct arena before = request->arena;
    size_t size = body.size - omissions.bytes;
    char *outline = arena_allocate(&request->arena, size + 1);
    if (!outline)
        return false;
    write_outline(outline, body, omissions);
    bool is_parsed = parse_outline(request, (struct slice){outline, size}, body, omissions);
    arena_rewind(&request->arena, &before);
    return is_parsed;
}

static struct slice take_omitted(struct omissions *rest, enum role role) {
    while (rest->first != rest->end && rest->first->role != role)
        rest->first++;
    return rest->first != rest->end ? rest->first++->text : slice_of("");
}

static bool add_images(struct request *request, enum role role, const cJSON *member,
                       struct omissions omissions) {
    const cJSON *item = cJSON_IsArray(member) ? member->child : member;
    for (; item; item = item == member ? NULL : item->next) {
        if (!cJSON_IsString(item))
            return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                        "\"%s\" must be a base64 string or data: URI, or a list of them.",
                        member->string);
        // Those under a name that is written with escapes have not been omitted.
        struct slice text =
            *item->valuestring ? slice_of(item->valuestring) : take_omitted(&omissions, role);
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
    struct omissions omissions = {0};
    if (!find_omissions(request, body, &omissions) || !parse(request, body, omissions))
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
        if (!(role < ROLE_COUNT ? add_images(request, role, member, omissions)
                                : add_parameter(request, member)))
            return false;
    }
    return true;
}
