#include "compute/rules/bins.h"

#include <stdlib.h>

double sample_of_key(enum sample_type type, uint64_t key) {
    if (type == SAMPLE_F64) {
        uint64_t sign = UINT64_C(1) << 63, bits = key & sign ? key ^ sign : 0 - key;
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    if (type == SAMPLE_F32) {
        uint32_t sign = UINT32_C(1) << 31, bits = (uint32_t)(key & sign ? key ^ sign : 0 - key);
        float value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    return (double)key + sample_traits[type].lowest;
}

struct bin_rule bin_rule_byte(void) {
    return (struct bin_rule){.kind = BINS_BYTE, .slots = 256, .bins = 256};
}

static struct bin_rule ranged_rule(enum bin_kind kind, uint32_t bins, double low, double high,
                                   bool last_bin_open) {
    return (struct bin_rule){
        .kind = kind,
        .slots = bins + 2,
        .bins = bins,
        .top_slot = low == high ? 1 : bins + last_bin_open,
        .low = low,
        .high = high,
    };
}

// If the range is a power of two, multiplying by `per_value` rounds just as the rule does.
static bool divides_exactly(const struct bin_rule *rule) {
    int exponent;
    return frexp(rule->high - rule->low, &exponent) == 0.5 && abs(exponent) < 32 &&
           (!rule->whole || fabs(rule->low) < 0x1p52);
}

struct bin_rule bin_rule_equal(enum sample_type type, uint32_t bins, double low, double high,
                               bool last_bin_open) {
    struct bin_rule rule = ranged_rule(BINS_EQUAL, bins, low, high, last_bin_open);
    double magnitude = fmax(fabs(low), fabs(high));
    rule.whole = !sample_traits[type].is_real && low == floor(low) && high == floor(high) &&
                 magnitude < 0x1p62;
    rule.per_value = isnormal(bins / (high - low)) ? bins / (high - low) : NAN;
    rule.real_bins = bins;
    rule.reach = divides_exactly(&rule) ? 0.5 : 0.5 - 1e-9;

    if (rule.whole && sample_traits[type].size <= 2 && magnitude < 0x1p30 && high - low <= 0x1p16) {
        rule.kind = BINS_NARROW;
        rule.first = (int32_t)low;
        rule.span = (int32_t)(high - low);
        rule.multiplier = divide_up((uint64_t)bins << 32, (size_t)GREATER(rule.span, 1));
    }
    return rule;
}

struct bin_rule bin_rule_edges(const double *edges, uint32_t edge_count, bool last_bin_open) {
    struct bin_rule rule =
        ranged_rule(BINS_EDGES, edge_count - 1, edges[0], edges[edge_count - 1], last_bin_open);
    rule.table = edges;
    rule.table_bytes = edge_count * (uint32_t)sizeof *edges;
    return rule;
}

struct bin_rule bin_rule_digits(const uint64_t *prefixes, uint32_t prefix_count, uint32_t shift,
                                uint32_t digit_bits) {
    return (struct bin_rule){
        .kind = BINS_DIGITS,
        .slots = (prefix_count << digit_bits) + 1,
        .bins = prefix_count,
        .shift = shift,
        .digit_bits = digit_bits,
        .table = prefixes,
        .table_bytes = prefix_count * (uint32_t)sizeof *prefixes,
    };
}
