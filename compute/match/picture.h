// Pictures of a match for people to look at, as 8-bit RGB rows with no gaps.
#ifndef PIXGAUGE_MATCH_PICTURE_H
#define PIXGAUGE_MATCH_PICTURE_H

#include "compute/match/match.h"

struct picture {
    uint32_t width, height;
    uint8_t (*pixels)[3]; // The caller's.
};

// The image, which has the picture's size, with an outline and a score at each hit. Where no hits
// were asked for, the best stands for them. The result must have its pixels.
void picture_overlay(struct picture picture, enum sample_type type,
                     const struct match_options *options, const struct match_result *result);

// A map of the picture's size, from dark for its worst score to bright for its best.
void picture_heatmap(struct picture picture, const double *map, bool distance);

#endif
