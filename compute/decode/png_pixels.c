#include "compute/decode/png_pixels.h"

#include <libdeflate.h>
#include <png.h>
#include <string.h>

#include "compute/decode/convert.h"
#include "compute/decode/png_filters.h"

// Some writers leave data after the last row. There is room for this much, and a sixteenth more.
enum { SURPLUS_BYTES = 4096 };

// A grid of pixels that is filtered as an image of its own: one of Adam7's, or the whole.
struct pass {
    size_t x, y, x_gap, y_gap, width, height, row_bytes;
};

static struct pass pass_at(const struct image *image, const struct png_layout *layout, int index) {
    struct pass pass = {.x_gap = 1, .y_gap = 1};
    if (layout->is_interlaced)
        pass = (struct pass){PNG_PASS_START_COL(index), PNG_PASS_START_ROW(index),
                             PNG_PASS_COL_OFFSET(index), .y_gap = PNG_PASS_ROW_OFFSET(index)};
    pass.width = divide_up(image->width - LESSER(pass.x, image->width), pass.x_gap);
    pass.height = divide_up(image->height - LESSER(pass.y, image->height), pass.y_gap);
    pass.row_bytes = divide_up(pass.width * image->channels * layout->bits, 8);
    return pass;
}

// A pass with no columns has no filter bytes either.
static size_t filtered_size(struct pass pass) {
    return pass.width ? (pass.row_bytes + 1) * pass.height : 0;
}

static bool inflate_data(struct decoding *decoding, const struct png_chunks *chunks,
                         uint8_t *target, size_t wanted, size_t room) {
    struct buffer joined = {0};
    const uint8_t *data = join_png_data(decoding, chunks, &joined);
    struct libdeflate_decompressor *inflater = data ? libdeflate_alloc_decompressor() : NULL;
    if (!inflater) {
        buffer_release(&joined);
        return fail_no_memory(decoding->error);
    }
    size_t size;
    enum libdeflate_result result =
        libdeflate_zlib_decompress(inflater, data, chunks->data_size, target, room, &size);
    libdeflate_free_decompressor(inflater);
    buffer_release(&joined);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE)
        return CORRUPT(decoding, "its pixel data runs on far past the last row");
    if (result != LIBDEFLATE_SUCCESS)
        return CORRUPT(decoding, "its pixel data does not decompress, or fails its checksum");
    return size >= wanted ||
           CORRUPT(decoding, "its pixel data has %zu bytes of the %zu needed", size, wanted);
}

static bool unfilter(struct decoding *decoding, struct pass pass, uint8_t *rows,
                     const uint8_t *filtered) {
    return unfilter_png_rows(rows, filtered, pass.row_bytes, pass.height,
                             decoding->image->x_step) ||
           CORRUPT(decoding, "a row names a filter that does not exist");
}

// Rows of whole bytes are the image's as they are, and it takes the buffer over.
static bool read_whole(struct decoding *decoding, const struct png_layout *layout,
                       struct buffer *rows, const uint8_t *filtered) {
    struct image *image = decoding->image;
    struct pass whole = pass_at(image, layout, 0);
    if (!unfilter(decoding, whole, rows->data, filtered))
        return false;
    if (layout->bits < 8)
        return unpack_rows(decoding, rows->data, whole.row_bytes, layout->bits, layout->scale);
    image->storage = *rows;
    image->origin = rows->data;
    *rows = (struct buffer){0};
    return true;
}

SHARED void scatter_pixels(uint8_t *target, const uint8_t *row, struct pass pass, size_t size) {
    for (size_t x = 0; x < pass.width; x++)
        memcpy(target + (pass.x + x * pass.x_gap) * size, row + x * size, size);
}

// Gives the compiler the common sizes of a pixel as constants.
static void scatter_row(uint8_t *target, const uint8_t *row, struct pass pass, size_t pixel_bytes) {
    if (pass.x_gap == 1)
        memcpy(target, row, pass.width * pixel_bytes);
    else if (pixel_bytes == 1)
        scatter_pixels(target, row, pass, 1);
    else if (pixel_bytes == 2)
        scatter_pixels(target, row, pass, 2);
    else if (pixel_bytes == 3)
        scatter_pixels(target, row, pass, 3);
    else if (pixel_bytes == 4)
        scatter_pixels(target, row, pass, 4);
    else
        scatter_pixels(target, row, pass, pixel_bytes);
}

static bool read_passes(struct decoding *decoding, const struct png_layout *layout,
                        struct buffer *rows, const uint8_t *filtered) {
    const struct image *image = decoding->image;
    struct buffer unpacked = {0};
    bool done = acquire_pixels(decoding) &&
                pool_acquire(decoding->options->pool, image->width, &unpacked, decoding->error);
    for (int index = 0; done && index < PNG_INTERLACE_ADAM7_PASSES; index++) {
        struct pass pass = pass_at(image, layout, index);
        if (!pass.width)
            continue;
        done = unfilter(decoding, pass, rows->data, filtered);
        for (size_t y = 0; done && y < pass.height; y++) {
            const uint8_t *row = rows->data + y * pass.row_bytes;
            if (layout->bits < 8) {
                unpack_bits(unpacked.data, SAMPLE_U8, row, pass.width, layout->bits, layout->scale);
                row = unpacked.data;
            }
            scatter_row(image->storage.data + (pass.y + y * pass.y_gap) * image->y_step, row, pass,
                        image->x_step);
        }
        filtered += filtered_size(pass);
    }
    buffer_release(&unpacked);
    return done;
}

bool read_png_pixels(struct decoding *decoding, const struct png_chunks *chunks,
                     const struct png_layout *layout) {
    struct image *image = decoding->image;
    size_t wanted = 0, lead = 0;
    for (int index = 0; index < (layout->is_interlaced ? PNG_INTERLACE_ADAM7_PASSES : 1); index++) {
        struct pass pass = pass_at(image, layout, index);
        wanted += filtered_size(pass);
        lead = GREATER(lead, pass.row_bytes * LESSER(pass.height, UNFILTER_BAND_ROWS));
    }
    // One buffer serves: the rows are inflated into its end and unfiltered towards its start.
    size_t room = wanted + wanted / 16 + SURPLUS_BYTES;
    struct buffer rows = {0};
    bool done = require_size(decoding, wanted / DEFLATE_MAX_RATIO) &&
                pool_acquire(decoding->options->pool, lead + room, &rows, decoding->error) &&
                inflate_data(decoding, chunks, rows.data + lead, wanted, room) &&
                (layout->is_interlaced ? read_passes : read_whole)(decoding, layout, &rows,
                                                                   rows.data + lead);
    buffer_release(&rows);
    if (done && image->type == SAMPLE_U16)
        swap_bytes(image->storage.data, image->origin, image_bytes(image) / 2, 2);
    return done;
}
