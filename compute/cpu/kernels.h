// The CPU kernels. Those in typed/ are compiled for each sample type and instruction set, and those
// in isa/ for each instruction set. They run on one thread, and neither allocate nor fail.
#ifndef PIXGAUGE_CPU_KERNELS_H
#define PIXGAUGE_CPU_KERNELS_H

#include <stdlib.h>

#include "compute/backend.h"
#include "compute/base/heap.h"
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

// How one search is cut up. A tile is a rectangle of positions; a section, one of the template.
struct search_plan {
    const struct scene *scene;
    const struct pattern *pattern;
    struct extent {
        uint32_t width, height;
    } positions; // Of the largest rectangle that is to be cut into tiles.
    const struct typed_kernels *typed;
    const struct scorer *scorer;
    uint32_t tile_width, tile_height; // Each is all of the positions' side, or 3 or more.
    size_t scratch_bytes;

    uint32_t section_width, section_height, section_columns, section_rows;
    enum { ROUTE_DIRECT, ROUTE_DOTS, ROUTE_FFT, ROUTE_FUSED } route;
    uint32_t fft_width, fft_height;        // 0 where the route has no transform.
    size_t prepared_bytes, prepared_count; // What tiles can share: this many parts of this size.
    uint8_t *prepared;                     // The parts, or NULL if each tile makes its own.
};

// A way to score tiles. Scratch memory is aligned to 64 bytes.
struct scorer {
    void (*plan)(struct search_plan *plan);
    void (*prepare)(const struct search_plan *plan, size_t part, uint8_t *scratch);
    void (*score)(const struct search_plan *plan, struct rectangle tile, uint8_t *scratch,
                  double *scores, size_t pitch);
};

enum { MAX_SCREENED_CHANNELS = 4 };

// Searches that are screened together, and share the transforms of their scene. Their positions
// start at the same corner, and their templates are alike in method and in having a mask.
struct screen_plan {
    const struct search_task *const *tasks;
    size_t count;
    const struct typed_kernels *typed;
    unsigned threads;                  // That have nothing else to do.
    struct extent positions, template; // The largest of each.

    uint32_t fft_width, fft_height; // 0 if the templates fit no transform.
    uint32_t tile_width, tile_height;
    size_t scratch_bytes;
    size_t prepared_bytes; // For each task.
    uint8_t *prepared;
};

// The positions of one tile that may be peaks, each with the best score that it can have.
struct shortlist {
    struct hit *spots; // A heap with the worst first. If it is full, that one beats all left out.
    uint32_t count, room;
    double threshold; // Positions that reach neither this nor `assured` are left out too.
    double assured;   // Some position is sure to reach this.
};

// Estimates scores within known bounds, at a fraction of what they cost.
struct screener {
    void (*plan)(struct screen_plan *plan);
    void (*prepare)(const struct screen_plan *plan, size_t task, uint8_t *scratch);
    // Fills one list for each task. The tile and the spots count from the positions' corner.
    void (*screen)(const struct screen_plan *plan, struct rectangle tile, uint8_t *scratch,
                   struct shortlist *lists);
};

struct cpu_kernels {
    const struct typed_kernels *typed[SAMPLE_TYPE_COUNT];
    const struct scorer *products, *packed, *absolute;
    const struct screener *screener;
};

// What a search has of a tile that counts from the corner of its positions. It may be empty.
static inline struct rectangle tile_within(struct rectangle tile, struct rectangle positions) {
    tile.width = LESSER(tile.width, positions.width - LESSER(tile.x, positions.width));
    tile.height = LESSER(tile.height, positions.height - LESSER(tile.y, positions.height));
    return tile;
}

static inline bool hit_is_worse(const void *a, const void *b, bool distance) {
    return hit_beats(*(const struct hit *)b, *(const struct hit *)a, distance);
}

static inline struct heap_order worst_first(bool distance) {
    return (struct heap_order){sizeof(struct hit), hit_is_worse, distance};
}

// Whether the samples lie closer down the columns than along the rows.
static inline bool is_turned(const struct extract_task *task) {
    return labs(task->x_step) > labs(task->y_step) && task->inside.height > 1;
}

static inline const void *sample_at(const void *samples, enum sample_type type, size_t index) {
    return (const uint8_t *)samples + index * sample_traits[type].size;
}

static inline const void *scene_at(const struct scene *scene, uint32_t channel, size_t x,
                                   size_t y) {
    return sample_at(scene->channels[channel], scene->type, y * scene->width + x);
}

static inline const void *pattern_at(const struct pattern *pattern, uint32_t channel, size_t x,
                                     size_t y) {
    size_t row = (size_t)channel * pattern->height + y;
    return sample_at(pattern->samples, pattern->type, row * pattern->width + x);
}

static inline const uint8_t *pattern_mask_row(const struct pattern *pattern, size_t y) {
    return pattern->mask ? pattern->mask + y * pattern->width : NULL;
}

#endif
