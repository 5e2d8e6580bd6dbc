// The steps of a template search. All memory comes from the lane's host arena.
#ifndef PIXGAUGE_CPU_SEARCH_H
#define PIXGAUGE_CPU_SEARCH_H

#include "compute/cpu/harvest.h"
#include "compute/cpu/lane.h"

// Searches run in groups, so that what their tiles share takes little more memory than this.
enum { GROUP_BYTES = 32 << 20 };

// Single positions are scored before areas, as their scores mostly rule those out.
enum lead_kind { SPOTS, AREAS, LEAD_KINDS };

struct search {
    struct harvest harvest;
    struct list leads[LEAD_KINDS]; // The most promising first.
};

static inline struct lead lead_of_all(const struct search_task *task) {
    return (struct lead){{0, 0, task->positions.width, task->positions.height},
                         {task->pattern->method.distance ? -INFINITY : INFINITY, 0, 0}};
}

// From one tile to the next. Where there are several, `rim` of each side is left for neighbours.
static inline uint32_t tile_step(uint32_t tile_side, uint32_t positions, uint32_t rim) {
    return tile_side - (tile_side < positions ? rim : 0);
}

// Finds the leads of the first searches, and returns how many those are; 0 if the lane fails. A
// search that is not worth screening has all of its positions as one area.
size_t screen_searches(struct lane *lane, struct search *searches, size_t count);

// Scores the leads exactly, but for those that the harvest no longer needs at their turn.
bool score_leads(struct lane *lane, struct search *searches, size_t count, enum lead_kind kind);

#endif
