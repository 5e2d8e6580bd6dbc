// Reads the coefficients of an ordinary JPEG for libjpeg, whose own Huffman decoder takes most of
// its time. The inverse DCT and all that follows stay libjpeg's, and so do the pixels.
#ifndef PIXGAUGE_DECODE_JPEG_BLOCKS_H
#define PIXGAUGE_DECODE_JPEG_BLOCKS_H

#include <stdbool.h>
#include <stdio.h>

#include <jpeglib.h>

// Call it right after jpeg_start_decompress, with a source in memory. It takes over only a single
// sequential Huffman scan. Anything irregular in that scan is then an error of `jpeg`, even where
// libjpeg would have read on. The memory is `jpeg`'s.
bool jpeg_take_blocks(j_decompress_ptr jpeg);

#endif
