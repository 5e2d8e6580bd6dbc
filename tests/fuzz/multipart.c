// Multipart bodies. The first line is what follows the type in Content-Type; the rest is the body.
#include <string.h>

#include "tests/fuzz/requests.h"

enum { CUT = '|', FILLER = '~', FILLER_BYTES = 10 << 10, MOST_FILLERS = 4 };

// Appends the bytes in pieces that end at each CUT, with each FILLER made long.
static void receive(struct body *body, struct request *request, const uint8_t *data, size_t size) {
    char *piece = malloc(size + MOST_FILLERS * FILLER_BYTES), *end = piece;
    for (size_t index = 0, fillers = 0; index <= size; index++) {
        if (index < size && data[index] != CUT) {
            size_t count = data[index] == FILLER && fillers++ < MOST_FILLERS ? FILLER_BYTES : 1;
            end = (char *)memset(end, data[index], count) + count;
        } else if (end > piece) {
            REQUIRE(body_append(body, request, (struct slice){piece, (size_t)(end - piece)},
                                &request->error));
            end = piece;
        }
    }
    free(piece);
}

// Leaving out the runs that were skimmed must change nothing.
static void check_runs(const char *content_type, const uint8_t *data, size_t size) {
    struct request skimmed, searched;
    open_small_request(&skimmed, endpoint_named("match"));
    open_small_request(&searched, endpoint_named("match"));
    struct body body = {skimmed.decoding.pool, 1 << 20, .content_type = content_type};
    receive(&body, &skimmed, data, size);
    body_read(&body, &skimmed);
    body.runs.count = 0;
    body_read(&body, &searched);
    REQUIRE(strcmp(skimmed.error.detail, searched.error.detail) == 0);
    REQUIRE(skimmed.fields.count == searched.fields.count);
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        REQUIRE(skimmed.parts[role].count == searched.parts[role].count);
        for (size_t index = 0; index < skimmed.parts[role].count; index++) {
            struct slice first = request_part(&skimmed, role, index)->bytes;
            struct slice second = request_part(&searched, role, index)->bytes;
            REQUIRE(first.data == second.data && first.size == second.size);
        }
    }
    buffer_release(&body.buffer);
    close_small_request(&skimmed);
    close_small_request(&searched);
}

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
    if (memchr(line_end, CUT, size - length))
        check_runs(content_type, line_end + 1, size - length - 1);
    free(content_type);
    free(line);
    return 0;
}
