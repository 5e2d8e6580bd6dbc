// Completes a pattern whose samples and mask are set, be it a template or one of its poses.
#ifndef PIXGAUGE_MATCH_PREPARE_H
#define PIXGAUGE_MATCH_PREPARE_H

#include "compute/base/arena.h"
#include "compute/rules/pattern.h"

// Products of samples beyond this, or of variation below its inverse, leave a double's range.
#define MAX_MATCH_MAGNITUDE 1e60

// Returns false after an error in the arena or, if `method` cannot score the pattern, in `error`.
bool pattern_prepare(struct arena *arena, struct method method, struct pattern *pattern,
                     struct error *error);

#endif
