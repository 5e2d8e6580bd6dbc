#include "compute/ops/stats.h"

#include <ctype.h>
#include <stdlib.h>

#include "api/endpoint.h"

enum { MOST_DECIMALS = 26 };

// Reads a percentage as an exact share. The text is a decimal number from 0 to 100.
static bool read_share(const char *text, struct fraction *share) {
    const char *exponent = text + strcspn(text, "eE"), *point = text + strcspn(text, ".eE");
    long power = *exponent ? strtol(exponent + 1, NULL, 10) : 0;
    power = GREATER(LESSER(power, MAX_FIELD_BYTES), -MAX_FIELD_BYTES);
    *share = (struct fraction){0, 100};
    for (int decimal = 0; decimal < MOST_DECIMALS; decimal++)
        share->denominator *= 10;
    for (const char *digit = text; digit < exponent; digit++) {
        if (!isdigit((unsigned char)*digit) || *digit == '0')
            continue;
        long place = power + (point - digit) - (digit < point) + MOST_DECIMALS;
        if (place < 0)
            return false;
        uint128 worth = (uint128)(*digit - '0');
        while (place--)
            worth *= 10;
        share->numerator += worth;
    }
    return share->numerator <= share->denominator;
}

static bool parse_percentiles(const struct argument *argument) {
    struct fraction_list *list = argument->value;
    char **items;
    if (!argument_split(argument, ',', 1, MAX_PERCENTILES, &items, &list->count))
        return false;
    struct fraction *shares = ARENA_NEW(argument->arena, struct fraction, list->count);
    for (uint32_t index = 0; shares && index < list->count; index++) {
        double rough;
        if (!read_number(items[index], &rough) || rough < 0 || rough > 100 ||
            !read_share(items[index], &shares[index]))
            return argument_refuse(argument);
    }
    list->values = shares;
    return shares;
}

static const struct parameter parameters[] = {
    {"percentiles", parse_percentiles, offsetof(struct stats_options, percentiles),
     .expected = "up to 1001 numbers from 0 to 100, each with at most 26 decimals"},
    {0},
};

static void write_result(const struct answer *answer, struct json list) {
    const struct stats_result *result = answer->result;
    for (uint32_t index = 0; index < result->channel_count; index++) {
        const struct stats_channel *stats = &result->channels[index];
        struct json object = json_object(list, NULL);
        json_integer(object, "count", stats->count);
        json_integer(object, "non_finite", stats->non_finite);
        json_integer(object, "nonzero", stats->nonzero);
        json_real(object, "min", stats->min);
        json_real(object, "max", stats->max);
        json_quantity(object, "sum", stats->sum);
        json_quantity(object, "abs_sum", stats->abs_sum);
        json_quantity(object, "sqr_sum", stats->sqr_sum);
        json_real(object, "mean", stats->mean);
        json_real(object, "std", stats->deviation);
        json_real(object, "norm_l2", stats->norm_l2);
        json_real(object, "norm_inf", stats->norm_inf);
        if (result->percentile_count)
            json_reals(object, "percentiles", stats->percentiles, result->percentile_count);
    }
}

const struct endpoint stats_endpoint = {
    .name = "stats",
    .operation = &stats_operation,
    .parameters = parameters,
    .options_size = sizeof(struct stats_options),
    .write = write_result,
};
