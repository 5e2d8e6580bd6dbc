#include "bench/cpu/workload.h"

#include <stdio.h>
#include <stdlib.h>

#include "compute/match/match.h"
#include "compute/ops/compare.h"
#include "compute/ops/histogram.h"
#include "compute/ops/minmax.h"
#include "compute/ops/profile.h"
#include "compute/ops/sharpness.h"
#include "compute/ops/stats.h"

static const struct fraction shares[] = {{2, 100}, {50, 100}, {98, 100}};
static const double edges[] = {0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 1024, 4096, 16384, 65536};

static const struct {
    const char *name;
    struct step step;
} reductions[] = {
    {"minmax", {&minmax_operation, &(const struct minmax_options){1}}},
    {"locations", {&minmax_operation, &(const struct minmax_options){1000000}}},
    {"histogram", {&histogram_operation, &(const struct histogram_options){.bins = 256}}},
    {"fine_bins", {&histogram_operation, &(const struct histogram_options){.bins = MAX_BINS}}},
    {"edges",
     {&histogram_operation, &(const struct histogram_options){.edges = {edges, COUNT_OF(edges)}}}},
    {"stats", {&stats_operation, &(const struct stats_options){{NULL, 0}}}},
    {"percentiles", {&stats_operation, &(const struct stats_options){{shares, COUNT_OF(shares)}}}},
    {"sharpness", {&sharpness_operation, NULL}},
    {"row_means", {&profile_operation, &(const struct profile_options){false, PROFILE_MEAN}}},
    {"row_maxima", {&profile_operation, &(const struct profile_options){false, PROFILE_MAX}}},
    {"column_means", {&profile_operation, &(const struct profile_options){true, PROFILE_MEAN}}},
    {"column_maxima", {&profile_operation, &(const struct profile_options){true, PROFILE_MAX}}},
};

// One of each kind of work that the scorers do.
static const struct {
    const char *name;
    struct method method;
} methods[] = {
    {"zncc", {METHOD_PRODUCTS, .centered = true, .normalized = true}},
    {"ssd", {METHOD_PRODUCTS, .distance = true}},
    {"lssd", {METHOD_PRODUCTS, .centered = true, .gain = true, .distance = true}},
    {"sad", {METHOD_ABSOLUTE, .distance = true}},
    {"zsad", {METHOD_ABSOLUTE, .centered = true, .distance = true}},
    {"lsad", {METHOD_ABSOLUTE, .centered = true, .gain = true, .distance = true}},
    {"shd", {METHOD_BITS, .distance = true}},
};

static bool read_size(struct arena *arena, const char *text, struct image *image) {
    char *rest;
    image->width = (uint32_t)strtoul(text, &rest, 10);
    image->height = *rest == 'x' ? (uint32_t)strtoul(rest + 1, &rest, 10) : image->width;
    return (image->width && image->height && !*rest) ||
           FAIL(arena->error, ERROR_INVALID_PARAMETER, "%s is not a size like 640x480.", text);
}

static void *allocate_samples(struct arena *arena, struct image *image) {
    image->channel_step = sample_traits[image->type].size;
    image->x_step = image->channel_step * image->channels;
    image->y_step = image->x_step * image->width;
    void *samples = arena_allocate(arena, image_bytes(image));
    image->origin = samples;
    return samples;
}

// From 0 to below 1. A file's bytes are the leading bits, and noise is the rest.
static double next_level(const char *content, FILE *file) {
    if (!file)
        return *content == 'n' ? drand48() : 0.5;
    int byte = getc_unlocked(file);
    if (byte == EOF) {
        rewind(file);
        byte = getc_unlocked(file);
    }
    return ((uint8_t)byte + drand48()) / 256;
}

static bool fill(struct arena *arena, const char *content, struct image *image) {
    const struct sample_traits *traits = &sample_traits[image->type];
    FILE *file = NULL;
    if (strcmp(content, "noise") != 0 && strcmp(content, "flat") != 0 &&
        !(file = fopen(content, "rb")))
        return FAIL(arena->error, ERROR_INVALID_PARAMETER, "%s cannot be read.", content);
    void *samples = allocate_samples(arena, image);
    for (ptrdiff_t index = 0; samples && index < image->y_step * image->height / traits->size;
         index++) {
        double level = next_level(content, file);
        sample_write(image->type, samples, index,
                     traits->is_real
                         ? 255 * level
                         : traits->lowest + floor(level * (traits->highest - traits->lowest + 1)));
    }
    if (file)
        fclose(file);
    return samples;
}

static bool choose_view(struct arena *arena, const char *view, struct workload *workload) {
    struct image *image = &workload->image;
    struct selection *selection = &workload->query.selection;
    if (strcmp(view, "roi") == 0 && image->width > 2 && image->height > 2) {
        selection->roi = (struct rectangle){1, 1, image->width - 2, image->height - 2};
    } else if (strcmp(view, "turned") == 0) {
        image->y_step = image->x_step;
        image->x_step *= image->height;
    } else if (strcmp(view, "mirrored") == 0) {
        image->origin += (image->width - 1) * image->x_step;
        image->x_step = -image->x_step;
    } else if (strcmp(view, "nodata") == 0) {
        selection->nodata_source = NODATA_GIVEN;
    } else if (strcmp(view, "whole") != 0) {
        return FAIL(arena->error, ERROR_INVALID_PARAMETER, "This image has no view %s.", view);
    }
    return true;
}

static bool make_items(struct arena *arena, const char *count, struct workload *workload) {
    workload->item_count = strtoul(count, NULL, 10);
    struct item *items = ARENA_NEW(arena, struct item, workload->item_count);
    workload->items = ARENA_NEW(arena, struct item *, workload->item_count);
    for (size_t index = 0; items && workload->items && index < workload->item_count; index++) {
        items[index] = (struct item){.query = &workload->query, .image = &workload->image};
        workload->items[index] = &items[index];
    }
    return items && workload->items;
}

// The ellipse that fits the image.
static const struct image *make_mask(struct arena *arena, const struct image *image) {
    struct image *mask = ARENA_NEW(arena, struct image, 1);
    if (!mask)
        return NULL;
    *mask = (struct image){.width = image->width, .height = image->height, .channels = 1};
    uint8_t *samples = allocate_samples(arena, mask);
    for (uint32_t y = 0; samples && y < mask->height; y++) {
        for (uint32_t x = 0; x < mask->width; x++)
            *samples++ = hypot((x + 0.5) / mask->width - 0.5, (y + 0.5) / mask->height - 0.5) < 0.5;
    }
    return mask;
}

// The template is the middle of the image, or noise where that is flat.
static bool add_match(struct arena *arena, const char *const settings[SETTING_COUNT],
                      struct method method, struct workload *workload) {
    static const struct error no_error;
    const struct image *image = &workload->image;
    uint32_t count = (uint32_t)strtoul(settings[TEMPLATES], NULL, 10);
    struct match_options *options = ARENA_NEW(arena, struct match_options, 1);
    struct match_template *templates = ARENA_NEW(arena, struct match_template, count);
    struct image *crop = ARENA_NEW(arena, struct image, 1);
    if (!options || !templates || !crop)
        return false;
    *crop = *image;
    if (!read_size(arena, settings[TEMPLATE], crop))
        return false;
    if (strcmp(settings[CONTENT], "flat") == 0 || crop->width > image->width ||
        crop->height > image->height)
        fill(arena, "noise", crop);
    else
        crop->origin += (image->width - crop->width) / 2 * image->x_step +
                        (image->height - crop->height) / 2 * image->y_step;
    const struct image *mask = strcmp(settings[MASK], "yes") == 0 ? make_mask(arena, crop) : NULL;
    for (uint32_t index = 0; index < count; index++)
        templates[index] = (struct match_template){
            .name = "template", .image = crop, .mask = mask, .error = &no_error};
    *options =
        (struct match_options){.templates = templates, .template_count = count, .method = method};
    workload->query.steps[0] = (struct step){&match_operation, options};
    workload->is_match = true;
    return !arena->error->code;
}

static bool add_compare(struct arena *arena, const char *content, struct workload *workload) {
    struct compare_options *options = ARENA_NEW(arena, struct compare_options, 1);
    struct image *reference = ARENA_NEW(arena, struct image, 1);
    if (!options || !reference)
        return false;
    *reference = workload->image;
    options->reference = reference;
    workload->query.steps[0] = (struct step){&compare_operation, options};
    return fill(arena, content, reference);
}

static bool add_operation(struct arena *arena, const char *const settings[SETTING_COUNT],
                          struct workload *workload) {
    const char *name = settings[OPERATION];
    for (size_t index = 0; index < COUNT_OF(methods); index++) {
        if (strcmp(name, methods[index].name) == 0)
            return add_match(arena, settings, methods[index].method, workload);
    }
    if (strcmp(settings[MASK], "yes") == 0)
        workload->query.selection.mask = make_mask(arena, &workload->image);
    if (strcmp(name, "compare") == 0)
        return add_compare(arena, settings[CONTENT], workload);
    workload->query.selection.gray = strcmp(name, "luma") == 0;
    for (size_t index = 0; index < COUNT_OF(reductions); index++) {
        if (workload->query.selection.gray || strcmp(name, reductions[index].name) == 0) {
            workload->query.steps[0] = reductions[index].step;
            return true;
        }
    }
    return FAIL(arena->error, ERROR_INVALID_PARAMETER, "There is no operation %s.", name);
}

bool workload_make(struct arena *arena, const char *const settings[SETTING_COUNT],
                   struct workload *workload) {
    *workload = (struct workload){.query.step_count = 1};
    struct image *image = &workload->image;
    while (strcmp(sample_traits[image->type].name, settings[TYPE]) != 0) {
        if (++image->type == SAMPLE_TYPE_COUNT)
            return FAIL(arena->error, ERROR_INVALID_PARAMETER, "There is no type %s.",
                        settings[TYPE]);
    }
    image->channels = (uint32_t)strtoul(settings[CHANNELS], NULL, 10);
    if (image->channels < 1 || image->channels > MAX_CHANNELS)
        return FAIL(arena->error, ERROR_INVALID_PARAMETER, "An image has 1 to %d channels.",
                    MAX_CHANNELS);
    return read_size(arena, settings[SIZE], image) && fill(arena, settings[CONTENT], image) &&
           choose_view(arena, settings[VIEW], workload) &&
           add_operation(arena, settings, workload) &&
           make_items(arena, settings[BATCH], workload) && !arena->error->code;
}

const struct error *workload_error(const struct workload *workload, const struct item *item) {
    if (item->error.code || !workload->is_match)
        return item->error.code ? &item->error : NULL;
    const struct error *error = &((const struct match_result *)item->results[0])->templates->error;
    return error->code ? error : NULL;
}
