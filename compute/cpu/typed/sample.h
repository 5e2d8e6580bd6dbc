// The sample type of this compilation, which the build names in TYPE.
//
// Kernels with a mask are inlined twice, once with a constant NULL, so that an absent mask costs
// nothing.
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
#define KEY_MAX ((key)(IS_SIGNED ? (bits)-1 / 2 : (bits)-1))
#define KEY_MIN ((key)~KEY_MAX)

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
    bits selected = (bits)(0 - (bits)(!mask || mask[index]));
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

#endif
