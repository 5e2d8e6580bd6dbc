// PNG. libpng reads the header, by its low-level interface since the simplified one alters samples.
// The pixels of plain files are inflated by libdeflate and unfiltered here; libpng reads the rest.
#include <libdeflate.h>
#include <png.h>
#include <string.h>

#include "compute/decode/convert.h"
#include "compute/decode/png_chunks.h"
#include "compute/decode/png_filters.h"

// libpng inflates whatever follows the last row, so a file may not have much there.
enum { MAX_SURPLUS_BYTES = 64 << 10 };

// libpng's two row buffers are outside the pool.
enum { MAX_WIDTH = 1 << 22 };

struct png_reader {
    struct decoding *decoding;
    struct png_chunks chunks;
    png_structp png;
    png_infop info;
    size_t offset, surplus;
};

static void on_error(png_structp png, const char *message) {
    report_corrupt(png_get_error_ptr(png), "%s", message);
    png_longjmp(png, 1);
}

// Damage that shows after the last row, such as a wrong Adler-32, is only a warning to libpng.
static void on_warning(png_structp png, const char *message) {
    if (strncmp(message, "IDAT: ", 6) == 0 && !strstr(message, "Too much image data") &&
        !strstr(message, "Extra compressed data"))
        png_error(png, message);
}

static void on_read(png_structp png, uint8_t *target, size_t size) {
    struct png_reader *reader = png_get_io_ptr(png);
    const struct decoding *decoding = reader->decoding;
    uint32_t height = decoding->image->height;
    if (height && (png_get_current_row_number(png) >= height ||
                   png_get_current_pass_number(png) >= PNG_INTERLACE_ADAM7_PASSES))
        reader->surplus += size;
    if (reader->surplus > MAX_SURPLUS_BYTES)
        png_error(png, "its pixel data runs on far past the last row");
    if (size > decoding->size - reader->offset)
        png_error(png, "it ends early");
    memcpy(target, decoding->bytes + reader->offset, size);
    reader->offset += size;
}

static bool read_header(struct png_reader *reader) {
    struct decoding *decoding = reader->decoding;
    png_structp png = reader->png;
    png_infop info = reader->info;
    png_set_read_fn(png, reader, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // find_png_chunks has verified the checksums. Of the ancillary chunks only tRNS is read.
    png_set_crc_action(png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(png, info);

    unsigned color = png_get_color_type(png, info);
    bool has_alpha = color & PNG_COLOR_MASK_ALPHA || png_get_valid(png, info, PNG_INFO_tRNS);
    decoding->image->has_alpha = has_alpha;
    if (!set_shape(decoding, png_get_image_width(png, info), png_get_image_height(png, info),
                   (color & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha,
                   png_get_bit_depth(png, info) == 16 ? SAMPLE_U16 : SAMPLE_U8))
        return false;
    if (decoding->image->width > MAX_WIDTH)
        return FAIL(decoding->error, ERROR_TOO_LARGE,
                    "The PNG is %u pixels wide, and the limit is %d. Send it as TIFF or .npy.",
                    decoding->image->width, MAX_WIDTH);
    return require_size(decoding,
                        png_get_rowbytes(png, info) * decoding->image->height / DEFLATE_MAX_RATIO);
}

static bool read_rows(struct png_reader *reader) {
    struct image *image = reader->decoding->image;
    if (!acquire_pixels(reader->decoding))
        return false;
    png_set_expand(reader->png);
    png_set_swap(reader->png);
    int passes = png_set_interlace_handling(reader->png);
    png_read_update_info(reader->png, reader->info);
    for (int pass = 0; pass < passes; pass++)
        for (uint32_t y = 0; y < image->height; y++)
            png_read_row(reader->png, image->storage.data + y * image->y_step, NULL);
    return true;
}

// Whether the stored pixels are those of the image, but for their byte order.
static bool is_plain(const struct png_reader *reader) {
    return png_get_interlace_type(reader->png, reader->info) == PNG_INTERLACE_NONE &&
           png_get_bit_depth(reader->png, reader->info) >= 8 &&
           png_get_channels(reader->png, reader->info) == reader->decoding->image->channels;
}

// Succeeds only if the data has exactly `size` bytes and the right Adler-32.
static bool inflate_data(struct png_reader *reader, uint8_t *target, size_t size) {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        return fail_no_memory(reader->decoding->error);
    struct buffer joined = {0};
    const uint8_t *data = join_png_data(reader->decoding, &reader->chunks, &joined);
    bool done = data && libdeflate_zlib_decompress(inflater, data, reader->chunks.data_size, target,
                                                   size, NULL) == LIBDEFLATE_SUCCESS;
    buffer_release(&joined);
    libdeflate_free_decompressor(inflater);
    return done;
}

// The rows are inflated into the end of the image's storage and unfiltered towards its start. If
// the data is irregular this fails with no error, and libpng tells a harmless surplus from damage.
static bool read_plain_rows(struct png_reader *reader) {
    struct decoding *decoding = reader->decoding;
    struct image *image = decoding->image;
    size_t row_bytes = image->y_step, filtered_bytes = (row_bytes + 1) * image->height;
    size_t lead = row_bytes * LESSER(image->height, UNFILTER_BAND_ROWS);
    if (!pool_acquire(decoding->options->pool, lead + filtered_bytes, &image->storage,
                      decoding->error))
        return false;
    uint8_t *pixels = image->storage.data;
    if (!inflate_data(reader, pixels + lead, filtered_bytes) ||
        !unfilter_png_rows(pixels, pixels + lead, row_bytes, image->height, image->x_step)) {
        image_release(image);
        return false;
    }
    if (image->type == SAMPLE_U16)
        swap_bytes(pixels, pixels, image_bytes(image) / 2, 2);
    image->origin = pixels;
    return true;
}

static bool read_guarded(struct png_reader *reader) {
    if (setjmp(png_jmpbuf(reader->png)))
        return false;
    if (!read_header(reader))
        return false;
    if (is_plain(reader) && read_plain_rows(reader))
        return true;
    return !reader->decoding->error->code && read_rows(reader);
}

bool read_png(struct decoding *decoding) {
    struct png_reader reader = {.decoding = decoding};
    if (!find_png_chunks(decoding, &reader.chunks))
        return false;
    reader.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, decoding, on_error, on_warning);
    reader.info = png_create_info_struct(reader.png);
    bool done = reader.info ? read_guarded(&reader) : fail_no_memory(decoding->error);
    png_destroy_read_struct(&reader.png, &reader.info, NULL);
    return done && (!reader.chunks.exif ||
                    read_exif_orientation(decoding, reader.chunks.exif, reader.chunks.exif_size));
}
