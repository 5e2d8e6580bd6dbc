// Finds templates in images.
#ifndef PIXGAUGE_MATCH_H
#define PIXGAUGE_MATCH_H

#include "compute/batch.h"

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

struct match_options {
    const struct match_template *templates;
    uint32_t template_count;
    struct method method;
    enum border border;
    struct background background;
    bool wants_map;
};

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
    const double *map;
    uint32_t map_width, map_height;
};

struct match_result {
    struct template_result *templates;
    struct hunt *hunts;
};

extern const struct operation match_operation;

#endif
