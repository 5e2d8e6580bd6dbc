// The framing of a PNG: one walk over its chunks that verifies their checksums and finds the data.
#ifndef PIXGAUGE_DECODE_PNG_CHUNKS_H
#define PIXGAUGE_DECODE_PNG_CHUNKS_H

#include "compute/decode/reader.h"

struct png_chunks {
    size_t data_offset; // Of the first IDAT chunk.
    size_t data_count;  // IDAT chunks in a row from there.
    size_t data_size;   // Their payloads together.
    const uint8_t *exif;
    size_t exif_size;
};

// Fails unless the chunks are whole up to IEND, and those that bear on the result are undamaged.
bool find_png_chunks(struct decoding *decoding, struct png_chunks *chunks);

// The compressed pixels in one piece: in the file if they are one chunk, else copied to `joined`,
// which the caller releases. NULL after a failure.
const uint8_t *join_png_data(struct decoding *decoding, const struct png_chunks *chunks,
                             struct buffer *joined);

#endif
