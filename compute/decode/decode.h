// Encoded bytes to an image. Any thread may decode; nothing here prints or exits.
#ifndef PIXGAUGE_DECODE_H
#define PIXGAUGE_DECODE_H

#include "compute/image.h"

// Headerless little-endian interleaved samples.
struct raw_layout {
    uint32_t width, height, channels; // A width of 0 means that the bytes are not raw.
    enum sample_type type;
    bool has_alpha, blue_first;
    uint64_t stride; // Bytes from row to row, or 0 for rows with no gap.
};

struct decode_options {
    struct pool *pool; // Pixels and any large scratch memory come from here.
    uint64_t max_pixels;
    struct raw_layout raw;
    uint32_t page;
    bool keep_stored_orientation;
    bool leave_jpeg; // Only check a JPEG that a GPU can take: see the image's `jpeg`.
};

// The image may point into `bytes`, which must then outlive it. The caller ends it with
// image_release; after a failure there is nothing to release.
bool decode_image(const uint8_t *bytes, size_t size, const struct decode_options *options,
                  struct image *image, struct error *error);

// Whether the bytes begin like a format that is read or that is refused by name.
bool decode_recognizes(const uint8_t *bytes, size_t size);

// The name of each format that is read, "raw" included; NULL past the last.
const char *decode_format_name(size_t index);

#endif
