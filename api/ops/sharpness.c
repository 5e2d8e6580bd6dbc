#include "compute/ops/sharpness.h"
#include "api/endpoint.h"

static const struct parameter parameters[] = {{0}};

static void write_result(const struct answer *answer, struct json list) {
    const struct sharpness_result *result = answer->result;
    for (uint32_t index = 0; index < result->channel_count; index++) {
        struct json object = json_object(list, NULL);
        json_integer(object, "count", result->channels[index].count);
        json_real(object, "variance", result->channels[index].variance);
    }
}

const struct endpoint sharpness_endpoint = {
    .name = "sharpness",
    .operation = &sharpness_operation,
    .parameters = parameters,
    .write = write_result,
};
