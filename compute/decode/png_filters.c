// A filter predicts each byte from those to its left, above, and above left, so a row is one long
// chain of dependent steps. Rows can run side by side, though, if each stays a pixel behind the one
// above. Here a lane of a vector is a row: tiles of the skewed band are transposed, stepped through
// column by column with each lane's own filter, and transposed back. The first lane carries the
// finished row above the band.
#include "compute/decode/png_filters.h"

#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

enum filter { NONE, SUB, UP, AVERAGE, PAETH, FILTER_COUNT };
enum { LANES = UNFILTER_BAND_ROWS + 1, MAX_PIXEL_BYTES = 8 };

typedef uint8_t vector __attribute__((vector_size(LANES)));

#ifdef __x86_64__
#define BYTEWISE(x86, arm, a, b) ((vector)_mm_##x86##_epu8((__m128i)(a), (__m128i)(b)))
#else
#define BYTEWISE(x86, arm, a, b) ((vector)arm##q_u8((uint8x16_t)(a), (uint8x16_t)(b)))
#endif

struct band {
    const uint8_t *sources[LANES];
    uint8_t *targets[LANES];
    size_t first_lane, lane_count; // The first lane is 1 where there is no row above.
    size_t row_bytes;
    vector uses[FILTER_COUNT]; // All ones in the lanes of each filter.
};

// The last pixel's columns, and the same columns of the rows above.
struct front {
    vector left[MAX_PIXEL_BYTES], above_left[MAX_PIXEL_BYTES];
};

// a - b, or 0 if that is negative.
SHARED vector excess(vector a, vector b) {
    return BYTEWISE(subs, vqsub, a, b);
}

SHARED vector average_down(vector a, vector b) {
    return BYTEWISE(avg, vrhadd, a, b) - ((a ^ b) & 1);
}

// Paeth's choice within bytes. Of the two neighbours, the one further from the corner wins if it is
// at least twice as far on its side as the other is on the other side; else the corner does.
SHARED vector paeth(vector left, vector above, vector corner) {
    vector rise = excess(BYTEWISE(max, vmax, left, above), corner);
    vector fall = excess(corner, BYTEWISE(min, vmin, left, above));
    vector high_wins = (vector)(excess(fall, excess(rise, fall)) == 0);
    vector low_wins = (vector)(excess(rise, excess(fall, rise)) == 0);
    return corner + (rise & high_wins) - (fall & low_wins);
}

SHARED vector to_next_lane(vector values) {
    return __builtin_shufflevector(values, (vector){0}, 16, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11,
                                   12, 13, 14);
}

SHARED void transpose(vector tile[LANES]) {
#pragma GCC unroll 4
    for (int round = 1; round < LANES; round *= 2) {
        vector zipped[LANES];
#pragma GCC unroll 8
        for (size_t row = 0; row < LANES / 2; row++) {
            vector upper = tile[row], lower = tile[row + LANES / 2];
            zipped[2 * row] = __builtin_shufflevector(upper, lower, 0, 16, 1, 17, 2, 18, 3, 19, 4,
                                                      20, 5, 21, 6, 22, 7, 23);
            zipped[2 * row + 1] = __builtin_shufflevector(upper, lower, 8, 24, 9, 25, 10, 26, 11,
                                                          27, 12, 28, 13, 29, 14, 30, 15, 31);
        }
#pragma GCC unroll 16
        for (size_t row = 0; row < LANES; row++)
            tile[row] = zipped[row];
    }
}

SHARED void unfilter_tile(vector tile[LANES], struct front *front, const vector *uses,
                          size_t pixel_bytes) {
    transpose(tile);
    vector aboves[LANES];
#pragma GCC unroll 16
    for (size_t column = 0; column < LANES; column++) {
        bool is_first = column < pixel_bytes;
        vector left = is_first ? front->left[column] : tile[column - pixel_bytes];
        vector corner = is_first ? front->above_left[column] : aboves[column - pixel_bytes];
        vector above = aboves[column] = to_next_lane(left);
        vector simple =
            (left & uses[SUB]) | (above & uses[UP]) | (average_down(left, above) & uses[AVERAGE]);
        tile[column] += simple + (paeth(left, above, corner) & uses[PAETH]);
    }
#pragma GCC unroll 8
    for (size_t index = 0; index < pixel_bytes; index++) {
        front->left[index] = tile[LANES - pixel_bytes + index];
        front->above_left[index] = aboves[LANES - pixel_bytes + index];
    }
    transpose(tile);
}

// The part of a lane's sixteen bytes, from `start` in its row, that lies inside the row.
struct overlap {
    size_t in_tile, in_row, size;
};

SHARED struct overlap overlap_of(ptrdiff_t start, size_t row_bytes) {
    ptrdiff_t from = GREATER(start, 0), to = LESSER(start + LANES, (ptrdiff_t)row_bytes);
    return from < to ? (struct overlap){from - start, from, to - from} : (struct overlap){0};
}

// Bytes before the start of a row are zeros, and unfilter to the zeros that the filters expect.
static void load_edge(vector *tile, const struct band *band, size_t column, size_t pixel_bytes) {
    memset(tile, 0, LANES * sizeof *tile);
    for (size_t lane = band->first_lane; lane < band->lane_count; lane++) {
        struct overlap part = overlap_of((ptrdiff_t)(column - lane * pixel_bytes), band->row_bytes);
        if (part.size == LANES)
            memcpy(&tile[lane], band->sources[lane] + part.in_row, LANES);
        else if (part.size)
            memcpy((uint8_t *)&tile[lane] + part.in_tile, band->sources[lane] + part.in_row,
                   part.size);
    }
}

static void store_edge(const vector *tile, const struct band *band, size_t column,
                       size_t pixel_bytes) {
    for (size_t lane = 1; lane < band->lane_count; lane++) {
        struct overlap part = overlap_of((ptrdiff_t)(column - lane * pixel_bytes), band->row_bytes);
        if (part.size == LANES)
            memcpy(band->targets[lane] + part.in_row, &tile[lane], LANES);
        else if (part.size)
            memcpy(band->targets[lane] + part.in_row, (const uint8_t *)&tile[lane] + part.in_tile,
                   part.size);
    }
}

SHARED void unfilter_band(const struct band *band, size_t pixel_bytes) {
    size_t skew = (band->lane_count - 1) * pixel_bytes;
    bool is_full = band->first_lane == 0 && band->lane_count == LANES;
    struct front front = {0};
    for (size_t column = 0; column < band->row_bytes + skew; column += LANES) {
        vector tile[LANES];
        bool is_inside = is_full && column >= skew && column + LANES <= band->row_bytes;
        if (is_inside) {
#pragma GCC unroll 16
            for (size_t lane = 0; lane < LANES; lane++)
                memcpy(&tile[lane], band->sources[lane] + column - lane * pixel_bytes, LANES);
        } else {
            load_edge(tile, band, column, pixel_bytes);
        }
        unfilter_tile(tile, &front, band->uses, pixel_bytes);
        if (is_inside) {
#pragma GCC unroll 16
            for (size_t lane = 1; lane < LANES; lane++)
                memcpy(band->targets[lane] + column - lane * pixel_bytes, &tile[lane], LANES);
        } else {
            store_edge(tile, band, column, pixel_bytes);
        }
    }
}

// Gives the compiler the size of a pixel as a constant.
static void unfilter_any_band(const struct band *band, unsigned pixel_bytes) {
    if (pixel_bytes == 1)
        unfilter_band(band, 1);
    else if (pixel_bytes == 2)
        unfilter_band(band, 2);
    else if (pixel_bytes == 3)
        unfilter_band(band, 3);
    else if (pixel_bytes == 4)
        unfilter_band(band, 4);
    else if (pixel_bytes == 6)
        unfilter_band(band, 6);
    else
        unfilter_band(band, 8);
}

static void add_rows(uint8_t *restrict target, const uint8_t *restrict source,
                     const uint8_t *restrict above, size_t size) {
    for (size_t index = 0; index < size; index++)
        target[index] = source[index] + above[index];
}

bool unfilter_png_rows(uint8_t *pixels, const uint8_t *filtered, size_t row_bytes, size_t rows,
                       unsigned pixel_bytes) {
    for (size_t y = 0; y < rows;) {
        const uint8_t *source = filtered + y * (row_bytes + 1);
        uint8_t *target = pixels + y * row_bytes;
        // Rows that do not look left have no chain to hide, and are faster alone.
        if (source[0] == NONE || source[0] == UP) {
            if (source[0] == UP && y)
                add_rows(target, source + 1, target - row_bytes, row_bytes);
            else
                memcpy(target, source + 1, row_bytes);
            y++;
            continue;
        }
        struct band band = {.sources[0] = y ? target - row_bytes : NULL,
                            .first_lane = !y,
                            .lane_count = LESSER(LANES, rows - y + 1),
                            .row_bytes = row_bytes};
        for (size_t lane = 1; lane < band.lane_count; lane++, y++) {
            source = filtered + y * (row_bytes + 1);
            if (source[0] >= FILTER_COUNT)
                return false;
            band.uses[source[0]][lane] = UINT8_MAX;
            band.sources[lane] = source + 1;
            band.targets[lane] = pixels + y * row_bytes;
        }
        unfilter_any_band(&band, pixel_bytes);
    }
    return true;
}
