// Gathers the best peaks of one task from its tiles, which any threads may bring.
#ifndef PIXGAUGE_CPU_PEAKS_H
#define PIXGAUGE_CPU_PEAKS_H

#include <pthread.h>

#include "compute/backend.h"

// Until the last tile is in, the task's peaks are a heap with the worst first.
struct harvest {
    struct peaks_task *task;
    pthread_mutex_t lock;
};

// The scores of a rectangle of a search's positions.
struct scored_tile {
    struct rectangle area;
    struct rectangle own; // The part that it answers for. The rest are only neighbours.
    const double *scores;
    size_t pitch;
};

static inline const double *tile_score(const struct scored_tile *tile, uint32_t x, uint32_t y) {
    return tile->scores + (y - tile->area.y) * tile->pitch + (x - tile->area.x);
}

// Whether the part lies above the filter's cursor. On a plateau those are seldom needed, so they
// are scored last.
static inline bool harvest_is_past(const struct harvest *harvest, struct rectangle part) {
    return harvest->task && part.y + part.height <= harvest->task->filter.after.y;
}

// False once the task is full of peaks that tie with its cursor, and the part has none between
// them.
bool harvest_needs(struct harvest *harvest, struct rectangle part);

// `best` is that of the tile's own part. `nearby` is scratch with room for the filter's boxes.
void harvest_tile(struct harvest *harvest, const struct scored_tile *tile, struct hit best,
                  struct rectangle *nearby);

#endif
