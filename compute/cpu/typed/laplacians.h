// Laplacians that do not count are summed as zeros, or for reals as the pivot.
#include "compute/cpu/typed/sample.h"
#include "compute/rules/laplacian.h"

typedef __typeof__(_Generic((char (*)[sizeof(sample)])0, char (*)[1]
                            : (int16_t)0, char (*)[2]
                            : (int32_t)0, default
                            : (int64_t)0)) slope;

SHARED struct moments integer_laplacians(const sample *row, const int8_t *keeps, ptrdiff_t pitch,
                                         ptrdiff_t count) {
    uint32_t counted = 0;
    int32_t narrow_sum = 0, narrow_squares = 0;
    int64_t sum = 0;
    uint64_t squares[3] = {0}; // Of the low halves, of both, and of the high halves.
    for (ptrdiff_t x = 0; x < count; x++) {
        int8_t keep = (int8_t)(keeps ? keeps[x] : -1);
        slope own = (slope)(LAPLACIAN((slope)row[x], (slope)row[x - pitch], (slope)row[x + pitch],
                                      (slope)row[x - 1], (slope)row[x + 1]) &
                            keep);
        counted += keep & 1;
        if (sizeof(sample) == 1) {
            narrow_sum += (int32_t)own;
            narrow_squares += (int32_t)own * (int32_t)own;
            continue;
        }
        uint64_t size = (uint64_t)(own < 0 ? -own : own);
        uint32_t low = (uint32_t)size & 0xfffff,
                 high = sizeof(sample) == 2 ? 0 : (uint32_t)(size >> 20);
        sum += own;
        squares[0] += (uint64_t)low * low;
        squares[1] += (uint64_t)low * high;
        squares[2] += (uint64_t)high * high;
    }
    uint128 total = (uint128)narrow_squares + squares[0] + ((uint128)squares[1] << 21) +
                    ((uint128)squares[2] << 40);
    return (struct moments){.count = counted, .integer = {total, sum + narrow_sum, 0}};
}

SHARED struct moments real_laplacians(const sample *row, const int8_t *keeps, ptrdiff_t pitch,
                                      ptrdiff_t count, double scale) {
    double values[MAX_LAPLACIAN_WIDTH], pivot = NAN, counted = 0, offsets = 0, squares = 0;
    for (ptrdiff_t x = 0; x < count; x++) {
        double own = LAPLACIAN(row[x] * scale, row[x - pitch] * scale, row[x + pitch] * scale,
                               row[x - 1] * scale, row[x + 1] * scale);
        values[x] = !keeps || keeps[x] ? own : NAN;
    }
    for (ptrdiff_t x = 0; x < count && !isfinite(pivot); x++)
        pivot = values[x];
#pragma omp simd reduction(+ : counted, offsets, squares)
    for (ptrdiff_t x = 0; x < count; x++) {
        bool counts = fabs(values[x]) <= DBL_MAX;
        double offset = counts ? values[x] - pivot : 0;
        counted += counts ? 1 : 0;
        offsets += offset;
        squares += offset * offset;
    }
    struct moments result = {.count = (uint32_t)counted, .real.pivot = pivot};
    real_sums_center(&result.real, result.count, offsets, squares);
    return result;
}

SHARED struct moments laplacians_of_row(const sample *row, const int8_t *keeps, ptrdiff_t pitch,
                                        ptrdiff_t count, double scale) {
    return IS_REAL ? real_laplacians(row, keeps, pitch, count, scale)
                   : integer_laplacians(row, keeps, pitch, count);
}

// All ones where the mask has a sample and its neighbours, else zero.
static void surround(const int8_t *mask, const int8_t *inside, ptrdiff_t pitch, ptrdiff_t count,
                     int8_t *restrict keeps) {
#pragma omp simd
    for (ptrdiff_t x = 0; x < count; x++)
        keeps[x] = (int8_t)(inside[x] & mask[x] & mask[x - 1] & mask[x + 1] & mask[x - pitch] &
                            mask[x + pitch]);
}

// Narrow rows are taken many at a time, as one long row in which their ends do not count.
static struct moments laplacians(const struct moments_task *task, struct rectangle part) {
    const struct plane *plane = &task->plane;
    ptrdiff_t pitch = plane->width;
    size_t rows = 4 * pitch <= MAX_LAPLACIAN_WIDTH ? MAX_LAPLACIAN_WIDTH / pitch : 1;
    rows = LESSER(rows, part.height);
    double scale = sizeof(sample) == 8 ? task->scale : 1;
    int8_t inside[MAX_LAPLACIAN_WIDTH], keeps[MAX_LAPLACIAN_WIDTH];
    memset(inside, -1, (rows - 1) * pitch + part.width);
    for (size_t row = 1; row < rows; row++)
        inside[row * pitch - 2] = inside[row * pitch - 1] = 0;
    struct moments total = {0};
    for (size_t y = 0; y < part.height; y += rows) {
        size_t start = (part.y + y + 1) * pitch + part.x + 1;
        ptrdiff_t count = (ptrdiff_t)(LESSER(rows, part.height - y) - 1) * pitch + part.width;
        const sample *row = (const sample *)plane->samples + start;
        const int8_t *mask = plane->mask ? (const int8_t *)plane->mask + start : NULL;
        if (mask)
            surround(mask, inside, pitch, count, keeps);
        struct moments own =
            mask || rows > 1 ? laplacians_of_row(row, mask ? keeps : inside, pitch, count, scale)
                             : laplacians_of_row(row, NULL, pitch, count, scale);
        total = moments_merge(total, own, IS_REAL);
    }
    return total;
}
