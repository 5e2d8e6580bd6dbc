// The compressed data of a PNG to its stored samples: libdeflate, then unfiltering in SIMD.
#ifndef PIXGAUGE_DECODE_PNG_PIXELS_H
#define PIXGAUGE_DECODE_PNG_PIXELS_H

#include "compute/decode/png_chunks.h"

struct png_layout {
    unsigned bits;
    unsigned scale; // The factor for samples of fewer than 8 bits.
    bool is_interlaced;
};

// The image must have the shape of the stored samples.
bool read_png_pixels(struct decoding *decoding, const struct png_chunks *chunks,
                     const struct png_layout *layout);

#endif
