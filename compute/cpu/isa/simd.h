// The vectors of this compilation's instruction set, which the build names in ISA, and the few
// operations that need intrinsics.
#ifndef PIXGAUGE_CPU_SIMD_H
#define PIXGAUGE_CPU_SIMD_H

#include <string.h>

#include "compute/base/common.h"

#define FOR_ISA(name) JOIN(name, ISA)

#if defined(__AVX512BW__)
#define VECTOR_BYTES 64
#define X86(operation) _mm512_##operation
#define X86_VECTOR __m512i
#define EACH_FOUR(f) f(0), f(4), f(8), f(12)
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(operation) _mm256_##operation
#define X86_VECTOR __m256i
#define EACH_FOUR(f) f(0), f(4)
#else
#define VECTOR_BYTES 16
#define X86(operation) _mm_##operation
#define X86_VECTOR __m128i
#define EACH_FOUR(f) f(0)
#endif

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__x86_64__)
#include <emmintrin.h>
#else
#include <arm_neon.h>
#endif

typedef uint8_t u8_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t u16_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t u32_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t i32_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t u64_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef float f32_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef double f64_vector __attribute__((vector_size(VECTOR_BYTES)));

enum { F32_LANES = VECTOR_BYTES / sizeof(float), F64_LANES = VECTOR_BYTES / sizeof(double) };

SHARED u8_vector load_bytes(const void *address) {
    u8_vector bytes;
    memcpy(&bytes, address, sizeof bytes);
    return bytes;
}

SHARED f64_vector load_doubles(const double *address) {
    return (f64_vector)load_bytes(address);
}

SHARED void store_doubles(double *address, f64_vector values) {
    memcpy(address, &values, sizeof values);
}

SHARED f32_vector load_floats(const float *address) {
    return (f32_vector)load_bytes(address);
}

SHARED void store_floats(float *address, f32_vector values) {
    memcpy(address, &values, sizeof values);
}

SHARED uint64_t sum_lanes(u64_vector values) {
    uint64_t sum = 0;
    for (int lane = 0; lane < F64_LANES; lane++)
        sum += values[lane];
    return sum;
}

SHARED uint64_t sum_half_lanes(u32_vector values) {
    return sum_lanes(((u64_vector)values >> 32) + ((u64_vector)values & UINT32_MAX));
}

// Σ|a − b| over each eight bytes.
SHARED u64_vector sum_byte_gaps(u8_vector a, u8_vector b) {
#ifdef __x86_64__
    return (u64_vector)X86(sad_epu8)((X86_VECTOR)a, (X86_VECTOR)b);
#else
    return vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vabdq_u8(a, b))));
#endif
}

// These three are not for NaN.
SHARED f32_vector lesser_floats(f32_vector a, f32_vector b) {
#ifdef __x86_64__
    return X86(min_ps)(a, b);
#else
    return vminq_f32(a, b);
#endif
}

SHARED f32_vector greater_floats(f32_vector a, f32_vector b) {
#ifdef __x86_64__
    return X86(max_ps)(a, b);
#else
    return vmaxq_f32(a, b);
#endif
}

SHARED f64_vector greater_doubles(f64_vector a, f64_vector b) {
#ifdef __x86_64__
    return X86(max_pd)(a, b);
#else
    return vmaxq_f64(a, b);
#endif
}

// 1 / √value, within 2^-21 of it.
SHARED f32_vector inverse_roots(f32_vector values) {
#if defined(__AVX512BW__)
    f32_vector guess = _mm512_rsqrt14_ps(values);
#elif defined(__x86_64__)
    f32_vector guess = X86(rsqrt_ps)(values);
#else
    f32_vector guess = 1 / vsqrtq_f32(values);
#endif
    return guess * (1.5F - 0.5F * values * guess * guess);
}

SHARED bool any_bits(u8_vector bytes) {
#if defined(__AVX512BW__)
    return _mm512_test_epi8_mask((X86_VECTOR)bytes, (X86_VECTOR)bytes);
#elif defined(__AVX2__)
    return !_mm256_testz_si256((X86_VECTOR)bytes, (X86_VECTOR)bytes);
#else
    return ((u64_vector)bytes)[0] | ((u64_vector)bytes)[1];
#endif
}

// Bit n is set if byte n, which must be 0 or 255, is 255.
SHARED uint64_t byte_flags(u8_vector bytes) {
#if defined(__AVX512BW__)
    return _mm512_movepi8_mask((X86_VECTOR)bytes);
#elif defined(__x86_64__)
    return (uint32_t)X86(movemask_epi8)((X86_VECTOR)bytes);
#else
    u64_vector halves = ((u64_vector)bytes & 0x8040201008040201) * 0x0101010101010101 >> 56;
    return halves[0] | halves[1] << 8;
#endif
}

// The squares of the lanes' low halves.
SHARED u64_vector square_low_halves(u64_vector values) {
#ifdef __x86_64__
    return (u64_vector)X86(mul_epu32)((X86_VECTOR)values, (X86_VECTOR)values);
#else
    return vmull_u32(vmovn_u64(values), vmovn_u64(values));
#endif
}

// The first or the second half of the floats.
SHARED f64_vector widen_floats(f32_vector floats, bool second) {
#if defined(__AVX512BW__)
    return _mm512_cvtps_pd(second ? _mm512_extractf32x8_ps(floats, 1)
                                  : _mm512_castps512_ps256(floats));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(second ? _mm256_extractf128_ps(floats, 1)
                                  : _mm256_castps256_ps128(floats));
#else
    return second ? (f64_vector){floats[2], floats[3]} : (f64_vector){floats[0], floats[1]};
#endif
}

SHARED f64_vector absolute_doubles(f64_vector values) {
    return (f64_vector)((u64_vector)values & INT64_MAX);
}

SHARED double sum_doubles(f64_vector values) {
    double sum = 0;
    for (int lane = 0; lane < F64_LANES; lane++)
        sum += values[lane];
    return sum;
}

// Lanes that add up to the sum of the bytes' squares.
SHARED u32_vector sum_byte_squares(u8_vector bytes) {
#ifdef __x86_64__
    X86_VECTOR even = (X86_VECTOR)((u16_vector)bytes & 255);
    X86_VECTOR odd = (X86_VECTOR)((u16_vector)bytes >> 8);
    return (u32_vector)X86(madd_epi16)(even, even) + (u32_vector)X86(madd_epi16)(odd, odd);
#else
    uint8x8_t low = vget_low_u8(bytes);
    return vpadalq_u16(vpaddlq_u16(vmull_u8(low, low)), vmull_high_u8(bytes, bytes));
#endif
}

// Lanes that add up to the dot product of two vectors of signed 16-bit words.
SHARED i32_vector sum_word_products(u8_vector a, u8_vector b) {
#ifdef __x86_64__
    return (i32_vector)X86(madd_epi16)((X86_VECTOR)a, (X86_VECTOR)b);
#else
    int16x8_t left = (int16x8_t)a, right = (int16x8_t)b;
    return vmlal_high_s16(vmull_s16(vget_low_s16(left), vget_low_s16(right)), left, right);
#endif
}

// Lanes of 32 bits are moved in fours, as that is what is fast. Those of `zero` come second.
enum { ZERO_LANE = VECTOR_BYTES / sizeof(uint32_t) };
#define UP_BY_ONE(first) ZERO_LANE + (first), (first), (first) + 1, (first) + 2
#define UP_BY_TWO(first) ZERO_LANE + (first), ZERO_LANE + (first) + 1, (first), (first) + 1
#define FOUR_TIMES(lane) (lane), (lane), (lane), (lane)
#define FROM_FOUR_BEFORE(first) FOUR_TIMES((first) < 4 ? ZERO_LANE : (first)-1)
#define FROM_EIGHT_BEFORE(first) FOUR_TIMES((first) < 8 ? ZERO_LANE : (first)-5)
#define FROM_LAST(first) FOUR_TIMES(ZERO_LANE - 1)

// Each lane plus all before it.
SHARED u32_vector running_sums(u32_vector values) {
    u32_vector zero = {0};
    values += __builtin_shufflevector(values, zero, EACH_FOUR(UP_BY_ONE));
    values += __builtin_shufflevector(values, zero, EACH_FOUR(UP_BY_TWO));
    values += __builtin_shufflevector(values, zero, EACH_FOUR(FROM_FOUR_BEFORE));
    return values + __builtin_shufflevector(values, zero, EACH_FOUR(FROM_EIGHT_BEFORE));
}

SHARED u32_vector last_in_all_lanes(u32_vector values) {
    return __builtin_shufflevector(values, values, EACH_FOUR(FROM_LAST));
}

#define UP_BY_BLOCKS(first, blocks) ((first) < 4 * (blocks) ? ZERO_LANE : (first)-4 * (blocks) + 2)
#define TWICE(lane) (lane), (lane) + 1, (lane), (lane) + 1
#define FROM_PAIR_BEFORE(first) TWICE(UP_BY_BLOCKS(first, 1))
#define FROM_TWO_PAIRS_BEFORE(first) TWICE(UP_BY_BLOCKS(first, 2))
#define FROM_LAST_DOUBLE(first) TWICE(ZERO_LANE - 2)
#define MOVE_DOUBLES(values, pattern)                                                              \
    ((f64_vector)__builtin_shufflevector((u32_vector)(values), (u32_vector){0}, EACH_FOUR(pattern)))

SHARED f64_vector running_doubles(f64_vector values) {
    values += MOVE_DOUBLES(values, UP_BY_TWO);
    if (F64_LANES > 2)
        values += MOVE_DOUBLES(values, FROM_PAIR_BEFORE);
    if (F64_LANES > 4)
        values += MOVE_DOUBLES(values, FROM_TWO_PAIRS_BEFORE);
    return values;
}

SHARED f64_vector last_double_in_all_lanes(f64_vector values) {
    return MOVE_DOUBLES(values, FROM_LAST_DOUBLE);
}

#define SWAPPED(first, by)                                                                         \
    ((first) ^ (by)) % ZERO_LANE, (((first) + 1) ^ (by)) % ZERO_LANE,                              \
        (((first) + 2) ^ (by)) % ZERO_LANE, (((first) + 3) ^ (by)) % ZERO_LANE
#define SWAPPED_BY_ONE(first) SWAPPED(first, 1)
#define SWAPPED_BY_TWO(first) SWAPPED(first, 2)
#define SWAPPED_BY_FOUR(first) SWAPPED(first, 4)
#define SWAPPED_BY_EIGHT(first) SWAPPED(first, 8)

// Starts with the second `bytes` of the values, which is a power of two.
SHARED u32_vector bring_down(u32_vector values, size_t bytes) {
    return bytes == 32   ? __builtin_shufflevector(values, values, EACH_FOUR(SWAPPED_BY_EIGHT))
           : bytes == 16 ? __builtin_shufflevector(values, values, EACH_FOUR(SWAPPED_BY_FOUR))
           : bytes == 8  ? __builtin_shufflevector(values, values, EACH_FOUR(SWAPPED_BY_TWO))
           : bytes == 4  ? __builtin_shufflevector(values, values, EACH_FOUR(SWAPPED_BY_ONE))
                         : values >> 8 * bytes;
}

// Flipping the top bit and taking it off again extends the sign.
SHARED int16_t widen_byte(uint8_t byte, bool is_signed) {
    int16_t sign = is_signed ? 0x80 : 0;
    return (int16_t)((byte ^ sign) - sign);
}

SHARED f64_vector load_integers_as_doubles(const int32_t *integers) {
#if defined(__AVX512BW__)
    return _mm512_cvtepi32_pd(_mm256_loadu_si256((const __m256i *)integers));
#elif defined(__AVX2__)
    return _mm256_cvtepi32_pd(_mm_loadu_si128((const __m128i *)integers));
#else
    return (f64_vector){integers[0], integers[1]};
#endif
}

// Two vectors are zipped within each block of 16 bytes, by floats or doubles, or by whole blocks.
#define FLOATS_FROM(lane) (lane), ZERO_LANE + (lane), (lane) + 1, ZERO_LANE + (lane) + 1
#define DOUBLES_FROM(lane) (lane), (lane) + 1, ZERO_LANE + (lane), ZERO_LANE + (lane) + 1
#define BLOCK_AT(lane) (lane), (lane) + 1, (lane) + 2, (lane) + 3
#define LOW_FLOATS(first) FLOATS_FROM(first)
#define HIGH_FLOATS(first) FLOATS_FROM((first) + 2)
#define LOW_DOUBLES(first) DOUBLES_FROM(first)
#define HIGH_DOUBLES(first) DOUBLES_FROM((first) + 2)
#define LOW_BLOCKS(first) BLOCK_AT((first) / 8 * 4 + (first) / 4 % 2 * ZERO_LANE)
#define HIGH_BLOCKS(first) LOW_BLOCKS((first) + ZERO_LANE)

// One round of a transposition, among `count` rows that are `step` apart.
SHARED void zip_rows(f32_vector *rows, size_t count, size_t step, size_t bytes) {
    f32_vector zipped[4];
#pragma GCC unroll 2
    for (size_t row = 0; row < count / 2; row++) {
        f32_vector a = rows[row * step], b = rows[(row + count / 2) * step];
        zipped[2 * row] = bytes == 4   ? __builtin_shufflevector(a, b, EACH_FOUR(LOW_FLOATS))
                          : bytes == 8 ? __builtin_shufflevector(a, b, EACH_FOUR(LOW_DOUBLES))
                                       : __builtin_shufflevector(a, b, EACH_FOUR(LOW_BLOCKS));
        zipped[2 * row + 1] = bytes == 4   ? __builtin_shufflevector(a, b, EACH_FOUR(HIGH_FLOATS))
                              : bytes == 8 ? __builtin_shufflevector(a, b, EACH_FOUR(HIGH_DOUBLES))
                                           : __builtin_shufflevector(a, b, EACH_FOUR(HIGH_BLOCKS));
    }
#pragma GCC unroll 4
    for (size_t row = 0; row < count; row++)
        rows[row * step] = zipped[row];
}

// Transposes a square of numbers that have 4 or 8 `bytes`.
SHARED void transpose(f32_vector *rows, size_t bytes) {
    size_t per_block = 16 / bytes, blocks = VECTOR_BYTES / 16;
#pragma GCC unroll 4
    for (size_t block = 0; block < blocks; block++) {
        zip_rows(rows + block * per_block, per_block, 1, bytes);
        if (per_block == 4)
            zip_rows(rows + block * per_block, per_block, 1, bytes);
    }
#pragma GCC unroll 4
    for (size_t row = 0; row < per_block; row++) {
        if (blocks > 1)
            zip_rows(rows + row, blocks, per_block, 16);
        if (blocks > 2)
            zip_rows(rows + row, blocks, per_block, 16);
    }
}

// Takes the next `bytes` of scratch memory. From a cursor of 0 it adds up the size needed.
SHARED void *carve(uint8_t *scratch, size_t *cursor, size_t bytes) {
    size_t start = *cursor;
    *cursor += round_up(bytes, 64);
    return scratch ? scratch + start : NULL;
}

#endif
