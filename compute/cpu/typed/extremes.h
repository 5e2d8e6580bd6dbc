// A block's range is found first, and its samples are counted only if it reaches an extreme.
#include "compute/cpu/typed/sample.h"

SHARED struct extremes extremes_of(const sample *samples, const uint8_t *mask, size_t count) {
    struct key_range best = {KEY_MAX, KEY_MIN};
    struct extremes result = {0};
    for (size_t start = 0; start < count; start += BLOCK) {
        const sample *block = samples + start;
        const uint8_t *block_mask = mask ? mask + start : NULL;
        size_t length = LESSER(BLOCK, count - start);
        struct key_range range = range_of(block, block_mask, length);
        if (range.low > range.high)
            continue;
        result.count += count_of(block, block_mask, length);
        if (range.low <= best.low) {
            result.min_count = (range.low == best.low ? result.min_count : 0) +
                               count_equal(block, block_mask, length, range.low);
            best.low = range.low;
        }
        if (range.high >= best.high) {
            result.max_count = (range.high == best.high ? result.max_count : 0) +
                               count_equal(block, block_mask, length, range.high);
            best.high = range.high;
        }
    }
    result.min = result.count ? value_of(best.low) : 0;
    result.max = result.count ? value_of(best.high) : 0;
    return result;
}

// For whole blocks of u8, one pass finds the range and counts the extremes so far. Only a block
// that has a new extreme is read again.
SHARED struct extremes extremes_of_bytes(const sample *samples, size_t count) {
    u8_vector zero = {0}, low = zero + (uint8_t)*samples, high = low;
    struct extremes result = {.count = (uint32_t)count};
    for (const sample *block = samples; block < samples + count; block += BLOCK) {
        u8_vector lows = low, highs = high, at_low = zero, at_high = zero;
#pragma GCC unroll 4
        for (size_t start = 0; start < BLOCK; start += LANES) {
            u8_vector bytes = load_bytes(block + start);
            lows = lesser_bytes(lows, bytes);
            highs = greater_bytes(highs, bytes);
            at_low -= (u8_vector)(bytes == low);
            at_high -= (u8_vector)(bytes == high);
        }
        result.min_count += sum_bytes(at_low);
        result.max_count += sum_bytes(at_high);
        if (!any_bits((lows ^ low) | (highs ^ high)))
            continue;
        struct key_range range = range_of_lanes(lows, highs);
        if ((uint8_t)range.low != low[0])
            result.min_count = count_equal(block, NULL, BLOCK, range.low);
        if ((uint8_t)range.high != high[0])
            result.max_count = count_equal(block, NULL, BLOCK, range.high);
        low = zero + (uint8_t)range.low;
        high = zero + (uint8_t)range.high;
    }
    result.min = low[0];
    result.max = high[0];
    return result;
}

static struct extremes extremes(struct span span) {
    size_t whole = IS_U8 && !span.plane->mask ? span.count - span.count % BLOCK : 0;
    if (whole)
        return extremes_merge(extremes_of_bytes(samples_of(span), whole),
                              extremes_of(samples_of(span) + whole, NULL, span.count - whole));
    if (span.plane->mask)
        return extremes_of(samples_of(span), span.plane->mask + span.start, span.count);
    return extremes_of(samples_of(span), NULL, span.count);
}

static void locate(struct span span, double value, uint32_t wanted, uint32_t *indexes) {
    enum { GROUP = 128 };
    const sample *samples = span.plane->samples;
    const uint8_t *mask = span.plane->mask;
    key target = key_of((sample)value);
    size_t end = span.start + span.count, found = 0;
    for (size_t start = span.start; found < wanted; start += GROUP) {
        size_t stop = LESSER(start + GROUP, end);
        bits any = 0;
        for (size_t index = start; index < stop; index++)
            any |= key_of(samples[index]) == target;
        for (size_t index = start; any && index < stop && found < wanted; index++) {
            indexes[found] = (uint32_t)index;
            found += (key_of(samples[index]) == target) & (!mask || mask[index]);
        }
    }
}
