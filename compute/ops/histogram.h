// How many samples of each channel fall in each bin.
#ifndef PIXGAUGE_OPS_HISTOGRAM_H
#define PIXGAUGE_OPS_HISTOGRAM_H

#include "compute/batch.h"

enum { MAX_BINS = 65536 };

enum range_source {
    RANGE_DEFAULT, // The whole type for 8-bit samples, else the data's.
    RANGE_OF_DATA,
    RANGE_GIVEN,
};

struct histogram_range {
    enum range_source source;
    double low, high;
};

struct number_list {
    const double *values;
    uint32_t count;
};

struct histogram_options {
    uint32_t bins;
    struct histogram_range range;
    struct number_list edges; // If there are any, they replace `bins` and `range`.
    bool last_bin_open;
    bool clamp_outliers;
};

struct histogram_channel {
    bool has_range; // False for the range of no data.
    double low, high;
    uint32_t below, above;
    uint32_t *counts;
};

struct histogram_result {
    uint32_t bins, channel_count;
    struct histogram_channel *channels;
};

extern const struct operation histogram_operation;

#endif
