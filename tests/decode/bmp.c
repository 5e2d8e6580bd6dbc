#include <math.h>

#include "tests/decode/checks.h"

enum { PLAIN, RUNS_8, RUNS_4, FIELDS, EMBEDDED_JPEG };

struct header {
    int32_t width, height;
    uint16_t bits;
    uint32_t compression, size;
    uint32_t masks[4];
};

static struct bytes file;

// Index i has the colour (i, 10 + i, 20 + i).
static struct bytes bitmap(struct header header, struct bytes pixels) {
    uint32_t size = header.size ? header.size : 40;
    unsigned side_bytes = size == 12 ? 2 : 4;
    file.size = 0;
    put_text(&file, "BM");
    memset(extend(&file, 12), 0, 12);
    put_little_endian(&file, size, 4);
    put_little_endian(&file, header.width, side_bytes);
    put_little_endian(&file, header.height, side_bytes);
    put_little_endian(&file, 1, 2);
    put_little_endian(&file, header.bits, 2);
    if (size >= 40) {
        put_little_endian(&file, header.compression, 4);
        memset(extend(&file, 20), 0, 20);
    }
    if (header.compression == FIELDS)
        put_bytes(&file, header.masks, size == 40 ? 12 : 16);
    while (file.size < 14 + size)
        put_little_endian(&file, 0, 1);
    for (unsigned index = 0; header.bits <= 8 && index < LESSER(4, 1U << header.bits); index++)
        put_little_endian(&file, 0x000a14 + index * 0x010101, size == 12 ? 3 : 4);
    file.data[10] = (uint8_t)file.size;
    put_bytes(&file, pixels.data, pixels.size);
    return file;
}

#define BITMAP(pixels, ...) bitmap((struct header){.width = __VA_ARGS__}, LITERAL(pixels))
#define COLOR(index) (index), 10 + (index), 20 + (index)

static void whole_bytes_need_no_copy(void) {
    CU_ASSERT(decodes_to(BITMAP("\3\2\1x\6\5\4", 1, 2, 24), 1, 2, 3, SAMPLE_U8));
    CU_ASSERT(SAMPLES_ARE(4, 5, 6, 1, 2, 3) && !image.storage.data);
    CU_ASSERT(every_cut_is_refused(file));
    CU_ASSERT(decode(BITMAP("\3\2\1x\6\5\4x", 1, -2, 24)) && SAMPLES_ARE(1, 2, 3, 4, 5, 6));
}

static void only_a_mask_declares_alpha(void) {
    CU_ASSERT(decode(BITMAP("\3\2\1\0\6\5\4\0", 2, 1, 32)) && SAMPLES_ARE(1, 2, 3, 4, 5, 6));
    BITMAP("\3\2\1\4", 1, 1, 32, FIELDS, 124, {0xff0000, 0xff00, 0xff, 0xff000000});
    CU_ASSERT(decode(file) && SAMPLES_ARE(1, 2, 3, 4) && image.has_alpha);
    BITMAP("\4\3\2\1", 1, 1, 32, FIELDS, 108, {0xff000000, 0xff0000, 0xff00, 0xff});
    CU_ASSERT(decode(file) && SAMPLES_ARE(1, 2, 3, 4) && image.has_alpha && !image.storage.data);
    BITMAP("\1\2\3\4", 1, 1, 32, FIELDS, 40, {0xff, 0xff00, 0xff0000});
    CU_ASSERT(decode(file) && SAMPLES_ARE(1, 2, 3) && !image.has_alpha && !image.storage.data);
}

static void narrow_fields_are_scaled_and_wide_ones_kept(void) {
    CU_ASSERT(decode(BITMAP("\xff\x7f\x10\0", 2, 1, 16)) && SAMPLES_ARE(255, 255, 255, 0, 0, 132));
    BITMAP("\xe0\x07\0\xf8", 2, 1, 16, FIELDS, 40, {0xf800, 0x7e0, 0x1f});
    CU_ASSERT(decode(file) && SAMPLES_ARE(0, 255, 0, 255, 0, 0));
    CU_ASSERT(every_cut_is_refused(file));
    BITMAP("\xff\x07\x20\0", 1, 1, 32, FIELDS, 40, {0x3ff00000, 0xffc00, 0x3ff});
    CU_ASSERT(decodes_to(file, 1, 1, 3, SAMPLE_U16) && SAMPLES_ARE(2, 1, 1023));
}

static void every_value_of_every_field_is_rounded(void) {
    for (uint32_t variant = 0; variant < 3 * 8; variant++) {
        uint32_t top = (2U << variant % 8) - 1, full = variant < 16 ? UINT8_MAX : UINT16_MAX;
        uint16_t bits = variant < 8 ? 16 : 32;
        uint32_t blue = full == UINT8_MAX ? 1 << 12 : 0x3ff << 12;
        struct bytes pixels = {0};
        double expected[3 * 256] = {0};
        for (uint32_t value = 0; value <= top; value++) {
            put_little_endian(&pixels, value << 3 | 1, bits / 8);
            expected[3 * value] = top == UINT8_MAX ? value : round((double)value * full / top);
            expected[3 * value + 1] = full;
        }
        bitmap((struct header){(int32_t)top + 1, 1, bits, FIELDS, 40, {top << 3, 1, blue}}, pixels);
        CU_ASSERT(decode(file) && samples_near(expected, 3 * (top + 1), 0));
        free(pixels.data);
    }
}

static void palettes_become_rgb(void) {
    CU_ASSERT(decode(BITMAP("\x80", 2, 1, 1)) && SAMPLES_ARE(COLOR(1), COLOR(0)));
    CU_ASSERT(decode(BITMAP("\xe0", 2, 1, 2)) && SAMPLES_ARE(COLOR(3), COLOR(2)));
    CU_ASSERT(decode(BITMAP("\x21", 2, 1, 4, PLAIN, 12)) && SAMPLES_ARE(COLOR(2), COLOR(1)));
    CU_ASSERT(survives_small_budgets(file));
    CU_ASSERT(decode(BITMAP("\1xxx\3", 1, 2, 8)) && SAMPLES_ARE(COLOR(3), COLOR(1)));
}

static void runs_repeat_copy_and_jump(void) {
    BITMAP("\2\1\0\0\0\3\1\2\3\0\0\0\0\2\2\0\5\2\0\1", 3, -3, 8, RUNS_8);
    CU_ASSERT(decode(file) && SAMPLES_ARE(COLOR(1), COLOR(1), COLOR(0), COLOR(1), COLOR(2),
                                          COLOR(3), COLOR(0), COLOR(0), COLOR(2)));
    CU_ASSERT(every_cut_is_refused(file));
    BITMAP("\3\x12\0\3\x32\x10\0\1", 6, 1, 4, RUNS_4);
    CU_ASSERT(decode(file) &&
              SAMPLES_ARE(COLOR(1), COLOR(2), COLOR(1), COLOR(3), COLOR(2), COLOR(1)));
    CU_ASSERT(decode(BITMAP("\xff\x12\0\1", 19, 1, 4, RUNS_4)));
    for (uint32_t x = 0; x < 19; x++)
        CU_ASSERT(image_sample(&image, x, 0, 0) == 1 + x % 2);
}

static void damage_is_refused(void) {
    CU_ASSERT(is_refused(BITMAP("\0\0\1\1\0\1", 1, 1, 8, RUNS_8), ERROR_CORRUPT_IMAGE, "past row"));
    CU_ASSERT(is_refused(BITMAP("abcd", -1, 1, 24), ERROR_CORRUPT_IMAGE, "width is -1"));
    CU_ASSERT(is_refused(BITMAP("abcd", 1, INT32_MIN, 24), ERROR_TOO_LARGE, "1x2147483648"));
    CU_ASSERT(
        is_refused(BITMAP("abcd", 1, 1, 16, FIELDS, 40, {5, 2, 8}), ERROR_CORRUPT_IMAGE, "0x5"));
    CU_ASSERT(is_refused(BITMAP("abcd", 1, 1, 24, EMBEDDED_JPEG), ERROR_UNSUPPORTED_FORMAT,
                         "compression 4"));
    CU_ASSERT(is_refused_cheaply(BITMAP("\0\1", 16000, 16000, 8, RUNS_8)));
    CU_ASSERT(is_refused_cheaply(BITMAP("abcd", 16000, 16000, 1)));
}

CU_TestInfo tests[] = {
    TEST(whole_bytes_need_no_copy),
    TEST(only_a_mask_declares_alpha),
    TEST(narrow_fields_are_scaled_and_wide_ones_kept),
    TEST(every_value_of_every_field_is_rounded),
    TEST(palettes_become_rgb),
    TEST(runs_repeat_copy_and_jump),
    TEST(damage_is_refused),
    CU_TEST_INFO_NULL,
};
