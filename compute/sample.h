// The sample types. A double holds any sample of any of them exactly.
#ifndef PIXGAUGE_SAMPLE_H
#define PIXGAUGE_SAMPLE_H

#include <float.h>

#include "compute/base/common.h"

// X(constant, name, C type, is real, lowest, highest)
#define SAMPLE_TABLE(X)                                                                            \
    X(U8, u8, uint8_t, false, 0, UINT8_MAX)                                                        \
    X(S8, s8, int8_t, false, INT8_MIN, INT8_MAX)                                                   \
    X(U16, u16, uint16_t, false, 0, UINT16_MAX)                                                    \
    X(S16, s16, int16_t, false, INT16_MIN, INT16_MAX)                                              \
    X(U32, u32, uint32_t, false, 0, UINT32_MAX)                                                    \
    X(S32, s32, int32_t, false, INT32_MIN, INT32_MAX)                                              \
    X(F32, f32, float, true, -FLT_MAX, FLT_MAX)                                                    \
    X(F64, f64, double, true, -DBL_MAX, DBL_MAX)

#define SAMPLE_CONSTANT(constant, ...) SAMPLE_##constant,
enum sample_type { SAMPLE_TABLE(SAMPLE_CONSTANT) SAMPLE_TYPE_COUNT };

struct sample_traits {
    const char *name;
    unsigned size;
    bool is_real;
    double lowest, highest;
};

extern const struct sample_traits sample_traits[SAMPLE_TYPE_COUNT];

SHARED double sample_read(enum sample_type type, const void *samples, ptrdiff_t index) {
#define SAMPLE_READ(constant, name, c_type, ...)                                                   \
    case SAMPLE_##constant:                                                                        \
        return (double)((const c_type *)samples)[index];
    switch (type) {
        SAMPLE_TABLE(SAMPLE_READ)
    default:
        return 0;
    }
}

// `value` must be within the type's range.
SHARED void sample_write(enum sample_type type, void *samples, ptrdiff_t index, double value) {
#define SAMPLE_WRITE(constant, name, c_type, ...)                                                  \
    case SAMPLE_##constant:                                                                        \
        ((c_type *)samples)[index] = (c_type)value;                                                \
        break;
    switch (type) {
        SAMPLE_TABLE(SAMPLE_WRITE)
    default:
        break;
    }
}

// The alpha of a pixel that hides what is behind it.
static inline double sample_opaque(enum sample_type type) {
    return sample_traits[type].is_real ? 1 : sample_traits[type].highest;
}

#endif
