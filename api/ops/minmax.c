#include "compute/ops/minmax.h"

#include <string.h>

#include "api/endpoint.h"

static const struct parameter parameters[] = {
    {"max_locations", parse_count, offsetof(struct minmax_options, max_locations), .high = 1000000},
    {0},
};

struct locations {
    const uint32_t *indexes;
    struct rectangle region;
    // Neighbours in a long list mostly share a row, whose ending ",y]" is printed once.
    uint32_t row_start, row_end;
    char ending[16];
    size_t ending_size;
};

static void enter_row(struct locations *locations, uint32_t row) {
    locations->row_start = row * locations->region.width;
    locations->row_end = locations->row_start + locations->region.width;
    char *end = print_unsigned(stpcpy(locations->ending, ","), locations->region.y + row);
    locations->ending_size = (size_t)(stpcpy(end, "]") - locations->ending);
}

static char *print_location(char *text, size_t index, void *context) {
    struct locations *locations = context;
    uint32_t place = locations->indexes[index];
    if (place >= locations->row_end)
        enter_row(locations, place / locations->region.width);
    *text++ = '[';
    text = print_unsigned(text, locations->region.x + place - locations->row_start);
    memcpy(text, locations->ending, sizeof locations->ending);
    return text + locations->ending_size;
}

static void write_result(const struct answer *answer, struct json list) {
    const struct minmax_result *result = answer->result;
    for (uint32_t index = 0; index < result->channel_count; index++) {
        const struct minmax_channel *channel = &result->channels[index];
        const struct extremes *extremes = &channel->extremes;
        struct json object = json_object(list, NULL);
        json_integer(object, "count", extremes->count);
        json_real(object, "min", extremes->count ? extremes->min : NAN);
        json_integer(object, "min_count", extremes->min_count);
        json_long_array(object, "min_locations", channel->min_listed, print_location,
                        &(struct locations){channel->min_at, .region = result->region});
        json_real(object, "max", extremes->count ? extremes->max : NAN);
        json_integer(object, "max_count", extremes->max_count);
        json_long_array(object, "max_locations", channel->max_listed, print_location,
                        &(struct locations){channel->max_at, .region = result->region});
    }
}

static size_t most_numbers(const void *options, struct rectangle region) {
    size_t wanted = ((const struct minmax_options *)options)->max_locations;
    return 4 * (region.width ? LESSER(wanted, (size_t)region.width * region.height) : wanted);
}

const struct endpoint minmax_endpoint = {
    .name = "minmax",
    .operation = &minmax_operation,
    .parameters = parameters,
    .defaults = &(const struct minmax_options){.max_locations = 1},
    .options_size = sizeof(struct minmax_options),
    .most_numbers = most_numbers,
    .write = write_result,
};
