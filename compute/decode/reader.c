#include "compute/decode/reader.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "compute/decode/convert.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "The readers assume this byte order.");

bool set_shape(struct decoding *decoding, uint64_t width, uint64_t height, uint64_t channels,
               enum sample_type type) {
    uint64_t limit = LESSER(decoding->options->max_pixels, MAX_PIXELS_CEILING);
    if (!width || !height || !channels)
        return CORRUPT(decoding,
                       "it gives its size as %" PRIu64 "x%" PRIu64 " with %" PRIu64 " channels",
                       width, height, channels);
    if (channels > MAX_CHANNELS)
        return FAIL(decoding->error, ERROR_UNSUPPORTED_FORMAT,
                    "The image has %" PRIu64 " channels, and at most %d are read. Split it.",
                    channels, MAX_CHANNELS);
    if (width > limit / height)
        return FAIL(decoding->error, ERROR_TOO_LARGE,
                    "The image is %" PRIu64 "x%" PRIu64 ", and the limit is %" PRIu64
                    " pixels. Send it in parts, or raise the server's --max-pixels.",
                    width, height, limit);
    struct image *image = decoding->image;
    image->width = (uint32_t)width;
    image->height = (uint32_t)height;
    image->channels = (uint32_t)channels;
    image->type = type;
    image->channel_step = sample_traits[type].size;
    image->x_step = image->channel_step * image->channels;
    image->y_step = image->x_step * image->width;
    return true;
}

bool set_pages(struct decoding *decoding, unsigned pages) {
    decoding->image->pages = pages;
    if (decoding->options->page < pages)
        return true;
    return FAIL(decoding->error, ERROR_INVALID_PARAMETER,
                "page=%u is past the end: this %s image has %u page%s, counted from 0.",
                decoding->options->page, decoding->title, pages, pages == 1 ? "" : "s");
}

bool require_size(struct decoding *decoding, uint64_t least_size) {
    if (decoding->size >= least_size)
        return true;
    return CORRUPT(decoding, "it has %zu bytes, and its header calls for at least %" PRIu64,
                   decoding->size, least_size);
}

bool acquire_pixels(struct decoding *decoding) {
    struct image *image = decoding->image;
    if (!pool_acquire(decoding->options->pool, image_bytes(image), &image->storage,
                      decoding->error))
        return false;
    image->origin = image->storage.data;
    return true;
}

bool adopt_samples(struct decoding *decoding, size_t offset, bool big_endian) {
    struct image *image = decoding->image;
    size_t bytes = image_bytes(image);
    unsigned size = sample_traits[image->type].size;
    if (!require_size(decoding, offset + bytes))
        return false;
    const uint8_t *samples = decoding->bytes + offset;
    bool swapped = big_endian && size > 1;
    if (!swapped && (uintptr_t)samples % size == 0) {
        image->origin = samples;
        return true;
    }
    if (!acquire_pixels(decoding))
        return false;
    if (swapped)
        swap_bytes(image->storage.data, samples, bytes / size, size);
    else
        memcpy(image->storage.data, samples, bytes);
    return true;
}

bool unpack_rows(struct decoding *decoding, const uint8_t *rows, size_t stride, unsigned bits,
                 unsigned scale) {
    const struct image *image = decoding->image;
    if (!acquire_pixels(decoding))
        return false;
    for (size_t y = 0; y < image->height; y++)
        unpack_bits(image->storage.data + y * image->width, SAMPLE_U8, rows + y * stride,
                    image->width, bits, scale);
    return true;
}

void report_corrupt(struct decoding *decoding, const char *cause, ...) {
    char clause[240];
    va_list arguments;
    va_start(arguments, cause);
    vsnprintf(clause, sizeof clause, cause, arguments);
    va_end(arguments);
    error_set(decoding->error, ERROR_CORRUPT_IMAGE,
              "The %s file is cut off or damaged: %s. Send the whole file as binary data (with "
              "curl, --data-binary), or save it again.",
              decoding->title, clause);
}
