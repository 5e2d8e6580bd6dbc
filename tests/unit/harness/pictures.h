// Images for tests. They last to the end of the round.
#ifndef PIXGAUGE_TESTS_PICTURES_H
#define PIXGAUGE_TESTS_PICTURES_H

#include "compute/image.h"
#include "tests/unit/harness/trial.h"

enum content {
    CONTENT_NOISE,   // Over the whole of an integer type.
    CONTENT_TIES,    // A few values.
    CONTENT_FLAT,    // One value.
    CONTENT_FAINT,   // Faint texture on a large offset.
    CONTENT_HOT,     // Faint texture, with rare samples far above and below.
    CONTENT_STEP,    // Faint texture on two levels that are far apart.
    CONTENT_PATCHES, // Flat and black patches beside texture.
    CONTENT_TILED,   // A small tile, repeated.
    CONTENT_RAMP,    // Rises in row order.
    CONTENT_LIMITS,  // The ends of an integer type; for reals, ±1, -0 and +0.
    // The rest are too wide or too narrow for match, where the samples are real.
    CONTENT_EXTREME, // The ends of any type, and the smallest reals.
    CONTENT_HUGE,
    CONTENT_TINY,
    CONTENT_COUNT,
    MATCHABLE_CONTENT_COUNT = CONTENT_EXTREME,
};

// Zeros, interleaved with no gaps.
struct image *plain_image(enum sample_type type, uint32_t width, uint32_t height,
                          uint32_t channels);

// Zeros, stored in some way: padded, misaligned, flipped, transposed, planar or blue first.
struct image *stored_image(enum sample_type type, uint32_t width, uint32_t height, uint32_t colors,
                           bool has_alpha);

struct image *flat_image(enum sample_type type, uint32_t width, uint32_t height, double value);

// One row of grey samples.
struct image *image_of_values(enum sample_type type, const double *values, uint32_t count);

// A mask of any type that keeps nothing, everything, blocks or scattered pixels.
struct image *random_mask(uint32_t width, uint32_t height);

void put_sample(struct image *image, uint32_t x, uint32_t y, uint32_t channel, double value);
void fill(struct image *image, enum content content);

// Overwrites each sample of a channel with a chance of one in `rarity`.
void scatter(struct image *image, uint32_t channel, double value, uint32_t rarity);

// Copies the colours of `from`, with its corner at (x, y), to where it overlaps `to`.
void paste(struct image *to, const struct image *from, int64_t x, int64_t y);

// A rectangle inside the image, or with a chance of two in three, none.
struct rectangle random_roi(const struct image *image);

void describe_image(struct trial *trial, const struct image *image);
const char *content_name(enum content content);

#endif
