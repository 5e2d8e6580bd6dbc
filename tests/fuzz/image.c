// Files that begin with SIGNATURE, which the build sets to that of one format. Whatever the bytes,
// the result is an error with a sentence, or an image whose samples are all within reach.
#include <string.h>

#include "tests/fuzz/fuzz.h"

// The steps are linear, so the corners bound every sample.
static void read_corners(const struct image *image) {
    for (uint32_t corner = 0; corner < 4; corner++)
        for (uint32_t channel = 0; channel < image->channels; channel++) {
            volatile double sample = image_sample(image, corner % 2 * (image->width - 1),
                                                  corner / 2 * (image->height - 1), channel);
            (void)sample;
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < strlen(SIGNATURE) || memcmp(data, SIGNATURE, strlen(SIGNATURE)) != 0)
        return 0;
    struct decode_options options = small_decode_options();
    options.page = size % 8 == 7;
    struct image image;
    struct error error = {0};
    if (decode_image(data, size, &options, &image, &error)) {
        REQUIRE(!error.code && image.width && image.height);
        REQUIRE((uint64_t)image.width * image.height <= options.max_pixels);
        REQUIRE(image_colors(&image) >= 1 && image.channels <= MAX_CHANNELS);
        read_corners(&image);
        image_release(&image);
    } else {
        REQUIRE(error.code && error.detail[0]);
    }
    REQUIRE(pool_bytes_on_loan(options.pool) == 0);
    pool_destroy(options.pool);
    return 0;
}
