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

// Writing whole entries is faster. Each one's last byte is then overwritten by the next pixel.
SHARED void look_up(const struct image *stored, enum sample_type type, const struct image *image,
                    const palette_entry *palette, bool with_alpha) {
    ptrdiff_t source_step = stored->x_step, target_step = image->x_step;
    size_t width = image->width, whole = with_alpha ? width : image->channels == 3 ? width - 1 : 0;
    for (uint32_t y = 0; y < image->height; y++) {
        const uint8_t *source = stored->origin + y * stored->y_step;
        uint8_t *target = image->storage.data + y * image->y_step;
#pragma GCC unroll 4
        for (size_t x = 0; x < whole; x++, source += source_step, target += target_step)
            memcpy(target, palette[load_unsigned(type, source, 0)], 4);
        for (size_t x = whole; x < width; x++, source += source_step, target += target_step)
            memcpy(target, palette[load_unsigned(type, source, 0)], 3);
    }
}

bool expand_palette(struct decoding *decoding, const palette_entry *palette, bool with_alpha) {
    struct image stored;
    bool done = replace_channels(decoding, 1, 3 + with_alpha, SAMPLE_U8, &stored);
    if (done && stored.type == SAMPLE_U8)
        look_up(&stored, SAMPLE_U8, decoding->image, palette, with_alpha);
    else if (done)
        look_up(&stored, SAMPLE_U16, decoding->image, palette, with_alpha);
    image_release(&stored);
    return done;
}

SHARED void mark_key(const struct image *stored, uint8_t *restrict target, enum sample_type type,
                     size_t colors, const uint16_t *restrict key) {
    const uint8_t *source = stored->origin;
    for (size_t pixel = 0, count = (size_t)stored->width * stored->height; pixel < count; pixel++) {
        uint32_t differences = 0;
        for (size_t color = 0; color < colors; color++) {
            uint32_t value = load_unsigned(type, source, pixel * colors + color);
            store_unsigned(type, target, pixel * (colors + 1) + color, value);
            differences |= value ^ key[color];
        }
        store_unsigned(type, target, pixel * (colors + 1) + colors, differences ? UINT16_MAX : 0);
    }
}

bool add_alpha_by_key(struct decoding *decoding, const uint16_t *key) {
    struct image stored, *image = decoding->image;
    bool done =
        replace_channels(decoding, image->channels, image->channels + 1, image->type, &stored);
    if (done && stored.channels == 1)
        mark_key(&stored, image->storage.data, image->type, 1, key);
    else if (done)
        mark_key(&stored, image->storage.data, image->type, 3, key);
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

// The same in place, for pixels of four bytes with no gaps. This one vectorises.
static void mix_ink_bytes(uint8_t *pixels, size_t count, bool inverted) {
    uint8_t flip = inverted ? 0 : UINT8_MAX;
    for (uint8_t *pixel = pixels; pixel < pixels + 4 * count; pixel += 4) {
        uint8_t black = pixel[3] ^ flip;
        for (int ink = 0; ink < 4; ink++)
            pixel[ink] = (uint16_t)((uint8_t)(pixel[ink] ^ flip) * black + 127) / UINT8_MAX;
    }
}

bool cmyk_to_rgb(struct decoding *decoding, uint32_t full, bool inverted) {
    struct image stored, *image = decoding->image;
    if (full == UINT8_MAX && image->x_step == 4 && image->storage.data) {
        mix_ink_bytes(image->storage.data, (size_t)image->width * image->height, inverted);
        image->channels = 3;
        return true;
    }
    bool done = replace_channels(decoding, 4, 3, image->type, &stored);
    if (done && full == UINT8_MAX)
        mix_inks(&stored, image, SAMPLE_U8, UINT8_MAX, inverted);
    else if (done)
        mix_inks(&stored, image, image->type, full, inverted);
    image_release(&stored);
    return done;
}

// Black and white differ in every bit of an integer, so this is to flip the bits of white.
static void invert_integers(uint8_t *samples, size_t bytes, unsigned size, int64_t white) {
    uint8_t flips[16];
    for (size_t index = 0; index < sizeof flips; index++)
        flips[index] = (uint8_t)((uint64_t)white >> index % size * 8);
    size_t whole = bytes - bytes % sizeof flips;
    for (size_t offset = 0; offset < whole; offset += sizeof flips)
        for (size_t index = 0; index < sizeof flips; index++)
            samples[offset + index] ^= flips[index];
    for (size_t offset = whole; offset < bytes; offset++)
        samples[offset] ^= flips[offset - whole];
}

void invert_grey(struct image *image, double white) {
    const struct sample_traits *traits = &sample_traits[image->type];
    size_t count = (size_t)image->width * image->height;
    image->nodata = white - image->nodata;
    if (!traits->is_real && image->x_step == traits->size) {
        invert_integers(image->storage.data, count * traits->size, traits->size, (int64_t)white);
        return;
    }
    for (size_t index = 0; index < count; index++) {
        uint8_t *pixel = image->storage.data + index * image->x_step;
        sample_write(image->type, pixel, 0, white - sample_read(image->type, pixel, 0));
    }
}
