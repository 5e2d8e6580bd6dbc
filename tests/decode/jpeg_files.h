// JPEGs written by libjpeg, for the tests.
#ifndef PIXGAUGE_TESTS_JPEG_FILES_H
#define PIXGAUGE_TESTS_JPEG_FILES_H

#include <stdio.h>

#include <jpeglib.h>

#include "tests/decode/bytes.h"

struct jpeg_recipe {
    unsigned width, height;
    int quality;
    J_COLOR_SPACE stored;
    uint8_t left[4], right[4]; // The colour of each half, as grey, RGB or CMYK.
    bool is_noise;    // Instead; it grows from none at the left, so blocks hold few to all values.
    int across, down; // Luma samples for each of chroma; 0 for 1.
    int restart_interval;
    bool is_optimized, is_progressive, is_arithmetic, lacks_adobe_marker;
    unsigned orientation;
    const jpeg_scan_info *scans;
    int scan_count;
    void (*fill_block)(JCOEF *block); // In place of pixels.
};

// Replaces the contents of `file`, and returns it.
struct bytes write_jpeg(struct bytes *file, struct jpeg_recipe recipe);

// A copy with one byte changed. In some trials that is in the headers, and in some a part is lost.
struct bytes damage_jpeg(struct bytes file, int trial);

#endif
