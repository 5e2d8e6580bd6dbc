#include "compute/decode/color.h"

#include <string.h>

SHARED uint32_t load_unsigned(enum sample_type type, const uint8_t *samples, size_t index) {
    return type == SAMPLE_U8 ? samples[index] : ((const uint16_t *)samples)[index];
}

SHARED void store_unsigned(enum sample_type type, uint8_t *samples, size_t index, uint32_t value) {
    if (type == SAMPLE_U8)
        samples[index] = (uint8_t)value;
    else
        ((uint16_t *)samples)[index] = (uint16_t)value;
}

// Moves the image to `stored`, which the caller releases, and makes room for `made` channels in the
// place of its first `replaced`. The other channels are copied.
static bool replace_channels(struct decoding *decoding, uint32_t replaced, uint32_t made,
                             enum sample_type type, struct image *stored) {
    *stored = *decoding->image;
    decoding->image->storage = (struct buffer){0};
    uint32_t extras = stored->channels - replaced;
    if (!set_shape(decoding, stored->width, stored->height, made + extras, type) ||
        !acquire_pixels(decoding))
        return false;
    const struct image *image = decoding->image;
    for (uint32_t extra = 0; extra < extras; extra++)
        for (uint32_t y = 0; y < image->height; y++)
            for (uint32_t x = 0; x < image->width; x++)
                sample_write(type, image->storage.data + y * image->y_step + x * image->x_step,
                             made + extra, image_sample(stored, x, y, replaced + extra));
    return true;
}

SHARED void look_up(const struct image *stored, const struct image *image,
                    const palette_entry *palette, size_t entry_bytes) {
    ptrdiff_t source_step = stored->x_step, target_step = image->x_step;
    enum sample_type type = stored->type;
    for (uint32_t y = 0; y < image->height; y++) {
        const uint8_t *source = stored->origin + y * stored->y_step;
        uint8_t *target = image->storage.data + y * image->y_step;
        for (uint32_t left = image->width; left; left--) {
            memcpy(target, palette[load_unsigned(type, source, 0)], entry_bytes);
            target += target_step;
            source += source_step;
        }
    }
}

bool expand_palette(struct decoding *decoding, const palette_entry *palette, bool with_alpha) {
    struct image stored;
    bool done = replace_channels(decoding, 1, 3 + with_alpha, SAMPLE_U8, &stored);
    if (done && with_alpha)
        look_up(&stored, decoding->image, palette, 4);
    else if (done)
        look_up(&stored, decoding->image, palette, 3);
    image_release(&stored);
    return done;
}

bool add_alpha_by_key(struct decoding *decoding, const uint16_t *key) {
    struct image stored;
    const size_t colors = decoding->image->channels;
    const enum sample_type type = decoding->image->type;
    bool done = replace_channels(decoding, colors, colors + 1, type, &stored);
    const uint8_t *source = stored.origin;
    uint8_t *target = decoding->image->storage.data;
    for (size_t pixel = 0, count = (size_t)stored.width * stored.height; done && pixel < count;
         pixel++) {
        bool is_opaque = false;
        for (size_t color = 0; color < colors; color++) {
            uint32_t value = load_unsigned(type, source, pixel * colors + color);
            store_unsigned(type, target, pixel * (colors + 1) + color, value);
            is_opaque |= value != key[color];
        }
        store_unsigned(type, target, pixel * (colors + 1) + colors, is_opaque ? UINT16_MAX : 0);
    }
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
            for (int ink = 0; ink < 4; ink++)
                light[ink] = flip ^ load_unsigned(type, source + ink * ink_step, 0);
            for (int color = 0; color < 3; color++)
                store_unsigned(type, target, color, (light[color] * light[3] + full / 2) / full);
        }
    }
}

bool cmyk_to_rgb(struct decoding *decoding, uint32_t full, bool inverted) {
    struct image stored, *image = decoding->image;
    bool done = replace_channels(decoding, 4, 3, image->type, &stored);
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
