// Samples that do not count are summed as zeros. Reals take a second pass over each block, once its
// lowest sample is known as their pivot.
#include "compute/cpu/typed/powers.h"

struct first_pass {
    struct ranges ranges;
    bits_vector selected, zeros;
    struct powers sizes, values;
};

SHARED void add_to_first_pass(struct first_pass *pass, struct lanes lanes) {
    widen_ranges(&pass->ranges, lanes);
    pass->selected -= lanes.selected;
    pass->zeros = tally_equal(pass->zeros, lanes, (vector){0});
    if (IS_REAL)
        return;
    vector values = kept(lanes);
    bits_vector negative = IS_SIGNED ? (bits_vector)(values < (vector){0}) : (bits_vector){0};
    add_powers(&pass->sizes, ((bits_vector)values ^ negative) - negative);
    if (IS_SIGNED)
        add_signed(&pass->values, values);
}

struct second_pass {
    f64_vector sums[HALVES], sizes[HALVES], offsets[HALVES], squares[HALVES];
};

SHARED void add_to_second_pass(struct second_pass *pass, vector or_zero, vector or_lowest,
                               double scale, double pivot) {
    for (size_t half = 0; half < HALVES; half++) {
        f64_vector values = doubles_of(or_zero, half) * scale;
        f64_vector offsets = doubles_of(or_lowest, half) * scale - pivot;
        pass->sums[half] += values;
        pass->sizes[half] += absolute_doubles(values);
        pass->offsets[half] += offsets;
        pass->squares[half] += offsets * offsets;
    }
}

SHARED struct real_sums sum_reals(struct run block, const struct moments *moments, double scale) {
    struct second_pass pass = {0};
    double pivot = moments->min * scale;
    vector lowest = all_lanes((sample)moments->min);
    size_t start = 0;
    for (; moments->count == block.count && start + LANES <= block.count; start += LANES) {
        vector values = load_lanes(block, start).values;
        add_to_second_pass(&pass, values, values, scale, pivot);
    }
    for (; start < block.count; start += LANES) {
        struct lanes lanes = load_any_lanes(block, start);
        add_to_second_pass(&pass, kept(lanes), vector_or(lanes.values, lanes.keep, lowest), scale,
                           pivot);
    }
    struct real_sums sums = {sum_halves(pass.sums), sum_halves(pass.sizes), .pivot = pivot};
    real_sums_center(&sums, moments->count, sum_halves(pass.offsets), sum_halves(pass.squares));
    return sums;
}

SHARED void run_first_pass(struct run block, struct first_pass *pass) {
    size_t start = 0;
#pragma GCC unroll 2
    for (; start + LANES <= block.count; start += LANES)
        add_to_first_pass(pass, load_lanes(block, start));
    if (start < block.count)
        add_to_first_pass(pass, load_last_lanes(block, start));
}

SHARED struct moments real_moments(struct span span, bool is_masked, double scale) {
    struct moments total = {0};
    struct joined joined;
    for (size_t start = 0; start < span.count; start += BLOCK) {
        struct run block = summed_block_of(span, start, is_masked, &joined);
        struct first_pass pass = {.ranges = no_ranges()};
        run_first_pass(block, &pass);
        struct moments own = {lowest_lane(pass.ranges.lows), highest_lane(pass.ranges.highs),
                              .count = sum_tallies(pass.ranges.counts)};
        own.non_finite =
            (is_masked ? sum_tallies(pass.selected) : (uint32_t)block.count) - own.count;
        own.nonzero = own.count - sum_tallies(pass.zeros);
        if (own.count)
            own.real = sum_reals(block, &own, SAMPLE_TYPE == SAMPLE_F64 ? scale : 1);
        else
            own.min = own.max = 0;
        total = moments_merge(total, own, true);
    }
    return total;
}

SHARED struct moments integer_moments(struct span span, bool is_masked) {
    struct ranges ranges = no_ranges();
    struct integer_sums sums = {0};
    uint32_t count = 0, zeros = 0;
    struct run block;
    for (size_t start = 0; start < span.count; start += block.count) {
        block = block_of(span, start, is_masked);
        struct first_pass pass = {.ranges = {ranges.lows, ranges.highs, {0}}};
        run_first_pass(block, &pass);
        ranges = pass.ranges;
        count += count_of(block, ranges.counts);
        zeros += sum_tallies(pass.zeros);
        sums.sum += signed_sum_of(IS_SIGNED ? &pass.values : &pass.sizes);
        sums.magnitudes += sum_of(&pass.sizes);
        sums.squares += squares_of(&pass.sizes);
    }
    if (!count)
        return (struct moments){0};
    return (struct moments){lowest_lane(ranges.lows), highest_lane(ranges.highs), count,
                            .nonzero = count - zeros, .integer = sums};
}

static struct moments moments(struct span span, double scale) {
    if (IS_REAL)
        return span.plane->mask ? real_moments(span, true, scale)
                                : real_moments(span, false, scale);
    return span.plane->mask ? integer_moments(span, true) : integer_moments(span, false);
}
