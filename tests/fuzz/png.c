// The PNG pixel path against libpng. Mutated files would stop at the first checksum, so the input
// is a recipe and the file is built from it with its checksums right.
#include <libdeflate.h>
#include <string.h>

#include "tests/decode/png_files.h"
#include "tests/fuzz/fuzz.h"

struct recipe {
    uint8_t width, height, kind, chunk_size, flags;
};

enum {
    IS_DEFLATED = 1, // The rest of the input is a deflate stream, rather than filtered rows.
    ANY_FILTER = 2,
    ANY_LENGTH = 4,
    INTERLACED = 8,
    HAS_TRANSPARENCY = 16,
    IS_DAMAGED = 32, // The first two bytes of the rest choose a byte of the file to change.
};

enum { MAX_INFLATED_BYTES = 1 << 16 };

// Depth and colour type.
static const uint8_t kinds[][2] = {{8, 0},  {8, 2},  {8, 4},  {8, 6}, {16, 0},
                                   {16, 2}, {16, 4}, {16, 6}, {1, 0}, {4, 0},
                                   {2, 0},  {1, 3},  {2, 3},  {4, 3}, {8, 3}};

static struct bytes stream_of_rows(struct png_header header, unsigned flags, const uint8_t *data,
                                   size_t size) {
    size_t stride = png_row_bytes(header) + 1;
    size_t wanted = flags & ANY_LENGTH ? size : stride * header.height;
    struct bytes rows = {0};
    while (rows.size < wanted)
        put_bytes(&rows, data, LESSER(size, wanted - rows.size));
    for (size_t offset = 0; offset < rows.size && !(flags & ANY_FILTER); offset += stride)
        rows.data[offset] %= 5;
    struct bytes stream = zlib_stream_of(rows, 0);
    free(rows.data);
    return stream;
}

static struct bytes stream_around(const uint8_t *data, size_t size) {
    static uint8_t inflated[MAX_INFLATED_BYTES];
    size_t used = size, inflated_size = 0;
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    libdeflate_deflate_decompress_ex(inflater, data, size, inflated, sizeof inflated, &used,
                                     &inflated_size);
    libdeflate_free_decompressor(inflater);
    struct bytes stream = {0};
    put_text(&stream, "\x78\x01");
    put_bytes(&stream, data, used);
    put_big_endian(&stream, libdeflate_adler32(1, inflated, inflated_size), 4);
    return stream;
}

static struct bytes file_from(struct recipe recipe, const uint8_t *data, size_t size) {
    const uint8_t *kind = kinds[recipe.kind % COUNT_OF(kinds)];
    struct png_header header = {recipe.width % 80 + 1, recipe.height % 48 + 1, kind[0], kind[1],
                                (recipe.flags & INTERLACED) != 0};
    struct bytes file = begin_png(header);
    if (header.color == 3)
        put_png_chunk(&file, "PLTE", "abcdefghijkl", 12);
    if (recipe.flags & HAS_TRANSPARENCY)
        put_png_chunk(&file, "tRNS", "\0\1\0\2\0\3", header.color == 2 ? 6 : 2);
    struct bytes stream = recipe.flags & IS_DEFLATED
                              ? stream_around(data, size)
                              : stream_of_rows(header, recipe.flags, data, size);
    put_png_data(&file, stream, recipe.chunk_size ? 4 * recipe.chunk_size - 3 : stream.size);
    put_png_chunk(&file, "IEND", NULL, 0);
    free(stream.data);
    if (recipe.flags & IS_DAMAGED)
        file.data[data[0] % file.size] ^= data[1];
    return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct recipe recipe;
    if (size < sizeof recipe + 2)
        return 0;
    memcpy(&recipe, data, sizeof recipe);
    struct bytes file = file_from(recipe, data + sizeof recipe, size - sizeof recipe);
    struct decode_options options = small_decode_options();
    struct image image;
    struct error error = {0};
    struct bytes expected = {0};
    bool is_decoded = decode_image(file.data, file.size, &options, &image, &error);
    bool is_valid = read_with_libpng(file, &expected);
    REQUIRE(is_decoded == !error.code);
    REQUIRE(!is_decoded || !is_valid || has_samples(&image, expected));
    // The verdicts may differ on odd streams: libpng overlooks damage after the last row and in the
    // names of optional chunks, and zlib refuses some codes that libdeflate takes.
    REQUIRE(is_decoded == is_valid || recipe.flags & (IS_DEFLATED | IS_DAMAGED));
    image_release(&image);
    REQUIRE(pool_bytes_on_loan(options.pool) == 0);
    pool_destroy(options.pool);
    free(expected.data);
    free(file.data);
    return 0;
}
