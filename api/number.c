#include "api/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const uint64_t TEN_TO_19 = UINT64_C(10000000000000000000);

static int digit_count(uint64_t value) {
    int count = 1;
    for (; value >= 10000; value /= 10000)
        count += 4;
    return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

// The last `count` digits of `value`, with leading zeros.
static char *print_digits(char *text, uint64_t value, int count) {
#define DECADE(d) #d "0" #d "1" #d "2" #d "3" #d "4" #d "5" #d "6" #d "7" #d "8" #d "9"
    static const char pairs[] = DECADE(0) DECADE(1) DECADE(2) DECADE(3) DECADE(4) DECADE(5)
        DECADE(6) DECADE(7) DECADE(8) DECADE(9);
    int left = count;
    for (; left >= 2; left -= 2, value /= 100)
        memcpy(text + left - 2, pairs + 2 * (value % 100), 2);
    if (left)
        *text = (char)('0' + value % 10);
    return text + count;
}

char *print_unsigned(char *text, uint64_t value) {
    return print_digits(text, value, digit_count(value));
}

char *print_integer(char *text, int128 value) {
    uint128 size = value < 0 ? -(uint128)value : (uint128)value;
    if (value < 0)
        *text++ = '-';
    if (size <= UINT64_MAX)
        return print_unsigned(text, (uint64_t)size);
    text = print_unsigned(text, (uint64_t)(size / TEN_TO_19));
    return print_digits(text, (uint64_t)(size % TEN_TO_19), 19);
}

static uint128 power_of_ten(int exponent) {
    uint128 power = 1;
    for (; exponent >= 4; exponent -= 4)
        power *= 10000;
    while (exponent--)
        power *= 10;
    return power;
}

// For 0.001 <= size < 2^52 that is not whole. There, 128 bits hold the interval of reals that round
// to it, scaled to 18 digits or so. Digits are dropped while the interval still holds a number.
static char *print_fraction(char *text, double size) {
    int exponent;
    uint64_t mantissa = (uint64_t)(frexp(size, &exponent) * 0x1p53);
    int shift = 55 - exponent, decimals = 17 - (int)floor(exponent * 0.30103);
    uint128 scale = power_of_ten(decimals), scaled = 4 * mantissa * scale;
    uint64_t below = mantissa == UINT64_C(1) << 52 ? 1 : 2;
    uint64_t low = (uint64_t)((scaled - below * scale) >> shift) + 1;
    uint64_t high = (uint64_t)((scaled + 2 * scale - 1) >> shift);
    uint64_t twice = (uint64_t)(scaled >> (shift - 1));
    for (; (low + 9) / 10 <= high / 10; decimals--) {
        low = (low + 9) / 10;
        high /= 10;
        twice /= 10;
    }
    uint64_t digits = LESSER(GREATER((twice + 1) / 2, low), high), whole = (uint64_t)size;
    text = print_unsigned(text, whole);
    *text++ = '.';
    return print_digits(text, digits, decimals);
}

char *print_real(char *text, double value) {
    double size = fabs(value);
    if (!isfinite(value))
        return mempcpy(text, "null", 4);
    if (size < 0x1p63 && value == (double)(int64_t)value)
        return print_integer(text, (int64_t)value);
    if (size >= 0.001 && size < 0x1p52) {
        *text = '-';
        return print_fraction(text + (value < 0), size);
    }
    for (int precision = 15;; precision++) {
        int length = snprintf(text, NUMBER_BYTES, "%.*g", precision, value);
        if (precision == 17 || strtod(text, NULL) == value)
            return text + length;
    }
}
