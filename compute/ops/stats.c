#include "compute/ops/stats.h"

#include <stdlib.h>

#include "compute/ops/ranks.h"

static bool plan(struct batch *batch, struct task *task) {
    const struct stats_options *options = task->options;
    struct stats_result *result = task->result;
    struct item *item = task->item;
    result->percentile_count = options->percentiles.count;
    if (!survey_ask(batch, item, FACT_MOMENTS | (result->percentile_count ? FACT_VALUE_COUNTS : 0)))
        return false;
    result->channel_count = item->channel_count;
    result->channels = ARENA_NEW(&batch->lane->host, struct stats_channel, item->channel_count);
    return result->channels;
}

static void describe_integers(const struct moments *moments, struct stats_channel *stats) {
    const struct integer_sums *sums = &moments->integer;
    double count = moments->count;
    stats->sum = integer_quantity(sums->sum);
    stats->abs_sum = integer_quantity(sums->magnitudes);
    stats->sqr_sum = integer_quantity((int128)sums->squares);
    stats->mean = (double)sums->sum / count;
    stats->deviation = sqrt((double)integer_spread(moments)) / count;
    stats->norm_l2 = sqrt((double)sums->squares);
}

static void describe_reals(const struct moments *moments, double scale,
                           struct stats_channel *stats) {
    const struct real_sums *sums = &moments->real;
    double count = moments->count, spread = fmax(sums->spread, 0);
    double mean = moments->min == moments->max ? sums->pivot : sums->sum / count;
    double squares = spread + count * mean * mean;
    stats->sum = real_quantity(sums->sum / scale);
    stats->abs_sum = real_quantity(sums->magnitudes / scale);
    stats->sqr_sum = real_quantity(squares / scale / scale);
    stats->mean = mean / scale;
    stats->deviation = sqrt(spread / count) / scale;
    stats->norm_l2 = sqrt(squares) / scale;
}

static struct stats_channel describe(const struct channel *channel) {
    const struct moments *moments = &channel->moments;
    struct stats_channel stats = {
        .count = moments->count,
        .non_finite = moments->non_finite,
        .nonzero = moments->nonzero,
        .min = moments->min,
        .max = moments->max,
        .norm_inf = fmax(fabs(moments->min), fabs(moments->max)),
    };
    if (!moments->count)
        stats.min = stats.max = stats.mean = stats.deviation = stats.norm_inf = NAN;
    else if (sample_traits[channel->plane.type].is_real)
        describe_reals(moments, channel->scale, &stats);
    else
        describe_integers(moments, &stats);
    return stats;
}

// A rank in the high half and the percentile's place in the request in the low half.
static int by_rank(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

struct percentile_order {
    const uint64_t *sorted;
    double *percentiles;
};

// The rank is max(1, ceil(share * count)).
static bool ask_ranks(struct arena *arena, const struct fraction_list *shares,
                      struct ranks_task *task, struct percentile_order *order) {
    uint64_t *sorted = ARENA_NEW(arena, uint64_t, shares->count);
    task->count = shares->count;
    task->ranks = ARENA_NEW(arena, uint32_t, shares->count);
    task->values = ARENA_NEW(arena, double, shares->count);
    if (!sorted || !task->ranks || !task->values)
        return false;
    for (uint32_t index = 0; index < shares->count; index++) {
        struct fraction share = shares->values[index];
        uint128 scaled = share.numerator * task->channel->moments.count;
        uint64_t rank = (uint64_t)((scaled + share.denominator - 1) / share.denominator);
        sorted[index] = GREATER(rank, 1) << 32 | index;
    }
    qsort(sorted, shares->count, sizeof *sorted, by_rank);
    for (uint32_t index = 0; index < shares->count; index++)
        task->ranks[index] = (uint32_t)(sorted[index] >> 32);
    order->sorted = sorted;
    return true;
}

static bool plan_percentiles(struct arena *arena, const struct fraction_list *shares,
                             const struct channel *channel, struct stats_channel *stats,
                             struct list *searches, struct list *orders) {
    stats->percentiles = ARENA_NEW(arena, double, shares->count);
    if (!stats->percentiles)
        return false;
    for (uint32_t index = 0; index < shares->count; index++)
        stats->percentiles[index] = NAN;
    if (!stats->count)
        return true;
    struct ranks_task *search = LIST_PUSH(searches, arena, struct ranks_task);
    struct percentile_order *order = LIST_PUSH(orders, arena, struct percentile_order);
    if (!search || !order)
        return false;
    search->channel = channel;
    order->percentiles = stats->percentiles;
    return ask_ranks(arena, shares, search, order);
}

static bool run(struct lane *lane, struct task *tasks, size_t count) {
    struct list searches = {0}, orders = {0};
    for (struct task *task = tasks; task < tasks + count; task++) {
        const struct stats_options *options = task->options;
        struct stats_result *result = task->result;
        for (uint32_t index = 0; index < result->channel_count; index++) {
            const struct channel *channel = &task->item->channels[index];
            result->channels[index] = describe(channel);
            if (options->percentiles.count &&
                !plan_percentiles(&lane->host, &options->percentiles, channel,
                                  &result->channels[index], &searches, &orders))
                return false;
        }
    }
    if (!ranks_find(lane, searches.items, searches.count))
        return false;
    const struct ranks_task *search = searches.items;
    const struct percentile_order *order = orders.items;
    for (size_t index = 0; index < searches.count; index++, search++, order++) {
        for (uint32_t rank = 0; rank < search->count; rank++)
            order->percentiles[(uint32_t)order->sorted[rank]] = search->values[rank];
    }
    return true;
}

const struct operation stats_operation = {sizeof(struct stats_result), plan, run};
