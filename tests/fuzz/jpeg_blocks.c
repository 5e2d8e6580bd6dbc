// Whatever jpeg_blocks reads, libjpeg reads too, and finds the same coefficients in it.
#include "tests/decode/jpeg_coefficients.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    REQUIRE(!size || compare_coefficients((struct bytes){(uint8_t *)data, size, 0}) != DISAGREE);
    return 0;
}
