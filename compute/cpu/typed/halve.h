#include "compute/cpu/typed/sample.h"

// halved_sample for a row of narrow integers, with each column summed once.
SHARED void halve_narrow_row(const struct halve_task *task, struct rectangle part, uint32_t y,
                             sample *restrict row) {
    const sample *rows[4];
    for (int tap = 0; tap < 4; tap++)
        rows[tap] = (const sample *)task->from + halving_tap(y, tap, task->height) * task->width;
    size_t first = halving_tap(part.x, 0, task->width);
    size_t last = halving_tap(part.x + part.width - 1, 3, task->width);
    int32_t columns[2 * MAX_HALVED_WIDTH + 2] = {0}, *next = columns + (part.x == 0);
    for (size_t x = first; x <= last; x++)
        *next++ = (int32_t)HALVING_SUM(rows[0][x], rows[1][x], rows[2][x], rows[3][x]);
    columns[0] = columns[part.x == 0];
    for (; next < columns + 2 * part.width + 2; next++)
        *next = next[-1];
    for (size_t x = 0; x < part.width; x++) {
        const int32_t *taps = columns + 2 * x;
        int32_t mean = (HALVING_SUM(taps[0], taps[1], taps[2], taps[3]) + 32) >> 6;
        row[x] = (sample)mean;
    }
}

static void halve(const struct halve_task *task, struct rectangle part) {
    for (uint32_t y = part.y; y < part.y + part.height; y++) {
        sample *row = (sample *)task->to + (size_t)y * half_of(task->width) + part.x;
        if (sums_are_exact(SAMPLE_TYPE)) {
            halve_narrow_row(task, part, y, row);
            continue;
        }
        for (uint32_t x = 0; x < part.width; x++)
            row[x] = (sample)halved_sample(task, SAMPLE_TYPE, part.x + x, y);
    }
}
