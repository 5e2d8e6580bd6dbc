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

static uint128 power_of_five(int exponent) {
    static const uint32_t small[] = {1, 5, 25, 125, 625, 3125, 15625, 78125};
    static const uint64_t large[] = {1, 390625, 152587890625, 59604644775390625};
    return (uint128)small[exponent % 8] * large[exponent / 8];
}

// The numbers from `low` to `high` read back as one double, which is `twice` / 2, rounded down.
struct interval {
    uint64_t low, high, twice;
    int decimals;
};

SHARED void drop_digits(struct interval *interval, uint64_t power, int count) {
    uint64_t low = (interval->low + power - 1) / power, high = interval->high / power;
    if (low <= high)
        *interval =
            (struct interval){low, high, interval->twice / power, interval->decimals - count};
}

// As in 1.25e-07.
static char *print_with_exponent(char *text, uint64_t digits, int decimals) {
    int count = digit_count(digits);
    char *end = print_digits(text + 1, digits, count);
    text[0] = text[1];
    text[1] = '.';
    unsigned exponent = (unsigned)(decimals - count + 1);
    return print_digits(stpcpy(count > 1 ? end : text + 1, "e-"), exponent, 2);
}

// For 2^-47 <= size < 2^52 that is not whole. There, 128 bits hold the interval of reals that round
// to it, scaled to 18 digits or so. Digits are dropped while the interval still holds a number.
static char *print_fraction(char *text, double size) {
    const uint64_t leading_bit = UINT64_C(1) << 52;
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    uint64_t mantissa = bits % leading_bit + leading_bit, below = bits % leading_bit ? 2 : 1;
    int exponent = (int)(bits >> 52) - 1022;
    int decimals = 17 - (exponent * 19728 >> 16); // That is the floor of exponent * log10(2).
    int shift = 55 - exponent - decimals;
    uint128 scale = power_of_five(decimals), scaled = 4 * mantissa * scale;
    struct interval interval = {(uint64_t)((scaled - below * scale) >> shift) + 1,
                                (uint64_t)((scaled + 2 * scale - 1) >> shift),
                                (uint64_t)(scaled >> (shift - 1)), decimals};
    drop_digits(&interval, 10000000000000000, 16);
    drop_digits(&interval, 100000000, 8);
    drop_digits(&interval, 10000, 4);
    drop_digits(&interval, 100, 2);
    drop_digits(&interval, 10, 1);
    uint64_t digits = LESSER(GREATER((interval.twice + 1) / 2, interval.low), interval.high);
    if (size < 0.0001)
        return print_with_exponent(text, digits, interval.decimals);
    text = print_unsigned(text, (uint64_t)(int64_t)size);
    *text++ = '.';
    return print_digits(text, digits, interval.decimals);
}

char *print_real(char *text, double value) {
    double size = fabs(value);
    if (!isfinite(value))
        return mempcpy(text, "null", 4);
    if (size < 0x1p63 && value == (double)(int64_t)value)
        return print_integer(text, (int64_t)value);
    if (size >= 0x1p-47 && size < 0x1p52) {
        *text = '-';
        return print_fraction(text + (value < 0), size);
    }
    for (int precision = 15;; precision++) {
        int length = snprintf(text, NUMBER_BYTES, "%.*g", precision, value);
        if (precision == 17 || strtod(text, NULL) == value)
            return text + length;
    }
}
