#include "compute/ops/minmax.h"
#include "api/endpoint.h"

static const struct parameter parameters[] = {
    {"max_locations", parse_count, offsetof(struct minmax_options, max_locations), .high = 1000000},
    {0},
};

struct locations {
    const uint32_t *indexes;
    struct rectangle region;
};

static char *print_location(char *text, size_t index, void *context) {
    const struct locations *locations = context;
    struct rectangle region = locations->region;
    uint32_t place = locations->indexes[index];
    *text++ = '[';
    text = print_unsigned(text, region.x + place % region.width);
    *text++ = ',';
    text = print_unsigned(text, region.y + place / region.width);
    *text++ = ']';
    return text;
}

static void write_result(const struct answer *answer, cJSON *list) {
    const struct minmax_result *result = answer->result;
    struct writer *writer = answer->writer;
    for (uint32_t index = 0; index < result->channel_count; index++) {
        const struct minmax_channel *channel = &result->channels[index];
        const struct extremes *extremes = &channel->extremes;
        cJSON *object = json_object(writer, list, NULL);
        json_integer(writer, object, "count", extremes->count);
        json_real(writer, object, "min", extremes->count ? extremes->min : NAN);
        json_integer(writer, object, "min_count", extremes->min_count);
        json_long_array(writer, object, "min_locations", channel->min_listed, print_location,
                        &(struct locations){channel->min_at, result->region});
        json_real(writer, object, "max", extremes->count ? extremes->max : NAN);
        json_integer(writer, object, "max_count", extremes->max_count);
        json_long_array(writer, object, "max_locations", channel->max_listed, print_location,
                        &(struct locations){channel->max_at, result->region});
    }
}

const struct endpoint minmax_endpoint = {
    .name = "minmax",
    .operation = &minmax_operation,
    .parameters = parameters,
    .defaults = &(const struct minmax_options){.max_locations = 1},
    .options_size = sizeof(struct minmax_options),
    .write = write_result,
};
