// Undoes the row filters of a PNG.
#ifndef PIXGAUGE_DECODE_PNG_FILTERS_H
#define PIXGAUGE_DECODE_PNG_FILTERS_H

#include "compute/base/common.h"

// Rows are unfiltered this many at a time.
enum { UNFILTER_BAND_ROWS = 15 };

// Each filtered row is a filter byte and `row_bytes` more; the pixels get rows with no gaps. One
// buffer may hold both, if `filtered` starts a band's rows (or all, if they are fewer) after
// `pixels`. A pixel has 1, 2, 3, 4, 6 or 8 bytes. False if a row names no filter.
bool unfilter_png_rows(uint8_t *pixels, const uint8_t *filtered, size_t row_bytes, size_t rows,
                       unsigned pixel_bytes);

#endif
