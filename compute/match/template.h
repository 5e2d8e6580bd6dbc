// Turns an uploaded template into the pattern that is compared.
#ifndef PIXGAUGE_MATCH_TEMPLATE_H
#define PIXGAUGE_MATCH_TEMPLATE_H

#include "compute/match/match.h"

// Sets the pattern's type, size, samples and mask: the background is laid under, and luma taken.
// Returns false after an error in the arena or, for a fault of the template's, in `error`.
bool template_cut_out(struct arena *arena, const struct match_template *source,
                      struct background background, bool luma, struct pattern *pattern,
                      struct error *error);

#endif
