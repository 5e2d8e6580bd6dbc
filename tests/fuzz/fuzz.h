// What the fuzz targets share.
#ifndef PIXGAUGE_TESTS_FUZZ_H
#define PIXGAUGE_TESTS_FUZZ_H

#include <stdio.h>
#include <stdlib.h>

#include "compute/decode/decode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Unlike assert, this holds in every build type.
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

// Limits that keep each run short.
static inline struct decode_options small_decode_options(void) {
    return (struct decode_options){pool_create(&heap_memory, 16 << 20), .max_pixels = 1 << 16};
}

#endif
