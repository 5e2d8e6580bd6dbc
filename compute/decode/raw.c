// Headerless samples, laid out as the caller says.
#include <inttypes.h>
#include <string.h>

#include "compute/decode/reader.h"

// The last row's padding may be present or absent.
static bool check_size(struct decoding *decoding, uint64_t stride) {
    const struct image *image = decoding->image;
    uint64_t row_bytes = image->y_step, padded;
    const char *type = sample_traits[image->type].name;
    if (stride < row_bytes)
        return FAIL(decoding->error, ERROR_INVALID_PARAMETER,
                    "stride=%" PRIu64 " is shorter than a row: %u pixels of %u %s samples take "
                    "%" PRIu64 " bytes. Give the stride in bytes, or leave it out.",
                    stride, image->width, image->channels, type, row_bytes);
    if (__builtin_mul_overflow(stride, image->height, &padded) || padded > PTRDIFF_MAX)
        return FAIL(decoding->error, ERROR_INVALID_PARAMETER,
                    "stride=%" PRIu64 " is too long for any image. Give the bytes from row to row.",
                    stride);
    if (decoding->size == padded || decoding->size == padded - (stride - row_bytes))
        return true;
    return FAIL(decoding->error, ERROR_CORRUPT_IMAGE,
                "The raw image has %zu bytes, but %ux%u pixels of %u %s sample%s, at %" PRIu64
                " bytes a row, take %" PRIu64 ". Check width, height, channels, dtype and stride.",
                decoding->size, image->width, image->height, image->channels, type,
                image->channels == 1 ? "" : "s", stride, padded);
}

bool read_raw(struct decoding *decoding) {
    const struct raw_layout *layout = &decoding->options->raw;
    struct image *image = decoding->image;
    if (!layout->height || !layout->channels)
        return FAIL(decoding->error, ERROR_INVALID_PARAMETER,
                    "A raw image needs a height and channels of 1 or more beside its width.");
    if (!set_shape(decoding, layout->width, layout->height, layout->channels, layout->type))
        return false;
    image->has_alpha = layout->has_alpha;
    image->blue_first = layout->blue_first;
    uint64_t stride = layout->stride ? layout->stride : (uint64_t)image->y_step;
    if (!check_size(decoding, stride))
        return false;

    if (((uintptr_t)decoding->bytes | stride) % sample_traits[image->type].size == 0) {
        image->origin = decoding->bytes;
        image->y_step = (ptrdiff_t)stride;
        return true;
    }
    if (!acquire_pixels(decoding))
        return false;
    for (uint32_t y = 0; y < image->height; y++)
        memcpy(image->storage.data + y * image->y_step, decoding->bytes + y * stride,
               image->y_step);
    return true;
}
