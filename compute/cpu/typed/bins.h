#include "compute/cpu/typed/sample.h"

// Neighbouring samples go to different tables, so that equal ones do not wait for each other. The
// tables are padded, or one value's counters would share a set of the cache.
SHARED void count_bytes(const uint8_t *bytes, const uint8_t *mask, size_t count, uint32_t *counts) {
    enum { TABLES = 8 };
    uint32_t tables[TABLES][256 + 16] = {0};
    size_t whole = count - count % TABLES;
    for (size_t start = 0; start < whole; start += TABLES) {
        for (size_t table = 0; table < TABLES; table++)
            tables[table][bytes[start + table]] += mask ? mask[start + table] & 1 : 1;
    }
    for (size_t index = whole; index < count; index++)
        counts[bytes[index]] += mask ? mask[index] & 1 : 1;
    for (size_t table = 0; table < TABLES; table++) {
        for (size_t slot = 0; slot < 256; slot++)
            counts[slot] += tables[table][slot];
    }
}

// Slots are found for a group first, which vectorises for the simple rules, and counted after.
SHARED void count_by_rule(const sample *samples, const uint8_t *mask, size_t count,
                          struct bin_rule rule, enum bin_kind kind, uint32_t *counts) {
    enum { GROUP = 256 };
    uint32_t slots[GROUP];
    for (size_t start = 0; start < count; start += GROUP) {
        size_t length = LESSER(GROUP, count - start);
        for (size_t index = 0; index < length; index++) {
            sample value = samples[start + index];
            slots[index] = bin_slot(&rule, kind, SAMPLE_TYPE, is_finite(value) ? (double)value : 0);
        }
        for (size_t index = 0; index < length; index++)
            counts[slots[index]] += counts_at(samples, mask, start + index) & 1;
    }
}

SHARED void bins_of(const sample *samples, const uint8_t *mask, size_t count,
                    const struct bin_rule *rule, uint32_t *counts) {
    if (sizeof(sample) == 1)
        count_bytes((const uint8_t *)samples, mask, count, counts);
    else if (sizeof(sample) == 2 && rule->kind == BINS_NARROW)
        count_by_rule(samples, mask, count, *rule, BINS_NARROW, counts);
    else if (rule->kind == BINS_EDGES)
        count_by_rule(samples, mask, count, *rule, BINS_EDGES, counts);
    else if (rule->kind == BINS_DIGITS)
        count_by_rule(samples, mask, count, *rule, BINS_DIGITS, counts);
    else
        count_by_rule(samples, mask, count, *rule, BINS_EQUAL, counts);
}

static void bins(struct span span, const struct bin_rule *rule, uint32_t *counts) {
    if (span.plane->mask)
        bins_of(samples_of(span), span.plane->mask + span.start, span.count, rule, counts);
    else
        bins_of(samples_of(span), NULL, span.count, rule, counts);
}
