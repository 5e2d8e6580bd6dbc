// The match scores, from sums. I is the window, T the template and n the compared pixels.
//
// Integer sums are combined exactly and rounded once; what follows is plain IEEE arithmetic in a
// fixed order, built without fused multiply-add, so all backends agree to the bit.
#ifndef PIXGAUGE_RULES_SCORE_H
#define PIXGAUGE_RULES_SCORE_H

#include <math.h>

#include "compute/rules/pattern.h"

// One channel of one window. For centered methods these are n·ΣI'T', n·ΣI'² and n·Σ(I'−T')²;
// for the others ΣIT, ΣI² and Σ(I−T)².
struct window_moments {
    double cross, energy, gaps;
    double total; // ΣI
};

// What the channels of a window add up to.
struct score_terms {
    double value, energy;
};

SHARED double wide_to_double(int128 value) {
    if (value == (int64_t)value)
        return (double)(int64_t)value;
    uint128 size = (uint128)(value < 0 ? -value : value);
    double rounded = (double)(uint64_t)(size >> 64) * 0x1p64 + (double)(uint64_t)size;
    return value < 0 ? -rounded : rounded;
}

SHARED struct window_moments moments_of_integers(struct method method, int64_t n, int64_t sum,
                                                 int64_t squares, int64_t products,
                                                 const struct pattern_channel *pattern) {
    int64_t gaps = (squares - products) + (pattern->exact_squares - products);
    int64_t gap_sum = sum - pattern->exact_sum;
    struct window_moments moments = {(double)products, (double)squares, (double)gaps, (double)sum};
    if (method.centered) {
        moments.cross = wide_to_double((int128)n * products - (int128)sum * pattern->exact_sum);
        moments.energy = wide_to_double((int128)n * squares - (int128)sum * sum);
        moments.gaps = wide_to_double((int128)n * gaps - (int128)gap_sum * gap_sum);
    }
    return moments;
}

// Whether doubles hold every intermediate of moments_of_integers, so that moments_of_doubles gives
// the same bits.
SHARED bool doubles_are_exact(const struct pattern *pattern) {
    double largest_square = pattern->type <= SAMPLE_S8 ? 0x1p16 : 0x1p32;
    double n = pattern->count;
    return 2 * largest_square * n * (pattern->method.centered ? n : 1) <= 0x1p53;
}

// `products` and `gaps` are Σit and Σ(i−t)², where i and t are samples less their pivots.
SHARED struct window_moments moments_of_doubles(struct method method, double n,
                                                struct pivoted_sums window,
                                                struct pivoted_sums pattern, double products,
                                                double gaps) {
    double gap_sum = window.sum - pattern.sum, shift = window.pivot - pattern.pivot;
    struct window_moments moments;
    moments.total = window.sum + n * window.pivot;
    if (method.centered) {
        moments.cross = n * products - window.sum * pattern.sum;
        moments.energy = n * window.squares - window.sum * window.sum;
        moments.gaps = n * gaps - gap_sum * gap_sum;
    } else {
        moments.cross = products + pattern.pivot * window.sum +
                        window.pivot * (pattern.sum + n * pattern.pivot);
        moments.energy = window.squares + window.pivot * window.sum + window.pivot * moments.total;
        moments.gaps = gaps + shift * (2 * gap_sum + n * shift);
    }
    return moments;
}

SHARED double gaps_of(struct pivoted_sums window, struct pivoted_sums pattern, double products) {
    return (window.squares - products) + (pattern.squares - products);
}

// The energy of a template's channel.
SHARED double energy_of(struct method method, double n, struct pivoted_sums sums) {
    return moments_of_doubles(method, n, sums, sums, sums.squares, 0).energy;
}

SHARED struct score_terms channel_terms(struct method method, struct window_moments window,
                                        double pattern_total, double pattern_energy) {
    double value = method.distance ? window.gaps : window.cross;
    if (method.gain) {
        // With k = ΣI / ΣT, I − kT equals I' − kT'. Where ΣT is 0, so is k, and ΣI² is left.
        double k = window.total / (pattern_total == 0 ? 1 : pattern_total);
        double scaled =
            (window.energy - k * window.cross) + k * (k * pattern_energy - window.cross);
        value = pattern_total == 0 ? window.energy + window.total * window.total : scaled;
    }
    struct score_terms terms = {value, window.energy};
    return terms;
}

SHARED void add_channel(struct score_terms *terms, struct method method,
                        struct window_moments window, double pattern_total, double pattern_energy) {
    struct score_terms own = channel_terms(method, window, pattern_total, pattern_energy);
    terms->value += own.value;
    terms->energy += own.energy;
}

SHARED double finish_score(struct method method, double n, struct score_terms terms,
                           double pattern_energy) {
    double value = method.distance ? GREATER(0, terms.value) : terms.value;
    if (!method.normalized)
        return (method.centered ? value / n : value) + 0.0; // Adding 0 turns -0 into 0.
    double norms = sqrt(GREATER(0, terms.energy * pattern_energy));
    double ratio = value / (norms > 0 ? norms : 1);
    double degenerate = method.distance && value > 0 ? 1 : 0;
    return norms > 0 ? GREATER(-1, LESSER(1, ratio)) + 0.0 : degenerate;
}

// Where sums are not exact, backends estimate them with errors of up to 2^-33 of the samples' range
// each. An estimate keeps the score within 1e-6 if the norms that it rests on are above these.
struct noise_floor {
    double energy, gaps;
};

SHARED void add_noise(struct noise_floor *floor, struct method method, double n, double scene_range,
                      double pattern_range) {
    double weight = (method.centered ? n * n : n) * 0x1p-24;
    floor->energy += weight * scene_range * scene_range;
    floor->gaps += weight * (scene_range + pattern_range) * (scene_range + pattern_range);
}

// If not, the window is summed again directly. So is a near copy, to give an exact one exactly 1.
SHARED bool estimate_holds(struct method method, struct noise_floor floor, struct score_terms terms,
                           double score) {
    bool energy_holds = terms.energy >= floor.energy;
    if (method.distance)
        return terms.value >= floor.gaps && (energy_holds || !method.normalized);
    return energy_holds && (fabs(score) < 1 - 1e-6 || !method.normalized);
}

// One channel summed directly, with the first compared sample of each side as its pivot. Both sides
// are summed in the same order, so a copy cancels exactly, and a flat window has no energy at all.
struct direct_sums {
    struct pivoted_sums window, pattern;
    double products, gaps;
};

SHARED void add_direct_channel(struct score_terms *terms, double *pattern_energy,
                               struct method method, double n, struct direct_sums sums) {
    double energy = energy_of(method, n, sums.pattern);
    add_channel(terms, method,
                moments_of_doubles(method, n, sums.window, sums.pattern, sums.products, sums.gaps),
                sums.pattern.sum + n * sums.pattern.pivot, energy);
    *pattern_energy += energy;
}

// A channel of an absolute method scores Σ|window·i − pattern·t − offset| / divisor, summed in row
// order. Multiplying through by the divisor keeps the terms of integer samples whole.
struct absolute_weights {
    double window, pattern, offset, divisor;
};

SHARED struct absolute_weights absolute_weights_of(struct method method, double n, double pivot,
                                                   double sum,
                                                   const struct pattern_channel *pattern) {
    struct absolute_weights weights = {1, 1, 0, 1};
    if (method.gain && pattern->total == 0) {
        weights.pattern = 0;
        weights.offset = -pivot;
    } else if (method.gain) {
        weights.window = pattern->total;
        weights.pattern = sum + n * pivot;
        weights.offset = pattern->sums.pivot * sum - pivot * pattern->sums.sum;
        weights.divisor = fabs(pattern->total);
    } else if (method.centered) {
        weights.window = weights.pattern = weights.divisor = n;
        weights.offset = sum - pattern->sums.sum;
    }
    return weights;
}

// Whether an absolute method takes pivots off its samples.
SHARED bool absolute_pivots(struct method method, enum sample_type type) {
    return method.centered && !sums_are_exact(type);
}

SHARED double absolute_term(struct absolute_weights weights, double window, double pattern) {
    return fabs(weights.window * window - weights.pattern * pattern - weights.offset);
}

#endif
