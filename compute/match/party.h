// Runs hunts to their results.
#ifndef PIXGAUGE_MATCH_PARTY_H
#define PIXGAUGE_MATCH_PARTY_H

#include "compute/match/hunt.h"

// The hunts go in parties with a bounded number of poses, one party after the other.
bool hunts_run(struct lane *lane, struct hunt **hunts, size_t count);

#endif
