// How each channel of an image differs from a reference.
#ifndef PIXGAUGE_OPS_COMPARE_H
#define PIXGAUGE_OPS_COMPARE_H

#include "compute/batch.h"
#include "compute/ops/quantity.h"

struct compare_options {
    const struct image *reference;
    double tolerance;
    double peak; // 0 for the type's range, or 1 for reals.
};

// Values that have no meaning are NaN or infinite.
struct compare_channel {
    uint32_t count, changed;
    struct quantity l1;
    double l2, linf, mse, psnr;
    struct rectangle changed_box; // In the whole image.
};

struct compare_result {
    uint32_t channel_count;
    struct compare_channel *channels;
    struct channel *pairs;
};

extern const struct operation compare_operation;

#endif
