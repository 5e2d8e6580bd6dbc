#include "tests/decode/checks.h"
#include "tests/decode/jpeg_files.h"

enum { WIDTH = 16, HEIGHT = 8 };

static struct bytes file;

#define JPEG(...) write_jpeg(&file, (struct jpeg_recipe){WIDTH, HEIGHT, 100, .stored = __VA_ARGS__})

// Whether the halves have these colours, within the rounding of a colour transform.
static bool halves_are(const double left[3], const double right[3]) {
    double expected[WIDTH * HEIGHT * 3];
    for (size_t index = 0; index < COUNT_OF(expected); index++)
        expected[index] = (index / 3 % WIDTH < WIDTH / 2 ? left : right)[index % 3];
    return samples_near(expected, COUNT_OF(expected), 1);
}

static uint8_t *find_marker(const char *marker) {
    return memmem(file.data, file.size, marker, 2);
}

static void insert(const uint8_t *place, int value, size_t count) {
    size_t offset = place - file.data, rest = file.size - offset;
    extend(&file, count);
    memmove(file.data + offset + count, file.data + offset, rest);
    memset(file.data + offset, value, count);
}

static void every_coding_gives_rgb(void) {
    for (int variant = 0; variant < 8; variant++) {
        JPEG(variant & 1 ? JCS_RGB : JCS_YCbCr, {200, 100, 50}, {10, 20, 230},
             .is_progressive = variant & 2, .is_arithmetic = variant & 4);
        CU_ASSERT(decodes_to(file, WIDTH, HEIGHT, 3, SAMPLE_U8));
        CU_ASSERT(halves_are((double[]){200, 100, 50}, (double[]){10, 20, 230}));
        CU_ASSERT(survives_small_budgets(file));
    }
}

static void orientation_6_puts_the_left_half_on_top(void) {
    JPEG(JCS_GRAYSCALE, {255}, {0}, .orientation = 6);
    CU_ASSERT(decodes_to(file, HEIGHT, WIDTH, 1, SAMPLE_U8) && image.orientation == 6);
    double expected[WIDTH * HEIGHT];
    for (size_t index = 0; index < COUNT_OF(expected); index++)
        expected[index] = index < COUNT_OF(expected) / 2 ? 255 : 0;
    CU_ASSERT(samples_near(expected, COUNT_OF(expected), 0));
}

static void no_ink_is_white(void) {
    static const double white[] = {255, 255, 255}, tinted[] = {50, 100, 200};
    CU_ASSERT(decode(JPEG(JCS_CMYK, {255, 255, 255, 255}, {64, 128, 255, 200})));
    CU_ASSERT(halves_are(white, tinted) && !image.has_alpha);
    CU_ASSERT(decode(JPEG(JCS_YCCK, {255, 255, 255, 255}, {64, 128, 255, 200})));
    CU_ASSERT(halves_are(white, tinted));
    CU_ASSERT(decode(JPEG(JCS_CMYK, {0}, {191, 127, 0, 55}, .lacks_adobe_marker = true)));
    CU_ASSERT(halves_are(white, tinted) && survives_small_budgets(file));
}

static void every_cut_is_corrupt(void) {
    for (int variant = 0; variant < 4; variant++)
        CU_ASSERT(every_cut_is_refused(JPEG(JCS_YCbCr, .is_noise = true, .orientation = 3,
                                            .is_progressive = variant & 1,
                                            .is_arithmetic = variant & 2)));
}

static void an_end_marker_does_not_mend_a_cut(void) {
    JPEG(JCS_YCbCr, .is_noise = true);
    file.size -= 100;
    put_text(&file, "\xff\xd9");
    CU_ASSERT(is_refused(file, ERROR_CORRUPT_IMAGE, "premature end"));

    static const jpeg_scan_info scans[] = {{1, {0}, 0, 63, 0, 0}, {2, {1, 2}, 0, 63, 0, 0}};
    JPEG(JCS_YCbCr, .scans = scans, .scan_count = 2);
    uint8_t *rest = find_marker("\xff\xda") + 2;
    uint8_t *second_scan = memmem(rest, file.data + file.size - rest, "\xff\xda", 2);
    second_scan[1] = JPEG_EOI;
    CU_ASSERT(is_refused(file, ERROR_CORRUPT_IMAGE, "component 1"));
}

static void padding_is_harmless_but_leftover_data_is_not(void) {
    JPEG(JCS_RGB, {1, 2, 3}, {4, 5, 6});
    insert(find_marker("\xff\xdb"), 'x', 100);
    insert(find_marker("\xff\xd9"), 0, 100);
    put_text(&file, "trailing bytes");
    CU_ASSERT(decode(file) && halves_are((double[]){1, 2, 3}, (double[]){4, 5, 6}));
    insert(find_marker("\xff\xd9"), 'x', 100);
    CU_ASSERT(is_refused(file, ERROR_CORRUPT_IMAGE, "extraneous"));
}

static void scans_are_capped(void) {
    jpeg_scan_info scans[101];
    for (int index = 0; index < 101; index++)
        scans[index] = (jpeg_scan_info){1, {index % 3}, index / 3, index / 3, 0, 0};
    CU_ASSERT(decode(JPEG(JCS_YCbCr, .scans = scans, .scan_count = 100)));
    CU_ASSERT(is_refused(JPEG(JCS_YCbCr, .scans = scans, .scan_count = 101), ERROR_TOO_LARGE,
                         "100 scans"));
}

static void headers_that_cannot_be_met_are_refused(void) {
    enum { PRECISION_AT = 4, HEIGHT_AT, WIDTH_AT = 7 };
    static const char *const frames[] = {"\xff\xc0", "\xff\xc2", "\xff\xc9"};
    for (int variant = 0; variant < 3; variant++) {
        JPEG(JCS_YCbCr, .is_progressive = variant == 1, .is_arithmetic = variant == 2);
        uint8_t *frame = find_marker(frames[variant]);
        frame[HEIGHT_AT] = frame[WIDTH_AT] = 60;
        CU_ASSERT(is_refused_cheaply(file));
        frame[HEIGHT_AT] = frame[WIDTH_AT] = 200;
        CU_ASSERT(is_refused(file, ERROR_TOO_LARGE, "51216x51208"));
        frame[PRECISION_AT] = 11;
        CU_ASSERT(is_refused(file, ERROR_UNSUPPORTED_FORMAT, "precision 11"));
    }
}

CU_TestInfo tests[] = {
    TEST(every_coding_gives_rgb),
    TEST(orientation_6_puts_the_left_half_on_top),
    TEST(no_ink_is_white),
    TEST(every_cut_is_corrupt),
    TEST(an_end_marker_does_not_mend_a_cut),
    TEST(padding_is_harmless_but_leftover_data_is_not),
    TEST(scans_are_capped),
    TEST(headers_that_cannot_be_met_are_refused),
    CU_TEST_INFO_NULL,
};
