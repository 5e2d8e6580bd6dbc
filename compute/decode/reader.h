// What the readers of the formats share. A reader fills in the image as it is stored; decode.c
// turns it upright, and releases it after a failure.
#ifndef PIXGAUGE_DECODE_READER_H
#define PIXGAUGE_DECODE_READER_H

#include <string.h>

#include "compute/decode/decode.h"

// The most bytes that one byte of a deflate stream can stand for.
enum { DEFLATE_MAX_RATIO = 1032 };

struct decoding {
    const uint8_t *bytes;
    size_t size;
    const struct decode_options *options;
    const char *title; // The format as it reads in a sentence: "PNG".
    struct image *image;
    struct error *error;
};

bool read_bmp(struct decoding *decoding);
bool read_jpeg(struct decoding *decoding);
bool read_npy(struct decoding *decoding);
bool read_png(struct decoding *decoding);
bool read_pnm(struct decoding *decoding);
bool read_raw(struct decoding *decoding);
bool read_tiff(struct decoding *decoding);
bool read_webp(struct decoding *decoding);

// Checks the header's size against the limits, and gives the image interleaved rows with no gaps.
bool set_shape(struct decoding *decoding, uint64_t width, uint64_t height, uint64_t channels,
               enum sample_type type);

// Sets the number of pages and checks that the one asked for is among them.
bool set_pages(struct decoding *decoding, unsigned pages);

// Fails if the file is shorter than `least_size`. Called before memory is taken, it keeps a small
// file that claims a huge image cheap.
bool require_size(struct decoding *decoding, uint64_t least_size);

// Gives the image storage for its shape, with the origin at the start.
bool acquire_pixels(struct decoding *decoding);

// Takes the image's gapless samples from the file at `offset`, with no copy if they are aligned and
// in the host's byte order.
bool adopt_samples(struct decoding *decoding, size_t offset, bool big_endian);

// Gives an image of one u8 channel its samples, from rows of packed ones, each times `scale`.
bool unpack_rows(struct decoding *decoding, const uint8_t *rows, size_t stride, unsigned bits,
                 unsigned scale);

// Sets the orientation from an EXIF block, with or without its "Exif" prefix. A block that cannot
// be understood leaves the image as it is.
bool read_exif_orientation(struct decoding *decoding, const uint8_t *exif, size_t size);

// Reports a corrupt image. The cause is a clause with no full stop.
void report_corrupt(struct decoding *decoding, const char *cause, ...)
    __attribute__((format(printf, 2, 3)));

// report_corrupt as an expression that is false.
#define CORRUPT(...) (report_corrupt(__VA_ARGS__), false)

// Gives an image with no samples yet the steps of one plane after another.
static inline void use_planes(struct image *image) {
    image->x_step = sample_traits[image->type].size;
    image->y_step = image->x_step * image->width;
    image->channel_step = image->y_step * image->height;
}

// Makes the last row the first.
static inline void flip_rows(struct image *image) {
    if (!image->jpeg)
        image->origin += (image->height - 1) * image->y_step;
    image->y_step = -image->y_step;
}

static inline uint32_t little_endian_at(const uint8_t *bytes, unsigned size) {
    uint32_t value = 0;
    memcpy(&value, bytes, size);
    return value;
}

#endif
