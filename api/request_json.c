// Reads an application/json body into a request. Values become the text that a query string would
// have, so that each parameter is parsed in one place.
#include <errno.h>
#include <string.h>

#include "api/parameter.h"
#include "api/request.h"

static struct slice slice_of(const char *text) {
    return (struct slice){text, strlen(text)};
}

static bool add_images(struct request *request, enum role role, const cJSON *member) {
    const cJSON *item = cJSON_IsArray(member) ? member->child : member;
    for (; item; item = item == member ? NULL : item->next) {
        if (!cJSON_IsString(item))
            return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                        "\"%s\" must be a base64 string or data: URI, or a list of them.",
                        member->string);
        if (!request_add_part(request, role, slice_of(""), slice_of(item->valuestring), true))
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

static bool parse(struct request *request, struct slice body) {
    size_t values = 0;
    for (size_t index = 0; index < body.size; index++)
        values += (body.data[index] == ',') | (body.data[index] == '[') | (body.data[index] == ':');
    if (values > MAX_JSON_VALUES)
        return FAIL(&request->error, ERROR_TOO_LARGE,
                    "The JSON body has more than %d values. Send pixels as base64, not as a list "
                    "of numbers.",
                    MAX_JSON_VALUES);
    // cJSON would end a string at a NUL, and what stands before it would pass for the whole.
    if (memchr(body.data, '\0', body.size) || memmem(body.data, body.size, "\\u0000", 6))
        return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                    "The body is sent as JSON, but it has a NUL. Send an image file under another "
                    "Content-Type, and JSON in UTF-8.");
    // After a comma that is the last byte, cJSON 1.7.15 reads one more.
    size_t safe_size = body.size;
    while (safe_size && body.data[safe_size - 1] == ',')
        safe_size--;
    size_t bytes = body.size + (values + 1) * (sizeof(cJSON) + 48);
    if (!pool_charge(request->arena.pool, bytes, &request->error))
        return false;
    request->json_bytes = bytes;
    const char *end = body.data;
    errno = 0;
    request->json = cJSON_ParseWithLengthOpts(body.data, safe_size, &end, false);
    if (!request->json && errno == ENOMEM)
        return fail_no_memory(&request->error);
    size_t parsed = (size_t)(end - body.data);
    while (request->json && parsed < body.size && body.data[parsed] &&
           strchr(" \t\r\n", body.data[parsed]))
        parsed++;
    if (!request->json || parsed < body.size)
        return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                    "The body is sent as JSON, but it is not valid JSON near byte %zu of %zu.",
                    parsed, body.size);
    return cJSON_IsObject(request->json) ||
           FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                "The JSON body must be an object, as in {\"image\": \"BASE64\"}.");
}

bool request_add_json(struct request *request, struct slice body) {
    if (!parse(request, body))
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
        if (!(role < ROLE_COUNT ? add_images(request, role, member)
                                : add_parameter(request, member)))
            return false;
    }
    return true;
}
