#include "compute/ops/minmax.h"

#include "compute/survey.h"

static bool plan(struct batch *batch, struct task *task) {
    const struct minmax_options *options = task->options;
    struct minmax_result *result = task->result;
    struct item *item = task->item;
    if (!survey_ask(batch, item, FACT_EXTREMES))
        return false;
    for (uint32_t index = 0; index < item->channel_count; index++)
        item->channels[index].wanted_locations = options->max_locations;
    result->region = item->region;
    result->channel_count = item->channel_count;
    result->channels = ARENA_NEW(&batch->lane->host, struct minmax_channel, item->channel_count);
    return result->channels;
}

static bool run(struct lane *lane, struct task *tasks, size_t count) {
    (void)lane;
    for (struct task *task = tasks; task < tasks + count; task++) {
        struct minmax_result *result = task->result;
        for (uint32_t index = 0; index < result->channel_count; index++) {
            const struct channel *channel = &task->item->channels[index];
            result->channels[index] = (struct minmax_channel){
                .extremes = channel->extremes,
                .min_at = channel->min_at,
                .max_at = channel->max_at,
                .min_listed = LESSER(channel->extremes.min_count, channel->wanted_locations),
                .max_listed = LESSER(channel->extremes.max_count, channel->wanted_locations),
            };
        }
    }
    return true;
}

const struct operation minmax_operation = {sizeof(struct minmax_result), plan, run};
