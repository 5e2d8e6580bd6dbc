// Gathers the best position and the best peaks of one search from its tiles, which any threads may
// bring.
#ifndef PIXGAUGE_CPU_HARVEST_H
#define PIXGAUGE_CPU_HARVEST_H

#include <pthread.h>

#include "compute/cpu/scorers.h"

// Until the last tile is in, the task's peaks are a heap with the worst first.
struct harvest {
    struct search_task *search;
    struct peaks_task *task; // The one around `search`, or NULL.
    pthread_mutex_t lock;
};

// Positions that are yet to be scored. None of those that matter beats `bound`.
struct lead {
    struct rectangle part;
    struct hit bound;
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

// False if the lead's bound is out of the running. Also once the task is full of peaks that tie
// with its cursor, and the part has none between them.
bool harvest_needs(struct harvest *harvest, struct lead lead);

// Drops the peaks of a lead that is to be scored again, and raises its bound to cover them. No
// other thread may be at work.
void harvest_forget(struct harvest *harvest, struct lead *lead);

// `best` is that of the tile's own part. `nearby` is scratch with room for the filter's boxes.
void harvest_tile(struct harvest *harvest, const struct scored_tile *tile, struct hit best,
                  struct rectangle *nearby);

#endif
