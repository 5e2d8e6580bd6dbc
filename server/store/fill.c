// Copies a decoded image, in any layout, into the planes of a stored one.
#include <string.h>

#include "server/store/store.h"

// Squares of this side keep the reading of a turned image within the cache.
enum { TILE_SIDE = 128 };

SHARED void gather(uint8_t *to, const uint8_t *from, ptrdiff_t step, size_t count, size_t size) {
    for (size_t index = 0; index < count; index++, from += step)
        memcpy(to + index * size, from, size);
}

// The sizes are spelt out so that each copy of a sample is one instruction.
static void copy_run(uint8_t *to, const uint8_t *from, ptrdiff_t step, size_t count, size_t size) {
    if (step == (ptrdiff_t)size)
        memcpy(to, from, count * size);
    else if (size == 1)
        gather(to, from, step, count, 1);
    else if (size == 2)
        gather(to, from, step, count, 2);
    else if (size == 4)
        gather(to, from, step, count, 4);
    else
        gather(to, from, step, count, 8);
}

static void copy_tile(const struct image *to, const struct image *from, struct rectangle tile) {
    for (uint32_t channel = 0; channel < to->channels; channel++) {
        for (uint32_t y = tile.y; y < tile.y + tile.height; y++)
            copy_run(to->storage.data + channel * to->channel_step + y * to->y_step +
                         tile.x * to->x_step,
                     from->origin + image_channel_offset(from, channel) + y * from->y_step +
                         tile.x * from->x_step,
                     from->x_step, tile.width, (size_t)to->x_step);
    }
}

// As one long row, however short the real ones are.
static void copy_gapless(const struct image *to, const struct image *from) {
    uint32_t pixels = to->width * to->height, piece = TILE_SIDE * TILE_SIDE;
    for (uint32_t x = 0; x < pixels; x += piece)
        copy_tile(to, from, (struct rectangle){x, 0, LESSER(piece, pixels - x), 1});
}

void stored_image_fill(struct stored_image *stored, const struct image *image) {
    if (image->y_step == image->x_step * image->width) {
        copy_gapless(&stored->image, image);
        return;
    }
    for (uint32_t y = 0; y < image->height; y += TILE_SIDE) {
        for (uint32_t x = 0; x < image->width; x += TILE_SIDE)
            copy_tile(&stored->image, image,
                      (struct rectangle){x, y, LESSER(TILE_SIDE, image->width - x),
                                         LESSER(TILE_SIDE, image->height - y)});
    }
}
