#include "compute/ops/profile.h"

#include "compute/planes.h"
#include "compute/survey.h"

// Keeps the sum of the longest possible line finite.
static const double OVERFLOW_SCALE = 0x1p-32;

struct quantity profile_value(const struct profile_result *result, uint32_t channel,
                              uint32_t line) {
    const struct lines_task *task = &result->channels[channel];
    struct line reduced = task->lines[line];
    bool is_real = sample_traits[task->plane.type].is_real;
    if (!reduced.count)
        return real_quantity(result->reduction == PROFILE_SUM ? 0 : NAN);
    if (result->reduction != PROFILE_MEAN)
        return is_real ? real_quantity(reduced.real / task->scale)
                       : integer_quantity(reduced.integer);
    double sum = is_real ? reduced.real : (double)reduced.integer;
    return real_quantity(sum / reduced.count / task->scale);
}

static bool plan(struct batch *batch, struct task *task) {
    const struct profile_options *options = task->options;
    struct profile_result *result = task->result;
    struct item *item = task->item;
    if (!planes_select(batch, item))
        return false;
    result->reduction = options->reduction;
    result->channel_count = item->channel_count;
    result->length = options->columns ? item->region.width : item->region.height;
    return true;
}

static bool overflowed(const struct lines_task *task) {
    uint32_t length = task->columns ? task->plane.width : task->plane.height;
    for (uint32_t index = 0; task->plane.type == SAMPLE_F64 && index < length; index++) {
        if (task->lines[index].count && !isfinite(task->lines[index].real))
            return true;
    }
    return false;
}

static bool run(struct lane *lane, struct task *tasks, size_t count) {
    static const enum line_reduction reductions[] = {REDUCE_SUM, REDUCE_SUM, REDUCE_MIN,
                                                     REDUCE_MAX};
    size_t total = 0;
    for (size_t index = 0; index < count; index++)
        total += tasks[index].item->channel_count;
    struct lines_task *passes = ARENA_NEW(&lane->host, struct lines_task, total), *next = passes;
    if (!passes)
        return false;
    for (struct task *task = tasks; task < tasks + count; task++) {
        const struct profile_options *options = task->options;
        struct profile_result *result = task->result;
        result->channels = next;
        for (uint32_t index = 0; index < result->channel_count; index++)
            *next++ = (struct lines_task){task->item->channels[index].plane, options->columns,
                                          reductions[options->reduction], 1, NULL};
    }
    if (!lane->call->lines(lane, passes, total))
        return false;
    for (struct lines_task *pass = passes; pass < next; pass++) {
        if (!overflowed(pass))
            continue;
        pass->scale = OVERFLOW_SCALE;
        if (!lane->call->lines(lane, pass, 1))
            return false;
    }
    return true;
}

const struct operation profile_operation = {sizeof(struct profile_result), plan, run};
