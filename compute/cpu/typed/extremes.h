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

static struct extremes extremes(struct span span) {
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
