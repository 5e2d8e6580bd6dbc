// Exact sums of unsigned integers that are as wide as the samples, and of their squares.
#ifndef PIXGAUGE_CPU_TYPED_POWERS_H
#define PIXGAUGE_CPU_TYPED_POWERS_H

#include "compute/cpu/typed/vectors.h"

// Holds at most a block. Wide squares overflow their lanes, and the sums of their high halves tell
// how often. Words are multiplied as signed ones, less 2^15.
struct powers {
    u64_vector sums, squares, high_halves;
    uint64_t count;
};

SHARED u64_vector add_halves(u64_vector sums, u32_vector terms) {
    return (u64_vector)((u32_vector)sums + terms);
}

SHARED void add_powers(struct powers *powers, bits_vector values) {
    powers->count += LANES;
    if (sizeof(sample) == 1) {
        powers->sums += sum_byte_gaps((u8_vector)values, (u8_vector){0});
        powers->squares = add_halves(powers->squares, sum_byte_squares((u8_vector)values));
    } else if (sizeof(sample) == 2) {
        u8_vector words = (u8_vector)((u16_vector)values ^ 0x8000);
        u8_vector ones = (u8_vector)((u16_vector){0} + 1);
        u32_vector squares = (u32_vector)sum_word_products(words, words);
        powers->sums = add_halves(powers->sums, (u32_vector)sum_word_products(words, ones));
        powers->squares = add_halves(powers->squares, squares);
        powers->high_halves = add_halves(powers->high_halves, squares >> 16);
    } else {
        u64_vector low = (u64_vector)values, high = low >> 32;
        powers->sums += (low & UINT32_MAX) + high;
        powers->squares += square_low_halves(low) + square_low_halves(high);
        powers->high_halves += (square_low_halves(low) >> 32) + (square_low_halves(high) >> 32);
    }
}

SHARED uint64_t sum_of(const struct powers *powers) {
    if (sizeof(sample) != 2)
        return sum_lanes(powers->sums);
    return (uint32_t)(sum_half_lanes((u32_vector)powers->sums) + (powers->count << 15));
}

SHARED uint128 squares_of(const struct powers *powers) {
    if (sizeof(sample) == 1)
        return sum_half_lanes((u32_vector)powers->squares);
    if (sizeof(sample) > 2)
        return ((uint128)sum_lanes(powers->high_halves) << 32) +
               sum_lanes(powers->squares - (powers->high_halves << 32));
    u32_vector highs = (u32_vector)powers->high_halves;
    return (sum_half_lanes(highs) << 16) +
           sum_half_lanes((u32_vector)powers->squares - (highs << 16)) + (sum_of(powers) << 16) -
           (powers->count << 30);
}

// Adds signed samples too, as their distance from the lowest. Their sum is `signed_sum_of`.
SHARED void add_signed(struct powers *powers, vector values) {
    add_powers(powers, (bits_vector)values ^ (bits)KEY_MIN);
}

SHARED int64_t signed_sum_of(const struct powers *powers) {
    return (int64_t)(sum_of(powers) - powers->count * (bits)KEY_MIN);
}

#endif
