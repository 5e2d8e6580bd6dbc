// Hits as the API defines them, picked from whole score maps with no shortcuts.
#ifndef PIXGAUGE_TESTS_REFERENCE_HITS_H
#define PIXGAUGE_TESTS_REFERENCE_HITS_H

#include "compute/match/match.h"

// One pose's scores. It is skipped if it has none.
struct pose_map {
    double *scores;
    uint32_t width, height;
    struct placement first; // At the map's first position.
};

// The hits have no centres or differences. They last to the end of the round.
struct template_result true_hits(const struct pose_map *maps, uint32_t count,
                                 const struct match_options *options);

#endif
