// What the header of a PNG means. libpng reads it, by the low-level interface; png_pixels.c reads
// the samples, which is several times faster and, unlike libpng, always checks their Adler-32.
#include <png.h>
#include <string.h>

#include "compute/decode/color.h"
#include "compute/decode/convert.h"
#include "compute/decode/png_pixels.h"

struct png_reader {
    struct decoding *decoding;
    png_structp png;
    png_infop info;
    size_t offset;
};

static void on_error(png_structp png, const char *message) {
    report_corrupt(png_get_error_ptr(png), "%s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) {
    (void)png, (void)message;
}

static void on_read(png_structp png, uint8_t *target, size_t size) {
    struct png_reader *reader = png_get_io_ptr(png);
    if (size > reader->decoding->size - reader->offset)
        png_error(png, "it ends early");
    memcpy(target, reader->decoding->bytes + reader->offset, size);
    reader->offset += size;
}

static bool read_header(struct png_reader *reader) {
    if (setjmp(png_jmpbuf(reader->png)))
        return false;
    png_set_read_fn(reader->png, reader, on_read);
    png_set_user_limits(reader->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    // find_png_chunks has verified the checksums. Of the ancillary chunks only tRNS is read.
    png_set_crc_action(reader->png, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_set_keep_unknown_chunks(reader->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_read_info(reader->png, reader->info);
    return true;
}

// An index past the palette is opaque black, as it is to libpng and browsers.
static bool apply_palette(const struct png_reader *reader) {
    png_color *colors;
    uint8_t *alphas;
    int color_count = 0, alpha_count = 0;
    png_get_PLTE(reader->png, reader->info, &colors, &color_count);
    png_get_tRNS(reader->png, reader->info, &alphas, &alpha_count, NULL);
    palette_entry palette[PNG_MAX_PALETTE_LENGTH];
    for (int index = 0; index < PNG_MAX_PALETTE_LENGTH; index++) {
        png_color color = index < color_count ? colors[index] : (png_color){0};
        palette[index][0] = color.red;
        palette[index][1] = color.green;
        palette[index][2] = color.blue;
        palette[index][3] = index < alpha_count ? alphas[index] : UINT8_MAX;
    }
    return expand_palette(reader->decoding, palette, reader->decoding->image->has_alpha);
}

static bool apply_transparent_color(const struct png_reader *reader,
                                    const struct png_layout *layout) {
    png_color_16 *color;
    png_get_tRNS(reader->png, reader->info, NULL, NULL, &color);
    uint16_t key[] = {reader->decoding->image->channels == 1 ? color->gray : color->red,
                      color->green, color->blue};
    for (size_t index = 0; index < COUNT_OF(key); index++)
        key[index] = (key[index] & ((1U << layout->bits) - 1)) * layout->scale;
    return add_alpha_by_key(reader->decoding, key);
}

static bool read_image(const struct png_reader *reader, const struct png_chunks *chunks) {
    struct decoding *decoding = reader->decoding;
    uint32_t width, height;
    int bits, color, interlace;
    png_get_IHDR(reader->png, reader->info, &width, &height, &bits, &color, &interlace, NULL, NULL);
    bool is_indexed = color == PNG_COLOR_TYPE_PALETTE;
    bool has_transparency = png_get_valid(reader->png, reader->info, PNG_INFO_tRNS);
    struct png_layout layout = {bits, is_indexed ? 1 : grey_scale(bits),
                                interlace != PNG_INTERLACE_NONE};
    decoding->image->has_alpha = color & PNG_COLOR_MASK_ALPHA || has_transparency;
    if (!set_shape(decoding, width, height, png_get_channels(reader->png, reader->info),
                   bits == 16 ? SAMPLE_U16 : SAMPLE_U8) ||
        !read_png_pixels(decoding, chunks, &layout))
        return false;
    if (is_indexed)
        return apply_palette(reader);
    return !has_transparency || apply_transparent_color(reader, &layout);
}

bool read_png(struct decoding *decoding) {
    struct png_chunks chunks;
    if (!find_png_chunks(decoding, &chunks))
        return false;
    struct png_reader reader = {.decoding = decoding};
    reader.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, decoding, on_error, on_warning);
    reader.info = png_create_info_struct(reader.png);
    bool done = reader.info ? read_header(&reader) && read_image(&reader, &chunks)
                            : fail_no_memory(decoding->error);
    png_destroy_read_struct(&reader.png, &reader.info, NULL);
    return done && (!chunks.exif || read_exif_orientation(decoding, chunks.exif, chunks.exif_size));
}
