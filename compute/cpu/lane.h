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

// A part of one task.
struct piece {
    void *task;
    struct rectangle part;
    void *result;
};

// Appends pieces that cover a `width` by `height` area, in row order.
bool pieces_add(struct lane *lane, struct list *pieces, void *task, uint32_t width, uint32_t height,
                uint32_t piece_width, uint32_t piece_height);

// Calls `run` for every piece, on as many threads as `bytes` of work deserve.
void pieces_run(struct lane *lane, const struct list *pieces, size_t bytes,
                void (*run)(const struct cpu_kernels *kernels, struct piece *piece));

bool cpu_extract(struct lane *lane, const struct extract_task *tasks, size_t count);
bool cpu_exclude(struct lane *lane, const struct exclude_task *tasks, size_t count);
bool cpu_halve(struct lane *lane, const struct halve_task *tasks, size_t count);
bool cpu_extremes(struct lane *lane, struct extremes_task *tasks, size_t count);
bool cpu_moments(struct lane *lane, struct moments_task *tasks, size_t count);
bool cpu_bins(struct lane *lane, struct bins_task *tasks, size_t count);
bool cpu_lines(struct lane *lane, struct lines_task *tasks, size_t count);
bool cpu_changes(struct lane *lane, struct changes_task *tasks, size_t count);
bool cpu_laplacians(struct lane *lane, struct moments_task *tasks, size_t count);
bool cpu_search(struct lane *lane, struct search_task *tasks, size_t count);
bool cpu_peaks(struct lane *lane, struct peaks_task *tasks, size_t count);
bool cpu_windows(struct lane *lane, struct window_task *tasks, size_t count);
bool cpu_read(struct lane *lane, struct read_task *tasks, size_t count);

#endif
