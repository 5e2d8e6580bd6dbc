// Numbers as JSON text, against the C library.
#include "api/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/harness/suite.h"

enum { NUMBERS_PER_ROUND = 2000 };

// From the first digit that is not 0 to the last, before any exponent.
static int significant_digits(const char *text) {
    int count = 0, significant = 0;
    for (; *text && *text != 'e'; text++) {
        count += *text >= '0' && *text <= '9' && (count || *text != '0');
        significant = *text >= '1' && *text <= '9' ? count : significant;
    }
    return significant;
}

static int fewest_digits(double value) {
    char text[NUMBER_BYTES];
    for (int digits = 1;; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            return digits;
    }
}

static void check_real(double value) {
    char text[NUMBER_BYTES + 1], *end;
    *print_real(text, value) = 0;
    const char *digits = text + (*text == '-');
    bool is_json = strspn(text, "0123456789+-.e") == strlen(text) && *digits != '.' &&
                   (*digits != '0' || strspn(digits, "0123456789") == 1);
    // Integers are printed in full, and subnormals with 15 digits or more.
    bool in_full = !isnormal(value) || (fabs(value) < 0x1p63 && value == floor(value));
    if (!is_json || strtod(text, &end) != value || *end ||
        (!in_full && significant_digits(text) > fewest_digits(value)))
        fail("%.17g (%a) is printed as %s", value, value, text);
}

static void random_reals(void) {
    for (int left = NUMBERS_PER_ROUND; left; left--) {
        uint64_t bits = random_bits();
        double any, decimal = random_size(1000000000) / pow(10, random_below(25));
        memcpy(&any, &bits, sizeof any);
        check_real(isfinite(any) ? any : 0);
        check_real(ldexp(random_unit() - 0.5, (int)random_below(120) - 54));
        check_real(decimal);
        check_real(nextafter(decimal, one_in(2) ? 0 : INFINITY));
    }
}

static void check_neighbors(double value) {
    check_real(value);
    check_real(nextafter(value, 0));
    check_real(-nextafter(value, DBL_MAX));
}

static void boundary_reals(void) {
    for (int exponent = -1074; exponent <= 1023; exponent++)
        check_neighbors(ldexp(1, exponent));
    for (int exponent = -323; exponent <= 308; exponent++)
        check_neighbors(pow(10, exponent));
    check_neighbors(DBL_MAX);
}

static void expect_text(char *text, char *end, const char *want) {
    *end = 0;
    if (strcmp(text, want) != 0)
        fail("%s is printed as %s", want, text);
}

static void special_reals(void) {
    char text[NUMBER_BYTES + 1];
    expect_text(text, print_real(text, NAN), "null");
    expect_text(text, print_real(text, -INFINITY), "null");
    expect_text(text, print_real(text, 5000000000000001), "5000000000000001");
    expect_text(text, print_real(text, -0.1), "-0.1");
    expect_text(text, print_real(text, 0.0001), "0.0001");
    expect_text(text, print_real(text, -1.25e-7), "-1.25e-07");
    expect_text(text, print_real(text, 3e-12), "3e-12");
}

static void check_integer(int128 value) {
    char text[NUMBER_BYTES + 1], digits[NUMBER_BYTES] = "", *want = digits + NUMBER_BYTES - 1;
    for (int128 left = value; left || !*want; left /= 10)
        *--want = (char)('0' + abs((int)(left % 10)));
    if (value < 0)
        *--want = '-';
    expect_text(text, print_integer(text, value), want);
    if (value >= 0 && value <= UINT64_MAX)
        expect_text(text, print_unsigned(text, (uint64_t)value), want);
}

static void integers(void) {
    const int128 highest = (int128)(~(uint128)0 >> 1);
    check_integer(highest);
    check_integer(-highest - 1);
    for (int128 power = 1; power <= highest / 10; power *= 10) {
        check_integer(power - 1);
        check_integer(power * 10);
        check_integer(-power - 1);
    }
    for (int left = NUMBERS_PER_ROUND; left; left--) {
        uint128 bits = (uint128)random_bits() << 64;
        bits |= random_bits();
        check_integer((int128)bits >> random_below(128));
    }
}

const struct test number_tests[] = {
    {"random_reals", random_reals, 10},
    {"boundary_reals", boundary_reals, 0},
    {"special_reals", special_reals, 0},
    {"integers", integers, 10},
    {0},
};
