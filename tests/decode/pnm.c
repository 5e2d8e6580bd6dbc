#include "tests/decode/checks.h"

static void bitmaps_have_0_for_ink(void) {
    CU_ASSERT(decodes_to(LITERAL("P1\n# note\n3 2\n101\n0 0 1"), 3, 2, 1, SAMPLE_U8));
    CU_ASSERT(SAMPLES_ARE(0, 255, 0, 255, 255, 0));
    CU_ASSERT(decodes_to(LITERAL("P4 9 2\n\x81\x7f\xfe\x80"), 9, 2, 1, SAMPLE_U8));
    CU_ASSERT(SAMPLES_ARE(0, 255, 255, 255, 255, 255, 255, 0, 255, 0, 0, 0, 0, 0, 0, 0, 255, 0));
}

static void samples_are_not_scaled(void) {
    CU_ASSERT(decodes_to(LITERAL("P2 2 1 100 7 100\n"), 2, 1, 1, SAMPLE_U8) && SAMPLES_ARE(7, 100));
    CU_ASSERT(decodes_to(LITERAL("P3 1 1 999 1 2 999"), 1, 1, 3, SAMPLE_U16));
    CU_ASSERT(SAMPLES_ARE(1, 2, 999));
    CU_ASSERT(decodes_to(LITERAL("P5 2 1 4095\n\1\0\17\377"), 2, 1, 1, SAMPLE_U16));
    CU_ASSERT(SAMPLES_ARE(256, 4095));
}

static void pixels_may_look_like_header(void) {
    CU_ASSERT(decode(LITERAL("P6 1#a\n1 255\n\n #")) && SAMPLES_ARE('\n', ' ', '#'));
    CU_ASSERT_PTR_NULL(image.storage.data);
    CU_ASSERT(decode(LITERAL("P5\r2 1\r255\r\n\7")) && SAMPLES_ARE('\n', 7));
    CU_ASSERT(decode(LITERAL("P5\r\n2 1\r\n255\r\n\6\7")) && SAMPLES_ARE(6, 7));
}

static void pam_declares_its_alpha(void) {
#define PAM(type) LITERAL("P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\n" type "ENDHDR\n\1\2\3\4")
    CU_ASSERT(decode(PAM("TUPLTYPE RGB_ALPHA\n")) && SAMPLES_ARE(1, 2, 3, 4) && image.has_alpha);
    CU_ASSERT(decode(PAM("# four bands\n")) && SAMPLES_ARE(1, 2, 3, 4) && !image.has_alpha);
    CU_ASSERT(every_cut_is_refused(PAM("TUPLTYPE RGB_ALPHA\n")));
}

static void pfm_runs_upwards(void) {
    CU_ASSERT(decodes_to(LITERAL("Pf\n1 2\n-1.0\n\0\0\x80\x3f\0\0\0\xc0"), 1, 2, 1, SAMPLE_F32));
    CU_ASSERT(SAMPLES_ARE(-2, 1));
    CU_ASSERT(decode(LITERAL("PF\n1 1\n1\n\x3f\x80\0\0\x40\0\0\0\0\0\0\0")) &&
              SAMPLES_ARE(1, 2, 0));
}

static void damage_is_refused(void) {
    CU_ASSERT(every_cut_is_refused(LITERAL("P2 2 2 255 10 20 30 4")));
    CU_ASSERT(every_cut_is_refused(LITERAL("P4 9 2\nabcd")));
    CU_ASSERT(every_cut_is_refused(LITERAL("P6 2 1 65535\nabcdefghijkl")));
    CU_ASSERT(is_refused(LITERAL("P2 1 1 9 10\n"), ERROR_CORRUPT_IMAGE, "10, above"));
    CU_ASSERT(is_refused(LITERAL("P5 1 1 9 \12"), ERROR_CORRUPT_IMAGE, "10, above"));
    CU_ASSERT(is_refused(LITERAL("P5 1 1 65536 ab"), ERROR_CORRUPT_IMAGE, "65536"));
    CU_ASSERT(is_refused(LITERAL("P5 0 1 255 a"), ERROR_CORRUPT_IMAGE, "0x1"));
    CU_ASSERT(is_refused_cheaply(LITERAL("P1 16000 16000 0")));
    CU_ASSERT(is_refused_cheaply(LITERAL("P4 16000 16000 0")));
}

CU_TestInfo tests[] = {
    TEST(bitmaps_have_0_for_ink),
    TEST(samples_are_not_scaled),
    TEST(pixels_may_look_like_header),
    TEST(pam_declares_its_alpha),
    TEST(pfm_runs_upwards),
    TEST(damage_is_refused),
    CU_TEST_INFO_NULL,
};
