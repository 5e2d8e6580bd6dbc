// Which positions of a search can become hits.
#ifndef PIXGAUGE_RULES_PEAKS_H
#define PIXGAUGE_RULES_PEAKS_H

#include "compute/image.h"
#include "compute/rules/pattern.h"

// A peak is a position that scores no worse than any of its 8 neighbours among those searched.
// It passes this filter if `peak_is_in_range`, and if its box crowds none of those kept.
struct peak_filter {
    double threshold;             // Inclusive; may be infinite.
    struct hit after;             // Only peaks that this beats. Its score may be infinite.
    const struct rectangle *kept; // In host memory, and in the scene's coordinates.
    uint32_t kept_count;
    double max_overlap;
};

SHARED bool score_reaches(double score, double bar, bool distance) {
    return distance ? score <= bar : score >= bar;
}

SHARED bool peak_is_in_range(const struct peak_filter *filter, struct hit peak, bool distance) {
    return score_reaches(peak.score, filter->threshold, distance) &&
           hit_beats(filter->after, peak, distance);
}

// Whether their intersection over their union is more than `max_overlap`.
SHARED bool boxes_crowd(struct rectangle a, struct rectangle b, double max_overlap) {
    int64_t width = (int64_t)LESSER(a.x + a.width, b.x + b.width) - GREATER(a.x, b.x);
    int64_t height = (int64_t)LESSER(a.y + a.height, b.y + b.height) - GREATER(a.y, b.y);
    if (width <= 0 || height <= 0)
        return false;
    int64_t both = width * height;
    int64_t either = (int64_t)a.width * a.height + (int64_t)b.width * b.height - both;
    return (double)both / (double)either > max_overlap;
}

#endif
