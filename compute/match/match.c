#include "compute/match/match.h"

#include "compute/match/stage.h"
#include "compute/match/template.h"

// One template in one image.
struct hunt {
    struct stage *stage;
    struct pattern pattern;
    struct template_result *result;
};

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

// `stages` has the image's own channels first and its luma second.
static bool plan_hunt(struct arena *arena, const struct task *task,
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
    if (!stage_fits(hunt->stage, image->width, image->height))
        return FAIL(error, ERROR_TEMPLATE_TOO_LARGE,
                    "The template is %ux%u but the searched region is only %ux%u. Check that image "
                    "and template are not swapped.",
                    image->width, image->height, hunt->stage->region.width,
                    hunt->stage->region.height);
    bool one_channel = luma || image_colors(task->item->image) == 1;
    return template_cut_out(arena, template, options->background, one_channel, &hunt->pattern,
                            error) &&
           pattern_prepare(arena, options->method, &hunt->pattern, error) &&
           stage_make_room(hunt->stage, image->width, image->height, error);
}

static bool plan(struct batch *batch, struct task *task) {
    const struct match_options *options = task->options;
    struct match_result *result = task->result;
    struct arena *arena = &batch->lane->host;
    struct stage *stages = ARENA_NEW(arena, struct stage, 2);
    result->templates = ARENA_NEW(arena, struct template_result, options->template_count);
    result->hunts = ARENA_NEW(arena, struct hunt, options->template_count);
    if (!stages || !result->templates || !result->hunts)
        return false;
    stages[0] = stages[1] = (struct stage){task->item->region, options->border, .in_use = false};

    for (uint32_t index = 0; index < options->template_count && !arena->error->code; index++) {
        result->hunts[index].result = &result->templates[index];
        plan_hunt(arena, task, &options->templates[index], stages, &result->hunts[index]);
    }
    for (int luma = 0; luma < 2; luma++) {
        if (stages[luma].in_use && !stage_plan(batch, &stages[luma], task->item->image, luma))
            return false;
    }
    return !arena->error->code;
}

// Lists the hunts that can go ahead, and the search for each.
static bool gather_hunts(struct arena *arena, struct task *task, struct list *hunts,
                         struct list *searches) {
    const struct match_options *options = task->options;
    const struct match_result *result = task->result;
    for (struct hunt *hunt = result->hunts; hunt < result->hunts + options->template_count;
         hunt++) {
        if (!hunt->result->error.code && !hunt->stage->scene.ranges &&
            !stage_open(arena, hunt->stage, &task->item->error))
            return !arena->error->code;
    }
    for (struct hunt *hunt = result->hunts; hunt < result->hunts + options->template_count;
         hunt++) {
        if (hunt->result->error.code)
            continue;
        struct hunt **entry = LIST_PUSH(hunts, arena, struct hunt *);
        struct search_task *search = LIST_PUSH(searches, arena, struct search_task);
        if (!entry || !search)
            return false;
        *entry = hunt;
        *search = (struct search_task){&hunt->stage->scene, &hunt->pattern,
                                       stage_positions(hunt->stage, &hunt->pattern),
                                       .wants_map = options->wants_map};
    }
    return true;
}

static bool run(struct lane *lane, struct task *tasks, size_t count) {
    struct list hunt_list = {0}, search_list = {0};
    for (size_t index = 0; index < count; index++) {
        if (!gather_hunts(&lane->host, &tasks[index], &hunt_list, &search_list))
            return false;
    }
    if (!hunt_list.count)
        return true;
    struct hunt **hunts = hunt_list.items;
    struct search_task *searches = search_list.items;
    struct window_task *windows = ARENA_NEW(&lane->host, struct window_task, hunt_list.count);
    if (!windows || !lane->call->search(lane, searches, hunt_list.count))
        return false;
    for (size_t index = 0; index < hunt_list.count; index++) {
        const struct search_task *search = &searches[index];
        windows[index] = (struct window_task){search->scene, search->pattern,
                                              search->positions.x + search->best.x,
                                              search->positions.y + search->best.y, 0};
    }
    if (!lane->call->windows(lane, windows, hunt_list.count))
        return false;
    for (size_t index = 0; index < hunt_list.count; index++) {
        const struct pattern *pattern = &hunts[index]->pattern;
        struct template_result *result = hunts[index]->result;
        result->best =
            stage_place(hunts[index]->stage, pattern, windows[index].x, windows[index].y);
        result->best.score = searches[index].best.score;
        result->best.difference =
            windows[index].absolute_difference / ((double)pattern->count * pattern->channel_count);
        result->map = searches[index].map;
        result->map_width = searches[index].positions.width;
        result->map_height = searches[index].positions.height;
    }
    return true;
}

const struct operation match_operation = {sizeof(struct match_result), plan, run};
