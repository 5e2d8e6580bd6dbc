// What the files of the CPU backend share. They cut work into pieces for the threads.
#ifndef PIXGAUGE_CPU_LANE_H
#define PIXGAUGE_CPU_LANE_H

#include "compute/base/threads.h"
#include "compute/cpu/kernels.h"

struct cpu_lane {
    struct lane lane;
    const struct cpu_kernels *kernels;
    struct thread_pool *helpers;
    unsigned threads;
};

static inline struct cpu_lane *cpu_lane_of(struct lane *lane) {
    return (struct cpu_lane *)lane;
}

const struct cpu_kernels *cpu_best_kernels(void);

// A part of one task.
struct piece {
    void *task;
    struct rectangle part;
    void *result;
};

#define FOR_EACH_PIECE(piece, list)                                                                \
    for (struct piece * (piece) = (list).items;                                                    \
         (piece) < (struct piece *)(list).items + (list).count; (piece)++)

// A grid of equal pieces over an area. Those at its right and lower edges may be smaller.
struct cut {
    struct size all, piece;
};

// Moves `part` on in row order, or from a zeroed one to the first. False after the last.
bool cut_next(const struct cut *cut, struct rectangle *part);

// Appends pieces that cover a `width` by `height` area, in row order.
bool pieces_add(struct lane *lane, struct list *pieces, void *task, uint32_t width, uint32_t height,
                uint32_t piece_width, uint32_t piece_height);

// Calls `run` for every piece, on as many threads as the work deserves. That takes about as long as
// reading `bytes`.
void pieces_run(struct lane *lane, const struct list *pieces, size_t bytes,
                void (*run)(const struct cpu_kernels *kernels, struct piece *piece));

// Each fills in the lane's functions of one kind.
void cpu_add_ingest(struct lane_functions *functions);
void cpu_add_reductions(struct lane_functions *functions);
void cpu_add_searches(struct lane_functions *functions);
void cpu_add_scenes(struct lane_functions *functions);

#endif
