// Laplacians that do not count are summed as zeros, or for reals as the pivot.
#include "compute/cpu/typed/vectors.h"
#include "compute/rules/laplacian.h"

typedef __typeof__(__builtin_choose_expr(sizeof(sample) <= 2, (int32_t)0, (int64_t)0)) slope;

// The even or the odd bytes as words. Signed ones are raised by 128, which cancels.
SHARED u16_vector words_at(const sample *bytes, size_t odd) {
    u16_vector pairs = (u16_vector)(load_bytes(bytes) ^ (uint8_t)KEY_MIN);
    return odd ? pairs >> 8 : pairs & 255;
}

// For a vector of bytes or more. The last one overlaps the one before it.
SHARED struct integer_sums sum_byte_slopes(const sample *row, const int8_t *keeps, ptrdiff_t pitch,
                                           ptrdiff_t count) {
    i32_vector sums = {0}, squares = {0};
    for (ptrdiff_t x = 0; x < count; x += LANES) {
        ptrdiff_t start = LESSER(x, count - LANES);
        const sample *at = row + start;
        u16_vector keep = (u16_vector)~first_flags(x - start);
        keep &= keeps ? (u16_vector)load_bytes(keeps + start) : keep;
        for (size_t odd = 0; odd < 2; odd++) {
            u16_vector slopes =
                LAPLACIAN(words_at(at, odd), words_at(at - pitch, odd), words_at(at + pitch, odd),
                          words_at(at - 1, odd), words_at(at + 1, odd));
            slopes &= (u16_vector)((odd ? keep >> 8 : keep << 8) != 0);
            sums += sum_word_products((u8_vector)slopes, (u8_vector)((u16_vector){0} + 1));
            squares += sum_word_products((u8_vector)slopes, (u8_vector)slopes);
        }
    }
    return (struct integer_sums){sum_half_lanes((u32_vector)squares),
                                 (int32_t)sum_half_lanes((u32_vector)sums), 0};
}

SHARED struct integer_sums sum_slopes(const sample *row, const int8_t *keeps, ptrdiff_t pitch,
                                      ptrdiff_t count) {
    int64_t sum = 0;
    uint64_t squares[3] = {0}; // Of the low halves, of both, and of the high halves.
    for (ptrdiff_t x = 0; x < count; x++) {
        slope own = LAPLACIAN((slope)row[x], (slope)row[x - pitch], (slope)row[x + pitch],
                              (slope)row[x - 1], (slope)row[x + 1]) &
                    (keeps ? keeps[x] : -1);
        uint64_t size = (uint64_t)(own < 0 ? -own : own);
        uint32_t low = (uint32_t)size & 0xfffff,
                 high = sizeof(sample) <= 2 ? 0 : (uint32_t)(size >> 20);
        sum += own;
        squares[0] += (uint64_t)low * low;
        squares[1] += (uint64_t)low * high;
        squares[2] += (uint64_t)high * high;
    }
    return (struct integer_sums){
        squares[0] + ((uint128)squares[1] << 21) + ((uint128)squares[2] << 40), sum, 0};
}

SHARED struct moments integer_laplacians(const sample *row, const int8_t *keeps, ptrdiff_t pitch,
                                         ptrdiff_t count) {
    uint16_t counted = keeps ? 0 : (uint16_t)count;
    for (ptrdiff_t x = 0; keeps && x < count; x++)
        counted += keeps[x] & 1;
    return (struct moments){.count = counted,
                            .integer = sizeof(sample) == 1 && count >= LANES
                                           ? sum_byte_slopes(row, keeps, pitch, count)
                                           : sum_slopes(row, keeps, pitch, count)};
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
        keeps[x] = (int8_t)(inside[x] & -((mask[x] != 0) & (mask[x - 1] != 0) & (mask[x + 1] != 0) &
                                          (mask[x - pitch] != 0) & (mask[x + pitch] != 0)));
}

// Narrow rows are taken many at a time, as one long row in which their ends do not count.
static struct moments laplacians(const struct moments_task *task, struct rectangle part) {
    const struct plane *plane = &task->plane;
    ptrdiff_t width = plane->width, pitch = (ptrdiff_t)plane_pitch(plane);
    size_t rows = width < NARROWEST_WITH_GAPS ? MAX_LAPLACIAN_WIDTH / width : 1;
    rows = LESSER(rows, part.height);
    double scale = sizeof(sample) == 8 ? task->scale : 1;
    int8_t inside[MAX_LAPLACIAN_WIDTH], keeps[MAX_LAPLACIAN_WIDTH];
    memset(inside, -1, (rows - 1) * width + part.width);
    for (size_t row = 1; row < rows; row++)
        inside[row * width - 2] = inside[row * width - 1] = 0;
    struct moments total = {0};
    for (size_t y = 0; y < part.height; y += rows) {
        size_t top = part.y + y + 1, left = part.x + 1;
        ptrdiff_t count = (ptrdiff_t)(LESSER(rows, part.height - y) - 1) * width + part.width;
        const sample *row = (const sample *)plane->samples + top * pitch + left;
        const int8_t *mask = plane->mask ? (const int8_t *)plane->mask + top * width + left : NULL;
        if (part.width + 2 < width)
            prefetch_row(row + 3 * pitch, part.width);
        if (mask)
            surround(mask, inside, width, count, keeps);
        struct moments own =
            mask || rows > 1 ? laplacians_of_row(row, mask ? keeps : inside, pitch, count, scale)
                             : laplacians_of_row(row, NULL, pitch, count, scale);
        total = moments_merge(total, own, IS_REAL);
    }
    return total;
}
