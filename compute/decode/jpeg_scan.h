// Tells whether a JPEG's scan is flawless, without decoding it. A GPU's decoder may paint over
// damage silently, so it only gets files that pass; libjpeg decodes and judges the rest.
#ifndef PIXGAUGE_DECODE_JPEG_SCAN_H
#define PIXGAUGE_DECODE_JPEG_SCAN_H

#include <stdio.h>

#include <jpeglib.h>

#include "compute/base/pool.h"

// Call it after jpeg_read_header, with a source in memory. If one sequential Huffman scan holds
// exactly the blocks of the whole image and the end marker follows, returns the byte after that
// marker. Otherwise, or if the pool has no room for a copy of the scan, returns NULL.
const uint8_t *jpeg_flawless_end(const struct jpeg_decompress_struct *jpeg, struct pool *pool);

#endif
