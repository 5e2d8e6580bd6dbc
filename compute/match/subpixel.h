// Refines where a hit lies between the pixels, and between the listed angles and scales.
#ifndef PIXGAUGE_MATCH_SUBPIXEL_H
#define PIXGAUGE_MATCH_SUBPIXEL_H

#include "compute/match/hunt.h"

struct refinement {
    const struct hunt *hunt;
    struct sighting sighting;
    struct placement *placement; // Its centre, angle and scale are moved.
};

// Reorders the refinements. Returns false after an error in the lane.
bool subpixel_refine(struct party *party, struct refinement *refinements, size_t count);

#endif
