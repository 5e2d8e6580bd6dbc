#include "compute/ops/histogram.h"

#include "compute/survey.h"

static bool uses_data_range(const struct histogram_options *options, enum sample_type type) {
    enum range_source source = options->range.source;
    return !options->edges.count &&
           (source == RANGE_OF_DATA || (source == RANGE_DEFAULT && sample_traits[type].size > 1));
}

static struct bin_rule rule_for(const struct histogram_options *options,
                                const struct channel *channel) {
    enum sample_type type = channel->plane.type;
    if (options->edges.count)
        return bin_rule_edges(options->edges.values, options->edges.count, options->last_bin_open);
    struct sample_range range = {options->range.low, options->range.high};
    if (uses_data_range(options, type))
        range = (struct sample_range){channel->extremes.min, channel->extremes.max};
    else if (options->range.source == RANGE_DEFAULT)
        range = (struct sample_range){sample_traits[type].lowest, sample_traits[type].highest + 1};
    return bin_rule_equal(type, options->bins, range.min, range.max, options->last_bin_open);
}

static bool plan(struct batch *batch, struct task *task) {
    const struct histogram_options *options = task->options;
    struct histogram_result *result = task->result;
    struct item *item = task->item;
    unsigned range = uses_data_range(options, item->image->type) ? FACT_RANGE : 0;
    if (!survey_ask(batch, item, FACT_VALUE_COUNTS | range))
        return false;
    result->bins = options->edges.count ? options->edges.count - 1 : options->bins;
    result->channel_count = item->channel_count;
    result->channels = ARENA_NEW(&batch->lane->host, struct histogram_channel, item->channel_count);
    return result->channels;
}

// 8-bit samples are counted by value, and the 256 counts are then binned here.
static uint32_t *rebin(struct arena *arena, const struct bin_rule *rule,
                       const struct channel *channel) {
    enum sample_type type = channel->plane.type;
    uint32_t *slots = ARENA_NEW(arena, uint32_t, rule->slots);
    for (unsigned slot = 0; slots && slot < 256; slot++)
        slots[bin_slot(rule, rule->kind, type, byte_value(type, slot))] +=
            channel->value_counts[slot];
    return slots;
}

static bool count_wide_channels(struct lane *lane, const struct task *tasks, size_t count,
                                struct list *counted) {
    for (const struct task *task = tasks; task < tasks + count; task++) {
        for (uint32_t index = 0; index < task->item->channel_count; index++) {
            const struct channel *channel = &task->item->channels[index];
            if (channel->value_counts)
                continue;
            struct bins_task *entry = LIST_PUSH(counted, &lane->host, struct bins_task);
            if (!entry)
                return false;
            *entry = (struct bins_task){channel->plane, rule_for(task->options, channel), NULL};
        }
    }
    return !counted->count || lane->call->bins(lane, counted->items, counted->count);
}

static bool run(struct lane *lane, struct task *tasks, size_t count) {
    struct list counted = {0};
    if (!count_wide_channels(lane, tasks, count, &counted))
        return false;
    const struct bins_task *next = counted.items;
    for (struct task *task = tasks; task < tasks + count; task++) {
        const struct histogram_options *options = task->options;
        struct histogram_result *result = task->result;
        for (uint32_t index = 0; index < result->channel_count; index++) {
            const struct channel *channel = &task->item->channels[index];
            struct bin_rule rule = rule_for(options, channel);
            // NOLINTBEGIN(clang-analyzer-core.NullDereference): each wide channel was counted.
            uint32_t *slots =
                channel->value_counts ? rebin(&lane->host, &rule, channel) : next++->counts;
            // NOLINTEND(clang-analyzer-core.NullDereference)
            if (!slots)
                return false;
            result->channels[index] = (struct histogram_channel){
                .has_range =
                    channel->extremes.count || !uses_data_range(options, channel->plane.type),
                .low = rule.low,
                .high = rule.high,
                .below = slots[0],
                .above = slots[rule.bins + 1],
                .counts = slots + 1,
            };
            if (options->clamp_outliers) {
                slots[1] += slots[0];
                slots[rule.bins] += slots[rule.bins + 1];
            }
        }
    }
    return true;
}

const struct operation histogram_operation = {sizeof(struct histogram_result), plan, run};
