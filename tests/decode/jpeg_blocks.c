// The Huffman decoder that stands in for libjpeg's, against that one.
#include "tests/decode/checks.h"
#include "tests/decode/jpeg_coefficients.h"
#include "tests/decode/jpeg_files.h"

static struct bytes file;

#define JPEG(...)                                                                                  \
    write_jpeg(&file, (struct jpeg_recipe){333, 203, .is_noise = true, .quality = __VA_ARGS__})

static void every_layout_is_read(void) {
    static const struct {
        J_COLOR_SPACE stored;
        int across, down;
    } layouts[] = {{JCS_GRAYSCALE, 1, 1}, {JCS_GRAYSCALE, 2, 2}, {JCS_YCbCr, 1, 1},
                   {JCS_YCbCr, 2, 1},     {JCS_YCbCr, 2, 2},     {JCS_YCbCr, 4, 2},
                   {JCS_RGB, 1, 1},       {JCS_YCCK, 1, 2}};
    for (size_t index = 0; index < COUNT_OF(layouts); index++)
        for (int variant = 0; variant < 6; variant++)
            CU_ASSERT(BOTH_READ == compare_coefficients(JPEG(
                                       (int[]){5, 85, 100}[variant % 3], layouts[index].stored,
                                       .across = layouts[index].across, .down = layouts[index].down,
                                       .restart_interval = (int[]){0, 1, 50, 9999}[random_below(4)],
                                       .is_optimized = variant & 1)));
}

// Of any size up to this many bits, and often the least or the greatest of its size.
static JCOEF random_coefficient(unsigned most_bits) {
    int least = 1 << random_below(most_bits);
    int value = least + (int[]){0, least - 1, (int)random_below(least)}[random_below(3)];
    return (JCOEF)(random_below(2) ? value : -value);
}

// From empty to full, with runs of any length and with the last coefficient set or not.
static void fill_at_random(JCOEF *block) {
    unsigned rarity = 1 << random_below(8), most_bits = 1 + random_below(10);
    for (int index = 0; index < DCTSIZE2; index++)
        if (!random_below(index == DCTSIZE2 - 1 ? 2 : rarity))
            block[index] = random_coefficient(most_bits);
}

// The longest units that there are, with many bytes of 0xff.
static void fill_to_the_limit(JCOEF *block) {
    for (int index = 0; index < DCTSIZE2; index++)
        block[index] = random_below(2) ? 1023 : -1023;
}

static void every_symbol_is_read(void) {
    for (int variant = 0; variant < 8; variant++)
        CU_ASSERT(BOTH_READ ==
                  compare_coefficients(
                      JPEG(100, JCS_YCbCr, .across = 4, .down = 2, .is_optimized = variant & 1,
                           .restart_interval = variant & 2,
                           .fill_block = variant & 4 ? fill_to_the_limit : fill_at_random)));
}

static void other_codings_are_declined(void) {
    static const jpeg_scan_info scans[] = {{1, {0}, 0, 63, 0, 0}, {2, {1, 2}, 0, 63, 0, 0}};
    CU_ASSERT(LIBJPEG_READS == compare_coefficients(JPEG(90, JCS_YCbCr, .is_progressive = true)));
    CU_ASSERT(LIBJPEG_READS == compare_coefficients(JPEG(90, JCS_YCbCr, .is_arithmetic = true)));
    CU_ASSERT(LIBJPEG_READS ==
              compare_coefficients(JPEG(90, JCS_YCbCr, .scans = scans, .scan_count = 2)));
}

static void padding_is_left_for_libjpeg_to_judge(void) {
    for (size_t count = 1; count < 50000; count *= 6) {
        JPEG(90, JCS_YCbCr);
        file.size -= 2;
        for (size_t index = 0; index < count; index++)
            put_bytes(&file, "\xff", 2);
        put_text(&file, "\xff\xff\xd9 and more");
        CU_ASSERT(BOTH_READ == compare_coefficients(file));
        CU_ASSERT(count <= 6 ? decode(file) : is_refused(file, ERROR_CORRUPT_IMAGE, "extraneous"));
    }
}

// libjpeg ends a block at any symbol with no value but that for sixteen zeros.
static void an_oddity_is_read_again_by_libjpeg(void) {
    struct image regular;
    JPEG(90, JCS_GRAYSCALE);
    CU_ASSERT_FATAL(decode_image(file.data, file.size, &options, &regular, &error));
    uint8_t *first_ac_symbols = memmem(file.data, file.size, "\x01\x02\x03\x00\x04\x11", 6);
    first_ac_symbols[3] = 0x30;
    CU_ASSERT(LIBJPEG_READS == compare_coefficients(file));
    CU_ASSERT(decode(file) && memcmp(image.origin, regular.origin, image_bytes(&regular)) == 0);
    image_release(&regular);
}

static void damage_is_never_read_differently(void) {
    unsigned counts[DISAGREE + 1] = {0};
    for (int variant = 0; variant < 4; variant++) {
        JPEG(70, JCS_YCbCr, .across = 2, .down = 2, .restart_interval = variant & 1 ? 21 : 0,
             .is_optimized = variant & 2);
        for (int trial = 0; trial < 100; trial++) {
            struct bytes damaged = damage_jpeg(file, trial);
            enum verdict verdict = compare_coefficients(damaged);
            counts[verdict]++;
            CU_ASSERT(verdict != NEITHER_READS || (!decode(damaged) && error.code));
            free(damaged.data);
        }
    }
    CU_ASSERT(!counts[DISAGREE] && counts[BOTH_READ] > 50 && counts[NEITHER_READS] > 50);
}

CU_TestInfo tests[] = {
    TEST(every_layout_is_read),
    TEST(every_symbol_is_read),
    TEST(other_codings_are_declined),
    TEST(padding_is_left_for_libjpeg_to_judge),
    TEST(an_oddity_is_read_again_by_libjpeg),
    TEST(damage_is_never_read_differently),
    CU_TEST_INFO_NULL,
};
