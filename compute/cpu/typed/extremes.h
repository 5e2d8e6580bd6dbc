// Counting an extreme takes twice the work of watching for it. So a block is only watched, and read
// again if it reaches an extreme, unless one shortly before it did too.
#include "compute/cpu/typed/vectors.h"

// The lowest or the highest sample so far.
struct extreme {
    sample value;
    uint32_t count, before;
    uint32_t patience; // For so many more blocks, it is counted on the way.
};

struct scan {
    struct ranges ranges;
    bits_vector at_low, at_high;
};

struct duties {
    bool range, low, high;
};

// The range goes to `ranges`, so that alternate vectors need not wait for each other. With both
// tallies there are no registers to spare for that.
SHARED void scan_lanes(struct scan *scan, struct ranges *ranges, struct lanes lanes,
                       struct duties duties, vector low, vector high) {
    if (duties.range)
        widen_ranges(ranges, lanes);
    if (duties.low)
        scan->at_low = tally_equal(scan->at_low, lanes, low);
    if (duties.high)
        scan->at_high = tally_equal(scan->at_high, lanes, high);
}

SHARED struct scan scan_block(struct run block, struct duties duties, vector low, vector high) {
    enum { AHEAD = 2048 };
    struct scan scan = {no_ranges(), {0}, {0}};
    struct ranges odd = no_ranges();
    size_t start = 0;
#pragma GCC unroll 2
    for (; start + 2 * LANES <= block.count; start += 2 * LANES) {
        for (size_t line = 0; line < 2 * sizeof(vector); line += 64)
            __builtin_prefetch((const uint8_t *)(block.samples + start) + AHEAD + line);
        scan_lanes(&scan, &scan.ranges, load_lanes(block, start), duties, low, high);
        scan_lanes(&scan, duties.low && duties.high ? &scan.ranges : &odd,
                   load_lanes(block, start + LANES), duties, low, high);
    }
    for (; start < block.count; start += LANES)
        scan_lanes(&scan, &scan.ranges, load_last_lanes(block, start), duties, low, high);
    scan.ranges = duties.range ? merge_ranges(scan.ranges, odd) : (struct ranges){low, high, {0}};
    return scan;
}

static uint32_t count_equal(struct run block, sample value) {
    struct duties duties = {.low = true};
    vector target = all_lanes(value);
    return sum_tallies(block.mask ? scan_block(block, duties, target, target).at_low
                                  : scan_block(unmasked(block), duties, target, target).at_low);
}

// What a block has of one extreme: the same one, a new one, or if `is_reached` is false, neither.
struct finding {
    sample value;
    uint32_t tally;
    bool is_reached;
};

SHARED struct finding finding_of(struct extreme extreme, vector lanes, bits_vector tallies,
                                 bool highest) {
    vector known = all_lanes(extreme.value);
    if (any_flags((bits_vector)(highest ? lanes > known : lanes < known)))
        return (struct finding){extreme_lane(lanes, highest), 0, true};
    uint32_t tally = extreme.patience ? sum_tallies(tallies) : 0;
    return (struct finding){extreme.value, tally,
                            extreme.patience ? tally : any_flags((bits_vector)(lanes == known))};
}

SHARED void take_finding(struct extreme *extreme, struct finding finding, struct run block,
                         size_t start) {
    enum { PATIENCE = 4 };
    if (!finding.is_reached) {
        extreme->patience -= extreme->patience > 0;
        return;
    }
    if (finding.value != extreme->value || !extreme->count)
        *extreme = (struct extreme){finding.value, 0, (uint32_t)start, 0};
    extreme->patience = extreme->count ? PATIENCE : 0;
    extreme->count += finding.tally ? finding.tally : count_equal(block, finding.value);
}

SHARED struct span_extremes extremes_of(struct span span, bool is_masked) {
    struct extreme low = {.value = TOP}, high = {.value = BOTTOM};
    bool is_plain = !is_masked; // Only these are fast enough to gain from more cases.
    uint32_t count = 0;
    struct run block;
    for (size_t start = 0; start < span.count; start += block.count) {
        block = block_of(span, start, is_masked);
        vector lows = all_lanes(low.value), highs = all_lanes(high.value);
        struct scan scan;
        if (!low.patience && !high.patience)
            scan = scan_block(block, (struct duties){true, false, false}, lows, highs);
        else if (is_plain && (!high.patience || low.value == high.value))
            scan = scan_block(block, (struct duties){true, true, false}, lows, highs);
        else if (is_plain && !low.patience)
            scan = scan_block(block, (struct duties){true, false, true}, lows, highs);
        else if (is_plain && !IS_REAL && low.value == BOTTOM && high.value == TOP)
            scan = scan_block(block, (struct duties){false, true, true}, lows, highs);
        else
            scan = scan_block(block, (struct duties){true, true, true}, lows, highs);
        if (is_plain && low.patience && low.value == high.value)
            scan.at_high = scan.at_low;
        uint32_t own = count_of(block, scan.ranges.counts);
        count += own;
        if (!own)
            continue;
        struct finding lowest = finding_of(low, scan.ranges.lows, scan.at_low, false);
        struct finding highest = finding_of(high, scan.ranges.highs, scan.at_high, true);
        take_finding(&low, lowest, block, start);
        take_finding(&high, highest, block, start);
    }
    if (!count)
        return (struct span_extremes){0};
    return (struct span_extremes){
        {low.value, high.value, count, low.count, high.count}, low.before, high.before};
}

static struct span_extremes extremes(struct span span) {
    return span.plane->mask ? extremes_of(span, true) : extremes_of(span, false);
}

static void locate(struct span span, double value, uint32_t wanted, uint32_t *indexes) {
    vector target = all_lanes((sample)value);
    struct run block;
    for (size_t first = 0; wanted; first += block.count) {
        block = block_of(span, first, span.plane->mask);
        for (size_t start = 0; wanted && start < block.count; start += LANES) {
            struct lanes lanes = load_any_lanes(block, start);
            uint64_t flags = flag_bits((bits_vector)(lanes.values == target) & lanes.selected);
            for (; flags && wanted; flags &= flags - 1, wanted--)
                *indexes++ = (uint32_t)(span.start + first + start + first_lane(flags));
        }
    }
}
