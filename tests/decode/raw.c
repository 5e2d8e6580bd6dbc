#include "tests/decode/checks.h"

static void aligned_samples_are_not_copied(void) {
    options.raw = (struct raw_layout){2, 1, 1, .type = SAMPLE_S16};
    CU_ASSERT(decodes_to(LITERAL("\1\2\377\377"), 2, 1, 1, SAMPLE_S16) && SAMPLES_ARE(513, -1));
    CU_ASSERT_PTR_NULL(image.storage.data);
    CU_ASSERT_STRING_EQUAL(image.format, "raw");
}

static void misaligned_samples_are_copied(void) {
    options.raw = (struct raw_layout){1, 2, 1, SAMPLE_U16, .stride = 3};
    CU_ASSERT(decode(LITERAL("\1\0x\2\0")) && SAMPLES_ARE(1, 2) && image.y_step == 2);

    _Alignas(2) static const uint8_t bytes[] = {9, 3, 0, 4, 0};
    options.raw.stride = 0;
    image_release(&image);
    CU_ASSERT(decode_image(bytes + 1, 4, &options, &image, &error) && SAMPLES_ARE(3, 4));
    CU_ASSERT_EQUAL((uintptr_t)image.origin % 2, 0);
}

static void the_last_padding_is_optional(void) {
    options.raw = (struct raw_layout){2, 2, 1, .stride = 4};
    CU_ASSERT(decode(LITERAL("\1\2xx\3\4xx")) && SAMPLES_ARE(1, 2, 3, 4));
    CU_ASSERT(decode(LITERAL("\1\2xx\3\4")) && SAMPLES_ARE(1, 2, 3, 4));
    CU_ASSERT(is_refused(LITERAL("\1\2xx\3\4x"), ERROR_CORRUPT_IMAGE, "has 7 bytes"));
    CU_ASSERT_PTR_NOT_NULL(strstr(error.detail, "take 8"));
}

static void the_layout_wins_over_a_signature(void) {
    options.raw = (struct raw_layout){1, 1, 4, .has_alpha = true, .blue_first = true};
    CU_ASSERT(decode(LITERAL("\x89PNG")) && SAMPLES_ARE('N', 'P', 0x89, 'G') && image.has_alpha);
}

static void impossible_layouts_are_refused(void) {
    options.raw = (struct raw_layout){2, 2, 3, .stride = 5};
    CU_ASSERT(is_refused(LITERAL("0123456789"), ERROR_INVALID_PARAMETER, "take 6 bytes"));
    options.raw.stride = (UINT64_C(1) << 63) + 5; // Two such rows wrap around to 10 bytes.
    CU_ASSERT(is_refused(LITERAL("0123456789"), ERROR_INVALID_PARAMETER, "too long"));
    options.raw = (struct raw_layout){2, 0, .channels = 1};
    CU_ASSERT(is_refused(LITERAL("01"), ERROR_INVALID_PARAMETER, "height"));
    options.raw = (struct raw_layout){1 << 16, 1 << 16, .channels = 1};
    CU_ASSERT(is_refused(LITERAL(""), ERROR_TOO_LARGE, "65536x65536"));
}

CU_TestInfo tests[] = {
    TEST(aligned_samples_are_not_copied), TEST(misaligned_samples_are_copied),
    TEST(the_last_padding_is_optional),   TEST(the_layout_wins_over_a_signature),
    TEST(impossible_layouts_are_refused), CU_TEST_INFO_NULL,
};
