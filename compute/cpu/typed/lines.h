#include "compute/cpu/typed/sample.h"

SHARED struct line line_of(double value, uint32_t count) {
    struct line line = {.count = count};
    if (IS_REAL)
        line.real = count ? value : 0;
    else
        line.integer = (int64_t)value; // A span's sum is below 2^53.
    return line;
}

SHARED wide summand(const sample *samples, const uint8_t *mask, size_t index, double scale) {
    wide value = (wide)sample_or(samples[index], counts_at(samples, mask, index), 0);
    return SAMPLE_TYPE == SAMPLE_F64 ? (wide)((double)value * scale) : value;
}

SHARED struct line reduce_row(const struct lines_task *task, const sample *samples,
                              const uint8_t *mask, size_t length) {
    uint32_t count = count_of(samples, mask, length);
    if (task->reduction != REDUCE_SUM) {
        struct key_range range = range_of(samples, mask, length);
        return line_of(task->reduction == REDUCE_MIN ? value_of(range.low) : value_of(range.high),
                       count);
    }
    double scale = task->scale;
    wide sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t index = 0; index < length; index++)
        sum += summand(samples, mask, index, scale);
    return line_of((double)sum, count);
}

SHARED void reduce_columns(const struct lines_task *task, const sample *samples,
                           const uint8_t *mask, size_t width, size_t height, struct line *lines) {
    enum { GROUP = 2048 };
    wide sums[GROUP];
    key best[GROUP];
    uint32_t counts[GROUP];
    // The maximum is the minimum of the complements.
    key flip = task->reduction == REDUCE_MAX ? (key)-1 : 0;
    double scale = task->scale;
    for (size_t left = 0; left < width; left += GROUP) {
        size_t length = LESSER(GROUP, width - left);
        for (size_t x = 0; x < length; x++) {
            sums[x] = 0;
            best[x] = KEY_MAX;
            counts[x] = mask || IS_REAL ? 0 : (uint32_t)height;
        }
        for (size_t y = 0; y < height; y++) {
            const sample *row = samples + y * task->plane.width + left;
            const uint8_t *row_mask = mask ? mask + y * task->plane.width + left : NULL;
            for (size_t x = 0; (mask || IS_REAL) && x < length; x++)
                counts[x] += counts_at(row, row_mask, x) & 1;
            if (task->reduction == REDUCE_SUM) {
                for (size_t x = 0; x < length; x++)
                    sums[x] += summand(row, row_mask, x, scale);
                continue;
            }
            for (size_t x = 0; x < length; x++) {
                key value =
                    key_or((key)(key_of(row[x]) ^ flip), counts_at(row, row_mask, x), KEY_MAX);
                best[x] = LESSER(best[x], value);
            }
        }
        for (size_t x = 0; x < length; x++) {
            double value =
                task->reduction == REDUCE_SUM ? (double)sums[x] : value_of((key)(best[x] ^ flip));
            lines[left + x] = line_of(value, counts[x]);
        }
    }
}

SHARED void lines_of(const struct lines_task *task, const sample *samples, const uint8_t *mask,
                     struct rectangle part, struct line *result) {
    if (task->columns) {
        reduce_columns(task, samples, mask, part.width, part.height, result);
        return;
    }
    for (size_t y = 0; y < part.height; y++) {
        size_t start = y * task->plane.width;
        result[y] = reduce_row(task, samples + start, mask ? mask + start : NULL, part.width);
    }
}

static void lines(const struct lines_task *task, struct rectangle part, struct line *result) {
    size_t start = (size_t)part.y * task->plane.width + part.x;
    const sample *samples = (const sample *)task->plane.samples + start;
    if (task->plane.mask)
        lines_of(task, samples, task->plane.mask + start, part, result);
    else
        lines_of(task, samples, NULL, part, result);
}
