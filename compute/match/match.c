#include "compute/match/match.h"

#include "compute/match/keep.h"
#include "compute/match/party.h"
#include "compute/match/prepare.h"
#include "compute/match/template.h"

// Decides whether the two are compared in luma or channel by channel.
static bool check_pair(const struct item *item, const struct image *template, struct method method,
                       bool *luma, struct error *error) {
    const struct image *image = item->image;
    uint32_t image_count = image_colors(image), template_count = image_colors(template);
    if (image->type != template->type)
        return FAIL(error, ERROR_INCOMPATIBLE_IMAGES,
                    "The image has %s samples but the template has %s. Save both with one sample "
                    "type.",
                    sample_traits[image->type].name, sample_traits[template->type].name);
    if (method.family == METHOD_BITS && sample_traits[image->type].is_real)
        return FAIL(error, ERROR_INCOMPATIBLE_IMAGES,
                    "method=shd counts differing bits of integers, but these samples are %s. Use "
                    "method=sad.",
                    sample_traits[image->type].name);
    if (item->query->selection.gray) {
        *luma = image_count > 1;
        return planes_check_luma(image, "image", error) &&
               planes_check_luma(template, "template", error);
    }
    *luma = image_count == 3 && template_count == 1;
    return image_count == template_count || image_count * template_count == 3 ||
           FAIL(error, ERROR_INCOMPATIBLE_IMAGES,
                "The image has %u channels that are not alpha and the template has %u. They must "
                "have as many, or one be grey and the other RGB.",
                image_count, template_count);
}

// Finds the largest box among the poses that fit.
static bool check_fit(struct hunt *hunt, struct size size, struct error *error) {
    const struct match_options *options = hunt->options;
    for (uint32_t index = 0; index < match_pose_count(options); index++) {
        struct size box = match_pose(options, size, index).box;
        if (stage_fits(hunt->stage, box))
            hunt->largest = (struct size){GREATER(hunt->largest.width, box.width),
                                          GREATER(hunt->largest.height, box.height)};
    }
    struct rectangle region = hunt->stage->region;
    if (!hunt->largest.width && (options->scales.count || options->angles.count))
        return FAIL(error, ERROR_TEMPLATE_TOO_LARGE,
                    "The template is %ux%u, and at none of the scales and angles does it fit the "
                    "searched region of %ux%u.",
                    size.width, size.height, region.width, region.height);
    return hunt->largest.width ||
           FAIL(error, ERROR_TEMPLATE_TOO_LARGE,
                "The template is %ux%u but the searched region is only %ux%u. Check that image "
                "and template are not swapped.",
                size.width, size.height, region.width, region.height);
}

static bool find_pattern(struct batch *batch, const struct match_template *template, bool luma,
                         struct hunt *hunt) {
    const struct match_options *options = hunt->options;
    struct arena *arena = &batch->lane->host;
    struct error *error = &hunt->result->error;
    hunt->key = template_key(template, options, luma);
    const struct pattern *pattern = pattern_find(&batch->visitors, &hunt->key);
    if (!pattern &&
        template_cut_out(arena, template, options->background, luma, &hunt->template, error) &&
        pattern_prepare(arena, options->method, &hunt->template, error))
        pattern = pattern_keep(&batch->visitors, &hunt->key, &hunt->template);
    if (pattern)
        hunt->template = *pattern;
    return pattern;
}

// `stages` has the image's own channels first and its luma second.
static bool plan_hunt(struct batch *batch, const struct task *task,
                      const struct match_template *template, struct stage *stages,
                      struct hunt *hunt) {
    const struct match_options *options = task->options;
    const struct image *image = template->image;
    struct error *error = &hunt->result->error;
    bool luma = false;
    if (template->error->code) {
        *error = *template->error;
        return false;
    }
    if (!check_pair(task->item, image, options->method, &luma, error))
        return false;
    hunt->stage = &stages[luma];
    bool one_channel = luma || image_colors(task->item->image) == 1;
    return check_fit(hunt, (struct size){image->width, image->height}, error) &&
           find_pattern(batch, template, one_channel, hunt) &&
           stage_make_room(hunt->stage, hunt->largest, error);
}

static bool plan_pixels(struct batch *batch, const struct image *image,
                        struct match_result *result) {
    if (!(result->whole = ARENA_NEW(&batch->lane->host, struct stage, 1)))
        return false;
    result->whole->region = (struct rectangle){0, 0, image->width, image->height};
    result->pixel_channels = image_colors(image) == 3 ? 3 : 1;
    return stage_plan(batch, result->whole, image, result->pixel_channels, false);
}

static bool plan(struct batch *batch, struct task *task) {
    const struct match_options *options = task->options;
    const struct image *image = task->item->image;
    struct match_result *result = task->result;
    struct arena *arena = &batch->lane->host;
    struct stage *stages = ARENA_NEW(arena, struct stage, 2);
    result->templates = ARENA_NEW(arena, struct template_result, options->template_count);
    result->hunts = ARENA_NEW(arena, struct hunt, options->template_count);
    if (!stages || !result->templates || !result->hunts)
        return false;
    stages[0] = stages[1] = (struct stage){task->item->region, options->border, .in_use = false};

    for (uint32_t index = 0; index < options->template_count && lane_proceed(batch->lane);
         index++) {
        result->hunts[index].options = options;
        result->hunts[index].result = &result->templates[index];
        plan_hunt(batch, task, &options->templates[index], stages, &result->hunts[index]);
    }
    for (int luma = 0; luma < 2; luma++) {
        if (stages[luma].in_use &&
            !stage_plan(batch, &stages[luma], image, luma ? 1 : image_colors(image), luma))
            return false;
    }
    return !arena->error->code && (!options->wants_pixels || plan_pixels(batch, image, result));
}

// Lists the hunts that can go ahead.
static bool gather_hunts(struct arena *arena, struct task *task, struct list *hunts) {
    const struct match_options *options = task->options;
    const struct match_result *result = task->result;
    struct hunt *end = result->hunts + options->template_count;
    for (struct hunt *hunt = result->hunts; hunt < end; hunt++) {
        if (!hunt->result->error.code && !hunt->stage->is_open &&
            !stage_open(arena, hunt->stage, &task->item->error))
            return !arena->error->code;
    }
    for (struct hunt *hunt = result->hunts; hunt < end; hunt++) {
        if (hunt->result->error.code)
            continue;
        struct hunt **entry = LIST_PUSH(hunts, arena, struct hunt *);
        if (!entry)
            return false;
        *entry = hunt;
    }
    return true;
}

static bool read_pixels(struct lane *lane, struct match_result *result) {
    struct read_task read = {result->whole->scenes, result->whole->region, NULL};
    if (!lane->call->read(lane, &read, 1))
        return false;
    result->pixels = read.samples;
    return true;
}

static bool run(struct lane *lane, struct task *tasks, size_t count) {
    struct list hunts = {0};
    for (struct task *task = tasks; task < tasks + count; task++) {
        struct match_result *result = task->result;
        if (!gather_hunts(&lane->host, task, &hunts) ||
            (result->whole && !read_pixels(lane, result)))
            return false;
    }
    return hunts_run(lane, hunts.items, hunts.count);
}

const struct operation match_operation = {sizeof(struct match_result), plan, run};
