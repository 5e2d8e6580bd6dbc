#include "tests/decode/checks.h"

#include <CUnit/Basic.h>
#include <math.h>
#include <stdio.h>

struct decode_options options;
struct image image;
struct error error;

static uint8_t *copy;
static uint64_t random_state;

static void forget_image(void) {
    image_release(&image);
    free(copy);
    copy = NULL;
}

bool decode(struct bytes file) {
    forget_image();
    copy = malloc(GREATER(file.size, 1));
    if (file.size)
        memcpy(copy, file.data, file.size);
    error = (struct error){0};
    return decode_image(copy, file.size, &options, &image, &error);
}

bool decodes_to(struct bytes file, uint32_t width, uint32_t height, uint32_t channels,
                enum sample_type type) {
    if (decode(file) && image.width == width && image.height == height &&
        image.channels == channels && image.type == type && !error.code)
        return true;
    printf("Got %ux%ux%u %s. %s\n", image.width, image.height, image.channels,
           sample_traits[image.type].name, error.detail);
    return false;
}

bool samples_near(const double *expected, size_t count, double tolerance) {
    if (error.code || count != (size_t)image.width * image.height * image.channels)
        return false;
    for (uint32_t index = 0; index < count; index++) {
        uint32_t pixel = index / image.channels;
        double found =
            image_sample(&image, pixel % image.width, pixel / image.width, index % image.channels);
        if (found != expected[index] && !(fabs(found - expected[index]) <= tolerance)) {
            printf("Sample %u is %.17g, not %.17g.\n", index, found, expected[index]);
            return false;
        }
    }
    return true;
}

bool is_refused(struct bytes file, enum error_code code, const char *words) {
    if (!decode(file) && error.code == code && strstr(error.detail, words) &&
        pool_bytes_on_loan(options.pool) == 0)
        return true;
    printf("Got error %d for %zu bytes. %s\n", error.code, file.size, error.detail);
    return false;
}

bool every_cut_is_refused(struct bytes file) {
    while (file.size--) {
        bool is_known = decode_recognizes(file.data, file.size);
        if (!is_refused(file, is_known ? ERROR_CORRUPT_IMAGE : ERROR_UNSUPPORTED_FORMAT, ""))
            return false;
    }
    return true;
}

static void set_budget(size_t budget) {
    forget_image();
    pool_destroy(options.pool);
    options.pool = pool_create(&heap_memory, budget);
}

enum { USUAL_BUDGET = 64 << 20 };

bool is_refused_cheaply(struct bytes file) {
    set_budget(4096);
    bool refused = is_refused(file, ERROR_CORRUPT_IMAGE, "");
    set_budget(USUAL_BUDGET);
    return refused;
}

bool survives_small_budgets(struct bytes file) {
    bool survives = true, fits = false;
    for (size_t budget = 0; survives && !fits; budget += 64) {
        set_budget(budget);
        fits = decode(file);
        survives = fits || ((error.code == ERROR_TOO_LARGE || error.code == ERROR_OVERLOADED) &&
                            pool_bytes_on_loan(options.pool) == 0);
    }
    set_budget(USUAL_BUDGET);
    return survives;
}

uint32_t random_below(uint32_t limit) {
    random_state = random_state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)((random_state >> 32) * limit >> 32);
}

void put_exif(struct bytes *bytes, unsigned orientation) {
    put_bytes(bytes, "MM\0*\0\0\0\x08\0\x01", 10);
    put_big_endian(bytes, 0x0112000300000001, 8); // The tag, its type and its count.
    put_big_endian(bytes, orientation, 2);
    put_big_endian(bytes, 0, 6);
}

static void set_up(void) {
    options = (struct decode_options){.max_pixels = 1 << 28};
    set_budget(USUAL_BUDGET);
    random_state = 1;
}

static void tear_down(void) {
    forget_image();
    CU_ASSERT_EQUAL(pool_bytes_on_loan(options.pool), 0);
    pool_destroy(options.pool);
}

int main(void) {
    CU_SuiteInfo suites[] = {{"decode", NULL, NULL, set_up, tear_down, tests}, CU_SUITE_INFO_NULL};
    bool passed = CU_initialize_registry() == CUE_SUCCESS &&
                  CU_register_suites(suites) == CUE_SUCCESS &&
                  CU_basic_run_tests() == CUE_SUCCESS && CU_get_number_of_failures() == 0;
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
