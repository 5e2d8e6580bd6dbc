// One step of an image pyramid. Each new sample stands for 2x2 old ones, and is the mean of the 4x4
// around those under the weights 1 3 3 1. The plane's edge is repeated.
#ifndef PIXGAUGE_RULES_HALVE_H
#define PIXGAUGE_RULES_HALVE_H

#include "compute/rules/sums.h"

struct halve_task {
    const void *from;
    void *to; // Has half of each side, rounded up.
    uint32_t width, height;
    enum sample_type type;
    struct sample_range range; // Of real samples, which rounding must not leave.
};

#define HALVING_SUM(a, b, c, d) (((a) + (d)) + 3 * ((b) + (c)))

SHARED uint32_t half_of(uint32_t side) {
    return (side + 1) / 2;
}

// The old row or column under one of the four weights of a new one.
SHARED size_t halving_tap(uint32_t at, int tap, uint32_t side) {
    int64_t index = 2 * (int64_t)at + tap - 1;
    return (size_t)GREATER(0, LESSER(index, (int64_t)side - 1));
}

// `type` is the task's; pass a constant where there is one.
SHARED double halved_sample(const struct halve_task *task, enum sample_type type, uint32_t x,
                            uint32_t y) {
    double columns[4];
    for (int across = 0; across < 4; across++) {
        double values[4];
        for (int down = 0; down < 4; down++)
            values[down] =
                sample_read(type, task->from,
                            (ptrdiff_t)(halving_tap(y, down, task->height) * task->width +
                                        halving_tap(x, across, task->width)));
        columns[across] = HALVING_SUM(values[0], values[1], values[2], values[3]);
    }
    double mean = HALVING_SUM(columns[0], columns[1], columns[2], columns[3]) / 64;
    if (type == SAMPLE_F32 || type == SAMPLE_F64)
        return GREATER(task->range.min, LESSER(task->range.max, mean));
    return floor(mean + 0.5);
}

#endif
