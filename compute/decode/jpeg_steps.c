#include "compute/decode/jpeg_steps.h"

enum { LONGEST_CODE = 16, LARGEST_DC_BITS = 11, LARGEST_AC_BITS = 10, SIXTEEN_ZEROS = 0xf0 };

// An AC symbol is a count of zeros and the bits of the value after them, or 0 to end the block.
static unsigned step_of(bool is_ac, unsigned length, unsigned symbol) {
    if (!is_ac)
        return symbol > LARGEST_DC_BITS ? NO_STEP : length + symbol + ONE_COEFFICIENT + ONE_STAGE;
    if (!symbol)
        return length + ONE_STAGE;
    unsigned zeros = symbol / 16, bits = symbol % 16;
    if (bits > LARGEST_AC_BITS || (!bits && symbol != SIXTEEN_ZEROS))
        return NO_STEP;
    return length + bits + (zeros + 1) * ONE_COEFFICIENT;
}

// The codes of each length count on from those before, doubled.
bool build_code_table(struct code_table *table, const JHUFF_TBL *codes, bool is_ac) {
    table->codes = codes;
    table->is_ac = is_ac;
    unsigned code = 0, index = 0, window = 0;
    for (unsigned length = 1; length <= LONGEST_CODE; length++) {
        if (length == WINDOW_BITS + 1) {
            table->first_long_code = code * 2;
            table->short_count = index;
        }
        code = code * 2 + codes->bits[length];
        if (code >= 1U << length)
            return false;
        for (unsigned count = codes->bits[length]; count--; index++) {
            unsigned step = step_of(is_ac, length, codes->huffval[index]);
            if (!is_ac && step == NO_STEP)
                return false;
            for (unsigned copies = WINDOWS >> length; copies--; window++) {
                table->steps[window] = step;
                table->code_lengths[window] = length;
            }
        }
    }
    for (; window < WINDOWS; window++) {
        table->steps[window] = NO_STEP;
        table->code_lengths[window] = LONGEST_CODE;
    }
    return true;
}

struct symbol find_symbol(const struct code_table *table, uint64_t bits) {
    size_t window = bits >> (64 - WINDOW_BITS);
    if (table->code_lengths[window] <= WINDOW_BITS)
        return (struct symbol){table->steps[window], table->code_lengths[window]};
    unsigned first = table->first_long_code, index = table->short_count;
    for (unsigned length = WINDOW_BITS + 1; length <= LONGEST_CODE; length++) {
        unsigned code = (unsigned)(bits >> (64 - length)), count = table->codes->bits[length];
        if (code - first < count)
            return (struct symbol){
                step_of(table->is_ac, length, table->codes->huffval[index + code - first]), length};
        index += count;
        first = (first + count) * 2;
    }
    return (struct symbol){NO_STEP, 0};
}

void join_steps(uint16_t joined[WINDOWS], const struct code_table *first,
                const struct code_table *ac) {
    unsigned block_end = (first->is_ac ? 1 : 2) * ONE_STAGE;
    for (unsigned window = 0; window < WINDOWS; window++) {
        unsigned step = first->steps[window];
        while (step < block_end) {
            unsigned used = step & BITS_MASK, rest = (window << used) % WINDOWS;
            unsigned longer = step + ac->steps[rest];
            if (used + ac->code_lengths[rest] > WINDOW_BITS ||
                (longer & COEFFICIENTS_MASK) >= DCTSIZE2 * ONE_COEFFICIENT)
                break;
            step = longer;
        }
        joined[window] = (step & BITS_MASK) > LONGEST_STEP ? NO_STEP : step;
    }
}

const uint8_t *unstuff(const uint8_t *from, const uint8_t *end, uint8_t *to, size_t *size) {
    for (;;) {
        const uint8_t *found = memchr(from, 0xff, end - from), *stop = found ? found : end;
        memcpy(to + *size, from, stop - from);
        *size += stop - from;
        if (end - stop < 2 || stop[1])
            return stop;
        to[(*size)++] = 0xff;
        from = stop + 2;
    }
}
