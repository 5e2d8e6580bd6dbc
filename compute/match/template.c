#include "compute/match/template.h"

#include <math.h>
#include <string.h>

static double luma_of(enum sample_type type, const double rgb[3]) {
    if (sample_traits[type].is_real)
        return luma_of_reals(rgb[0], rgb[1], rgb[2]);
    return (double)luma_of_wide((int64_t)rgb[0], (int64_t)rgb[1], (int64_t)rgb[2]);
}

static double blend(enum sample_type type, double color, double alpha, uint8_t background) {
    double opaque = sample_opaque(type), behind = background * opaque / 255;
    double cover = fmin(fmax(alpha / opaque, 0), 1);
    double mixed = cover == 0 ? behind : color * cover + behind * (1 - cover);
    return sample_traits[type].is_real ? mixed : floor(mixed + 0.5);
}

// The compared channels of one pixel.
static void read_pixel(const struct image *image, struct background background, bool luma,
                       uint32_t x, uint32_t y, double *values) {
    uint32_t colors = image_colors(image);
    for (uint32_t channel = 0; channel < colors; channel++)
        values[channel] = image_sample(image, x, y, channel);
    if (background.given) {
        double alpha = image_sample(image, x, y, colors);
        for (int channel = 2; channel >= 0; channel--)
            values[channel] = blend(image->type, values[colors == 3 ? channel : 0], alpha,
                                    background.rgb[channel]);
    }
    if ((luma && colors == 3) || (background.given && colors == 1))
        values[0] = luma_of(image->type, values);
}

static void mask_from_image(const struct image *source, uint8_t *mask) {
    for (uint32_t y = 0; y < source->height; y++) {
        for (uint32_t x = 0; x < source->width; x++)
            *mask++ = image_sample(source, x, y, 0) != 0 ? 255 : 0;
    }
}

static void mask_from_alpha(const struct image *image, uint8_t *mask) {
    uint32_t alpha = image->channels - 1;
    double highest = -INFINITY;
    for (uint32_t y = 0; y < image->height; y++) {
        for (uint32_t x = 0; x < image->width; x++) {
            double value = image_sample(image, x, y, alpha);
            highest = GREATER(highest, value);
        }
    }
    for (uint32_t y = 0; y < image->height; y++) {
        for (uint32_t x = 0; x < image->width; x++)
            *mask++ = image_sample(image, x, y, alpha) == highest ? 255 : 0;
    }
}

// The usual template has bytes that need no arithmetic but luma.
static void copy_bytes(const struct image *image, bool luma, const uint8_t *mask,
                       uint8_t *restrict samples) {
    size_t width = image->width, size = width * image->height;
    ptrdiff_t step = image->x_step;
    uint32_t channels = luma ? 1 : image_colors(image);
    for (uint32_t row = 0; row < channels * image->height; row++) {
        const uint8_t *pixels = image->origin + row % image->height * image->y_step;
        const uint8_t *from = pixels + image_channel_offset(image, row / image->height);
        uint8_t *to = samples + row * width;
        if (channels < image_colors(image)) {
            const uint8_t *green = pixels + image_channel_offset(image, 1);
            const uint8_t *blue = pixels + image_channel_offset(image, 2);
            for (ptrdiff_t x = 0; x < image->width; x++)
                to[x] = (uint8_t)luma_of_narrow(from[x * step], green[x * step], blue[x * step]);
        } else if (step == 1) {
            memcpy(to, from, width);
        } else {
            for (size_t x = 0; x < width; x++, from += step)
                to[x] = *from;
        }
    }
    for (uint32_t channel = 0; mask && channel < channels; channel++) {
        for (size_t index = 0; index < size; index++)
            samples[channel * size + index] &= mask[index];
    }
}

static void copy_samples(const struct image *image, struct background background, bool luma,
                         const uint8_t *mask, void *samples) {
    size_t size = (size_t)image->width * image->height;
    double values[MAX_CHANNELS] = {0};
    for (uint32_t y = 0, index = 0; y < image->height; y++) {
        for (uint32_t x = 0; x < image->width; x++, index++) {
            if (mask && !mask[index])
                continue;
            read_pixel(image, background, luma, x, y, values);
            for (uint32_t channel = 0; channel < (luma ? 1 : image_colors(image)); channel++)
                sample_write(image->type, samples, (ptrdiff_t)(channel * size + index),
                             values[channel]);
        }
    }
}

bool template_cut_out(struct arena *arena, const struct match_template *source,
                      struct background background, bool luma, struct pattern *pattern,
                      struct error *error) {
    const struct image *image = source->image, *mask_image = source->mask;
    if (mask_image && (mask_image->width != image->width || mask_image->height != image->height))
        return FAIL(error, ERROR_INCOMPATIBLE_IMAGES,
                    "The template's mask is %ux%u but the template is %ux%u. They must be the same "
                    "size.",
                    mask_image->width, mask_image->height, image->width, image->height);
    background.given &= image->has_alpha;
    if (background.given && image_colors(image) != 1 && image_colors(image) != 3)
        return FAIL(error, ERROR_INCOMPATIBLE_IMAGES,
                    "template_background needs a grey or RGB template, but this one has %u "
                    "channels that are not alpha.",
                    image_colors(image));

    size_t size = (size_t)image->width * image->height;
    uint32_t channels = luma ? 1 : image_colors(image);
    bool masked = mask_image || (image->has_alpha && !background.given);
    uint8_t *mask = masked ? arena_allocate(arena, size) : NULL;
    void *samples = arena_zeroed(arena, size * channels, sample_traits[image->type].size);
    if (!samples || (masked && !mask))
        return false;
    if (mask_image)
        mask_from_image(mask_image, mask);
    else if (masked)
        mask_from_alpha(image, mask);

    if (image->type == SAMPLE_U8 && !background.given)
        copy_bytes(image, luma, mask, samples);
    else
        copy_samples(image, background, luma, mask, samples);
    *pattern = (struct pattern){.type = image->type,
                                .width = image->width,
                                .height = image->height,
                                .channel_count = channels,
                                .samples = samples,
                                .mask = mask};
    return true;
}
