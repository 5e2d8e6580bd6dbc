// finish_score for intervals. Bounds are of a score's merit, which for a distance is its negative.
#include "compute/cpu/isa/bounds.h"

// Energies are widened by this share, which covers the rounding of all that follows.
static const float ROUNDING = 0x1p-19F;

// Integers that have any energy have this much.
static const float LEAST_ENERGY = 0.5F;

struct interval {
    f32_vector low, high;
};

// What all positions of a tile have in common.
struct margins {
    struct interval cross, pattern_energy;
    f32_vector energy, pattern_weight;
};

SHARED f32_vector in_all_lanes(double value) {
    return (f32_vector){0} + (float)value;
}

static struct margins margins_of(const struct pattern *pattern, const struct estimates *estimates) {
    double energy = pattern->energy / (pattern->method.centered ? pattern->count : 1);
    double error = estimates->cross_error + fabs(estimates->offset) * ROUNDING;
    return (struct margins){
        {in_all_lanes(estimates->offset - error), in_all_lanes(estimates->offset + error)},
        {in_all_lanes(energy * (1 - ROUNDING)), in_all_lanes(energy * (1 + ROUNDING))},
        in_all_lanes(estimates->energy_error),
        in_all_lanes(1 / sqrt(energy)),
    };
}

// False, as it is for most, if no lane can reach the bar.
SHARED bool bound_merit(struct method method, const struct margins *margins, f32_vector cross,
                        struct interval energy, float bar, struct interval *merit) {
    f32_vector zero = {0}, least = zero + LEAST_ENERGY;
    energy.low = energy.low * (1 - ROUNDING) - margins->energy;
    energy.high = energy.high * (1 + ROUNDING) + margins->energy;
    f32_vector low = cross + margins->cross.low, high = cross + margins->cross.high;
    if (method.distance) {
        low = 2 * low - (energy.high + margins->pattern_energy.high);
        high = lesser_floats(2 * high - (energy.low + margins->pattern_energy.low), zero);
    }
    if (!method.normalized) {
        *merit = (struct interval){low, high};
        return any_bits((u8_vector)(high >= bar));
    }
    f32_vector weight = margins->pattern_weight;
    if (!method.distance) { // A window that surely has no energy scores exactly 0.
        weight = (f32_vector)((i32_vector)weight & (energy.high >= least));
        f32_vector most = greater_floats(high * weight, zero);
        if (bar > 0 && !any_bits((u8_vector)(most * most >= bar * bar * energy.low)))
            return false;
    }
    f32_vector small = weight * inverse_roots(greater_floats(energy.high, least));
    f32_vector large = weight * inverse_roots(greater_floats(energy.low, least));
    merit->low = lesser_floats(lesser_floats(low * small, low * large), zero + 1);
    merit->high = greater_floats(greater_floats(high * small, high * large), zero - 1);
    merit->high = lesser_floats(merit->high, zero + 1);
    return any_bits((u8_vector)(merit->high >= bar));
}

// The bounds of one row. The lowest beat nothing around the tile, or where they do not matter.
struct bounded_row {
    _Alignas(64) float lows[F32_LANES + FFT_LARGEST + F32_LANES];
    f32_vector highs[FFT_LARGEST / F32_LANES]; // Of the vectors that reach the bar,
    uint32_t starts[FFT_LARGEST / F32_LANES];  // which start here.
    size_t count;
};

SHARED void bound_row(struct method method, const struct margins *margins,
                      const struct estimates *estimates, size_t y, float bar,
                      struct bounded_row *row) {
    size_t start = y * estimates->crosses.pitch, count = 0;
    size_t width = y < estimates->crosses.height ? estimates->crosses.width : 0;
    const float *crosses = estimates->crosses.values + start;
    const float *low = estimates->low_energies + start, *high = estimates->high_energies + start;
    float *lows = row->lows + F32_LANES;
    for (size_t index = 0; index < row->count; index++)
        store_floats(lows + row->starts[index], in_all_lanes(-INFINITY));
    for (uint32_t x = 0; x < width; x += F32_LANES) {
        struct interval energy = {load_floats(low + x), load_floats(high + x)}, merit;
        if (!bound_merit(method, margins, load_floats(crosses + x), energy, bar, &merit))
            continue;
        store_floats(lows + x, merit.low);
        row->highs[count] = merit.high;
        row->starts[count++] = x;
    }
    store_floats(lows + width, in_all_lanes(-INFINITY));
    row->count = count;
}

// The merit that a position needs to be listed after those so far.
static float bar_of(const struct shortlist *list, bool distance) {
    double sign = distance ? -1 : 1, bar = fmin(sign * list->threshold, sign * list->assured);
    if (list->count == list->room && sign * list->spots->score >= bar)
        return nextafterf((float)(sign * list->spots->score), INFINITY);
    return (float)fmax(bar, -FLT_MAX); // No float lies between it and its rounding.
}

static void enlist(struct shortlist *list, bool distance, struct hit spot, float low) {
    double sign = distance ? -1 : 1;
    spot.score *= sign;
    list->assured = sign * fmax(sign * list->assured, low);
    if (list->count < list->room)
        heap_add(worst_first(distance), list->spots, list->count++, &spot);
    else
        heap_replace_first(worst_first(distance), list->spots, list->count, &spot);
}

// Lists what no neighbour is sure to beat. `own` is one of the three rows, and lies at `line`.
// Returns the new bar.
static float list_row(const struct bounded_row rows[3], const struct bounded_row *own,
                      struct rectangle line, bool distance, struct shortlist *list) {
    float bar = bar_of(list, distance);
    for (size_t index = 0; index < own->count; index++) {
        uint32_t x = own->starts[index];
        f32_vector high = own->highs[index], needed = in_all_lanes(bar);
#pragma GCC unroll 9
        for (size_t near = 0; near < 9; near++)
            needed = greater_floats(
                needed, load_floats(rows[near / 3].lows + F32_LANES + x + near % 3 - 1));
        if (!any_bits((u8_vector)(high >= needed)))
            continue;
        for (uint32_t lane = 0; lane < LESSER(F32_LANES, line.width - x); lane++) {
            if (high[lane] < GREATER(needed[lane], bar))
                continue;
            enlist(list, distance, (struct hit){high[lane], line.x + x + lane, line.y},
                   own->lows[F32_LANES + x + lane]);
            bar = bar_of(list, distance);
        }
    }
    return bar;
}

void shortlist_peaks(const struct pattern *pattern, const struct estimates *estimates,
                     struct rectangle part, struct shortlist *list) {
    struct method method = pattern->method;
    struct margins margins = margins_of(pattern, estimates);
    struct bounded_row rows[3];
    for (struct bounded_row *row = rows; row < rows + 3; row++) {
        for (size_t x = 0; x < F32_LANES + part.width + F32_LANES; x++)
            row->lows[x] = -INFINITY;
        row->count = 0;
    }
    float bar = bar_of(list, method.distance);
    for (uint32_t y = 0; y <= part.height; y++) {
        bound_row(method, &margins, estimates, y, bar, &rows[y % 3]);
        if (y && rows[(y - 1) % 3].count)
            bar = list_row(rows, &rows[(y - 1) % 3],
                           (struct rectangle){part.x, part.y + y - 1, part.width, 1},
                           method.distance, list);
    }
}
