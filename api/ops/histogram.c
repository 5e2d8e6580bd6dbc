#include "compute/ops/histogram.h"
#include "api/endpoint.h"

#define OPTION(member) offsetof(struct histogram_options, member)

static bool read_ascending(const struct argument *argument, uint32_t most,
                           struct number_list *list) {
    double *values;
    if (!argument_numbers(argument, ',', 2, most, &values, &list->count))
        return false;
    list->values = values;
    for (uint32_t index = 1; index < list->count; index++) {
        if (values[index] <= values[index - 1])
            return argument_refuse(argument);
    }
    return true;
}

static bool parse_range(const struct argument *argument) {
    struct histogram_range *range = argument->value;
    struct number_list ends;
    range->source = RANGE_OF_DATA;
    if (strcasecmp(argument->text, "data") == 0)
        return true;
    if (!read_ascending(argument, 2, &ends))
        return false;
    *range = (struct histogram_range){RANGE_GIVEN, ends.values[0], ends.values[1]};
    return true;
}

static bool parse_edges(const struct argument *argument) {
    return read_ascending(argument, MAX_BINS + 1, argument->value);
}

static const struct parameter parameters[] = {
    {"bins", parse_count, OPTION(bins), .low = 1, .high = MAX_BINS},
    {"range", parse_range, OPTION(range), -DBL_MAX, DBL_MAX,
     .expected = "data, or two numbers low,high with low below high"},
    {"edges", parse_edges, OPTION(edges), -DBL_MAX, DBL_MAX,
     .expected = "2 to 65537 numbers, each above the one before"},
    {"last_bin", parse_switch, OPTION(last_bin_open), .choices = CHOICES("closed", "open")},
    {"outliers", parse_switch, OPTION(clamp_outliers), .choices = CHOICES("count", "clamp")},
    {0},
};

static bool bind(struct request *request, void *options) {
    (void)options;
    return !request_field(request, "edges") ||
           (!request_field(request, "bins") && !request_field(request, "range")) ||
           FAIL(&request->error, ERROR_INVALID_PARAMETER,
                "edges gives the bins and their range, so leave out bins and range.");
}

static char *print_count(char *text, size_t index, void *counts) {
    return print_unsigned(text, ((const uint32_t *)counts)[index]);
}

static void write_result(const struct answer *answer, struct json list) {
    const struct histogram_result *result = answer->result;
    for (uint32_t index = 0; index < result->channel_count; index++) {
        const struct histogram_channel *channel = &result->channels[index];
        struct json object = json_object(list, NULL);
        json_long_array(object, "counts", result->bins, print_count, channel->counts);
        if (channel->has_range)
            json_reals(object, "range", (double[]){channel->low, channel->high}, 2);
        else
            json_null(object, "range");
        json_integer(object, "below", channel->below);
        json_integer(object, "above", channel->above);
    }
}

static size_t most_numbers(const void *values, struct rectangle region) {
    const struct histogram_options *options = values;
    (void)region;
    return options->edges.count ? options->edges.count : options->bins;
}

const struct endpoint histogram_endpoint = {
    .name = "histogram",
    .operation = &histogram_operation,
    .parameters = parameters,
    .defaults = &(const struct histogram_options){.bins = 256},
    .options_size = sizeof(struct histogram_options),
    .bind = bind,
    .most_numbers = most_numbers,
    .write = write_result,
};
