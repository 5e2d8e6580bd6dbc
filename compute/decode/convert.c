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

// Eight one-bit samples at a time: each byte of a word picks its own bit.
static void unpack_single_bits(uint8_t *target, const uint8_t *source, size_t bytes,
                               unsigned scale) {
    const uint64_t ones = 0x0101010101010101, own_bit = 0x0102040810204080;
    for (size_t index = 0; index < bytes; index++) {
        uint64_t picked = source[index] * ones & own_bit;
        uint64_t samples = ((picked + 0x7f * ones) >> 7 & ones) * scale;
        memcpy(target + 8 * index, &samples, sizeof samples);
    }
}

void unpack_bits(uint8_t *target, enum sample_type type, const uint8_t *source, size_t count,
                 unsigned bits, unsigned scale) {
    size_t index = 0;
    if (bits == 1 && type == SAMPLE_U8) {
        unpack_single_bits(target, source, count / 8, scale);
        source += count / 8;
        index = count / 8 * 8;
    }
    uint32_t mask = (1U << bits) - 1, sign = sample_traits[type].lowest < 0 ? 1U << (bits - 1) : 0;
    unsigned size = sample_traits[type].size, held_bits = 0;
    for (uint64_t held = 0; index < count; index++) {
        for (; held_bits < bits; held_bits += 8)
            held = held << 8 | *source++;
        held_bits -= bits;
        uint32_t value = ((((uint32_t)(held >> held_bits) & mask) ^ sign) - sign) * scale;
        if (size == 1)
            target[index] = (uint8_t)value;
        else if (size == 2)
            ((uint16_t *)target)[index] = (uint16_t)value;
        else
            ((uint32_t *)target)[index] = value;
    }
}
