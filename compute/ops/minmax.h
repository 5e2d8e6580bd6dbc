// The lowest and highest sample of each channel, how often they occur, and where.
#ifndef PIXGAUGE_OPS_MINMAX_H
#define PIXGAUGE_OPS_MINMAX_H

#include "compute/batch.h"

struct minmax_options {
    uint32_t max_locations;
};

// Locations are indexes into `region`, in row order.
struct minmax_channel {
    struct extremes extremes;
    const uint32_t *min_at, *max_at;
    uint32_t min_listed, max_listed;
};

struct minmax_result {
    struct rectangle region;
    uint32_t channel_count;
    struct minmax_channel *channels;
};

extern const struct operation minmax_operation;

#endif
