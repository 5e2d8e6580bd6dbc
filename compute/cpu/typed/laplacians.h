// Laplacians that do not count are summed as zeros, or for reals as the pivot.
#include "compute/cpu/typed/sample.h"
#include "compute/rules/laplacian.h"

typedef __typeof__(_Generic((char (*)[sizeof(sample)])0, char (*)[1]
                            : (int16_t)0, char (*)[2]
                            : (int32_t)0, default
                            : (int64_t)0)) slope;

// All ones if the mask has a sample and its neighbours, else zero.
SHARED int8_t is_surrounded(const uint8_t *mask, ptrdiff_t index, ptrdiff_t pitch) {
    return (int8_t)(mask ? mask[index] & mask[index - 1] & mask[index + 1] & mask[index - pitch] &
                               mask[index + pitch]
                         : 255);
}

SHARED struct moments integer_laplacians(const sample *row, const uint8_t *mask, ptrdiff_t pitch,
                                         ptrdiff_t count) {
    uint32_t counted = 0;
    int32_t narrow_sum = 0, narrow_squares = 0;
    int64_t sum = 0;
    uint64_t squares[3] = {0}; // Of the low halves, of both, and of the high halves.
    for (ptrdiff_t x = 0; x < count; x++) {
        int8_t keep = is_surrounded(mask, x, pitch);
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

SHARED struct moments real_laplacians(const sample *row, const uint8_t *mask, ptrdiff_t pitch,
                                      ptrdiff_t count, double scale) {
    double values[MAX_LAPLACIAN_WIDTH], pivot = NAN, counted = 0, offsets = 0, squares = 0;
    for (ptrdiff_t x = 0; x < count; x++) {
        double own = LAPLACIAN(row[x] * scale, row[x - pitch] * scale, row[x + pitch] * scale,
                               row[x - 1] * scale, row[x + 1] * scale);
        values[x] = is_surrounded(mask, x, pitch) ? own : NAN;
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

SHARED struct moments laplacians_of_row(const sample *row, const uint8_t *mask, ptrdiff_t pitch,
                                        ptrdiff_t count, double scale) {
    return IS_REAL ? real_laplacians(row, mask, pitch, count, scale)
                   : integer_laplacians(row, mask, pitch, count);
}

static struct moments laplacians(const struct moments_task *task, struct rectangle part) {
    const struct plane *plane = &task->plane;
    double scale = sizeof(sample) == 8 ? task->scale : 1;
    struct moments total = {0};
    for (size_t y = part.y + 1; y <= part.y + part.height; y++) {
        size_t start = y * plane->width + part.x + 1;
        const sample *row = (const sample *)plane->samples + start;
        total = moments_merge(
            total,
            plane->mask
                ? laplacians_of_row(row, plane->mask + start, plane->width, part.width, scale)
                : laplacians_of_row(row, NULL, plane->width, part.width, scale),
            IS_REAL);
    }
    return total;
}
