// PNGs put together chunk by chunk, and plain libpng as the oracle for them. The tests, the fuzzers
// and the benchmark share these.
#ifndef PIXGAUGE_TESTS_PNG_FILES_H
#define PIXGAUGE_TESTS_PNG_FILES_H

#include "compute/image.h"
#include "tests/decode/bytes.h"

struct png_header {
    uint32_t width, height;
    uint8_t depth, color, interlaced;
};

// The signature and the IHDR chunk.
struct bytes begin_png(struct png_header header);

void put_png_chunk(struct bytes *file, const char *name, const void *payload, size_t size);

// Puts `stream` in IDAT chunks of at most `chunk_size` bytes.
void put_png_data(struct bytes *file, struct bytes stream, size_t chunk_size);

struct bytes zlib_stream_of(struct bytes data, int level);

// The bytes of a row, without its filter byte.
size_t png_row_bytes(struct png_header header);

// Overwrites `pixels`, whose memory is reused, with what libpng reads. False if libpng refuses.
bool read_with_libpng(struct bytes file, struct bytes *pixels);

// Whether the image's samples are exactly these, with no gaps.
bool has_samples(const struct image *image, struct bytes pixels);

#endif
