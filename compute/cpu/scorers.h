// The kernels of a template search, and the plans that they follow. The rules of kernels.h hold.
#ifndef PIXGAUGE_CPU_SCORERS_H
#define PIXGAUGE_CPU_SCORERS_H

#include "compute/base/heap.h"
#include "compute/cpu/kernels.h"

// How one search is cut up. A tile is a rectangle of positions; a section, one of the template.
struct search_plan {
    const struct scene *scene;
    const struct pattern *pattern;
    struct size positions; // Of the largest rectangle that is to be cut into tiles.
    const struct typed_kernels *typed;
    const struct scorer *scorer;
    unsigned threads;
    uint32_t tile_width, tile_height; // Each is all of the positions' side, or 3 or more.
    size_t scratch_bytes;

    uint32_t section_width, section_height, section_columns, section_rows;
    enum { ROUTE_DIRECT, ROUTE_DOTS, ROUTE_FFT, ROUTE_FUSED } route;
    uint32_t fft_width, fft_height;        // 0 where the route has no transform.
    size_t prepared_bytes, prepared_count; // What tiles can share: this many parts of this size.
    uint8_t *prepared;                     // The parts, or NULL if each tile makes its own.
};

// At most `most`, and fewer where a long search would otherwise leave threads without a tile. Only
// for scorers whose scores do not depend on the tiles.
static inline uint32_t rows_per_tile(const struct search_plan *plan, uint32_t most) {
    enum { FEWEST_ROWS = 4, SHORT_TILE_TERMS = 1 << 22 };
    size_t rows =
        plan->positions.height * divide_up(plan->positions.width, plan->tile_width) / plan->threads;
    rows = GREATER(rows, SHORT_TILE_TERMS / plan->tile_width / plan->pattern->count);
    return (uint32_t)LESSER(GREATER(rows, FEWEST_ROWS), LESSER(most, plan->positions.height));
}

// A way to score tiles. Scratch memory is aligned to 64 bytes.
struct scorer {
    void (*plan)(struct search_plan *plan);
    void (*prepare)(const struct search_plan *plan, size_t part, uint8_t *scratch);
    void (*score)(const struct search_plan *plan, struct rectangle tile, uint8_t *scratch,
                  double *scores, size_t pitch);
};

// A longer template would leave the largest transform too few positions.
enum { MAX_SCREENED_CHANNELS = 4, MAX_SCREENED_SIDE = 768 };

// Searches that are screened together, and share the transforms of their scene. Their positions
// start at the same corner, and their templates are alike in method and in having a mask.
struct screen_plan {
    const struct search_task *const *tasks;
    size_t count;
    const struct typed_kernels *typed;
    unsigned threads;                // That have nothing else to do.
    struct size positions, template; // The largest of each.

    uint32_t fft_width, fft_height;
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
