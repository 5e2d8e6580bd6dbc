// A template as it is compared: one pose, in the scene's type and channels, with its sums.
#ifndef PIXGAUGE_RULES_PATTERN_H
#define PIXGAUGE_RULES_PATTERN_H

#include "compute/sample.h"

enum method_family {
    METHOD_PRODUCTS, // Follows from the sums of I, I² and IT.
    METHOD_ABSOLUTE, // A sum of absolute differences.
    METHOD_BITS,     // A count of differing bits.
};

struct method {
    enum method_family family;
    bool centered;   // Each channel's mean is taken off.
    bool gain;       // The template is scaled to the window's sum. Implies `centered`.
    bool distance;   // Low scores are best.
    bool normalized; // Divided by the norms of window and template.
};

// Sums over one channel's compared samples, each less `pivot`. A pivot near the samples keeps faint
// texture on a large offset from cancelling; where sums are exact integers it is 0.
struct pivoted_sums {
    double pivot, sum, squares;
};

struct pattern_channel {
    struct pivoted_sums sums;
    int64_t exact_sum, exact_squares; // Only where sums are exact.
    double total;                     // The plain sum.
    double energy;                    // As in `struct window_moments`.
    double min, max;
};

struct pattern {
    struct method method;
    enum sample_type type;
    uint32_t width, height, channel_count;
    const void *samples; // A plane for each channel in turn; 0 where the mask is 0.
    const uint8_t *mask; // 255 where compared, else 0; NULL if every pixel is.
    uint32_t count;      // Compared pixels.
    uint32_t first;      // The index of the first of them.
    const struct pattern_channel *channels;
    double energy;           // Of all channels.
    const uint8_t *laid_out; // On the lane's device, if the pattern is kept there.
};

SHARED size_t pattern_size(const struct pattern *pattern) {
    return (size_t)pattern->width * pattern->height;
}

// 8- and 16-bit samples are summed exactly, so every backend gives the same bits.
SHARED bool sums_are_exact(enum sample_type type) {
    return type <= SAMPLE_S16;
}

// Whether the score is a sum over bytes, which processors compare many at a time.
SHARED bool compares_packed_bytes(const struct pattern *pattern) {
    struct method method = pattern->method;
    return method.family == METHOD_BITS ||
           (method.family == METHOD_ABSOLUTE && !method.centered && pattern->type <= SAMPLE_S8);
}

struct hit {
    double score;
    uint32_t x, y;
};

// Ties go to the first in row order.
SHARED bool hit_beats(struct hit a, struct hit b, bool distance) {
    if (a.score != b.score)
        return distance ? a.score < b.score : a.score > b.score;
    return a.y != b.y ? a.y < b.y : a.x < b.x;
}

// Loses to any hit.
SHARED struct hit no_hit(bool distance) {
    struct hit hit = {distance ? DBL_MAX : -DBL_MAX, UINT32_MAX, UINT32_MAX};
    return hit;
}

#endif
