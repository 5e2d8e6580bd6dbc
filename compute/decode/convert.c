#include "compute/decode/convert.h"

#include <string.h>

void swap_bytes(uint8_t *target, const uint8_t *source, size_t count, unsigned size) {
#define SWAP_EACH(bits)                                                                            \
    for (size_t index = 0; index < count; index++) {                                               \
        uint##bits##_t sample;                                                                     \
        memcpy(&sample, source + index * sizeof sample, sizeof sample);                            \
        sample = __builtin_bswap##bits(sample);                                                    \
        memcpy(target + index * sizeof sample, &sample, sizeof sample);                            \
    }
    if (size == 2)
        SWAP_EACH(16)
    else if (size == 4)
        SWAP_EACH(32)
    else
        SWAP_EACH(64)
}

void widen_halves(float *target, const uint8_t *source, size_t count, bool big_endian) {
    for (size_t index = 0; index < count; index++) {
        uint16_t half;
        memcpy(&half, source + 2 * index, sizeof half);
        half = big_endian ? __builtin_bswap16(half) : half;
        uint32_t magnitude = half & 0x7fff;
        // The exponent's bias goes from 15 to 127, and its top value from 31 to 255.
        uint32_t rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
        union {
            uint32_t bits;
            float value;
        } normal = {(magnitude << 13) + (rebias << 23)};
        float value = magnitude < 0x400 ? (float)magnitude * 0x1p-24F : normal.value;
        target[index] = half >> 15 ? -value : value;
    }
}
