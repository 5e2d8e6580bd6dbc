// Rows of a scene and of a template, for the scorers.
#include "compute/cpu/typed/vectors.h"

static void to_doubles(const void *data, size_t count, double pivot, double *restrict values) {
    const sample *samples = data;
    for (size_t index = 0; index < count; index++)
        values[index] = (double)samples[index] - pivot;
}

static void to_floats(const void *data, size_t count, float pivot, float *restrict values) {
    const sample *samples = data;
    for (size_t index = 0; index < count; index++)
        values[index] = (float)samples[index] - pivot;
}

static void widen_range(const void *samples, size_t count, struct sample_range *range) {
    struct summary summary = summarize((struct run){samples, NULL, count, count});
    range->min = LESSER(range->min, (double)summary.low);
    range->max = GREATER(range->max, (double)summary.high);
}

static size_t run_length(const void *samples, size_t count, double value) {
    struct run run = {samples, NULL, count, count};
    for (size_t start = 0; start < count; start += LANES) {
        struct lanes lanes = load_any_lanes(run, start);
        uint64_t flags = flag_bits((bits_vector)(lanes.values != (sample)value) & lanes.selected);
        if (flags)
            return start + first_lane(flags);
    }
    return count;
}

SHARED void add_direct(const sample *window, const sample *pattern, const uint8_t *mask,
                       size_t count, struct direct_sums *sums) {
    sample window_pivot = (sample)sums->window.pivot, pattern_pivot = (sample)sums->pattern.pivot;
    double i_sum = 0, i_squares = 0, t_sum = 0, t_squares = 0, products = 0, gaps = 0;
#pragma omp simd reduction(+ : i_sum, i_squares, t_sum, t_squares, products, gaps)
    for (size_t x = 0; x < count; x++) {
        bits keep = mask ? (bits)(int8_t)mask[x] : (bits)-1;
        double i = (double)sample_or(window[x], keep, window_pivot) - (double)window_pivot;
        double t = (double)sample_or(pattern[x], keep, pattern_pivot) - (double)pattern_pivot;
        i_sum += i;
        i_squares += i * i;
        t_sum += t;
        t_squares += t * t;
        products += i * t;
        gaps += (i - t) * (i - t);
    }
    sums->window.sum += i_sum;
    sums->window.squares += i_squares;
    sums->pattern.sum += t_sum;
    sums->pattern.squares += t_squares;
    sums->products += products;
    sums->gaps += gaps;
}

static void add_direct_row(const void *window, const void *pattern, const uint8_t *mask,
                           size_t count, struct direct_sums *sums) {
    if (mask)
        add_direct(window, pattern, mask, count, sums);
    else
        add_direct(window, pattern, NULL, count, sums);
}

static double absolute_difference(const void *window_data, const void *pattern_data,
                                  const uint8_t *mask, size_t count) {
    const sample *window = window_data, *pattern = pattern_data;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t x = 0; x < count; x++) {
        bits keep = mask ? (bits)(int8_t)mask[x] : (bits)-1;
        sum += fabs((double)sample_or(window[x], keep, 0) - (double)pattern[x]);
    }
    return sum;
}
