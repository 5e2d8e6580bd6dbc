#include "compute/ops/compare.h"

#include "compute/planes.h"
#include "compute/survey.h"

static bool plan(struct batch *batch, struct task *task) {
    const struct compare_options *options = task->options;
    struct compare_result *result = task->result;
    struct item *item = task->item;
    const struct image *image = item->image, *reference = options->reference;
    if (image->width != reference->width || image->height != reference->height ||
        image->type != reference->type ||
        (image_colors(image) != image_colors(reference) && !item->query->selection.gray))
        return FAIL(&item->error, ERROR_INCOMPATIBLE_IMAGES,
                    "The image is %ux%u %s with %u colour channels, but the reference is %ux%u %s "
                    "with %u. They must be alike; color=gray compares grey with colour.",
                    image->width, image->height, sample_traits[image->type].name,
                    image_colors(image), reference->width, reference->height,
                    sample_traits[reference->type].name, image_colors(reference));
    if (!planes_select_pair(batch, item, reference, &result->pairs, &result->channel_count))
        return false;
    result->channels = ARENA_NEW(&batch->lane->host, struct compare_channel, result->channel_count);
    return result->channels;
}

static struct compare_channel describe(const struct changes_task *pass, const struct task *task) {
    const struct compare_options *options = task->options;
    const struct changes *changes = &pass->result;
    const struct sample_traits *traits = &sample_traits[pass->plane.type];
    double type_peak = traits->is_real ? 1 : traits->highest - traits->lowest;
    double peak = options->peak > 0 ? options->peak : type_peak;
    double squares = traits->is_real ? changes->real.squares : (double)changes->integer.squares;
    double scale = pass->scale, mean_square = squares / changes->count;
    return (struct compare_channel){
        .count = changes->count,
        .changed = changes->changed,
        .l1 = traits->is_real ? real_quantity(changes->real.sum / scale)
                              : integer_quantity(changes->integer.sum),
        .l2 = sqrt(squares) / scale,
        .linf = changes->count ? changes->largest : NAN,
        .mse = mean_square / scale / scale,
        .psnr = 20 * (log10(peak) + log10(scale)) - 10 * log10(mean_square),
        .changed_box = {task->item->region.x + changes->left, task->item->region.y + changes->top,
                        changes->right - changes->left + 1, changes->bottom - changes->top + 1},
    };
}

static bool run(struct lane *lane, struct task *tasks, size_t count) {
    struct list passes = {0};
    for (struct task *task = tasks; task < tasks + count; task++) {
        const struct compare_options *options = task->options;
        const struct compare_result *result = task->result;
        for (uint32_t index = 0; index < result->channel_count; index++) {
            const struct channel *pair = &result->pairs[index];
            struct changes_task *pass = LIST_PUSH(&passes, &lane->host, struct changes_task);
            if (!pass)
                return false;
            *pass =
                (struct changes_task){pair->plane, pair->reference, options->tolerance, .scale = 1};
        }
    }
    struct changes_task *pass = passes.items;
    if (!lane->call->changes(lane, pass, passes.count))
        return false;
    for (struct task *task = tasks; task < tasks + count; task++) {
        struct compare_result *result = task->result;
        for (uint32_t index = 0; index < result->channel_count; index++, pass++) {
            // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each channel has a pass.
            pass->scale = safe_scale(pass->result.largest);
            if (pass->scale != 1 && !lane->call->changes(lane, pass, 1))
                return false;
            result->channels[index] = describe(pass, task);
        }
    }
    return true;
}

const struct operation compare_operation = {sizeof(struct compare_result), plan, run};
