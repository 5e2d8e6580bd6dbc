// Finds the samples of given ranks exactly, without sorting.
//
// It is a radix selection: each pass counts the next digit of the samples whose leading digits are
// those found so far. All ranks of a plane share a pass, and all planes share a launch.
#ifndef PIXGAUGE_OPS_RANKS_H
#define PIXGAUGE_OPS_RANKS_H

#include "compute/survey.h"

struct ranks_task {
    const struct channel *channel; // Not empty; surveyed for its range and value counts.
    uint32_t count;
    uint32_t *ranks; // Ascending, from 1. Used up by the search.
    double *values;  // Receives the samples.
};

bool ranks_find(struct lane *lane, const struct ranks_task *tasks, size_t count);

#endif
