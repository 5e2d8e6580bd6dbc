// A decoded picture in host memory. It does not change once decoded, so threads may share it.
#ifndef PIXGAUGE_IMAGE_H
#define PIXGAUGE_IMAGE_H

#include "compute/base/pool.h"
#include "compute/sample.h"

enum { MAX_CHANNELS = 64 };

// A plane's samples are indexed in 32 bits, so no setting allows more pixels than this.
#define MAX_PIXELS_CEILING (UINT64_C(1) << 30)

// Samples are in the host's byte order and aligned to their size. The steps are in bytes and may be
// negative, so flipped, turned, planar and column-major files need no copy.
struct image {
    const char *format; // "png"
    uint32_t width, height, channels;
    enum sample_type type;
    const uint8_t *origin; // The first stored sample of pixel (0, 0).
    ptrdiff_t x_step, y_step, channel_step;
    bool has_alpha;  // The last channel is alpha.
    bool blue_first; // The first three channels are stored as blue, green, red.
    bool has_nodata; // The file names a value that marks missing samples.
    double nodata;
    unsigned orientation; // The file's EXIF or TIFF orientation, 1 to 8.
    unsigned pages;
    struct buffer storage; // Empty if the samples are those of the encoded bytes.
    // A JPEG that is left for a lane to decode. `origin` is then NULL, and the steps are those of
    // its interleaved rows with no gaps.
    const uint8_t *jpeg;
    size_t jpeg_size;
    // Not 0 if it lives long enough to stay on a device. Its samples then begin at its origin and
    // lie plane after plane, and no other image ever has this number.
    uint64_t serial;
};

struct size {
    uint32_t width, height;
};

struct rectangle {
    uint32_t x, y, width, height;
};

static inline uint32_t image_colors(const struct image *image) {
    return image->channels - image->has_alpha;
}

// Bytes from a pixel's first stored sample to that of `channel`, counted in RGB order.
static inline ptrdiff_t image_channel_offset(const struct image *image, uint32_t channel) {
    return image->channel_step * (image->blue_first && channel < 3 ? 2 - channel : channel);
}

static inline double image_sample(const struct image *image, uint32_t x, uint32_t y,
                                  uint32_t channel) {
    const uint8_t *pixel = image->origin + x * image->x_step + y * image->y_step;
    return sample_read(image->type, pixel + image_channel_offset(image, channel), 0);
}

static inline size_t image_bytes(const struct image *image) {
    return (size_t)image->width * image->height * image->channels * sample_traits[image->type].size;
}

static inline void image_release(struct image *image) {
    buffer_release(&image->storage);
}

#endif
