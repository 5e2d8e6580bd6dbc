// Each sum has a loop of its own over a block in the first cache, at the narrowest width that
// holds it. Samples that do not count are summed as zeros.
#include "compute/cpu/typed/sample.h"

// Sums and squares of 8-bit samples use instructions that the compiler does not find by itself.
SHARED size_t add_bytes(const sample *samples, const uint8_t *mask, size_t count,
                        struct integer_sums *sums) {
    uint8_t bias = IS_SIGNED ? 0x80 : 0;
    u64_vector biased = {0}, magnitudes = {0};
    u32_vector squares = {0};
    size_t whole = count - count % VECTOR_BYTES;
    for (size_t start = 0; start < whole; start += VECTOR_BYTES) {
        u8_vector bytes = load_bytes(samples + start);
        bytes &= mask ? load_bytes(mask + start) : bytes;
        u8_vector negative = (u8_vector)((bytes & bias) != 0);
        u8_vector sizes = (bytes ^ negative) - negative;
        biased += sum_byte_gaps(bytes ^ bias, (u8_vector){0});
        magnitudes += sum_byte_gaps(sizes, (u8_vector){0});
        squares += sum_byte_squares(sizes);
    }
    u64_vector square_pairs = ((u64_vector)squares >> 32) + ((u64_vector)squares & UINT32_MAX);
    sums->sum += (int64_t)sum_lanes(biased) - (int64_t)(whole * bias);
    sums->magnitudes += sum_lanes(magnitudes);
    sums->squares += sum_lanes(square_pairs);
    return whole;
}

SHARED void add_integers(const sample *samples, const uint8_t *mask, size_t count,
                         struct integer_sums *sums) {
    size_t done = sizeof(sample) == 1 ? add_bytes(samples, mask, count, sums) : 0;
    wide sum = 0, magnitudes = 0;
    uint64_t low_squares = 0, high_squares = 0;
    for (size_t index = done; index < count; index++) {
        sample value = sample_or(samples[index], counts_at(samples, mask, index), 0);
        uint32_t size = (bits)(value < 1 && IS_SIGNED ? 0 - (bits)value : (bits)value);
        uint64_t square = sizeof(sample) <= 2 ? size * size : (uint64_t)size * size;
        sum += (wide)value;
        magnitudes += (wide)size;
        low_squares += square & UINT32_MAX;
        high_squares += square >> 32;
    }
    sums->sum += (int64_t)sum;
    sums->magnitudes += (uint64_t)magnitudes;
    sums->squares += ((uint128)high_squares << 32) + low_squares;
}

SHARED struct real_sums sum_reals(const sample *samples, const uint8_t *mask, size_t count,
                                  const struct moments *block, double scale) {
    sample lowest = (sample)block->min;
    double pivot = block->min * scale, sum = 0, magnitudes = 0, offsets = 0, squares = 0;
#pragma omp simd reduction(+ : sum, magnitudes, offsets, squares)
    for (size_t index = 0; index < count; index++) {
        bits keep = counts_at(samples, mask, index);
        double value = (double)sample_or(samples[index], keep, 0) * scale;
        double offset = (double)sample_or(samples[index], keep, lowest) * scale - pivot;
        sum += value;
        magnitudes += fabs(value);
        offsets += offset;
        squares += offset * offset;
    }
    struct real_sums sums = {sum, magnitudes, .pivot = pivot};
    real_sums_center(&sums, block->count, offsets, squares);
    return sums;
}

SHARED struct moments moments_of_block(const sample *samples, const uint8_t *mask, size_t count,
                                       double scale) {
    struct moments block = {.count = count_of(samples, mask, count)};
    if (IS_REAL) {
        uint32_t selected = mask ? 0 : (uint32_t)count;
        for (size_t index = 0; mask && index < count; index++)
            selected += mask[index] & 1;
        block.non_finite = selected - block.count;
    }
    if (!block.count)
        return block;
    struct key_range range = range_of(samples, mask, count);
    block.min = value_of(range.low);
    block.max = value_of(range.high);
    bool has_zeros = block.min <= 0 && block.max >= 0;
    block.nonzero = block.count - (has_zeros ? count_equal(samples, mask, count, 0) : 0);
    if (IS_REAL)
        block.real = sum_reals(samples, mask, count, &block, scale);
    else
        add_integers(samples, mask, count, &block.integer);
    return block;
}

// Whole blocks of u8 with no mask need only one loop.
SHARED struct moments moments_of_bytes(const sample *samples, size_t count) {
    u8_vector zero = {0}, lows = ~zero, highs = zero;
    u64_vector sums = {0}, zeros = {0};
    u32_vector squares = {0};
    for (const sample *block = samples; block < samples + count; block += BLOCK) {
        u8_vector at_zero = zero;
#pragma GCC unroll 2
        for (size_t start = 0; start < BLOCK; start += LANES) {
            u8_vector bytes = load_bytes(block + start);
            lows = lesser_bytes(lows, bytes);
            highs = greater_bytes(highs, bytes);
            at_zero -= (u8_vector)(bytes == zero);
            sums += sum_byte_gaps(bytes, zero);
            squares += sum_byte_squares(bytes);
        }
        zeros += sum_byte_gaps(at_zero, zero);
    }
    struct key_range range = range_of_lanes(lows, highs);
    struct moments total = {.count = (uint32_t)count,
                            .nonzero = (uint32_t)(count - sum_lanes(zeros)),
                            .min = value_of(range.low),
                            .max = value_of(range.high)};
    total.integer.sum = (int64_t)(total.integer.magnitudes = sum_lanes(sums));
    total.integer.squares =
        sum_lanes(((u64_vector)squares >> 32) + ((u64_vector)squares & UINT32_MAX));
    return total;
}

static struct moments moments(struct span span, double scale) {
    const uint8_t *mask = span.plane->mask;
    size_t done = IS_U8 && !mask ? span.count - span.count % BLOCK : 0;
    struct moments total = done ? moments_of_bytes(samples_of(span), done) : (struct moments){0};
    for (size_t start = done; start < span.count; start += BLOCK) {
        const sample *samples = samples_of(span) + start;
        size_t length = LESSER(BLOCK, span.count - start);
        struct moments block =
            mask ? moments_of_block(samples, mask + span.start + start, length, scale)
                 : moments_of_block(samples, NULL, length, scale);
        total = moments_merge(total, block, IS_REAL);
    }
    return total;
}
