#include <webp/encode.h>

#include "tests/decode/checks.h"

enum { RIFF_BYTES = 12, HAS_ANIMATION = 2, HAS_EXIF = 8 };

static const uint8_t pixels[] = {1, 2, 3, 4, 5, 6, 7, 8};
static struct bytes file;

static struct bytes keep(uint8_t *const *encoded, size_t size) {
    file.size = 0;
    put_bytes(&file, *encoded, size);
    WebPFree(*encoded);
    return file;
}

// Two lossless pixels in a row, in the extended container with an orientation.
static struct bytes extended(unsigned flags, unsigned orientation) {
    uint8_t *simple;
    size_t size = WebPEncodeLosslessRGB(pixels, 2, 1, 6, &simple);
    file.size = 0;
    put_text(&file, "RIFFsizeWEBPVP8X");
    put_little_endian(&file, 10, 4);
    put_little_endian(&file, flags, 4);
    put_little_endian(&file, 1, 6); // The width and the height, each less one.
    put_bytes(&file, simple + RIFF_BYTES, size - RIFF_BYTES);
    WebPFree(simple);
    put_text(&file, "EXIF");
    put_little_endian(&file, 26, 4);
    put_exif(&file, orientation);
    memcpy(file.data + 4, &(uint32_t){file.size - 8}, 4);
    return file;
}

static void lossless_is_exact(void) {
    uint8_t *encoded;
    keep(&encoded, WebPEncodeLosslessRGBA(pixels, 2, 1, 8, &encoded));
    CU_ASSERT(decodes_to(file, 2, 1, 4, SAMPLE_U8) && image.has_alpha);
    CU_ASSERT(SAMPLES_ARE(1, 2, 3, 4, 5, 6, 7, 8));
    CU_ASSERT(every_cut_is_refused(file) && survives_small_budgets(file));
    put_text(&file, "trailing bytes");
    CU_ASSERT(decode(file) && SAMPLES_ARE(1, 2, 3, 4, 5, 6, 7, 8));
    options.max_pixels = 1;
    CU_ASSERT(is_refused(file, ERROR_TOO_LARGE, "2x1"));
}

static void lossy_is_close(void) {
    uint8_t *encoded;
    keep(&encoded, WebPEncodeRGB((uint8_t[]){200, 100, 50}, 1, 1, 3, 100, &encoded));
    CU_ASSERT(decodes_to(file, 1, 1, 3, SAMPLE_U8) && samples_near((double[]){200, 100, 50}, 3, 3));
    CU_ASSERT(every_cut_is_refused(file));
}

static void orientation_is_applied(void) {
    CU_ASSERT(decodes_to(extended(HAS_EXIF, 8), 1, 2, 3, SAMPLE_U8));
    CU_ASSERT(SAMPLES_ARE(4, 5, 6, 1, 2, 3) && every_cut_is_refused(file));
}

static void animations_are_refused(void) {
    CU_ASSERT(is_refused(extended(HAS_ANIMATION, 1), ERROR_UNSUPPORTED_FORMAT, "Animated"));
}

CU_TestInfo tests[] = {
    TEST(lossless_is_exact),      TEST(lossy_is_close), TEST(orientation_is_applied),
    TEST(animations_are_refused), CU_TEST_INFO_NULL,
};
