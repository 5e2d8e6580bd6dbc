// How stored pixels become planes and masks.
#ifndef PIXGAUGE_RULES_INGEST_H
#define PIXGAUGE_RULES_INGEST_H

#include "compute/image.h"

// Copies one channel, or the luma of three, into `inside` of a plane, and zeroes the rest of it.
struct extract_task {
    const uint8_t *sources[3]; // The first sample of the channel, or of red, green and blue.
    ptrdiff_t x_step, y_step;
    bool luma;
    enum sample_type type;
    struct rectangle inside;
    uint32_t width, height;
    void *samples;
};

// Rounds to nearest. Up to 16 bits the sum fits in 32, which vectorises better.
SHARED int32_t luma_of_narrow(int32_t red, int32_t green, int32_t blue) {
    return (9798 * red + 19235 * green + 3735 * blue + 16384) >> 15;
}

SHARED int64_t luma_of_wide(int64_t red, int64_t green, int64_t blue) {
    return (9798 * red + 19235 * green + 3735 * blue + 16384) >> 15;
}

SHARED double luma_of_reals(double red, double green, double blue) {
    return 0.299 * red + 0.587 * green + 0.114 * blue;
}

#define LUMA(type, red, green, blue)                                                               \
    ((type)0.5 != 0     ? (type)luma_of_reals((double)(red), (double)(green), (double)(blue))      \
     : sizeof(type) > 2 ? (type)luma_of_wide((int64_t)(red), (int64_t)(green), (int64_t)(blue))    \
                        : (type)luma_of_narrow((int32_t)(red), (int32_t)(green), (int32_t)(blue)))

// A mask image, two alphas and the nodata value in two images.
enum { MAX_EXCLUSIONS = 5 };

// Leaves out the samples where a plane holds `value`, which its type can represent.
struct exclusion {
    const void *samples;
    enum sample_type type;
    double value;
};

struct exclude_task {
    struct exclusion exclusions[MAX_EXCLUSIONS];
    uint32_t exclusion_count, size;
    uint8_t *mask;
};

#endif
