// The coefficients of a JPEG of one scan, as libjpeg reads them and as jpeg_blocks does.
#ifndef PIXGAUGE_TESTS_JPEG_COEFFICIENTS_H
#define PIXGAUGE_TESTS_JPEG_COEFFICIENTS_H

#include "tests/decode/bytes.h"

enum verdict {
    BOTH_READ,     // With the same coefficients, and to the same end marker.
    LIBJPEG_READS, // jpeg_blocks declines or gives up.
    NEITHER_READS,
    DISAGREE,
};

// Stray bytes before a marker are let pass. Any other warning, or a large picture, is a refusal.
enum verdict compare_coefficients(struct bytes file);

#endif
