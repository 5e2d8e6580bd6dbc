// Turns an uploaded template into the pattern that is compared.
#ifndef PIXGAUGE_MATCH_TEMPLATE_H
#define PIXGAUGE_MATCH_TEMPLATE_H

#include "compute/match/match.h"

// Products of samples beyond this, or of variation below its inverse, leave a double's range.
#define MAX_MATCH_MAGNITUDE 1e60

// The functions return false after an error in the arena or, for a fault of the template's, in
// `error`.

// Sets the pattern's type, size, samples and mask: the background is laid under, and luma taken.
bool template_cut_out(struct arena *arena, const struct match_template *source,
                      struct background background, bool luma, struct pattern *pattern,
                      struct error *error);

// Sets the rest, and refuses a pattern that `method` cannot score.
bool pattern_prepare(struct arena *arena, struct method method, struct pattern *pattern,
                     struct error *error);

#endif
