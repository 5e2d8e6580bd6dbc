// Which counter a sample goes to. Histograms and percentiles both count by one of these rules.
#ifndef PIXGAUGE_RULES_BINS_H
#define PIXGAUGE_RULES_BINS_H

#include <math.h>
#include <string.h>

#include "compute/sample.h"

enum bin_kind {
    BINS_BYTE,   // 8-bit planes, which take no other: a slot for each bit pattern.
    BINS_EQUAL,  // Slot 0 is below the range, slots 1 to `bins` are the bins, the last is above.
    BINS_NARROW, // The same slots in integer arithmetic, for a range of up to 2^16 integers.
    BINS_EDGES,  // The same slots, between the `bins + 1` ascending doubles of `table`.
    BINS_DIGITS, // One step of a radix selection; `table` has `bins` ascending uint64_t prefixes.
};

struct bin_rule {
    enum bin_kind kind;
    uint32_t slots, bins;
    uint32_t top_slot; // Where a sample equal to `high` goes.
    double low, high;

    // BINS_EQUAL
    bool whole;       // Samples and bounds are integers.
    double per_value; // bins / (high - low), rounded; NaN where that is of no use.
    double real_bins;
    double reach; // How far from a bin's middle a position surely lies in that bin.

    // BINS_NARROW
    int32_t first, span;
    uint64_t multiplier; // bins / span in 32.32 fixed point, rounded up.

    // BINS_DIGITS
    uint32_t shift, digit_bits;

    const void *table;
    uint32_t table_bytes;
};

// The bin is the floor of this.
SHARED double equal_position(double value, double low, double high, double bins) {
    return (value - low) * bins / (high - low);
}

// For low <= value < high.
SHARED_RARELY uint32_t equal_bin_exactly(double value, double low, double high, uint32_t bins,
                                         bool whole) {
    if (whole) {
        uint128 scaled = (uint128)(uint64_t)((int64_t)value - (int64_t)low) * bins;
        return (uint32_t)(scaled / (uint64_t)((int64_t)high - (int64_t)low));
    }
    double shrink = fmax(-low, high) > 0x1p1000 ? 0x1p-20 : 1; // Keeps the product finite.
    double bin = equal_position(value * shrink, low * shrink, high * shrink, bins);
    return LESSER((uint32_t)bin, bins - 1);
}

// 2^52 plus the floor of a value that is not negative, which leaves the floor in the low bits.
SHARED double raised_floor(double value) {
#ifdef __CUDA_ARCH__
    return __dadd_rd(value, 0x1p52);
#else
    double nearest = value + 0x1p52;
    return nearest - (nearest - 0x1p52 > value ? 1 : 0);
#endif
}

// These two find the bin of most samples inside the range without a branch, or return false. Here a
// multiplication settles every sample that is not within rounding error of an edge.
SHARED bool equal_bin_quickly(const struct bin_rule *rule, double value, uint32_t *bin) {
    double position = (value - rule->low) * rule->per_value, raised = raised_floor(position);
    uint64_t bits;
    memcpy(&bits, &raised, sizeof bits);
    *bin = (uint32_t)bits;
    bool is_clear = fabs(position - (raised - 0x1p52) - 0.5) <= rule->reach;
    return (value >= rule->low) & (position < rule->real_bins) &
           (is_clear | (!*bin & (position < 0.5)));
}

// The multiplier's rounding adds less than 1 / span to the quotient, so the floor is exact.
SHARED bool narrow_bin_quickly(const struct bin_rule *rule, int32_t value, uint32_t *bin) {
    uint32_t offset = (uint32_t)(value - rule->first);
    *bin = (uint32_t)((uint64_t)offset * (uint32_t)rule->multiplier >> 32) +
           offset * (uint32_t)(rule->multiplier >> 32);
    return offset < (uint32_t)rule->span;
}

SHARED uint32_t equal_slot(const struct bin_rule *rule, double value) {
    uint32_t bin;
    if (equal_bin_quickly(rule, value, &bin))
        return bin + 1;
    if (value >= rule->high)
        return value == rule->high ? rule->top_slot : rule->bins + 1;
    if (value <= rule->low)
        return value == rule->low;
    return equal_bin_exactly(value, rule->low, rule->high, rule->bins, rule->whole) + 1;
}

// Whether nothing in equal_position can overflow, or for integers be rounded away.
SHARED bool has_plain_slots(const struct bin_rule *rule) {
    double span = rule->high - rule->low, reach = fmax(-rule->low, rule->high);
    return rule->kind == BINS_EQUAL && reach < 0x1p1000 &&
           (!rule->whole || (span * rule->bins < 0x1p52 && reach < 0x1p52));
}

// Then this equals equal_slot. It has no branch, for processors that divide a vector at a time.
SHARED uint32_t plain_slot(const struct bin_rule *rule, double value) {
    double bins = rule->bins, bin = equal_position(value, rule->low, rule->high, bins);
    double slot = value < rule->low ? -1 : value < rule->high ? LESSER(bin, bins - 1) : bins;
    return (uint32_t)(int32_t)(value == rule->high ? rule->top_slot - 1.0 : slot) + 1;
}

SHARED uint32_t narrow_slot(const struct bin_rule *rule, int32_t value) {
    int32_t offset = value - rule->first;
    uint32_t bin, outside = offset < 0 ? 0 : offset == rule->span ? rule->top_slot : rule->bins + 1;
    return narrow_bin_quickly(rule, value, &bin) ? bin + 1 : outside;
}

SHARED uint32_t edges_slot(const struct bin_rule *rule, double value) {
    const double *edges = (const double *)rule->table;
    uint32_t base = 0;
    for (uint32_t left = rule->bins + 1; left > 1; left -= left / 2)
        base += edges[base + left / 2] <= value ? left / 2 : 0;
    return value == rule->high ? rule->top_slot : base + (edges[base] <= value);
}

// An unsigned number of the type's width that sorts as the samples do, with -0 equal to +0.
SHARED uint64_t sample_key(enum sample_type type, double value) {
    if (type == SAMPLE_F64) {
        uint64_t bits, sign = UINT64_C(1) << 63;
        memcpy(&bits, &value, sizeof bits);
        return bits & sign ? 0 - bits : bits | sign;
    }
    if (type == SAMPLE_F32) {
        float narrow = (float)value;
        uint32_t bits, sign = UINT32_C(1) << 31;
        memcpy(&bits, &narrow, sizeof bits);
        return bits & sign ? 0 - bits : bits | sign;
    }
    int64_t bias = type == SAMPLE_S8    ? 1 << 7
                   : type == SAMPLE_S16 ? 1 << 15
                   : type == SAMPLE_S32 ? INT64_C(1) << 31
                                        : 0;
    return (uint64_t)((int64_t)value + bias);
}

double sample_of_key(enum sample_type type, uint64_t key);

// The key's digit at `shift`, in the group of its prefix; the last slot if it has none of them.
SHARED uint32_t digits_slot(const struct bin_rule *rule, uint64_t key) {
    const uint64_t *prefixes = (const uint64_t *)rule->table;
    uint64_t digits = key >> rule->shift, prefix = digits >> rule->digit_bits;
    uint32_t base = 0;
    for (uint32_t left = rule->bins; left > 1; left -= left / 2)
        base += prefixes[base + left / 2] <= prefix ? left / 2 : 0;
    uint32_t digit = (uint32_t)digits & ((1U << rule->digit_bits) - 1);
    return prefixes[base] == prefix ? base << rule->digit_bits | digit : rule->slots - 1;
}

// For any kind but BINS_BYTE. Kernels pass constants for `kind` and `type`.
SHARED uint32_t bin_slot(const struct bin_rule *rule, enum bin_kind kind, enum sample_type type,
                         double value) {
    return kind == BINS_NARROW   ? narrow_slot(rule, (int32_t)value)
           : kind == BINS_EDGES  ? edges_slot(rule, value)
           : kind == BINS_DIGITS ? digits_slot(rule, sample_key(type, value))
                                 : equal_slot(rule, value);
}

struct bin_rule bin_rule_byte(void);

// If `low` equals `high`, that value goes to the first bin.
struct bin_rule bin_rule_equal(enum sample_type type, uint32_t bins, double low, double high,
                               bool last_bin_open);

// These two point to their table, which must outlive the rule.
struct bin_rule bin_rule_edges(const double *edges, uint32_t edge_count, bool last_bin_open);
struct bin_rule bin_rule_digits(const uint64_t *prefixes, uint32_t prefix_count, uint32_t shift,
                                uint32_t digit_bits);

#endif
