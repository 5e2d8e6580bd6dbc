#include "compute/planes.h"

#include <stdlib.h>
#include <string.h>

#include "compute/survey.h"

// Uploads that are remembered, so that the channels of an image, and the mask and reference that
// the images of a request share, cross the bus once.
enum { RECENT_UPLOADS = 8 };
// Likewise planes and masks, which operations and images share.
enum { RECENT_PLANES = 32, RECENT_MASKS = 8 };

struct upload {
    const uint8_t *host;
    size_t bytes;
    const uint8_t *copy;
};

static const uint8_t *upload_once(struct batch *batch, const uint8_t *host, size_t bytes) {
    struct upload known = {host, bytes, NULL};
    const struct upload *uploads = batch->uploads.items;
    size_t count = batch->uploads.count;
    for (size_t age = 1; age <= LESSER(count, RECENT_UPLOADS) && !known.copy; age++) {
        if (uploads[count - age].host != host || uploads[count - age].bytes != bytes)
            continue;
        known.copy = uploads[count - age].copy;
        if (age == 1)
            return known.copy;
    }
    if (!known.copy)
        known.copy = batch->lane->call->upload(batch->lane, host, bytes);
    struct upload *entry = LIST_PUSH(&batch->uploads, &batch->lane->host, struct upload);
    if (!entry)
        return NULL;
    *entry = known;
    return known.copy;
}

// The device's own copy of the image, or NULL.
static const uint8_t *find_resident(struct batch *batch, const struct image *image) {
    struct resident_key key = {image->serial, .kind = RESIDENT_PIXELS};
    const struct resident *found = visitors_find(&batch->visitors, &key);
    if (found)
        return found->copy.data;
    size_t bytes = (size_t)image->channel_step * image->channels;
    struct resident *made = visitors_create(&batch->visitors, &key, bytes, 0);
    return made && visitors_publish(&batch->visitors, made, image->origin, bytes) ? made->copy.data
                                                                                  : NULL;
}

// Uploads the bytes that `region` spans, and returns where its first pixel is in the copy.
static const uint8_t *upload_region(struct batch *batch, const struct image *image,
                                    struct rectangle region) {
    const uint8_t *corner = image->origin + region.x * image->x_step + region.y * image->y_step;
    const uint8_t *resident = find_resident(batch, image);
    if (resident)
        return resident + (corner - image->origin);
    ptrdiff_t reaches[] = {(region.width - 1) * image->x_step, (region.height - 1) * image->y_step,
                           (image->channels - 1) * image->channel_step};
    ptrdiff_t before = 0, bytes = sample_traits[image->type].size;
    for (size_t axis = 0; axis < COUNT_OF(reaches); axis++) {
        before += GREATER(0, -reaches[axis]);
        bytes += labs(reaches[axis]);
    }
    const uint8_t *copy = upload_once(batch, corner - before, (size_t)bytes);
    return copy ? copy + before : NULL;
}

// Has the image decoded, once for the batch, and returns where the region's first pixel will be.
static const uint8_t *decode_region(struct batch *batch, const struct image *image,
                                    struct rectangle region) {
    struct jpeg_task *task = NULL;
    for (size_t index = batch->jpegs.count; index-- && !task;) {
        struct jpeg_task *earlier = (struct jpeg_task *)batch->jpegs.items + index;
        task = earlier->image == image ? earlier : NULL;
    }
    if (!task) {
        if (!(task = LIST_PUSH(&batch->jpegs, &batch->lane->host, struct jpeg_task)))
            return NULL;
        *task = (struct jpeg_task){image, GREATER(labs(image->x_step), labs(image->y_step)),
                                   batch->lane->call->allocate(batch->lane, image_bytes(image))};
    }
    // A mirrored axis starts at the far end.
    ptrdiff_t x = (ptrdiff_t)region.x - (image->x_step < 0 ? image->width - 1 : 0);
    ptrdiff_t y = (ptrdiff_t)region.y - (image->y_step < 0 ? image->height - 1 : 0);
    return task->pixels ? task->pixels + x * image->x_step + y * image->y_step : NULL;
}

static bool find_sources(struct batch *batch, const struct image *image, struct rectangle region,
                         int channel, struct extract_task *task) {
    struct lane *lane = batch->lane;
    if (channel == CHANNEL_OPAQUE) {
        void *opaque = ARENA_NEW(&lane->host, double, 1);
        if (!opaque)
            return false;
        sample_write(image->type, opaque, 0, sample_opaque(image->type));
        task->sources[0] = lane->call->upload(lane, opaque, sizeof(double));
        return task->sources[0];
    }
    const uint8_t *corner = (image->jpeg ? decode_region : upload_region)(batch, image, region);
    if (!corner)
        return false;
    task->luma = channel == CHANNEL_LUMA && image_colors(image) == 3;
    task->x_step = image->x_step;
    task->y_step = image->y_step;
    uint32_t first = (uint32_t)GREATER(channel, 0);
    for (uint32_t index = 0; index < (task->luma ? 3 : 1); index++)
        task->sources[index] = corner + image_channel_offset(image, first + index);
    return true;
}

// Whether the source is a plane as it stands, as a grey image usually is. Sets the plane's gap.
static bool needs_no_copy(const struct lane *lane, const struct extract_task *task,
                          bool may_have_gaps, struct plane *plane) {
    ptrdiff_t size = sample_traits[task->type].size, gap = task->y_step / size - task->width;
    bool takes_gap = may_have_gaps && lane->narrowest_with_gaps &&
                     task->width >= lane->narrowest_with_gaps && gap > 0 && gap <= UINT32_MAX;
    bool is_plane = !task->luma && task->inside.width == task->width &&
                    task->inside.height == task->height && task->x_step == size &&
                    (!gap || takes_gap) && (uintptr_t)task->sources[0] % lane->plane_alignment == 0;
    plane->gap = is_plane ? (uint32_t)gap : 0;
    return is_plane;
}

static void *find_plane(const struct batch *batch, const struct extract_task *task) {
    const struct extract_task *made = batch->extractions.items;
    size_t count = batch->extractions.count;
    for (size_t age = 1; age <= LESSER(count, RECENT_PLANES); age++) {
        const struct extract_task *old = &made[count - age];
        if (memcmp(old->sources, task->sources, sizeof task->sources) == 0 &&
            old->x_step == task->x_step && old->y_step == task->y_step && old->type == task->type &&
            memcmp(&old->inside, &task->inside, sizeof task->inside) == 0 &&
            old->width == task->width && old->height == task->height)
            return old->samples;
    }
    return NULL;
}

static bool make_plane(struct batch *batch, const struct image *image, struct rectangle region,
                       int channel, struct padding padding, bool may_have_gaps,
                       struct plane *plane) {
    struct lane *lane = batch->lane;
    struct extract_task task = {
        .type = image->type,
        .inside = {padding.left, padding.top, region.width, region.height},
        .width = padding.left + region.width + padding.right,
        .height = padding.top + region.height + padding.bottom,
    };
    if (!find_sources(batch, image, region, channel, &task))
        return false;
    *plane = (struct plane){task.sources[0], NULL, task.width, task.height, .type = task.type};
    if (needs_no_copy(lane, &task, may_have_gaps, plane) ||
        (plane->samples = find_plane(batch, &task)))
        return true;

    size_t bytes = (size_t)plane_size(plane) * sample_traits[task.type].size;
    plane->samples = task.samples = lane->call->allocate(lane, bytes);
    struct extract_task *entry = LIST_PUSH(&batch->extractions, &lane->host, struct extract_task);
    if (entry)
        *entry = task;
    return entry && task.samples;
}

bool planes_extract(struct batch *batch, const struct image *image, struct rectangle region,
                    int channel, struct padding padding, struct plane *plane) {
    return make_plane(batch, image, region, channel, padding, false, plane);
}

bool planes_check_luma(const struct image *image, const char *role, struct error *error) {
    if (image_colors(image) == 1 || image_colors(image) == 3)
        return true;
    return FAIL(error, ERROR_INCOMPATIBLE_IMAGES,
                "color=gray needs a grey or RGB picture, but the %s has %u channels that are not "
                "alpha. Leave the parameter out.",
                role, image_colors(image));
}

static void add_exclusion(struct exclude_task *task, const struct plane *plane, double value) {
    task->exclusions[task->exclusion_count++] =
        (struct exclusion){plane->samples, plane->type, value};
    task->size = plane_size(plane);
}

static bool exclude_zeros(struct batch *batch, const struct item *item, const struct image *image,
                          uint32_t channel, struct exclude_task *task) {
    struct plane plane;
    if (!planes_extract(batch, image, item->region, (int)channel, (struct padding){0}, &plane))
        return false;
    add_exclusion(task, &plane, 0);
    return true;
}

// A value that no finite sample can equal needs no mask.
static bool find_nodata(const struct selection *selection, const struct image *image,
                        double *value) {
    bool given = selection->nodata_source == NODATA_GIVEN;
    if (!given && (selection->nodata_source == NODATA_NONE || !image->has_nodata))
        return false;
    *value = given ? selection->nodata : image->nodata;
    const struct sample_traits *traits = &sample_traits[image->type];
    if (image->type == SAMPLE_F32)
        *value = (float)*value;
    return *value >= traits->lowest && *value <= traits->highest &&
           (traits->is_real || *value == floor(*value));
}

static bool exclude_alike(const struct exclude_task *a, const struct exclude_task *b) {
    bool is_alike = a->exclusion_count == b->exclusion_count && a->size == b->size;
    for (uint32_t index = 0; is_alike && index < a->exclusion_count; index++) {
        struct exclusion first = a->exclusions[index], second = b->exclusions[index];
        is_alike = first.samples == second.samples && first.type == second.type &&
                   first.value == second.value;
    }
    return is_alike;
}

static const uint8_t *make_mask(struct batch *batch, struct exclude_task task) {
    struct lane *lane = batch->lane;
    // Bytes whose zeros are left out are a mask as they stand.
    const struct exclusion *first = task.exclusions;
    if (task.exclusion_count == 1 && sample_traits[first->type].size == 1 && first->value == 0)
        return first->samples;
    const struct exclude_task *made = batch->exclusions.items;
    size_t count = batch->exclusions.count;
    for (size_t age = 1; age <= LESSER(count, RECENT_MASKS); age++) {
        if (exclude_alike(&made[count - age], &task))
            return made[count - age].mask;
    }
    task.mask = lane->call->allocate(lane, task.size);
    struct exclude_task *entry = LIST_PUSH(&batch->exclusions, &lane->host, struct exclude_task);
    if (entry)
        *entry = task;
    return entry ? task.mask : NULL;
}

// What leaves out whole pixels: the mask image, and alpha where it is a mask.
static bool exclude_pixels(struct batch *batch, struct item *item,
                           const struct image *const *images, size_t image_count,
                           struct exclude_task *task) {
    const struct selection *selection = &item->query->selection;
    const struct image *mask = selection->mask;
    if (mask && (mask->width != item->image->width || mask->height != item->image->height))
        return FAIL(&item->error, ERROR_INCOMPATIBLE_IMAGES,
                    "The mask is %ux%u but the image is %ux%u. They must be the same size.",
                    mask->width, mask->height, item->image->width, item->image->height);
    if (mask && !exclude_zeros(batch, item, mask, 0, task))
        return false;
    for (size_t index = 0; index < image_count; index++) {
        const struct image *image = images[index];
        if (selection->alpha_as_mask && image->has_alpha &&
            !exclude_zeros(batch, item, image, image->channels - 1, task))
            return false;
    }
    return true;
}

static bool select_channels(struct batch *batch, struct item *item,
                            const struct image *const *images, size_t image_count,
                            struct channel **selected, uint32_t *count) {
    const struct selection *selection = &item->query->selection;
    bool any_alpha = false;
    for (size_t side = 0; side < image_count; side++) {
        any_alpha |= images[side]->has_alpha;
        if (selection->gray &&
            !planes_check_luma(images[side], side ? "reference" : "image", &item->error))
            return false;
    }
    struct exclude_task pixels = {0};
    if (!exclude_pixels(batch, item, images, image_count, &pixels))
        return false;
    *count =
        selection->gray ? 1 : image_colors(images[0]) + (any_alpha && !selection->alpha_as_mask);
    *selected = survey_add_channels(batch, *count);

    for (uint32_t index = 0; *selected && index < *count; index++) {
        struct channel *channel = &(*selected)[index];
        struct exclude_task samples = pixels;
        for (size_t side = 0; side < image_count; side++) {
            int source = selection->gray                  ? CHANNEL_LUMA
                         : index < images[side]->channels ? (int)index
                                                          : CHANNEL_OPAQUE;
            struct plane *plane = side ? &channel->reference : &channel->plane;
            double nodata;
            // Masks are made from planes with no gaps.
            bool has_nodata = find_nodata(selection, images[side], &nodata);
            if (!make_plane(batch, images[side], item->region, source, (struct padding){0},
                            !has_nodata, plane))
                return false;
            if (has_nodata)
                add_exclusion(&samples, plane, nodata);
        }
        if (samples.exclusion_count)
            channel->plane.mask = make_mask(batch, samples);
    }
    return !batch->lane->error.code;
}

bool planes_select(struct batch *batch, struct item *item) {
    return item->channels ||
           select_channels(batch, item, &item->image, 1, &item->channels, &item->channel_count);
}

bool planes_select_pair(struct batch *batch, struct item *item, const struct image *reference,
                        struct channel **channels, uint32_t *count) {
    const struct image *images[] = {item->image, reference};
    return select_channels(batch, item, images, COUNT_OF(images), channels, count);
}

bool planes_ingest(struct batch *batch) {
    struct lane *lane = batch->lane;
    const struct list *extractions = &batch->extractions, *exclusions = &batch->exclusions;
    const struct list *jpegs = &batch->jpegs;
    return (!jpegs->count || lane->call->jpegs(lane, jpegs->items, jpegs->count)) &&
           (!extractions->count ||
            lane->call->extract(lane, extractions->items, extractions->count)) &&
           (!exclusions->count || lane->call->exclude(lane, exclusions->items, exclusions->count));
}
