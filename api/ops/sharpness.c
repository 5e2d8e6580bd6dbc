#include "compute/ops/sharpness.h"
#include "api/endpoint.h"

static const struct parameter parameters[] = {{0}};

static void write_result(const struct answer *answer, cJSON *list) {
    const struct sharpness_result *result = answer->result;
    for (uint32_t index = 0; index < result->channel_count; index++) {
        cJSON *object = json_object(answer->writer, list, NULL);
        json_integer(answer->writer, object, "count", result->channels[index].count);
        json_real(answer->writer, object, "variance", result->channels[index].variance);
    }
}

const struct endpoint sharpness_endpoint = {
    .name = "sharpness",
    .operation = &sharpness_operation,
    .parameters = parameters,
    .write = write_result,
};
