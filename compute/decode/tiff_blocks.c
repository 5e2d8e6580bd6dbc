#include "compute/decode/tiff_blocks.h"

#include <inttypes.h>
#include <string.h>

#include "compute/decode/convert.h"

// Tiles are decompressed whole. They may hold four times the image's bytes, and this many more.
enum { OVERHANG_BYTES = 256 << 20 };

struct grid {
    bool is_tiled;
    uint32_t width, height; // Of a block, in pixels.
    uint32_t across, down, count;
    uint32_t samples; // Of one pixel in a block.
    size_t row_bytes;
    bool has_differences; // libtiff leaves each sample as its difference from the one before.
};

struct block {
    uint32_t plane;
    struct rectangle area; // The part that is inside the image.
    size_t bytes;          // Once decompressed.
};

static struct grid grid_of(const struct tiff_file *file, const struct tiff_layout *layout) {
    const struct image *image = file->decoding->image;
    struct grid grid = {.is_tiled = TIFFIsTiled(file->tiff), .width = image->width};
    if (grid.is_tiled) {
        TIFFGetField(file->tiff, TIFFTAG_TILEWIDTH, &grid.width);
        TIFFGetField(file->tiff, TIFFTAG_TILELENGTH, &grid.height);
    } else {
        TIFFGetFieldDefaulted(file->tiff, TIFFTAG_ROWSPERSTRIP, &grid.height);
        grid.height = LESSER(grid.height, image->height);
    }
    // libtiff opens no page whose blocks are empty or too many to count.
    grid.across = divide_up(image->width, grid.width);
    grid.down = divide_up(image->height, grid.height);
    grid.count = grid.is_tiled ? TIFFNumberOfTiles(file->tiff) : TIFFNumberOfStrips(file->tiff);
    grid.samples = layout->is_planar ? 1 : image->channels;
    grid.row_bytes = divide_up((size_t)grid.width * grid.samples * layout->bits, 8);
    return grid;
}

static struct block block_at(const struct tiff_file *file, const struct grid *grid,
                             uint32_t index) {
    const struct image *image = file->decoding->image;
    uint32_t x = index % grid->across * grid->width;
    uint32_t y = index / grid->across % grid->down * grid->height;
    uint32_t rows = LESSER(grid->height, image->height - y);
    return (struct block){
        index / grid->across / grid->down,
        {x, y, LESSER(grid->width, image->width - x), rows},
        grid->is_tiled ? TIFFTileSize64(file->tiff) : TIFFVStripSize64(file->tiff, rows),
    };
}

// The most bytes that one stored byte can stand for. The last is no bound, but is twice what
// Zstandard reaches on a flat image.
static uint64_t max_ratio(uint16_t compression) {
    switch (compression) {
    case COMPRESSION_NONE:
        return 1;
    case COMPRESSION_PACKBITS:
        return 64;
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
    case COMPRESSION_JPEG:
        return DEFLATE_MAX_RATIO;
    case COMPRESSION_LZW:
        return 4096;
    default:
        return 1 << 16;
    }
}

bool check_tiff_blocks(struct tiff_file *file, const struct tiff_layout *layout) {
    // Old-style JPEG keeps its data where the tags of the blocks need not say.
    if (layout->compression == COMPRESSION_OJPEG)
        return require_size(file->decoding,
                            image_bytes(file->decoding->image) / max_ratio(COMPRESSION_JPEG));
    struct grid grid = grid_of(file, layout);
    if ((uint128)grid.row_bytes * grid.height * grid.count >
        4 * image_bytes(file->decoding->image) + OVERHANG_BYTES)
        return FAIL(file->decoding->error, ERROR_TOO_LARGE,
                    "The TIFF's tiles of %ux%u lie mostly outside its image. Save it with smaller "
                    "tiles, or in strips.",
                    grid.width, grid.height);
    const char *kind = grid.is_tiled ? "tile" : "strip";
    for (uint32_t index = 0; index < grid.count; index++) {
        uint64_t offset = TIFFGetStrileOffset(file->tiff, index);
        uint64_t stored = TIFFGetStrileByteCount(file->tiff, index);
        size_t bytes = block_at(file, &grid, index).bytes;
        if (!offset && !stored && layout->may_be_sparse && !file->lacks_blocks)
            continue;
        if (!offset)
            return CORRUPT(file->decoding, "its %s %u of %u has no data", kind, index, grid.count);
        if (stored < divide_up(bytes, max_ratio(layout->compression)))
            return CORRUPT(file->decoding, "its %s %u has %" PRIu64 " bytes, too few to hold %zu",
                           kind, index, stored, bytes);
        stored = layout->compression == COMPRESSION_NONE ? bytes : stored;
        if (!require_size(file->decoding, LESSER(offset, INT64_MAX) + LESSER(stored, INT64_MAX)))
            return false;
    }
    return true;
}

// Whether the file holds the samples as the image does, in one piece.
static bool is_one_piece(const struct tiff_file *file, const struct tiff_layout *layout,
                         const struct grid *grid) {
    uint16_t fill_order;
    TIFFGetFieldDefaulted(file->tiff, TIFFTAG_FILLORDER, &fill_order);
    if (layout->compression != COMPRESSION_NONE || fill_order != FILLORDER_MSB2LSB)
        return false;
    uint64_t offset = TIFFGetStrileOffset(file->tiff, 0);
    for (uint32_t index = 0; index < grid->count; index++) {
        if (!offset || TIFFGetStrileOffset(file->tiff, index) != offset)
            return false;
        offset += block_at(file, grid, index).bytes;
    }
    return true;
}

// libtiff has put samples of 16, 24, 32 and 64 bits in the host's byte order.
static void place_row(uint8_t *target, enum sample_type type, uint8_t *source, size_t count,
                      const struct tiff_layout *layout) {
    if (layout->bits == 8 * sample_traits[type].size) {
        memcpy(target, source, count * sample_traits[type].size);
    } else if (type == SAMPLE_F32) {
        widen_halves((float *)target, source, count, false);
    } else {
        if (layout->bits == 24)
            TIFFSwabArrayOfTriples(source, (tmsize_t)count);
        unpack_bits(target, type, source, count, layout->bits, layout->scale);
    }
}

// libtiff undoes the predictor of single samples through memory, which takes as long as inflating.
static bool take_over_predictor(TIFF *tiff, const struct tiff_layout *layout,
                                const struct grid *grid) {
    uint16_t codec = layout->compression, predictor;
    return grid->samples == 1 && (layout->bits == 8 || layout->bits == 16 || layout->bits == 32) &&
           (codec == COMPRESSION_LZW || codec == COMPRESSION_DEFLATE ||
            codec == COMPRESSION_ADOBE_DEFLATE || codec == COMPRESSION_ZSTD) &&
           TIFFGetField(tiff, TIFFTAG_PREDICTOR, &predictor) && predictor == PREDICTOR_HORIZONTAL &&
           TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_NONE);
}

static void fill_area(uint8_t *corner, const struct image *image, size_t row_samples, uint32_t rows,
                      double filler) {
    for (size_t index = 0; index < row_samples; index++)
        sample_write(image->type, corner, (ptrdiff_t)index, filler);
    for (uint32_t row = 1; row < rows; row++)
        memcpy(corner + row * image->y_step, corner, row_samples * sample_traits[image->type].size);
}

// With no `scratch`, the block is decompressed straight into the image.
static bool read_block(struct tiff_file *file, const struct tiff_layout *layout,
                       const struct grid *grid, uint32_t index, uint8_t *scratch) {
    const struct image *image = file->decoding->image;
    struct block block = block_at(file, grid, index);
    uint8_t *target = image->storage.data + block.plane * image->channel_step +
                      block.area.y * image->y_step + block.area.x * image->x_step;
    size_t row_samples = (size_t)block.area.width * grid->samples;
    if (layout->may_be_sparse && !TIFFGetStrileOffset(file->tiff, index)) {
        fill_area(target, image, row_samples, block.area.height, layout->filler);
        return true;
    }
    uint8_t *decoded = scratch ? scratch : target;
    tmsize_t bytes =
        (tmsize_t)(grid->row_bytes * (grid->is_tiled ? grid->height : block.area.height));
    // Some codecs stop early and say nothing; what the buffer held before must not show.
    if (layout->compression != COMPRESSION_NONE)
        memset(decoded, 0, bytes);
    tmsize_t read = grid->is_tiled ? TIFFReadEncodedTile(file->tiff, index, decoded, bytes)
                                   : TIFFReadEncodedStrip(file->tiff, index, decoded, bytes);
    if (!check_tiff_file(file, read == bytes))
        return false;
    for (uint32_t row = 0; grid->has_differences && row < block.area.height; row++)
        add_up_differences(decoded + row * grid->row_bytes, row_samples, layout->bits / 8);
    for (uint32_t row = 0; scratch && row < block.area.height; row++)
        place_row(target + row * image->y_step, image->type, scratch + row * grid->row_bytes,
                  row_samples, layout);
    return true;
}

bool read_tiff_blocks(struct tiff_file *file, const struct tiff_layout *layout) {
    struct decoding *decoding = file->decoding;
    struct image *image = decoding->image;
    struct grid grid = grid_of(file, layout);
    if (layout->is_planar)
        use_planes(image);
    bool is_direct = !grid.is_tiled && layout->bits == 8 * sample_traits[image->type].size;
    if (is_direct && !layout->must_be_copy && is_one_piece(file, layout, &grid))
        return adopt_samples(decoding, TIFFGetStrileOffset(file->tiff, 0),
                             TIFFIsBigEndian(file->tiff));

    grid.has_differences = take_over_predictor(file->tiff, layout, &grid);
    struct buffer scratch = {0};
    bool done = acquire_pixels(decoding) &&
                (is_direct || pool_acquire(decoding->options->pool, grid.row_bytes * grid.height,
                                           &scratch, decoding->error));
    for (uint32_t index = 0; done && index < grid.count; index++)
        done = read_block(file, layout, &grid, index, scratch.data);
    buffer_release(&scratch);
    return done;
}
