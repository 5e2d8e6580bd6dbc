#include "tests/decode/checks.h"

static void other_formats_are_refused_by_name(void) {
    const struct {
        struct bytes file;
        const char *words;
    } cases[] = {
        {LITERAL("\0\0\0\030ftypheic\0\0\0\0mif1heic"), "HEIC is not read"},
        {LITERAL("\0\0\0\034ftypavif\0\0\0\0avifmif1"), "AVIF is not read"},
        {LITERAL("GIF89a\1\0\1\0"), "GIF is not read"},
        {LITERAL("%PDF-1.7\n"), "PDF is not read"},
        {LITERAL("<svg xmlns='http://www.w3.org/2000/svg'/>"), "SVG is not read"},
        {LITERAL("\xef\xbb\xbf<?xml version='1.0'?>\n<!-- a -->\n<svg/>"), "SVG is not read"},
        {LITERAL("PK\3\4"), ".npz is not read"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++) {
        struct bytes file = cases[index].file;
        CU_ASSERT(is_refused(file, ERROR_UNSUPPORTED_FORMAT, cases[index].words));
        CU_ASSERT_PTR_NOT_NULL(strstr(error.detail, "PNG, JPEG, TIFF, WebP, BMP, PNM or .npy"));
        CU_ASSERT(decode_recognizes(file.data, file.size));
    }
}

static void empty_and_unknown_bodies_say_so(void) {
    CU_ASSERT(is_refused(LITERAL(""), ERROR_UNSUPPORTED_FORMAT, "empty"));
    CU_ASSERT(is_refused(LITERAL("photo.png"), ERROR_UNSUPPORTED_FORMAT, "9 bytes"));
    CU_ASSERT(is_refused(LITERAL("BMW is a maker of cars"), ERROR_UNSUPPORTED_FORMAT, "no known"));
    CU_ASSERT(is_refused(LITERAL("P5=7"), ERROR_UNSUPPORTED_FORMAT, "no known"));
    CU_ASSERT_FALSE(decode_recognizes(NULL, 0));
}

static void the_names_are_listed(void) {
    static const char *const names[] = {"raw", "png", "jpeg", "tiff", "webp", "bmp", "pnm", "npy"};
    for (size_t index = 0; index < COUNT_OF(names); index++)
        CU_ASSERT_STRING_EQUAL(decode_format_name(index), names[index]);
    CU_ASSERT_PTR_NULL(decode_format_name(COUNT_OF(names)));
    CU_ASSERT_PTR_NULL(decode_format_name(SIZE_MAX));
}

static void the_pixel_limit_is_inclusive(void) {
    options.max_pixels = 6;
    CU_ASSERT(decodes_to(LITERAL("P5 3 2 255 abcdef"), 3, 2, 1, SAMPLE_U8));
    CU_ASSERT(is_refused(LITERAL("P5 7 1 255 abcdefg"), ERROR_TOO_LARGE, "7x1"));
    CU_ASSERT(is_refused(LITERAL("P5 4294967296 4294967296 255 "), ERROR_TOO_LARGE, "limit is 6"));
}

static void most_formats_have_one_page(void) {
    CU_ASSERT(decode(LITERAL("P5 1 1 255 a")) && image.pages == 1 && image.orientation == 1);
    options.page = 1;
    CU_ASSERT(is_refused(LITERAL("P5 1 1 255 a"), ERROR_INVALID_PARAMETER, "has 1 page,"));
}

CU_TestInfo tests[] = {
    TEST(other_formats_are_refused_by_name),
    TEST(empty_and_unknown_bodies_say_so),
    TEST(the_names_are_listed),
    TEST(the_pixel_limit_is_inclusive),
    TEST(most_formats_have_one_page),
    CU_TEST_INFO_NULL,
};
