// The CPU kernels. Those in typed/ are compiled for each sample type and instruction set, and those
// in isa/ for each instruction set. They run on one thread, and neither allocate nor fail.
#ifndef PIXGAUGE_CPU_KERNELS_H
#define PIXGAUGE_CPU_KERNELS_H

#include <stdlib.h>

#include "compute/backend.h"
#include "compute/rules/score.h"

// A reduction takes at most this many samples at once, which keeps its counters narrow.
enum { MAX_SPAN = 1 << 16 };

// Of a part that is halved at once.
enum { MAX_HALVED_WIDTH = 1024 };

// Of a part that is extracted at once.
enum { MAX_EXTRACTED_WIDTH = 4096, MAX_TURNED_HEIGHT = 256 };

// Of a part whose columns are reduced at once.
enum { MAX_COLUMNS = 2048 };

// So many squared Laplacians of bytes fit in an int32_t.
enum { MAX_LAPLACIAN_WIDTH = 2048 };

// Narrower rows are taken several at a time, so they are better copied together first.
enum { NARROWEST_WITH_GAPS = MAX_LAPLACIAN_WIDTH / 4 + 1 };

static inline size_t plane_pitch(const struct plane *plane) {
    return (size_t)plane->width + plane->gap;
}

// Consecutive samples of a plane.
struct span {
    const struct plane *plane;
    uint32_t start, count;
};

struct span_extremes {
    struct extremes extremes;
    uint32_t before_min, before_max; // So many of the span's first samples are not that extreme.
};

struct typed_kernels {
    void (*extract)(const struct extract_task *task, struct rectangle part);
    // Zeroes the mask where a sample equals `value`.
    void (*exclude)(const void *samples, size_t count, double value, uint8_t *mask);
    void (*halve)(const struct halve_task *task, struct rectangle part);
    void (*to_doubles)(const void *samples, size_t count, double pivot, double *values);
    // Only for samples of 8 and 16 bits.
    void (*to_floats)(const void *samples, size_t count, float pivot, float *values);

    // The span may be of any length.
    struct span_extremes (*extremes)(struct span span);
    // Writes the indexes of the first `wanted` samples that equal `value`. There must be as many.
    void (*locate)(struct span span, double value, uint32_t wanted, uint32_t *indexes);
    struct moments (*moments)(struct span span, double scale);
    // Adds to `counts`. The span may be of any length.
    void (*bins)(struct span span, const struct bin_rule *rule, uint32_t *counts);
    // One line for each row or column of `part`, reduced over at most MAX_SPAN samples.
    void (*lines)(const struct lines_task *task, struct rectangle part, struct line *lines);
    struct changes (*changes)(const struct changes_task *task, struct span span);
    // `part` counts from the first interior sample.
    struct moments (*laplacians)(const struct moments_task *task, struct rectangle part);

    // These are for finite samples. `window` and `pattern` are one row of one channel.
    void (*widen_range)(const void *samples, size_t count, struct sample_range *range);
    size_t (*run_length)(const void *samples, size_t count, double value);
    void (*add_direct_row)(const void *window, const void *pattern, const uint8_t *mask,
                           size_t count, struct direct_sums *sums);
    double (*absolute_difference)(const void *window, const void *pattern, const uint8_t *mask,
                                  size_t count);
};

// scorers.h has those for searches.
struct cpu_kernels {
    const struct typed_kernels *typed[SAMPLE_TYPE_COUNT];
    const struct scorer *products, *packed, *absolute;
    const struct screener *screener;
};

// Whether the samples lie closer down the columns than along the rows.
static inline bool is_turned(const struct extract_task *task) {
    return labs(task->x_step) > labs(task->y_step) && task->inside.height > 1;
}

static inline const void *sample_at(const void *samples, enum sample_type type, size_t index) {
    return (const uint8_t *)samples + index * sample_traits[type].size;
}

#endif
