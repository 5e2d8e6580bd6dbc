// Parameters. The first line names the operation; the rest is a JSON object or a form. The images
// in JSON must be what cJSON and Nettle alone make of it.
#include <nettle/base64.h>
#include <string.h>

#include "api/base64.h"
#include "tests/fuzz/requests.h"

static void add_picture(struct request *request, enum role role) {
    static const char picture[] = "P5 2 2 255\n\1\2\3\4";
    REQUIRE(request_add_part(request, role, (struct slice){"", 0},
                             (struct slice){picture, sizeof picture - 1}, false));
}

static void check_base64(struct slice sent, const char *plain) {
    const char *comma = strncasecmp(plain, "data:", 5) == 0 ? strchr(plain, ',') : NULL;
    plain = comma ? comma + 1 : plain;
    size_t size = strlen(plain);
    struct base64 text = base64_inspect(sent.data, sent.size);
    uint8_t *expected = malloc(size + 1), *bytes = malloc(text.room);
    const uint8_t *end = base64_read(bytes, text);
    struct base64_decode_ctx context;
    (strpbrk(plain, "-_") ? base64url_decode_init : base64_decode_init)(&context);
    if (base64_decode_update(&context, &size, expected, size, plain))
        REQUIRE(end == bytes + size && memcmp(bytes, expected, size) == 0);
    else if (strpbrk(plain, "!\"#$%&'()*,.:;<>?@[]^`{|}~") && !strchr(plain, '\\'))
        REQUIRE(!end);
    free(expected);
    free(bytes);
}

static void check_images(const struct endpoint *endpoint, struct slice body) {
    char *text = strndup(body.data, body.size);
    // cJSON reads a malformed \u escape as a NUL, and cuts the string there.
    bool is_comparable = true;
    for (const char *mark = text; (mark = strstr(mark, "\\u")); mark++)
        is_comparable &=
            strspn(mark + 2, "0123456789abcdefABCDEF") >= 4 && strncmp(mark + 2, "0000", 4) != 0;
    cJSON *root = is_comparable ? cJSON_ParseWithOpts(text, NULL, true) : NULL;
    struct request request;
    open_small_request(&request, endpoint);
    bool is_read = request_add_json(&request, body);
    // Other errors quote the body's names, which can have these words too.
    REQUIRE(!root || request.error.code != ERROR_MALFORMED_REQUEST ||
            !strstr(request.error.detail, "not valid JSON"));
    for (const cJSON *member = root && is_read ? root->child : NULL; member;
         member = member->next) {
        enum role role = role_named((struct slice){member->string, strlen(member->string)});
        if (role == ROLE_COUNT || cJSON_IsNull(member))
            continue;
        size_t count = cJSON_IsArray(member) ? (size_t)cJSON_GetArraySize(member) : 1;
        REQUIRE(request.parts[role].count == count);
        const cJSON *item = cJSON_IsArray(member) ? member->child : member;
        for (size_t index = 0; index < count; index++, item = item->next)
            check_base64(request_part(&request, role, index)->bytes, item->valuestring);
    }
    close_small_request(&request);
    cJSON_Delete(root);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *line_end = memchr(data, '\n', size);
    if (!line_end)
        return 0;
    size_t length = line_end - data, body_size = size - length - 1;
    char *name = strndup((const char *)data, length);
    const struct endpoint *endpoint = endpoint_named(name);
    free(name);
    if (!endpoint)
        return 0;

    // A form has no pictures of its own, and without them most checks would not be reached.
    bool is_json = memchr(line_end + 1, '{', LESSER(body_size, 4));
    if (is_json)
        check_images(endpoint, (struct slice){(const char *)line_end + 1, body_size});
    struct request request;
    open_small_request(&request, endpoint);
    if (!is_json) {
        add_picture(&request, ROLE_IMAGE);
        if (memmem(data, size, "match", 5))
            add_picture(&request, ROLE_TEMPLATE);
        if (memmem(data, size, "compare", 7))
            add_picture(&request, ROLE_REFERENCE);
    }
    finish_request(&request, is_json ? "application/json" : "application/x-www-form-urlencoded",
                   line_end + 1, body_size);
    return 0;
}
