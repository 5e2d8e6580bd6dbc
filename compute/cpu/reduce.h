// What the reductions share. Planes are cut into pieces, threads scan those, and the results merge
// in order. Every task begins with its plane.
#ifndef PIXGAUGE_CPU_REDUCE_H
#define PIXGAUGE_CPU_REDUCE_H

#include "compute/cpu/lane.h"

static inline const struct plane *plane_of(const void *task) {
    return task;
}

static inline size_t plane_bytes(const struct plane *plane) {
    return (size_t)plane_size(plane) * sample_traits[plane->type].size;
}

static inline bool is_real(const struct plane *plane) {
    return sample_traits[plane->type].is_real;
}

// Of a piece that was cut from its plane as one long row.
static inline struct span span_of(const struct piece *piece) {
    return (struct span){plane_of(piece->task), piece->part.x, piece->part.width};
}

static inline const struct typed_kernels *typed_for(const struct cpu_kernels *kernels,
                                                    const struct piece *piece) {
    return kernels->typed[plane_of(piece->task)->type];
}

// For results that do not depend on the cuts: spans as long as leaves each thread a few.
static inline bool add_long_spans(struct lane *lane, struct list *pieces, void *task,
                                  uint32_t shortest) {
    uint32_t size = plane_size(plane_of(task)), threads = cpu_lane_of(lane)->threads;
    size_t length = round_up(divide_up(size, 2 * threads - 1), 64);
    return pieces_add(lane, pieces, task, size, 1, (uint32_t)GREATER(length, shortest), 1);
}

// Gives each piece `size` bytes for its result, and runs them as pieces_run does.
bool pieces_scan(struct lane *lane, const struct list *pieces, size_t size, size_t bytes,
                 void (*scan)(const struct cpu_kernels *kernels, struct piece *piece));

bool cpu_extremes(struct lane *lane, struct extremes_task *tasks, size_t count);
bool cpu_bins(struct lane *lane, struct bins_task *tasks, size_t count);
bool cpu_lines(struct lane *lane, struct lines_task *tasks, size_t count);

#endif
