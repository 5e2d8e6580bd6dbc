#include "compute/cpu/typed/vectors.h"

SHARED uint8_t weight_at(struct run run, size_t index) {
    return !run.mask || run.mask[index];
}

// Neighbouring samples go to different tables, so that equal ones do not wait for each other. The
// tables are padded, or one value's counters would share a set of the cache.
SHARED void count_bytes(struct span span, bool is_masked, uint32_t *counts) {
    enum { TABLES = 8, FEWEST = 2048 };
    uint32_t tables[TABLES][256 + 16];
    bool is_long = span.count >= FEWEST;
    if (is_long)
        memset(tables, 0, sizeof tables);
    struct run block;
    for (size_t first = 0; first < span.count; first += block.count) {
        block = block_of(span, first, is_masked);
        const uint8_t *bytes = (const uint8_t *)block.samples;
        size_t whole = is_long ? block.count - block.count % TABLES : 0;
        for (size_t start = 0; start < whole; start += TABLES) {
            for (size_t table = 0; table < TABLES; table++)
                tables[table][bytes[start + table]] += weight_at(block, start + table);
        }
        for (size_t index = whole; index < block.count; index++)
            counts[bytes[index]] += weight_at(block, index);
    }
    for (size_t table = 0; is_long && table < TABLES; table++) {
        for (size_t slot = 0; slot < 256; slot++)
            counts[slot] += tables[table][slot];
    }
}

// Samples are compared with up to this many of a selection's prefixes at once.
enum { MOST_PREFIXES = 12 };

// Wider samples get their slots a block at a time, which vectorises, and are counted after. That is
// for any sample, though the slot of one that does not count means nothing.
static void find_slots(struct run block, struct bin_rule rule, uint32_t *restrict slots) {
    const sample *samples = block.samples;
    if (sizeof(sample) == 2 && rule.kind == BINS_NARROW) {
        for (size_t index = 0; index < block.count; index++)
            slots[index] = narrow_slot(&rule, (int32_t)samples[index]);
    } else if (sizeof(sample) > 2 && has_plain_slots(&rule)) {
        for (size_t index = 0; index < block.count; index++)
            slots[index] = plain_slot(&rule, samples[index]);
    } else {
        for (size_t index = 0; index < block.count; index++)
            slots[index] = bin_slot(&rule, rule.kind, SAMPLE_TYPE,
                                    is_finite(samples[index]) ? samples[index] : 0);
    }
}

// digits_slot for a vector. Late in a selection, most vectors have none of the prefixes.
static void count_digits(struct span span, struct bin_rule rule, uint32_t *counts) {
    const uint64_t *prefixes = rule.table;
    bits_vector zero = {0}, sign = zero + (bits)KEY_MIN;
    bits digit_mask = (bits)((1U << rule.digit_bits) - 1);
    uint32_t others = 0;
    _Alignas(bits_vector) bits places[LANES];
    bits_vector sought[MOST_PREFIXES], starts[MOST_PREFIXES];
    for (size_t index = 0; index < rule.bins; index++) {
        sought[index] = zero + (bits)prefixes[index];
        starts[index] = zero + (bits)(index << rule.digit_bits);
    }
    struct run block;
    for (size_t first = 0; first < span.count; first += block.count) {
        bits_vector tallies = zero;
        block = block_of(span, first, span.plane->mask);
        for (size_t start = 0; start < block.count; start += LANES) {
            struct lanes lanes = load_any_lanes(block, start);
            bits_vector raw = (bits_vector)lanes.values;
            bits_vector flip = IS_REAL ? (bits_vector)((raw & sign) == sign) : zero;
            bits_vector digits = (((raw ^ flip) - flip) ^ (sign & ~flip)) >> rule.shift;
            bits_vector slots = digits & digit_mask, prefix = digits >> rule.digit_bits,
                        found = zero;
            for (size_t index = 0; index < rule.bins; index++) {
                bits_vector same = (bits_vector)(prefix == sought[index]);
                slots |= same & starts[index];
                found |= same;
            }
            tallies -= lanes.keep & ~found;
            *(bits_vector *)places = slots;
            for (uint64_t flags = flag_bits(found & lanes.keep); flags; flags &= flags - 1)
                counts[places[first_lane(flags)]]++;
        }
        others += sum_tallies(tallies);
    }
    counts[rule.slots - 1] += others;
}

// As for bytes, neighbours go to different tables if those are small.
enum { WAYS = 4 };

SHARED void count_slots(const uint32_t *slots, const uint8_t *weights, size_t count,
                        uint32_t *const tables[WAYS]) {
    size_t whole = count - count % WAYS;
    for (size_t start = 0; start < whole; start += WAYS) {
#pragma GCC unroll 4
        for (size_t way = 0; way < WAYS; way++)
            tables[way][slots[start + way]] += weights ? weights[start + way] : 1;
    }
    for (size_t index = whole; index < count; index++)
        tables[0][slots[index]] += weights ? weights[index] : 1;
}

static void count_by_rule(struct span span, const struct bin_rule *rule, uint32_t *counts) {
    enum { SPARE_COUNTERS = 4200 };
    uint32_t slots[BLOCK], spare[SPARE_COUNTERS], *tables[WAYS];
    size_t spares = LESSER(WAYS - 1, LESSER(SPARE_COUNTERS, span.count / 4) / rule->slots);
    memset(spare, 0, spares * rule->slots * sizeof *spare);
    for (size_t way = 0; way < WAYS; way++)
        tables[way] = way % (spares + 1) ? spare + (way % (spares + 1) - 1) * rule->slots : counts;
    struct run block;
    for (size_t start = 0; start < span.count; start += block.count) {
        block = block_of(span, start, span.plane->mask);
        uint8_t weights[BLOCK], all = 1;
        for (size_t index = 0; (block.mask || IS_REAL) && index < block.count; index++) {
            weights[index] = is_finite(block.samples[index]) & weight_at(block, index);
            all &= weights[index];
        }
        find_slots(block, *rule, slots);
        if (all)
            count_slots(slots, NULL, block.count, tables);
        else
            count_slots(slots, weights, block.count, tables);
    }
    for (size_t index = 0; index < spares; index++) {
        for (size_t slot = 0; slot < rule->slots; slot++)
            counts[slot] += spare[index * rule->slots + slot];
    }
}

// With many more samples than values, it is the values that are given slots.
static void count_words(struct span span, const struct bin_rule *rule, uint32_t *counts) {
    uint32_t by_value[1 << 16] = {0};
    struct run block;
    for (size_t start = 0; start < span.count; start += block.count) {
        block = block_of(span, start, span.plane->mask);
        for (size_t index = 0; index < block.count; index++)
            by_value[(uint16_t)block.samples[index]] += weight_at(block, index);
    }
    for (size_t word = 0; word < COUNT_OF(by_value); word++) {
        if (by_value[word])
            counts[bin_slot(rule, rule->kind, SAMPLE_TYPE, (sample)word)] += by_value[word];
    }
}

static void bins(struct span span, const struct bin_rule *rule, uint32_t *counts) {
    if (sizeof(sample) == 1 && span.plane->mask)
        count_bytes(span, true, counts);
    else if (sizeof(sample) == 1)
        count_bytes(span, false, counts);
    else if (rule->kind == BINS_DIGITS && rule->bins <= MOST_PREFIXES && rule->digit_bits < 16)
        count_digits(span, *rule, counts);
    else if (sizeof(sample) == 2 && span.count >= 1 << 17 && rule->kind != BINS_NARROW)
        count_words(span, rule, counts);
    else
        count_by_rule(span, rule, counts);
}
