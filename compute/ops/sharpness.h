// The variance of each channel's Laplacian, which falls as an image is blurred.
#ifndef PIXGAUGE_OPS_SHARPNESS_H
#define PIXGAUGE_OPS_SHARPNESS_H

#include "compute/batch.h"

struct sharpness_channel {
    uint32_t count;
    double variance; // NaN if the count is 0.
};

struct sharpness_result {
    uint32_t channel_count;
    struct sharpness_channel *channels;
};

// It has no options.
extern const struct operation sharpness_operation;

#endif
