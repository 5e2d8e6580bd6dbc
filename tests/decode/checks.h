// What the decoders' tests share. A test program lists its tests in `tests`; checks.c has main.
#ifndef PIXGAUGE_TESTS_DECODE_CHECKS_H
#define PIXGAUGE_TESTS_DECODE_CHECKS_H

#include <CUnit/CUnit.h>
#include <stdlib.h>
#include <string.h>

#include "compute/decode/decode.h"
#include "tests/decode/bytes.h"

#define TEST(function)                                                                             \
    { #function, function }

// Ends with CU_TEST_INFO_NULL.
extern CU_TestInfo tests[];

// Reset before each test, as is the sequence of random numbers.
extern struct decode_options options;

// Of the latest call to decode. Both last until the next.
extern struct image image;
extern struct error error;

// Decodes a copy of exactly the file's size, so that a sanitizer sees any read past its end.
bool decode(struct bytes file);

// The bytes of a string literal, which may hold zeros.
#define LITERAL(text) ((struct bytes){(uint8_t *)(text), sizeof(text) - 1, 0})

// The checks below print what they found when they are false.

bool decodes_to(struct bytes file, uint32_t width, uint32_t height, uint32_t channels,
                enum sample_type type);

// The image's samples in row order, with colours as RGB.
bool samples_near(const double *expected, size_t count, double tolerance);
#define SAMPLES_ARE(...)                                                                           \
    samples_near((const double[]){__VA_ARGS__},                                                    \
                 sizeof((const double[]){__VA_ARGS__}) / sizeof(double), 0)

// Whether decoding fails with this code and a sentence that has `words` in it, and keeps no memory.
bool is_refused(struct bytes file, enum error_code code, const char *words);

// Whether the file is refused at every shorter length; as corrupt, once its format is known.
bool every_cut_is_refused(struct bytes file);

// Whether the file is refused as corrupt when there is hardly any memory to take.
bool is_refused_cheaply(struct bytes file);

// Whether every budget that is too small for the file gives an error and keeps no memory.
bool survives_small_budgets(struct bytes file);

uint32_t random_below(uint32_t limit);

// An EXIF block, without the "Exif" prefix, that holds only an orientation.
void put_exif(struct bytes *bytes, unsigned orientation);

#endif
