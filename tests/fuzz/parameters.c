// Parameters. The first line names the operation; the rest is a JSON object or a form.
#include <string.h>

#include "tests/fuzz/requests.h"

static void add_picture(struct request *request, enum role role) {
    static const char picture[] = "P5 2 2 255\n\1\2\3\4";
    REQUIRE(request_add_part(request, role, (struct slice){"", 0},
                             (struct slice){picture, sizeof picture - 1}, false));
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
