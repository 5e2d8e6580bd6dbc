// Facts about planes that several operations want, found in as few passes as possible.
#ifndef PIXGAUGE_SURVEY_H
#define PIXGAUGE_SURVEY_H

#include "compute/batch.h"

enum fact {
    FACT_RANGE = 1,
    FACT_EXTREMES = 2,
    FACT_MOMENTS = 4,
    FACT_VALUE_COUNTS = 8, // Ignored unless the plane has 8-bit samples.
};

struct channel {
    struct plane plane;
    struct plane reference; // Only from planes_select_pair.

    // Set while planning.
    unsigned wanted_facts;
    uint32_t wanted_locations;

    // FACT_RANGE gives the count, min and max of `extremes`; FACT_EXTREMES the rest, and locations.
    struct extremes extremes;
    const uint32_t *min_at, *max_at;
    struct moments moments;
    double scale;                 // Real `moments` are those of the samples times this.
    const uint32_t *value_counts; // By bit pattern; NULL unless the samples have 8 bits.
};

// New zeroed channels that the survey will cover, or NULL.
struct channel *survey_add_channels(struct batch *batch, uint32_t count);

// Selects the item's channels and asks for these facts about each.
bool survey_ask(struct batch *batch, struct item *item, unsigned facts);

bool survey_run(struct batch *batch);

// The power of two to multiply real samples by so that their squares neither overflow nor vanish.
double safe_scale(double largest_magnitude);

// The value that an entry of `value_counts` counts, and the entry for the n-th lowest value.
static inline int byte_value(enum sample_type type, unsigned slot) {
    return type == SAMPLE_S8 ? (int8_t)slot : (int)slot;
}

static inline unsigned byte_slot(enum sample_type type, unsigned order) {
    return type == SAMPLE_S8 ? order ^ 0x80 : order;
}

#endif
