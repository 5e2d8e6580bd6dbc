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
#define ZIP_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define ZIP_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#define EACH_FOUR(f) f(0), f(4), f(8), f(12)
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define X86(operation) _mm256_##operation
#define X86_VECTOR __m256i
#define ZIP_LOW 0, 4, 1, 5
#define ZIP_HIGH 2, 6, 3, 7
#define EACH_FOUR(f) f(0), f(4)
#else
#define VECTOR_BYTES 16
#define X86(operation) _mm_##operation
#define X86_VECTOR __m128i
#define ZIP_LOW 0, 2
#define ZIP_HIGH 1, 3
#define EACH_FOUR(f) f(0)
#endif

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

typedef uint8_t u8_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t u16_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t u32_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t i32_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t u64_vector __attribute__((vector_size(VECTOR_BYTES)));
typedef double f64_vector __attribute__((vector_size(VECTOR_BYTES)));

enum { F64_LANES = VECTOR_BYTES / sizeof(double) };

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

SHARED uint64_t bits_of_double(double value) {
    union {
        double value;
        uint64_t bits;
    } both = {value};
    return both.bits;
}

SHARED uint64_t sum_lanes(u64_vector values) {
    uint64_t sum = 0;
    for (int lane = 0; lane < F64_LANES; lane++)
        sum += values[lane];
    return sum;
}

// Σ|a − b| over each eight bytes.
SHARED u64_vector sum_byte_gaps(u8_vector a, u8_vector b) {
#ifdef __x86_64__
    return (u64_vector)X86(sad_epu8)((X86_VECTOR)a, (X86_VECTOR)b);
#else
    return vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vabdq_u8(a, b))));
#endif
}

SHARED u8_vector lesser_bytes(u8_vector a, u8_vector b) {
#ifdef __x86_64__
    return (u8_vector)X86(min_epu8)((X86_VECTOR)a, (X86_VECTOR)b);
#else
    return vminq_u8(a, b);
#endif
}

SHARED u8_vector greater_bytes(u8_vector a, u8_vector b) {
#ifdef __x86_64__
    return (u8_vector)X86(max_epu8)((X86_VECTOR)a, (X86_VECTOR)b);
#else
    return vmaxq_u8(a, b);
#endif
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

// Transposes a square of doubles.
SHARED void transpose(f64_vector rows[F64_LANES]) {
#pragma GCC unroll 3
    for (int round = 1; round < F64_LANES; round *= 2) {
        f64_vector zipped[F64_LANES];
#pragma GCC unroll 4
        for (size_t row = 0; row < F64_LANES / 2; row++) {
            f64_vector upper = rows[row], lower = rows[row + F64_LANES / 2];
            zipped[2 * row] = __builtin_shufflevector(upper, lower, ZIP_LOW);
            zipped[2 * row + 1] = __builtin_shufflevector(upper, lower, ZIP_HIGH);
        }
#pragma GCC unroll 8
        for (size_t row = 0; row < F64_LANES; row++)
            rows[row] = zipped[row];
    }
}

// Takes the next `bytes` of scratch memory. From a cursor of 0 it adds up the size needed.
SHARED void *carve(uint8_t *scratch, size_t *cursor, size_t bytes) {
    size_t start = *cursor;
    *cursor += round_up(bytes, 64);
    return scratch ? scratch + start : NULL;
}

#endif
