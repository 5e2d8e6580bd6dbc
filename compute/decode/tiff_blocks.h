// The strips or tiles of a TIFF page, both called blocks here, to the image's samples.
#ifndef PIXGAUGE_DECODE_TIFF_BLOCKS_H
#define PIXGAUGE_DECODE_TIFF_BLOCKS_H

#include "compute/decode/tiff_file.h"

struct tiff_layout {
    uint16_t bits, compression;
    bool is_planar;
    unsigned scale;    // The factor for samples of fewer than 8 bits.
    bool must_be_copy; // The caller will change the samples in place.
    bool may_be_sparse;
    double filler; // The samples of the blocks that a sparse file leaves out.
};

// Checks, before memory is taken, that every block is left out or could hold its pixels.
bool check_tiff_blocks(struct tiff_file *file, const struct tiff_layout *layout);

// Reads the samples as they are stored. The image must have its shape.
bool read_tiff_blocks(struct tiff_file *file, const struct tiff_layout *layout);

#endif
