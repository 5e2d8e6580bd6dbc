#include "compute/decode/color.h"

#include <string.h>

// Moves the image to `stored`, which the caller releases, and makes room for RGB in the place of
// its first `replaced` channels. The other channels are copied.
static bool begin_rgb(struct decoding *decoding, uint32_t replaced, enum sample_type type,
                      struct image *stored) {
    struct image *image = decoding->image;
    *stored = *image;
    image->storage = (struct buffer){0};
    if (!set_shape(decoding, stored->width, stored->height, stored->channels - replaced + 3,
                   type) ||
        !acquire_pixels(decoding))
        return false;
    for (uint32_t extra = 0; extra < stored->channels - replaced; extra++)
        for (uint32_t y = 0; y < image->height; y++)
            for (uint32_t x = 0; x < image->width; x++)
                sample_write(type, image->storage.data + y * image->y_step + x * image->x_step,
                             3 + extra, image_sample(stored, x, y, replaced + extra));
    return true;
}

static void expand_row(uint8_t *target, ptrdiff_t target_step, const uint8_t *source,
                       const struct image *stored, const palette_entry *palette) {
    ptrdiff_t source_step = stored->x_step;
    bool is_wide = stored->type == SAMPLE_U16;
    for (uint32_t left = stored->width; left; left--) {
        memcpy(target, palette[is_wide ? *(const uint16_t *)source : *source], 3);
        target += target_step;
        source += source_step;
    }
}

bool expand_palette(struct decoding *decoding, const palette_entry *palette) {
    struct image stored, *image = decoding->image;
    bool done = begin_rgb(decoding, 1, SAMPLE_U8, &stored);
    for (uint32_t y = 0; done && y < image->height; y++)
        expand_row(image->storage.data + y * image->y_step, image->x_step,
                   stored.origin + y * stored.y_step, &stored, palette);
    image_release(&stored);
    return done;
}

// R = (full - C)(full - K) / full, rounded. `type` and `full` are constants in the common case.
SHARED void mix_inks(const struct image *stored, const struct image *image, enum sample_type type,
                     uint32_t full, bool inverted) {
    uint32_t flip = inverted ? 0 : full, width = image->width;
    ptrdiff_t source_step = stored->x_step, ink_step = stored->channel_step;
    ptrdiff_t target_step = image->x_step;
    for (uint32_t y = 0; y < image->height; y++) {
        const uint8_t *source = stored->origin + y * stored->y_step;
        uint8_t *target = image->storage.data + y * image->y_step;
        for (uint32_t x = 0; x < width; x++, source += source_step, target += target_step) {
            uint32_t light[4];
            for (int ink = 0; ink < 4; ink++) {
                const uint8_t *sample = source + ink * ink_step;
                light[ink] = flip ^ (type == SAMPLE_U8 ? *sample : *(const uint16_t *)sample);
            }
            for (int color = 0; color < 3; color++) {
                uint32_t value = (light[color] * light[3] + full / 2) / full;
                if (type == SAMPLE_U8)
                    target[color] = (uint8_t)value;
                else
                    ((uint16_t *)target)[color] = (uint16_t)value;
            }
        }
    }
}

bool cmyk_to_rgb(struct decoding *decoding, uint32_t full, bool inverted) {
    struct image stored, *image = decoding->image;
    bool done = begin_rgb(decoding, 4, image->type, &stored);
    if (done && full == UINT8_MAX)
        mix_inks(&stored, image, SAMPLE_U8, UINT8_MAX, inverted);
    else if (done)
        mix_inks(&stored, image, image->type, full, inverted);
    image_release(&stored);
    return done;
}

void invert_grey(struct image *image, double white) {
    uint32_t width = image->width;
    for (uint32_t y = 0; y < image->height; y++) {
        uint8_t *row = image->storage.data + y * image->y_step;
        if (image->x_step == 1 && white == UINT8_MAX) { // Scanned pages: this one vectorises.
            for (uint32_t x = 0; x < width; x++)
                row[x] ^= UINT8_MAX;
            continue;
        }
        for (uint32_t x = 0; x < width; x++)
            sample_write(image->type, row + x * image->x_step, 0,
                         white - image_sample(image, x, y, 0));
    }
    image->nodata = white - image->nodata;
}
