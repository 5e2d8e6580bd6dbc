// Counting an extreme takes twice the work of watching for it. So a block is only watched, and read
// again if it reaches an extreme, unless the block before it did too.
#include "compute/cpu/typed/vectors.h"

// The lowest or the highest sample so far.
struct extreme {
    sample value;
    uint32_t count, before;
    bool is_common; // The last block had it too, so the next counts it on the way.
};

struct scan {
    struct ranges ranges;
    bits_vector at_low, at_high;
};

struct duties {
    bool range, low, high;
};

SHARED void scan_lanes(struct scan *scan, struct lanes lanes, struct duties duties, vector low,
                       vector high) {
    if (duties.range)
        widen_ranges(&scan->ranges, lanes);
    if (duties.low)
        scan->at_low = tally_equal(scan->at_low, lanes, low);
    if (duties.high)
        scan->at_high = tally_equal(scan->at_high, lanes, high);
}

SHARED struct scan scan_block(struct run block, struct duties duties, vector low, vector high) {
    enum { AHEAD = 2048 };
    struct scan even = {no_ranges(), {0}, {0}}, odd = even;
    size_t start = 0;
#pragma GCC unroll 2
    for (; start + 2 * LANES <= block.count; start += 2 * LANES) {
        for (size_t line = 0; line < 2 * sizeof(vector); line += 64)
            __builtin_prefetch((const uint8_t *)(block.samples + start) + AHEAD + line);
        scan_lanes(&even, load_lanes(block, start), duties, low, high);
        scan_lanes(&odd, load_lanes(block, start + LANES), duties, low, high);
    }
    for (; start < block.count; start += LANES)
        scan_lanes(&even, load_last_lanes(block, start), duties, low, high);
    return (struct scan){duties.range ? merge_ranges(even.ranges, odd.ranges)
                                      : (struct ranges){low, high, {0}},
                         even.at_low + odd.at_low, even.at_high + odd.at_high};
}

static uint32_t count_equal(struct run block, sample value) {
    struct duties duties = {.low = true};
    vector target = all_lanes(value);
    return sum_tallies(block.mask ? scan_block(block, duties, target, target).at_low
                                  : scan_block(unmasked(block), duties, target, target).at_low);
}

// `value` is the block's own extreme, which is no worse than the one so far.
SHARED void reach(struct extreme *extreme, sample value, struct run block, size_t start,
                  bits_vector tallies) {
    if (value != extreme->value || !extreme->count)
        *extreme = (struct extreme){value, 0, (uint32_t)start, false};
    uint32_t count = extreme->is_common ? sum_tallies(tallies) : count_equal(block, value);
    extreme->is_common = extreme->count && count;
    extreme->count += count;
}

SHARED struct span_extremes extremes_of(struct run run) {
    struct extreme low = {.value = TOP}, high = {.value = BOTTOM};
    bool is_plain = !run.mask && !IS_REAL; // Only these are fast enough to gain from more cases.
    uint32_t count = 0;
    for (size_t start = 0; start < run.count; start += BLOCK) {
        struct run block = part_of(run, start, BLOCK);
        vector lows = all_lanes(low.value), highs = all_lanes(high.value);
        struct scan scan;
        if (!low.is_common && !high.is_common)
            scan = scan_block(block, (struct duties){true, false, false}, lows, highs);
        else if (is_plain && !high.is_common)
            scan = scan_block(block, (struct duties){true, true, false}, lows, highs);
        else if (is_plain && !low.is_common)
            scan = scan_block(block, (struct duties){true, false, true}, lows, highs);
        else if (is_plain && low.value == BOTTOM && high.value == TOP)
            scan = scan_block(block, (struct duties){false, true, true}, lows, highs);
        else
            scan = scan_block(block, (struct duties){true, true, true}, lows, highs);
        uint32_t own = count_of(block, scan.ranges.counts);
        count += own;
        if (!own)
            continue;
        if (any_flags((bits_vector)(scan.ranges.lows < lows)))
            reach(&low, lowest_lane(scan.ranges.lows), block, start, scan.at_low);
        else if (low.is_common || any_flags((bits_vector)(scan.ranges.lows == lows)))
            reach(&low, low.value, block, start, scan.at_low);
        if (any_flags((bits_vector)(scan.ranges.highs > highs)))
            reach(&high, highest_lane(scan.ranges.highs), block, start, scan.at_high);
        else if (high.is_common || any_flags((bits_vector)(scan.ranges.highs == highs)))
            reach(&high, high.value, block, start, scan.at_high);
    }
    if (!count)
        return (struct span_extremes){0};
    return (struct span_extremes){
        {low.value, high.value, count, low.count, high.count}, low.before, high.before};
}

static struct span_extremes extremes(struct span span) {
    struct run run = run_of(span);
    return run.mask ? extremes_of(run) : extremes_of(unmasked(run));
}

static void locate(struct span span, double value, uint32_t wanted, uint32_t *indexes) {
    struct run run = run_of(span);
    vector target = all_lanes((sample)value);
    for (size_t start = 0; wanted; start += LANES) {
        struct lanes lanes = load_any_lanes(run, start);
        uint64_t flags = flag_bits((bits_vector)(lanes.values == target) & lanes.selected);
        for (; flags && wanted; flags &= flags - 1, wanted--)
            *indexes++ = (uint32_t)(span.start + start + first_lane(flags));
    }
}
