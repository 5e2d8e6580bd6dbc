#include "compute/ops/sharpness.h"

#include "compute/planes.h"
#include "compute/survey.h"

// The first keeps any Laplacian of finite samples finite, and the second any sum of their squares.
static const double USUAL_SCALE = 0x1p-3, OVERFLOW_SCALE = 0x1p-540;

static bool plan(struct batch *batch, struct task *task) {
    struct sharpness_result *result = task->result;
    if (!planes_select(batch, task->item))
        return false;
    result->channel_count = task->item->channel_count;
    result->channels =
        ARENA_NEW(&batch->lane->host, struct sharpness_channel, result->channel_count);
    return result->channels;
}

static bool has_interior(const struct item *item) {
    return item->region.width > 2 && item->region.height > 2;
}

static struct sharpness_channel describe(const struct moments_task *pass) {
    const struct moments *moments = &pass->result;
    double count = moments->count;
    if (!moments->count)
        return (struct sharpness_channel){0, NAN};
    if (sample_traits[pass->plane.type].is_real)
        return (struct sharpness_channel){moments->count, fmax(moments->real.spread, 0) / count /
                                                              pass->scale / pass->scale};
    return (struct sharpness_channel){moments->count,
                                      (double)integer_spread(moments) / count / count};
}

static bool overflowed(const struct moments_task *pass) {
    return pass->plane.type == SAMPLE_F64 && !isfinite(pass->result.real.spread);
}

static bool run(struct lane *lane, struct task *tasks, size_t count) {
    struct list list = {0};
    for (const struct task *task = tasks; task < tasks + count; task++) {
        for (uint32_t index = 0; has_interior(task->item) && index < task->item->channel_count;
             index++) {
            struct moments_task *pass = LIST_PUSH(&list, &lane->host, struct moments_task);
            if (!pass)
                return false;
            pass->plane = task->item->channels[index].plane;
            pass->scale = pass->plane.type == SAMPLE_F64 ? USUAL_SCALE : 1;
        }
    }
    struct moments_task *next = list.items, empty = {0};
    if (list.count && !lane->call->laplacians(lane, next, list.count))
        return false;
    for (const struct task *task = tasks; task < tasks + count; task++) {
        struct sharpness_result *result = task->result;
        for (uint32_t index = 0; index < result->channel_count; index++) {
            struct moments_task *pass = next && has_interior(task->item) ? next++ : &empty;
            if (overflowed(pass)) {
                pass->scale = OVERFLOW_SCALE;
                if (!lane->call->laplacians(lane, pass, 1))
                    return false;
            }
            result->channels[index] = describe(pass);
        }
    }
    return true;
}

const struct operation sharpness_operation = {sizeof(struct sharpness_result), plan, run};
