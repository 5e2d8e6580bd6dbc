// Small helpers that the C and CUDA compilers both take.
#ifndef PIXGAUGE_COMMON_H
#define PIXGAUGE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Marks a rule that is written once and runs on the host and on the device.
// One that is seldom reached is kept out of line.
#ifdef __CUDACC__
#define SHARED static __host__ __device__ __forceinline__
#define SHARED_RARELY static __host__ __device__ __noinline__ __attribute__((unused))
#else
#define SHARED_RARELY static __attribute__((noinline, unused))
#define SHARED static inline __attribute__((always_inline, unused))
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define LESSER(a, b) ((b) < (a) ? (b) : (a))
#define GREATER(a, b) ((b) > (a) ? (b) : (a))

#define JOIN_EXPANDED(a, b) a##_##b
#define JOIN(a, b) JOIN_EXPANDED(a, b)

typedef __int128 int128;
typedef unsigned __int128 uint128;

SHARED size_t divide_up(size_t value, size_t divisor) {
    return (value + divisor - 1) / divisor;
}

SHARED size_t round_up(size_t value, size_t multiple) {
    return divide_up(value, multiple) * multiple;
}

#endif
