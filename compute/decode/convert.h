// Conversions of runs of stored samples. No `source` needs to be aligned.
#ifndef PIXGAUGE_DECODE_CONVERT_H
#define PIXGAUGE_DECODE_CONVERT_H

#include "compute/sample.h"

// Reverses the bytes of each sample of 2, 4 or 8 bytes. The target may be the source.
void swap_bytes(uint8_t *target, const uint8_t *source, size_t count, unsigned size);

// Adds to each integer of 1, 2 or 4 bytes all those before it, wrapping around.
void add_up_differences(uint8_t *samples, size_t count, unsigned size);

// IEEE 754 half floats to floats, exactly.
void widen_halves(float *target, const uint8_t *source, size_t count, bool big_endian);

// Spreads samples of 1 to 31 bits, packed from the high bit down, over the integer `type`. Signed
// samples keep their sign, and unsigned ones are multiplied by `scale`.
void unpack_bits(uint8_t *target, enum sample_type type, const uint8_t *source, size_t count,
                 unsigned bits, unsigned scale);

// The scale that takes grey of 1, 2 or 4 bits to 0..255, and 1 for any other depth.
static inline unsigned grey_scale(unsigned bits) {
    return bits == 1 || bits == 2 || bits == 4 ? UINT8_MAX / ((1U << bits) - 1) : 1;
}

#endif
