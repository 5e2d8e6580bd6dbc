// Finds templates in images.
#ifndef PIXGAUGE_MATCH_H
#define PIXGAUGE_MATCH_H

#include "compute/batch.h"
#include "compute/match/pose.h"

enum { MAX_POSES = 4096, MAX_HITS = 10000 };

// How the image is padded with zeros, for a template of width w (and likewise in height).
enum border {
    BORDER_VALID,  // Not at all.
    BORDER_SAME,   // w / 2 before and w - 1 - w / 2 after.
    BORDER_FULL,   // w - 1 on both sides.
    BORDER_EXTEND, // w - 1 after.
};

struct match_template {
    const char *name;
    const struct image *image;
    const struct image *mask;  // Or NULL.
    const struct error *error; // Holds an error if either of them could not be read.
};

struct background {
    bool given;
    uint8_t rgb[3];
};

// Empty, it stands for the one value that changes nothing.
struct series {
    const double *values;
    uint32_t count;
};

enum search { SEARCH_EXHAUSTIVE, SEARCH_PYRAMID };

struct match_options {
    const struct match_template *templates;
    uint32_t template_count;
    struct method method;
    enum border border;
    struct background background;
    struct series scales, angles;
    enum search search;
    uint32_t max_hits; // 0 for the best alone; then there is no threshold.
    bool has_threshold;
    double threshold, max_overlap;
    bool subpixel;
    bool wants_map; // Of the one pose. No hits are listed.
    bool wants_pixels;
};

static inline uint32_t match_pose_count(const struct match_options *options) {
    return GREATER(options->scales.count, 1) * GREATER(options->angles.count, 1);
}

// Poses go by scale, and within that by angle.
static inline struct pose match_pose(const struct match_options *options, struct size template,
                                     uint32_t index) {
    struct series scales = options->scales, angles = options->angles;
    return pose_of(template, scales.count ? scales.values[index / GREATER(angles.count, 1)] : 1,
                   angles.count ? angles.values[index % angles.count] : 0);
}

// A template as placed, in the whole image's coordinates. With a border it can stick out.
struct placement {
    int64_t x, y;
    uint32_t width, height;
    double center_x, center_y;
    double score, difference, scale, angle;
};

struct template_result {
    struct error error;
    struct placement best;
    const struct placement *hits; // Best first.
    uint32_t hit_count;
    bool truncated;
    const double *map;
    uint32_t map_width, map_height;
};

struct match_result {
    struct template_result *templates;
    // If the options want them: the whole image's colours, or else its first channel, as planes.
    const void *pixels;
    uint32_t pixel_channels;

    struct hunt *hunts;
    struct stage *whole;
};

extern const struct operation match_operation;

#endif
