#include "compute/ops/profile.h"
#include "api/endpoint.h"

static const struct parameter parameters[] = {
    {"axis", parse_switch, offsetof(struct profile_options, columns),
     .choices = CHOICES("rows", "columns")},
    {"reduce", parse_choice, offsetof(struct profile_options, reduction),
     .choices = CHOICES("mean", "sum", "min", "max")},
    {0},
};

struct channel_values {
    const struct profile_result *result;
    uint32_t channel;
};

static char *print_value(char *text, size_t index, void *context) {
    const struct channel_values *values = context;
    return print_quantity(text, profile_value(values->result, values->channel, (uint32_t)index));
}

static void write_result(const struct answer *answer, struct json list) {
    const struct profile_result *result = answer->result;
    for (uint32_t index = 0; index < result->channel_count; index++)
        json_long_array(json_object(list, NULL), "values", result->length, print_value,
                        &(struct channel_values){result, index});
}

static size_t most_numbers(const void *options, struct rectangle region) {
    return ((const struct profile_options *)options)->columns ? region.width : region.height;
}

const struct endpoint profile_endpoint = {
    .name = "profile",
    .operation = &profile_operation,
    .parameters = parameters,
    .options_size = sizeof(struct profile_options),
    .most_numbers = most_numbers,
    .write = write_result,
};
