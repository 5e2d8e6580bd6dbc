#include "compute/survey.h"

#include <stdlib.h>

#include "compute/planes.h"

struct channel *survey_add_channels(struct batch *batch, uint32_t count) {
    struct arena *arena = &batch->lane->host;
    struct channel *channels = ARENA_NEW(arena, struct channel, count);
    for (uint32_t index = 0; channels && index < count; index++) {
        struct channel **entry = LIST_PUSH(&batch->channels, arena, struct channel *);
        if (!entry)
            return NULL;
        *entry = &channels[index];
    }
    return channels;
}

bool survey_ask(struct batch *batch, struct item *item, unsigned facts) {
    if (!planes_select(batch, item))
        return false;
    for (uint32_t index = 0; index < item->channel_count; index++)
        item->channels[index].wanted_facts |= facts;
    return true;
}

double safe_scale(double largest_magnitude) {
    if (largest_magnitude > 0x1p400)
        return 0x1p-600;
    return largest_magnitude > 0 && largest_magnitude < 0x1p-400 ? 0x1p600 : 1;
}

static bool counts_values(const struct channel *channel) {
    return channel->wanted_facts & FACT_VALUE_COUNTS &&
           sample_traits[channel->plane.type].size == 1;
}

// Value counts give the range and the moments, and moments give the range.
static bool needs_extremes_pass(const struct channel *channel) {
    unsigned facts = channel->wanted_facts;
    return facts & FACT_EXTREMES ||
           (facts & FACT_RANGE && !(facts & FACT_MOMENTS) && !counts_values(channel));
}

static bool needs_counting_pass(const struct channel *channel) {
    return counts_values(channel) && !needs_extremes_pass(channel);
}

static bool needs_moments_pass(const struct channel *channel) {
    return channel->wanted_facts & FACT_MOMENTS && !counts_values(channel);
}

static double scale_for(const struct channel *channel) {
    return safe_scale(fmax(fabs(channel->moments.min), fabs(channel->moments.max)));
}

static bool needs_scaled_pass(const struct channel *channel) {
    return scale_for(channel) != 1;
}

// The channels that `needs` picks, and a zeroed task for each.
struct pass {
    struct channel **channels;
    void *tasks;
    size_t count;
};

static bool gather(struct batch *batch, bool (*needs)(const struct channel *), size_t task_size,
                   struct pass *pass) {
    struct arena *arena = &batch->lane->host;
    struct channel **all = batch->channels.items;
    *pass = (struct pass){.channels = ARENA_NEW(arena, struct channel *, batch->channels.count)};
    for (size_t index = 0; pass->channels && index < batch->channels.count; index++) {
        if (needs(all[index]))
            pass->channels[pass->count++] = all[index];
    }
    pass->tasks = arena_zeroed(arena, pass->count, task_size);
    return pass->tasks && pass->count;
}

static void find_extremes(struct batch *batch) {
    struct pass pass;
    if (!gather(batch, needs_extremes_pass, sizeof(struct extremes_task), &pass))
        return;
    struct extremes_task *tasks = pass.tasks;
    for (size_t index = 0; index < pass.count; index++) {
        const struct channel *channel = pass.channels[index];
        tasks[index].plane = channel->plane;
        tasks[index].wanted = LESSER(channel->wanted_locations, plane_size(&channel->plane));
        tasks[index].count_values = counts_values(channel);
    }
    if (!batch->lane->call->extremes(batch->lane, tasks, pass.count))
        return;
    for (size_t index = 0; index < pass.count; index++) {
        struct channel *channel = pass.channels[index];
        channel->extremes = tasks[index].result;
        channel->min_at = tasks[index].min_at;
        channel->max_at = tasks[index].max_at;
        channel->value_counts = tasks[index].value_counts;
    }
}

static void count_values(struct batch *batch) {
    struct pass pass;
    if (!gather(batch, needs_counting_pass, sizeof(struct bins_task), &pass))
        return;
    struct bins_task *tasks = pass.tasks;
    for (size_t index = 0; index < pass.count; index++)
        tasks[index] = (struct bins_task){pass.channels[index]->plane, bin_rule_byte(), NULL};
    if (!batch->lane->call->bins(batch->lane, tasks, pass.count))
        return;
    for (size_t index = 0; index < pass.count; index++)
        pass.channels[index]->value_counts = tasks[index].counts;
}

static void sum_moments(struct batch *batch, bool (*needs)(const struct channel *)) {
    struct pass pass;
    if (!gather(batch, needs, sizeof(struct moments_task), &pass))
        return;
    struct moments_task *tasks = pass.tasks;
    for (size_t index = 0; index < pass.count; index++) {
        tasks[index].plane = pass.channels[index]->plane;
        tasks[index].scale = pass.channels[index]->scale = scale_for(pass.channels[index]);
    }
    if (!batch->lane->call->moments(batch->lane, tasks, pass.count))
        return;
    for (size_t index = 0; index < pass.count; index++)
        pass.channels[index]->moments = tasks[index].result;
}

static struct moments moments_of_counts(enum sample_type type, const uint32_t *counts) {
    struct moments moments = {0};
    for (unsigned order = 0; order < 256; order++) {
        unsigned slot = byte_slot(type, order);
        int64_t value = byte_value(type, slot), count = counts[slot];
        if (!count)
            continue;
        moments.min = moments.count ? moments.min : (double)value;
        moments.max = (double)value;
        moments.count += counts[slot];
        moments.integer.sum += value * count;
        moments.integer.magnitudes += (uint64_t)(labs(value) * count);
        moments.integer.squares += (uint64_t)(value * value * count);
    }
    moments.nonzero = moments.count - counts[0];
    return moments;
}

static void derive_facts(struct channel *channel) {
    if (channel->value_counts && channel->wanted_facts & (FACT_MOMENTS | FACT_RANGE))
        channel->moments = moments_of_counts(channel->plane.type, channel->value_counts);
    const struct moments *moments = &channel->moments;
    if (!needs_extremes_pass(channel))
        channel->extremes = (struct extremes){moments->min, moments->max, .count = moments->count};
}

bool survey_run(struct batch *batch) {
    const struct error *error = &batch->lane->error;
    find_extremes(batch);
    if (!error->code)
        count_values(batch);
    if (!error->code)
        sum_moments(batch, needs_moments_pass);
    if (!error->code)
        sum_moments(batch, needs_scaled_pass);
    struct channel **channels = batch->channels.items;
    for (size_t index = 0; !error->code && index < batch->channels.count; index++)
        derive_facts(channels[index]);
    return !error->code;
}
