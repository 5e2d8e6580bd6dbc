#include <math.h>
#include <stdio.h>

#include "tests/decode/checks.h"

static struct bytes file;

static struct bytes with_header(uint8_t version, const char *header, struct bytes samples) {
    unsigned length_size = version == 1 ? 2 : 4;
    size_t start = round_up(8 + length_size + strlen(header), 64);
    file.size = 0;
    put_text(&file, "\x93NUMPY");
    put_little_endian(&file, version, 2);
    put_little_endian(&file, start - 8 - length_size, length_size);
    put_text(&file, header);
    while (file.size < start)
        put_text(&file, " ");
    put_bytes(&file, samples.data, samples.size);
    return file;
}

static struct bytes array(const char *descr, const char *shape, struct bytes samples) {
    char header[200];
    snprintf(header, sizeof header, "{'descr': '%s', 'fortran_order': False, 'shape': (%s), }",
             descr, shape);
    return with_header(1, header, samples);
}

static void every_type_in_both_byte_orders(void) {
    static const char *const codes[] = {"u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8"};
    for (enum sample_type type = 0; type < SAMPLE_TYPE_COUNT; type++)
        for (int big_endian = 0; big_endian < 2; big_endian++) {
            const struct sample_traits *traits = &sample_traits[type];
            double values[] = {traits->lowest, 1, traits->highest};
            struct bytes samples = {0};
            for (size_t index = 0; index < COUNT_OF(values); index++) {
                _Alignas(8) uint8_t sample[8] = {0};
                sample_write(type, sample, 0, values[index]);
                for (unsigned byte = 0; byte < traits->size; byte++)
                    put_bytes(&samples, &sample[big_endian ? traits->size - 1 - byte : byte], 1);
            }
            char descr[4];
            snprintf(descr, sizeof descr, "%c%s", big_endian ? '>' : '<', codes[type]);
            CU_ASSERT(decodes_to(array(descr, "1, 3", samples), 3, 1, 1, type));
            CU_ASSERT(samples_near(values, COUNT_OF(values), 0));
            CU_ASSERT_EQUAL(image.storage.data != NULL, big_endian && traits->size > 1);
            free(samples.data);
        }
}

static void every_half_float_is_exact(void) {
    struct bytes samples = {0};
    for (uint32_t half = 0; half <= UINT16_MAX; half++)
        put_big_endian(&samples, half, 2);
    CU_ASSERT_FATAL(decodes_to(array(">f2", "1, 65536", samples), 65536, 1, 1, SAMPLE_F32));
    size_t wrong = 0;
    for (uint32_t half = 0; half <= UINT16_MAX; half++) {
        int exponent = (int)(half >> 10 & 31), fraction = (int)(half & 1023);
        double expected = exponent == 31 ? INFINITY
                          : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                         : ldexp(fraction, -24);
        double found = image_sample(&image, half, 0, 0);
        wrong += exponent == 31 && fraction ? !isnan(found)
                                            : found != (half >> 15 ? -expected : expected);
    }
    CU_ASSERT_EQUAL(wrong, 0);
    free(samples.data);
    CU_ASSERT(decode(array("<f2", "1, 1", LITERAL("\0\x3c"))) && SAMPLES_ARE(1));
}

static void booleans_are_0_or_1(void) {
    CU_ASSERT(decodes_to(array("|b1", "3, 1", LITERAL("\0\1\377")), 1, 3, 1, SAMPLE_U8));
    CU_ASSERT(SAMPLES_ARE(0, 1, 1));
}

static void fortran_order_needs_no_copy(void) {
    for (uint8_t version = 1; version <= 3; version++) {
        with_header(version, "{\"shape\":(2L,3L,2L),'fortran_order':True,'descr':'u1'}",
                    LITERAL("\0\1\2\3\4\5\6\7\10\11\12\13"));
        CU_ASSERT(decodes_to(file, 3, 2, 2, SAMPLE_U8) && !image.storage.data);
        CU_ASSERT(SAMPLES_ARE(0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11));
    }
}

static void a_fourth_band_is_data(void) {
    CU_ASSERT(decodes_to(array("|u1", "1, 1, 4", LITERAL("abcd")), 1, 1, 4, SAMPLE_U8));
    CU_ASSERT_FALSE(image.has_alpha);
}

static void other_arrays_get_advice(void) {
    static const char *const cases[][3] = {
        {"<i8", "1, 1", "astype(numpy.int32)"},
        {"<c8", "1, 1", "'<c8'"},
        {"|O", "1, 1", "'|O'"},
        {"|u1", "8,", "1 dimension."},
        {"|u1", "", "0 dimensions"},
        {"|u1", "1, 2, 2, 2", "4 dimensions"},
        {"|u1", "3, 224, 224", "moveaxis"},
        {"|u1", "0, 4", "empty"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        CU_ASSERT(is_refused(array(cases[index][0], cases[index][1], LITERAL("01234567")),
                             ERROR_UNSUPPORTED_FORMAT, cases[index][2]));
    CU_ASSERT(is_refused(with_header(1, "{'descr': [('a', '|u1')]}", LITERAL("")),
                         ERROR_UNSUPPORTED_FORMAT, "structured"));
    CU_ASSERT(is_refused(with_header(4, "{}", LITERAL("")), ERROR_UNSUPPORTED_FORMAT, "version 4"));
}

static void damage_is_refused(void) {
    CU_ASSERT(every_cut_is_refused(array(">u2", "2, 2", LITERAL("01234567"))));
    CU_ASSERT(every_cut_is_refused(array("<f2", "2, 2", LITERAL("01234567"))));
    CU_ASSERT(is_refused_cheaply(array(">f8", "16000, 16000, 64", LITERAL("0"))));
    CU_ASSERT(is_refused(array("|u1", "-1, 1", LITERAL("0")), ERROR_CORRUPT_IMAGE, "header"));
    CU_ASSERT(is_refused(with_header(1, "{'descr': '|u1', 'shape': (1, 1)}", LITERAL("0")),
                         ERROR_CORRUPT_IMAGE, "header"));
}

CU_TestInfo tests[] = {
    TEST(every_type_in_both_byte_orders),
    TEST(every_half_float_is_exact),
    TEST(booleans_are_0_or_1),
    TEST(fortran_order_needs_no_copy),
    TEST(a_fourth_band_is_data),
    TEST(other_arrays_get_advice),
    TEST(damage_is_refused),
    CU_TEST_INFO_NULL,
};
