// Sums, mean, deviation, norms and percentiles of each channel.
#ifndef PIXGAUGE_OPS_STATS_H
#define PIXGAUGE_OPS_STATS_H

#include "compute/batch.h"
#include "compute/ops/quantity.h"

enum { MAX_PERCENTILES = 1001 };

// A share from 0 to 1, exactly. The denominator is below 2^96.
struct fraction {
    uint128 numerator, denominator;
};

struct fraction_list {
    const struct fraction *values;
    uint32_t count;
};

struct stats_options {
    struct fraction_list percentiles;
};

// Values that have no meaning, as for a channel with no samples, are NaN.
struct stats_channel {
    uint32_t count, non_finite, nonzero;
    struct quantity sum, abs_sum, sqr_sum;
    double min, max, mean, deviation, norm_l2, norm_inf;
    double *percentiles;
};

struct stats_result {
    uint32_t channel_count, percentile_count;
    struct stats_channel *channels;
};

extern const struct operation stats_operation;

#endif
