// What the reductions accumulate, and how two partial results become one. Zeroed, each of these is
// the result for no samples. Backends merge in an order that depends on the plane alone, so real
// sums do not change with the batch or the load.
#ifndef PIXGAUGE_RULES_SUMS_H
#define PIXGAUGE_RULES_SUMS_H

#include <math.h>

#include "compute/base/common.h"

struct sample_range {
    double min, max;
};

struct extremes {
    double min, max;
    uint32_t count, min_count, max_count;
};

SHARED struct extremes extremes_merge(struct extremes a, struct extremes b) {
    if (!a.count || !b.count)
        return a.count ? a : b;
    a.count += b.count;
    a.min_count = (a.min <= b.min ? a.min_count : 0) + (b.min <= a.min ? b.min_count : 0);
    a.max_count = (a.max >= b.max ? a.max_count : 0) + (b.max >= a.max ? b.max_count : 0);
    a.min = LESSER(a.min, b.min);
    a.max = GREATER(a.max, b.max);
    return a;
}

struct integer_sums {
    uint128 squares;
    int64_t sum;
    uint64_t magnitudes;
};

// The mean is kept as `pivot + drift`, where the pivot is one of the samples, so that a large
// offset costs the deviation no precision. `spread` is the sum of squared distances from the mean.
struct real_sums {
    double sum, magnitudes, pivot, drift, spread;
};

struct moments {
    double min, max;
    uint32_t count, non_finite, nonzero;
    union {
        struct integer_sums integer;
        struct real_sums real;
    };
};

// Of integers: the count times the sum of their squared distances from the mean.
SHARED uint128 integer_spread(const struct moments *moments) {
    int128 sum = moments->integer.sum;
    return moments->integer.squares * moments->count - (uint128)(sum * sum);
}

// Completes `sums` from the sums of (sample - pivot) and of its square over `count` samples.
SHARED void real_sums_center(struct real_sums *sums, uint32_t count, double offsets,
                             double squared_offsets) {
    sums->drift = count ? offsets / count : 0;
    sums->spread = squared_offsets - offsets * sums->drift;
}

SHARED struct moments moments_merge(struct moments a, struct moments b, bool is_real) {
    uint32_t non_finite = a.non_finite + b.non_finite;
    if (!a.count) {
        a = b;
    } else if (b.count) {
        if (is_real) { // Chan, Golub and LeVeque's pairwise update.
            double gap = (b.real.pivot - a.real.pivot) + (b.real.drift - a.real.drift);
            double share = (double)b.count / (a.count + b.count);
            a.real.sum += b.real.sum;
            a.real.magnitudes += b.real.magnitudes;
            a.real.drift += gap * share;
            a.real.spread += b.real.spread + gap * gap * (a.count * share);
        } else {
            a.integer.sum += b.integer.sum;
            a.integer.magnitudes += b.integer.magnitudes;
            a.integer.squares += b.integer.squares;
        }
        a.count += b.count;
        a.nonzero += b.nonzero;
        a.min = LESSER(a.min, b.min);
        a.max = GREATER(a.max, b.max);
    }
    a.non_finite = non_finite;
    return a;
}

enum line_reduction { REDUCE_SUM, REDUCE_MIN, REDUCE_MAX };

// One row or column, reduced.
struct line {
    union {
        int64_t integer;
        double real;
    };
    uint32_t count;
};

SHARED struct line line_merge(struct line a, struct line b, enum line_reduction reduction,
                              bool is_real) {
    if (!a.count || !b.count)
        return a.count ? a : b;
    a.count += b.count;
    if (reduction == REDUCE_SUM && is_real)
        a.real += b.real;
    else if (reduction == REDUCE_SUM)
        a.integer += b.integer;
    else if ((is_real ? b.real < a.real : b.integer < a.integer) == (reduction == REDUCE_MIN))
        a.integer = b.integer;
    return a;
}

// Sums over the absolute differences of two planes.
struct changes {
    double largest; // Not scaled, so it can be infinite.
    uint32_t count, changed;
    uint32_t left, top, right, bottom; // Around the changed samples, if any; inclusive.
    union {
        struct {
            uint128 squares;
            uint64_t sum;
        } integer;
        struct {
            double squares, sum;
        } real;
    };
};

// |a - b| * scale, where `scale` is a power of two, without overflow on the way.
SHARED double scaled_gap(double a, double b, double scale) {
    double down = LESSER(scale, 1.0);
    return fabs(a * down - b * down) * GREATER(scale, 1.0);
}

SHARED struct changes changes_merge(struct changes a, struct changes b, bool is_real) {
    if (is_real) {
        a.real.sum += b.real.sum;
        a.real.squares += b.real.squares;
    } else {
        a.integer.sum += b.integer.sum;
        a.integer.squares += b.integer.squares;
    }
    if (b.changed) {
        a.left = a.changed ? LESSER(a.left, b.left) : b.left;
        a.top = a.changed ? LESSER(a.top, b.top) : b.top;
        a.right = a.changed ? GREATER(a.right, b.right) : b.right;
        a.bottom = a.changed ? GREATER(a.bottom, b.bottom) : b.bottom;
    }
    a.largest = GREATER(a.largest, b.largest);
    a.count += b.count;
    a.changed += b.changed;
    return a;
}

#endif
