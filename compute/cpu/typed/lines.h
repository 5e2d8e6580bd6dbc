#include "compute/cpu/typed/powers.h"

SHARED struct line line_of(double value, uint32_t count) {
    struct line line = {.count = count};
    if (IS_REAL)
        line.real = count ? value : 0;
    else
        line.integer = (int64_t)value; // A span's sum is below 2^53.
    return line;
}

struct row_sums {
    bits_vector counts;
    struct powers integers;
    f64_vector reals[HALVES];
};

SHARED void add_to_row(struct row_sums *sums, struct lanes lanes, double scale) {
    sums->counts -= lanes.keep;
    if (!IS_REAL)
        add_signed(&sums->integers, kept(lanes));
    for (size_t half = 0; IS_REAL && half < HALVES; half++)
        sums->reals[half] += doubles_of(kept(lanes), half) * scale;
}

SHARED struct line reduce_row(enum line_reduction reduction, struct run row, double scale) {
    if (reduction != REDUCE_SUM) {
        struct summary summary = summarize(row);
        return line_of(reduction == REDUCE_MIN ? summary.low : summary.high, summary.count);
    }
    double sum = 0;
    uint32_t count = 0;
    for (size_t first = 0; first < row.count; first += BLOCK) {
        struct run block = part_of(row, first, BLOCK);
        struct row_sums sums = {0};
        size_t start = 0;
        for (; start + LANES <= block.count; start += LANES)
            add_to_row(&sums, load_lanes(block, start), scale);
        if (start < block.count)
            add_to_row(&sums, load_last_lanes(block, start), scale);
        sum += IS_REAL ? sum_halves(sums.reals) : (double)signed_sum_of(&sums.integers);
        count += count_of(block, sums.counts);
    }
    return line_of(sum, count);
}

// So many rows' sums of bytes fit 16 bits, and their counts 8.
enum { STRIP_ROWS = 128 };
typedef __typeof__(__builtin_choose_expr(sizeof(sample) == 1, (int16_t)0, (wide)0)) strip_sum;

struct columns {
    wide sums[MAX_COLUMNS];
    key best[MAX_COLUMNS]; // The maximum is the minimum of the complements.
    uint32_t counts[MAX_COLUMNS];
};

SHARED void add_strip(const struct lines_task *task, const sample *samples, const uint8_t *mask,
                      size_t width, size_t height, double scale, struct columns *columns) {
    key flip = task->reduction == REDUCE_MAX ? (key)-1 : 0;
    strip_sum sums[MAX_COLUMNS];
    bits counts[MAX_COLUMNS];
    memset(sums, 0, width * sizeof *sums);
    memset(counts, 0, width * sizeof *counts);
    for (size_t y = 0; y < height; y++) {
        const sample *row = samples + y * plane_pitch(&task->plane);
        const uint8_t *row_mask = mask ? mask + y * task->plane.width : NULL;
        if (width < task->plane.width)
            prefetch_row(row + 2 * plane_pitch(&task->plane), width);
        for (size_t x = 0; task->reduction == REDUCE_SUM && x < width; x++) {
            bits keep = counts_at(row, row_mask, x);
            strip_sum value = (strip_sum)sample_or(row[x], keep, 0);
            sums[x] = (strip_sum)(sums[x] + (IS_REAL ? (strip_sum)((double)value * scale) : value));
            if (mask || IS_REAL)
                counts[x] -= keep;
        }
        for (size_t x = 0; task->reduction != REDUCE_SUM && x < width; x++) {
            bits keep = counts_at(row, row_mask, x);
            key value = key_or((key)(key_of(row[x]) ^ flip), keep, KEY_MAX);
            columns->best[x] = LESSER(columns->best[x], value);
            if (mask || IS_REAL)
                counts[x] -= keep;
        }
    }
    for (size_t x = 0; x < width; x++) {
        columns->sums[x] += (wide)sums[x];
        columns->counts[x] += mask || IS_REAL ? (uint32_t)counts[x] : (uint32_t)height;
    }
}

static void reduce_columns(const struct lines_task *task, struct run run, struct rectangle part,
                           double scale, struct line *lines) {
    struct columns columns;
    for (size_t x = 0; x < part.width; x++) {
        columns.sums[x] = 0;
        columns.best[x] = KEY_MAX;
        columns.counts[x] = 0;
    }
    for (size_t y = 0; y < part.height; y += STRIP_ROWS) {
        size_t start = y * task->plane.width, height = LESSER(STRIP_ROWS, part.height - y);
        const sample *samples = run.samples + y * plane_pitch(&task->plane);
        if (run.mask)
            add_strip(task, samples, run.mask + start, part.width, height, scale, &columns);
        else
            add_strip(task, samples, NULL, part.width, height, scale, &columns);
    }
    for (size_t x = 0; x < part.width; x++) {
        key best = (key)(task->reduction == REDUCE_MAX ? ~columns.best[x] : columns.best[x]);
        lines[x] = line_of(task->reduction == REDUCE_SUM ? (double)columns.sums[x] : value_of(best),
                           columns.counts[x]);
    }
}

static void lines(const struct lines_task *task, struct rectangle part, struct line *result) {
    const struct plane *plane = &task->plane;
    struct run run = run_from(plane, part.y * plane->width + part.x, plane->mask);
    double scale = SAMPLE_TYPE == SAMPLE_F64 ? task->scale : 1;
    if (task->columns) {
        reduce_columns(task, run, part, scale, result);
        return;
    }
    for (size_t y = 0; y < part.height; y++) {
        struct run row = part_of(run, y * plane->width, part.width);
        row.samples += y * plane->gap;
        result[y] = row.mask ? reduce_row(task->reduction, row, scale)
                             : reduce_row(task->reduction, unmasked(row), scale);
    }
}
