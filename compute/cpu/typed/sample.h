// The sample type of this compilation, which the build names in TYPE.
//
// The kernels are plain loops for the compiler to vectorise. Those with a `mask` are inlined twice,
// once with a constant NULL, so that an absent mask costs nothing.
#ifndef PIXGAUGE_CPU_TYPED_SAMPLE_H
#define PIXGAUGE_CPU_TYPED_SAMPLE_H

#include "compute/cpu/isa/simd.h"
#include "compute/cpu/kernels.h"

// `key` sorts as the samples do, `bits` is unsigned and as wide, and `wide` holds a span's sum.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SAMPLE_TYPEDEF(constant, name, c_type, ...) typedef c_type sample_##constant;
// NOLINTEND(bugprone-macro-parentheses)
SAMPLE_TABLE(SAMPLE_TYPEDEF)
typedef JOIN(sample, TYPE) sample;
typedef __typeof__(_Generic((sample)0, float
                            : (int32_t)0, double
                            : (int64_t)0, default
                            : (sample)0)) key;
typedef __typeof__(_Generic((char (*)[sizeof(sample)])0, char (*)[1]
                            : (uint8_t)0, char (*)[2]
                            : (uint16_t)0, char (*)[4]
                            : (uint32_t)0, default
                            : (uint64_t)0)) bits;
typedef __typeof__(_Generic((sample)0, float : 0.0, double : 0.0, uint32_t
                            : (int64_t)0, int32_t
                            : (int64_t)0, uint16_t
                            : (uint32_t)0, default
                            : (int32_t)0)) wide;

#define SAMPLE_TYPE JOIN(SAMPLE, TYPE)
#define IS_REAL (SAMPLE_TYPE == SAMPLE_F32 || SAMPLE_TYPE == SAMPLE_F64)
#define IS_SIGNED ((key)-1 < 1)
#define IS_U8 (sizeof(sample) == 1 && !IS_SIGNED)
#define KEY_MAX ((key)(IS_SIGNED ? (bits)-1 / 2 : (bits)-1))
#define KEY_MIN ((key)~KEY_MAX)

enum { LANES = VECTOR_BYTES / sizeof(sample) };

// Reals are compared as integers, which vectorise without regard for NaN and make -0 equal +0.
SHARED key key_of(sample value) {
    key raw;
    memcpy(&raw, &value, sizeof raw);
    return IS_REAL && raw < 1 ? (key)(0 - (bits)(raw & KEY_MAX)) : raw;
}

SHARED double value_of(key sorted) {
    key raw = IS_REAL && sorted < 1 ? (key)(0 - (bits)sorted) : sorted;
    sample value;
    memcpy(&value, &raw, sizeof value);
    return IS_REAL && sorted < 1 ? 0 - (double)value : (double)value;
}

SHARED bool is_finite(sample value) {
    key raw;
    memcpy(&raw, &value, sizeof raw);
    uint64_t infinity = sizeof(sample) == 8 ? UINT64_C(0x7ff) << 52 : 0x7f800000;
    return !IS_REAL || (key)(raw & KEY_MAX) < (key)infinity;
}

// All ones if the sample counts, else zero.
SHARED bits counts_at(const sample *samples, const uint8_t *mask, size_t index) {
    bits selected = mask ? (bits)(int8_t)mask[index] : (bits)-1;
    return is_finite(samples[index]) ? selected : 0;
}

// `value` where `keep` is all ones, else `other`. Unlike `?:`, this never becomes a branch.
SHARED key key_or(key value, bits keep, key other) {
    return (key)(((bits)value & keep) | ((bits)other & (bits)~keep));
}

SHARED sample sample_or(sample value, bits keep, sample other) {
    key raw, other_raw;
    memcpy(&raw, &value, sizeof raw);
    memcpy(&other_raw, &other, sizeof other_raw);
    raw = key_or(raw, keep, other_raw);
    memcpy(&value, &raw, sizeof value);
    return value;
}

struct key_range {
    key low, high;
};

// `low` is above `high` if no sample counts.
SHARED struct key_range range_of(const sample *samples, const uint8_t *mask, size_t count) {
    key low = KEY_MAX, high = KEY_MIN;
#pragma GCC unroll 4
    for (size_t index = 0; index < count; index++) {
        key value = key_of(samples[index]);
        bits keep = counts_at(samples, mask, index);
        key for_low = key_or(value, keep, KEY_MAX), for_high = key_or(value, keep, KEY_MIN);
        low = LESSER(low, for_low);
        high = GREATER(high, for_high);
    }
    return (struct key_range){low, high};
}

SHARED uint32_t count_of(const sample *samples, const uint8_t *mask, size_t count) {
    uint32_t total = 0;
    for (size_t index = 0; (mask || IS_REAL) && index < count; index++)
        total += counts_at(samples, mask, index) & 1;
    return mask || IS_REAL ? total : (uint32_t)count;
}

// Samples at a time that stay in the first cache, and whose matches per lane fit 8 bits.
enum { BLOCK = 128 * LANES };

// How many samples equal `target`, of at most BLOCK.
SHARED uint32_t count_equal(const sample *samples, const uint8_t *mask, size_t count, key target) {
    bits lanes[LANES] = {0};
    size_t whole = count - count % LANES;
    for (size_t start = 0; start < whole; start += LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            bits equal = key_of(samples[start + lane]) == target;
            lanes[lane] += mask ? equal & mask[start + lane] : equal;
        }
    }
    uint32_t total = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        total += (uint32_t)lanes[lane];
    for (size_t index = whole; index < count; index++)
        total += key_of(samples[index]) == target && (!mask || mask[index]);
    return total;
}

// The range of the lanes of a vector of minima and one of maxima.
SHARED struct key_range range_of_lanes(u8_vector lows, u8_vector highs) {
    uint8_t bytes[2][VECTOR_BYTES], low = UINT8_MAX, high = 0;
    memcpy(bytes[0], &lows, sizeof lows);
    memcpy(bytes[1], &highs, sizeof highs);
#pragma GCC unroll 1
    for (size_t lane = 0; lane < VECTOR_BYTES; lane++) {
        low = LESSER(low, bytes[0][lane]);
        high = GREATER(high, bytes[1][lane]);
    }
    return (struct key_range){(key)low, (key)high};
}

SHARED uint32_t sum_bytes(u8_vector bytes) {
    return (uint32_t)sum_lanes(sum_byte_gaps(bytes, (u8_vector){0}));
}

SHARED const sample *samples_of(struct span span) {
    return (const sample *)span.plane->samples + span.start;
}

#endif
