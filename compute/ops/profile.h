// One number for each row or column of each channel.
#ifndef PIXGAUGE_OPS_PROFILE_H
#define PIXGAUGE_OPS_PROFILE_H

#include "compute/batch.h"
#include "compute/ops/quantity.h"

enum profile_reduction { PROFILE_MEAN, PROFILE_SUM, PROFILE_MIN, PROFILE_MAX };

struct profile_options {
    bool columns;
    enum profile_reduction reduction;
};

struct profile_result {
    enum profile_reduction reduction;
    uint32_t channel_count, length;
    struct lines_task *channels;
};

// NaN where a line has no samples, unless it is a sum.
struct quantity profile_value(const struct profile_result *result, uint32_t channel, uint32_t line);

extern const struct operation profile_operation;

#endif
