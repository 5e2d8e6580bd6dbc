// Multipart bodies. The first line is what follows the type in Content-Type; the rest is the body.
#include <string.h>

#include "tests/fuzz/requests.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *line_end = memchr(data, '\n', size);
    if (!line_end)
        return 0;
    size_t length = line_end - data;
    char *line = strndup((const char *)data, length), *content_type;
    REQUIRE(asprintf(&content_type, "multipart/form-data;%s", line) > 0);
    struct request request;
    open_small_request(&request, endpoint_named("match"));
    finish_request(&request, content_type, line_end + 1, size - length - 1);
    free(content_type);
    free(line);
    return 0;
}
