#include "compute/match/stage.h"

#include "compute/match/prepare.h"
#include "compute/survey.h"

static struct padding padding_for(enum border border, uint32_t width, uint32_t height) {
    struct padding padding = {0, 0, width - 1, height - 1};
    switch (border) {
    case BORDER_VALID:
        return (struct padding){0};
    case BORDER_SAME:
        return (struct padding){width / 2, height / 2, (width - 1) / 2, (height - 1) / 2};
    case BORDER_FULL:
        return (struct padding){width - 1, height - 1, width - 1, height - 1};
    default:
        return padding;
    }
}

bool stage_fits(const struct stage *stage, struct size size) {
    return stage->border != BORDER_VALID ||
           (size.width <= stage->region.width && size.height <= stage->region.height);
}

bool stage_make_room(struct stage *stage, struct size size, struct error *error) {
    struct padding needed = padding_for(stage->border, size.width, size.height),
                   had = stage->padding;
    struct padding padding = {GREATER(had.left, needed.left), GREATER(had.top, needed.top),
                              GREATER(had.right, needed.right), GREATER(had.bottom, needed.bottom)};
    double pixels = ((double)stage->region.width + padding.left + padding.right) *
                    ((double)stage->region.height + padding.top + padding.bottom);
    if (pixels > MAX_PIXELS_CEILING)
        return FAIL(error, ERROR_TOO_LARGE,
                    "With its border for this template the image has %.0f pixels, and the limit is "
                    "%.0f. Use border=valid or a roi.",
                    pixels, (double)MAX_PIXELS_CEILING);
    stage->padding = padding;
    stage->in_use = true;
    return true;
}

bool stage_plan(struct batch *batch, struct stage *stage, const struct image *image, uint32_t count,
                bool luma) {
    const void **samples = ARENA_NEW(&batch->lane->host, const void *, count);
    stage->channels = survey_add_channels(batch, count);
    if (!samples || !stage->channels)
        return false;
    for (uint32_t index = 0; index < count; index++) {
        struct channel *channel = &stage->channels[index];
        channel->wanted_facts = sums_are_exact(image->type) ? 0 : FACT_RANGE;
        if (!planes_extract(batch, image, stage->region, luma ? CHANNEL_LUMA : (int)index,
                            stage->padding, &channel->plane))
            return false;
        samples[index] = channel->plane.samples;
    }
    const struct plane *plane = &stage->channels->plane;
    stage->scenes[0] =
        (struct scene){samples, count, plane->width, plane->height, image->type, NULL};
    return true;
}

bool stage_open(struct arena *arena, struct stage *stage, struct error *error) {
    struct scene *scene = stage->scenes;
    stage->is_open = true;
    if (sums_are_exact(scene->type))
        return true;
    struct sample_range *ranges = ARENA_NEW(arena, struct sample_range, scene->channel_count);
    for (uint32_t index = 0; ranges && index < scene->channel_count; index++) {
        const struct channel *channel = &stage->channels[index];
        struct extremes extremes = channel->extremes;
        double magnitude = fmax(-extremes.min, extremes.max);
        if (extremes.count < plane_size(&channel->plane))
            return FAIL(error, ERROR_NON_FINITE_SAMPLES,
                        "The searched region has %u NaN or infinite samples in channel %u. Replace "
                        "them, or search a roi without them.",
                        plane_size(&channel->plane) - extremes.count, index);
        if (magnitude > MAX_MATCH_MAGNITUDE)
            return FAIL(error, ERROR_TOO_LARGE,
                        "The searched region has a sample of magnitude %g, and match takes up to "
                        "%g. Replace such samples, or scale them down.",
                        magnitude, MAX_MATCH_MAGNITUDE);
        ranges[index] = (struct sample_range){extremes.min, extremes.max};
    }
    scene->ranges = ranges;
    return ranges;
}

bool stage_shrink(struct lane *lane, struct stage *stage, unsigned level) {
    for (; stage->top < level; stage->top++) {
        const struct scene *from = &stage->scenes[stage->top];
        struct scene *to = &stage->scenes[stage->top + 1];
        const void **planes = ARENA_NEW(&lane->host, const void *, from->channel_count);
        struct halve_task *tasks = ARENA_NEW(&lane->host, struct halve_task, from->channel_count);
        if (!planes || !tasks)
            return false;
        *to = (struct scene){
            planes,     from->channel_count, half_of(from->width), half_of(from->height),
            from->type, from->ranges};
        size_t bytes = (size_t)to->width * to->height * sample_traits[to->type].size;
        for (uint32_t index = 0; index < from->channel_count; index++) {
            void *plane = lane->call->allocate(lane, bytes);
            planes[index] = plane;
            tasks[index] =
                (struct halve_task){from->channels[index],
                                    plane,
                                    from->width,
                                    from->height,
                                    from->type,
                                    from->ranges ? from->ranges[index] : (struct sample_range){0}};
        }
        if (lane->error.code || !lane->call->halve(lane, tasks, from->channel_count))
            return false;
    }
    return true;
}

struct rectangle stage_positions(const struct stage *stage, struct size size) {
    struct padding own = padding_for(stage->border, size.width, size.height);
    return (struct rectangle){
        stage->padding.left - own.left,
        stage->padding.top - own.top,
        stage->region.width + own.left + own.right - size.width + 1,
        stage->region.height + own.top + own.bottom - size.height + 1,
    };
}

struct placement stage_place(const struct stage *stage, const struct pose *pose, uint32_t x,
                             uint32_t y) {
    struct placement placement = {
        .x = (int64_t)x - stage->padding.left + stage->region.x,
        .y = (int64_t)y - stage->padding.top + stage->region.y,
        .width = pose->box.width,
        .height = pose->box.height,
        .scale = pose->scale,
        .angle = pose->angle,
    };
    placement.center_x = (double)placement.x + (placement.width - 1) / 2.0;
    placement.center_y = (double)placement.y + (placement.height - 1) / 2.0;
    return placement;
}
