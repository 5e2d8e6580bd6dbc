#include "tests/decode/png_files.h"

#include <libdeflate.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

struct bytes begin_png(struct png_header header) {
    struct bytes file = {0};
    put_text(&file, "\x89PNG\r\n\x1a\n");
    uint8_t fields[13] = {[8] = header.depth, [9] = header.color, [12] = header.interlaced};
    png_save_uint_32(fields, header.width);
    png_save_uint_32(fields + 4, header.height);
    put_png_chunk(&file, "IHDR", fields, sizeof fields);
    return file;
}

void put_png_chunk(struct bytes *file, const char *name, const void *payload, size_t size) {
    put_big_endian(file, size, 4);
    size_t start = file->size;
    put_bytes(file, name, 4);
    put_bytes(file, payload, size);
    put_big_endian(file, libdeflate_crc32(0, file->data + start, 4 + size), 4);
}

void put_png_data(struct bytes *file, struct bytes stream, size_t chunk_size) {
    for (size_t offset = 0; offset < stream.size; offset += chunk_size)
        put_png_chunk(file, "IDAT", stream.data + offset, LESSER(chunk_size, stream.size - offset));
}

struct bytes zlib_stream_of(struct bytes data, int level) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(level);
    struct bytes stream = {0};
    size_t bound = libdeflate_zlib_compress_bound(compressor, data.size);
    uint8_t *target = extend(&stream, bound);
    stream.size = libdeflate_zlib_compress(compressor, data.data, data.size, target, bound);
    libdeflate_free_compressor(compressor);
    return stream;
}

size_t png_row_bytes(struct png_header header) {
    static const uint8_t channels[] = {1, 0, 3, 1, 2, 0, 4};
    return divide_up((size_t)header.width * channels[header.color] * header.depth, 8);
}

static void on_error(png_structp png, const char *message) {
    (void)message;
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, const char *message) {
    (void)png, (void)message;
}

static void on_read(png_structp png, uint8_t *target, size_t size) {
    struct bytes *rest = png_get_io_ptr(png);
    if (size > rest->size)
        png_error(png, "cut off");
    memcpy(target, rest->data, size);
    rest->data += size;
    rest->size -= size;
}

static bool read_guarded(png_structp png, png_infop info, struct bytes *pixels) {
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_read_info(png, info);
    png_set_expand(png);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    size_t row_bytes = png_get_rowbytes(png, info), height = png_get_image_height(png, info);
    pixels->size = 0;
    uint8_t *rows = extend(pixels, row_bytes * height);
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < height; y++)
            png_read_row(png, rows + y * row_bytes, NULL);
    png_read_end(png, NULL);
    return true;
}

bool read_with_libpng(struct bytes file, struct bytes *pixels) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &file, on_read);
    bool done = read_guarded(png, info, pixels);
    png_destroy_read_struct(&png, &info, NULL);
    return done;
}

bool has_samples(const struct image *image, struct bytes pixels) {
    return image_bytes(image) == pixels.size &&
           image->y_step * image->height == (ptrdiff_t)pixels.size &&
           memcmp(image->origin, pixels.data, pixels.size) == 0;
}
