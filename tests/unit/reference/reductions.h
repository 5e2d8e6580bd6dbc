// The reductions as the API defines them, in plain loops that share no arithmetic with the product.
// Values that have no meaning are NaN. Arrays last to the end of the round.
#ifndef PIXGAUGE_TESTS_REFERENCE_REDUCTIONS_H
#define PIXGAUGE_TESTS_REFERENCE_REDUCTIONS_H

#include "compute/ops/compare.h"
#include "compute/ops/histogram.h"
#include "compute/ops/profile.h"
#include "compute/ops/sharpness.h"
#include "compute/ops/stats.h"

// One channel of the selected rectangle, in row order. Samples that are left out are NaN.
struct true_channel {
    enum sample_type type;
    struct rectangle region;
    size_t size;
    double *values;
    uint32_t count, non_finite;
    double min, max;
};

struct true_selection {
    uint32_t channel_count;
    struct true_channel *channels;
};

// `integer` is set for integer samples only.
struct true_sum {
    long double real;
    int128 integer;
};

struct true_stats {
    uint32_t nonzero;
    struct true_sum sum, abs_sum, sqr_sum;
    long double mean, deviation;
    double *percentiles;
};

struct true_histogram {
    double low, high;
    uint32_t bins, below, above;
    uint32_t *counts;
};

struct true_line {
    long double value, magnitude; // The second is the same reduction of the absolute values.
};

struct true_sharpness {
    uint32_t count;
    long double variance;
    long double steepest; // The largest difference of neighbours, which bounds a real's rounding.
};

struct true_changes {
    uint32_t count, changed;
    struct true_sum l1;
    long double l2, linf, mse, psnr;
    struct rectangle box;
};

struct rectangle true_region(const struct image *image, struct rectangle roi);
double true_luma(enum sample_type type, double red, double green, double blue);
double true_gray(const struct image *image, uint32_t x, uint32_t y);

// With `add_alpha`, an image that has no alpha gets an opaque one.
struct true_selection true_select(const struct image *image, const struct selection *selection,
                                  bool add_alpha);

// The indexes of all samples equal to `value`.
uint32_t *true_locations(const struct true_channel *channel, double value, uint32_t *count);

struct true_stats true_stats(const struct true_channel *channel, struct fraction_list shares);
struct true_histogram true_histogram(const struct true_channel *channel,
                                     const struct histogram_options *options);
struct true_line *true_profile(const struct true_channel *channel,
                               const struct profile_options *options);
struct true_sharpness true_sharpness(const struct true_channel *channel);
struct true_changes true_changes(const struct true_channel *channel,
                                 const struct true_channel *reference,
                                 const struct compare_options *options);

#endif
