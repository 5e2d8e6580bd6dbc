// The levels of a pyramid that suit a template, and the poses that each of them tries. The coarser
// a level is, the fewer poses it can tell apart.
#ifndef PIXGAUGE_MATCH_LADDER_H
#define PIXGAUGE_MATCH_LADDER_H

#include "compute/match/hunt.h"

// The scales or the angles, each as how far it moves the template's corner, in pixels.
struct rail {
    struct notch *notches; // In ascending order.
    uint32_t *places;      // Where each value of the list is among those.
    uint32_t count;
    double period; // Infinite for scales.
};

struct ladder {
    unsigned top; // 0 if the template does not bear shrinking.
    bool is_edge; // Shrunken, it looks much the same when slid in one direction.
    // How far a level's zncc can fall short because position and pose are rounded, as an angle.
    double blunders[MAX_LEVELS];
    struct rail scales, angles;
    uint32_t *neighbours;
};

// Returns false after an error in the lane.
bool ladder_build(struct hunt *hunt, struct ladder *ladder);

bool ladder_has(const struct ladder *ladder, uint32_t pose, unsigned level);

// Lists in `neighbours` the poses of `level` that the level `coarse` could mistake for `pose`.
uint32_t ladder_neighbours(struct ladder *ladder, uint32_t pose, unsigned coarse, unsigned level);

#endif
