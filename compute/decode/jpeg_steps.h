// The symbols of a JPEG's sequential scan: its bytes as plain bits, and its Huffman tables as steps
// over those bits.
#ifndef PIXGAUGE_DECODE_JPEG_STEPS_H
#define PIXGAUGE_DECODE_JPEG_STEPS_H

#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include "compute/base/common.h"

enum { WINDOW_BITS = 11, WINDOWS = 1 << WINDOW_BITS };

// Codes and values together. A step from a table takes at most LONGEST_STEP bits.
enum { LONGEST_SYMBOL = 27, LONGEST_STEP = 21 };

// A step is three counts in one number, so that one addition takes it: bits, coefficients and
// stages. A block has two stages, one for its DC coefficient and one for the rest.
enum { ONE_COEFFICIENT = 1 << 6, ONE_STAGE = 1 << 14 };
enum { BITS_MASK = ONE_COEFFICIENT - 1, COEFFICIENTS_MASK = ONE_STAGE - ONE_COEFFICIENT };

// A step that no block has room for.
enum { NO_STEP = (DCTSIZE2 + 1) * ONE_COEFFICIENT };

struct code_table {
    const JHUFF_TBL *codes;
    bool is_ac;
    unsigned first_long_code, short_count; // Long codes are those that no window holds.
    uint16_t steps[WINDOWS];               // Over the symbol that each window begins with.
    uint8_t code_lengths[WINDOWS];
};

// False if libjpeg would refuse the codes.
bool build_code_table(struct code_table *table, const JHUFF_TBL *codes, bool is_ac);

// A code, and then the bits of a value.
struct symbol {
    unsigned step; // NO_STEP if the bits are no symbol.
    unsigned code_length;
};

// The one at the top of `bits`.
struct symbol find_symbol(const struct code_table *table, uint64_t bits);

// For each window, the step over a symbol of `first` and the symbols of `ac` that follow it in its
// block, as far as their codes lie in the window. NO_STEP where the first is long or is no symbol.
void join_steps(uint16_t joined[WINDOWS], const struct code_table *first,
                const struct code_table *ac);

// Appends to the `size` bytes at `to` those from `from` on, without the zero that follows each
// 0xff. Returns where it stopped: at `end`, or at an 0xff that is a marker's or the last byte.
const uint8_t *unstuff(const uint8_t *from, const uint8_t *end, uint8_t *to, size_t *size);

// The top 57 bits or more are those from `place` on.
SHARED uint64_t bits_at(const uint8_t *data, size_t place) {
    uint64_t word;
    memcpy(&word, data + place / 8, sizeof word);
    return __builtin_bswap64(word) << place % 8;
}

#endif
