#include "compute/decode/convert.h"

#include <string.h>

SHARED void swap_each(uint8_t *target, const uint8_t *source, size_t count, unsigned size) {
    for (size_t offset = 0; offset < count * size; offset += size) {
        union {
            uint16_t two;
            uint32_t four;
            uint64_t eight;
        } sample;
        memcpy(&sample, source + offset, size);
        if (size == 2)
            sample.two = __builtin_bswap16(sample.two);
        else if (size == 4)
            sample.four = __builtin_bswap32(sample.four);
        else
            sample.eight = __builtin_bswap64(sample.eight);
        memcpy(target + offset, &sample, size);
    }
}

void swap_bytes(uint8_t *target, const uint8_t *source, size_t count, unsigned size) {
    if (size == 2)
        swap_each(target, source, count, 2);
    else if (size == 4)
        swap_each(target, source, count, 4);
    else
        swap_each(target, source, count, 8);
}

SHARED void add_up_each(uint8_t *samples, size_t count, unsigned size) {
    uint32_t sum = 0;
    for (size_t offset = 0; offset < count * size; offset += size) {
        uint32_t difference = 0;
        memcpy(&difference, samples + offset, size);
        sum += difference;
        memcpy(samples + offset, &sum, size);
    }
}

void add_up_differences(uint8_t *samples, size_t count, unsigned size) {
    if (size == 1)
        add_up_each(samples, count, 1);
    else if (size == 2)
        add_up_each(samples, count, 2);
    else
        add_up_each(samples, count, 4);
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

// Whole bytes of unsigned samples. With `bits` a constant, this vectorises.
SHARED size_t unpack_bytes(uint8_t *restrict target, const uint8_t *restrict source, size_t count,
                           unsigned bits, uint8_t scale) {
    size_t each = 8 / bits, bytes = count / each;
    for (size_t index = 0; index < bytes; index++)
        for (size_t place = 0; place < each; place++) {
            uint8_t mask = (uint8_t)(0xff00 >> bits) >> place * bits, field = source[index] & mask;
            target[index * each + place] =
                bits == 1 ? (field ? scale : 0) : (field >> (8 - bits - place * bits)) * scale;
        }
    return bytes * each;
}

void unpack_bits(uint8_t *target, enum sample_type type, const uint8_t *source, size_t count,
                 unsigned bits, unsigned scale) {
    size_t index = type != SAMPLE_U8 ? 0
                   : bits == 1       ? unpack_bytes(target, source, count, 1, scale)
                   : bits == 2       ? unpack_bytes(target, source, count, 2, scale)
                   : bits == 8       ? unpack_bytes(target, source, count, 8, scale)
                   : bits == 4       ? unpack_bytes(target, source, count, 4, scale)
                                     : 0;
    source += index * bits / 8;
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
