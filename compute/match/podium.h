// Greedy suppression: sightings are offered best first, and one is kept unless it crowds a kept
// one.
#ifndef PIXGAUGE_MATCH_PODIUM_H
#define PIXGAUGE_MATCH_PODIUM_H

#include "compute/match/hunt.h"

enum { GRID_BUCKETS = 512 };

// Finds the entries of a list by their cell in a grid. An entry's number is its index plus one, and
// 0 ends a chain. Cells that are far apart can share a chain.
struct cell_index {
    uint32_t heads[GRID_BUCKETS];
    struct list links;
};

static inline uint32_t *cell_head(struct cell_index *index, uint32_t column, uint32_t row) {
    return &index->heads[(column + 37 * row) % GRID_BUCKETS];
}

static inline uint32_t cell_next(const struct cell_index *index, uint32_t number) {
    return ((const uint32_t *)index->links.items)[number - 1];
}

// Files the list's next entry.
bool cell_add(struct cell_index *index, struct arena *arena, uint32_t column, uint32_t row);

struct podium {
    struct hunt *hunt;
    struct size cell; // No box is larger.
    struct list boxes;
    struct cell_index index;
};

// Empties the podium, which is zeroed or has been used, and the hunt's hits.
void podium_reset(struct podium *podium, struct hunt *hunt);

bool podium_is_crowded(struct podium *podium, struct sighting sighting);

// Adds to the hunt's hits. Returns false after an error in the lane.
bool podium_keep(struct podium *podium, struct sighting sighting);

// One more than is listed where there is a threshold, to tell whether the list is cut short.
static inline uint32_t hits_sought(const struct match_options *options) {
    return options->max_hits + options->has_threshold;
}

#endif
