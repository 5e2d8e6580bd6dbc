// One timed request: its pixels and its query.
#ifndef PIXGAUGE_BENCH_CPU_WORKLOAD_H
#define PIXGAUGE_BENCH_CPU_WORKLOAD_H

#include "compute/batch.h"

// What a workload is made from. Each is a word of the command line.
enum setting {
    OPERATION,
    TYPE,
    SIZE,
    CHANNELS,
    CONTENT,
    VIEW,
    MASK,
    TEMPLATE,
    TEMPLATES,
    BATCH,
    SETTING_COUNT
};

struct workload {
    struct image image;
    struct query query;
    bool is_match;
    struct item **items; // The batch, all of which have that image and query.
    size_t item_count;
};

// All of its memory is the arena's, and so is the error if it fails.
bool workload_make(struct arena *arena, const char *const settings[SETTING_COUNT],
                   struct workload *workload);

// The first error among the results, or NULL.
const struct error *workload_error(const struct workload *workload, const struct item *item);

#endif
