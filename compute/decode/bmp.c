// Windows bitmaps: palettes, run lengths, whole bytes and bit fields.
#include <stdlib.h>
#include <string.h>

#include "compute/decode/color.h"
#include "compute/decode/convert.h"

// Offsets in the file. The core header, from OS/2, has 16-bit sizes and ends after the bit count.
enum { PIXELS_AT = 10, HEADER_AT = 14, WIDTH_AT = 18, CORE_HEIGHT_AT = 20, CORE_BITS_AT = 24 };
enum { HEIGHT_AT = 22, BITS_AT = 28, COMPRESSION_AT = 30, COLORS_AT = 46, MASKS_AT = 54 };
enum { CORE_HEADER_BYTES = 12, INFO_HEADER_BYTES = 40, ALPHA_HEADER_BYTES = 56 };

enum compression { PLAIN, RUNS_8, RUNS_4, FIELDS, ALPHA_FIELDS = 6 };
enum escape { END_OF_ROW, END_OF_IMAGE, JUMP };

// Runs take two bytes for at most 255 pixels. Jumps take less, so they get an allowance.
enum { MAX_PIXELS_PER_BYTE = 128, JUMPED_PIXELS = 1 << 22 };

struct header {
    uint32_t size, bits, compression, colors;
    int64_t width, height; // Rows run upwards, unless the height is negative.
    uint32_t masks[4];     // Red, green, blue, alpha.
    size_t pixels_at, stride;
};

static uint32_t field_at(const struct decoding *decoding, size_t offset, unsigned size) {
    return little_endian_at(decoding->bytes + offset, size);
}

static bool has_runs(const struct header *header) {
    return header->compression == RUNS_8 || header->compression == RUNS_4;
}

static bool is_readable(const struct header *header) {
    uint32_t bits = header->bits;
    switch (header->compression) {
    case PLAIN:
        return bits == 1 || bits == 2 || bits == 4 || (bits && bits <= 32 && bits % 8 == 0);
    case RUNS_8:
        return bits == 8;
    case RUNS_4:
        return bits == 4;
    case FIELDS:
    case ALPHA_FIELDS:
        return bits == 16 || bits == 32;
    default:
        return false;
    }
}

static bool read_masks(struct decoding *decoding, struct header *header) {
    if (header->compression == PLAIN) {
        unsigned bits = header->bits == 16 ? 5 : 8;
        for (unsigned color = 0; color < 3; color++)
            header->masks[color] = ((1U << bits) - 1) << (2 - color) * bits;
        return true;
    }
    size_t count =
        header->compression == ALPHA_FIELDS || header->size >= ALPHA_HEADER_BYTES ? 4 : 3;
    if (!require_size(decoding, MASKS_AT + 4 * count))
        return false;
    for (size_t index = 0; index < count; index++) {
        uint32_t mask = field_at(decoding, MASKS_AT + 4 * index, 4);
        // Some writers of 16-bit pixels leave an alpha mask of 32-bit ones in the header.
        header->masks[index] = mask &= UINT32_MAX >> (32 - header->bits);
        uint32_t field = mask ? mask >> __builtin_ctz(mask) : 0;
        if (field > UINT16_MAX || field & (field + 1) || (!field && index < 3))
            return CORRUPT(decoding, "its mask %#x is not a run of 1 to 16 bits", mask);
    }
    return true;
}

static bool read_header(struct decoding *decoding, struct header *header) {
    header->size = field_at(decoding, HEADER_AT, 4);
    header->pixels_at = field_at(decoding, PIXELS_AT, 4);
    if (!require_size(decoding, GREATER(HEADER_AT + (size_t)header->size, header->pixels_at)))
        return false;
    if (header->size == CORE_HEADER_BYTES) {
        header->width = field_at(decoding, WIDTH_AT, 2);
        header->height = field_at(decoding, CORE_HEIGHT_AT, 2);
        header->bits = field_at(decoding, CORE_BITS_AT, 2);
    } else if (header->size >= INFO_HEADER_BYTES) {
        header->width = (int32_t)field_at(decoding, WIDTH_AT, 4);
        header->height = (int32_t)field_at(decoding, HEIGHT_AT, 4);
        header->bits = field_at(decoding, BITS_AT, 2);
        header->compression = field_at(decoding, COMPRESSION_AT, 4);
        header->colors = field_at(decoding, COLORS_AT, 4);
    }
    if (!is_readable(header))
        return FAIL(decoding->error, ERROR_UNSUPPORTED_FORMAT,
                    "A BMP with a header of %u bytes, %u bits a pixel and compression %u is not "
                    "read. Save it as a 24-bit BMP or as PNG.",
                    header->size, header->bits, header->compression);
    if (header->width < 0)
        return CORRUPT(decoding, "its width is %d", (int)header->width);
    if (header->pixels_at < HEADER_AT + header->size)
        return CORRUPT(decoding, "its pixels begin at byte %zu, inside its header",
                       header->pixels_at);
    header->stride = round_up(header->width * header->bits, 32) / 8;
    return header->bits <= 8 || read_masks(decoding, header);
}

// Copies `listed` indexes or, with none, repeats the one or two that are in `value`.
static void put_run(uint8_t *target, size_t count, unsigned bits, uint8_t value,
                    const uint8_t *listed) {
    if (listed) {
        unpack_bits(target, SAMPLE_U8, listed, count, bits, 1);
        return;
    }
    // Runs are too short to pay for a call of memset.
    uint64_t pair = bits == 8 ? value * 0x101U : value / 16U + value % 16U * 0x100;
    uint64_t pattern = pair * 0x0001000100010001;
    size_t index = 0;
    for (; index + sizeof pattern <= count; index += sizeof pattern)
        memcpy(target + index, &pattern, sizeof pattern);
    for (; index < count; index++, pattern >>= 8)
        target[index] = (uint8_t)pattern;
}

// Pixels that no run reaches have index 0. Those past the end of a row are padding.
static bool expand_runs(struct decoding *decoding, const struct header *header) {
    const struct image *image = decoding->image;
    const uint8_t *next = decoding->bytes + header->pixels_at;
    const uint8_t *end = decoding->bytes + decoding->size;
    memset(image->storage.data, 0, image_bytes(image));
    for (size_t x = 0, y = 0; end - next >= 2;) {
        uint8_t repeats = next[0], value = next[1];
        next += 2;
        if (!repeats && value == END_OF_IMAGE)
            return true;
        if (!repeats && value == END_OF_ROW) {
            x = 0;
            y++;
            continue;
        }
        bool is_jump = !repeats && value == JUMP;
        size_t count = repeats ? repeats : value;
        size_t following = repeats ? 0 : round_up(count * header->bits, 16) / 8;
        if ((size_t)(end - next) < following)
            break;
        if (is_jump) {
            x += next[0];
            y += next[1];
        } else if (y >= image->height) {
            return CORRUPT(decoding, "its runs go on past row %u, the last", image->height - 1);
        } else if (x < image->width) {
            put_run(image->storage.data + y * image->width + x, LESSER(count, image->width - x),
                    header->bits, value, repeats ? NULL : next);
            x += count;
        }
        next += following;
    }
    return CORRUPT(decoding, "its runs stop before their end mark");
}

static bool read_indexed(struct decoding *decoding, const struct header *header) {
    size_t entry_bytes = header->size == CORE_HEADER_BYTES ? 3 : 4;
    size_t palette_at = HEADER_AT + header->size;
    size_t colors = LESSER((header->pixels_at - palette_at) / entry_bytes, 1U << header->bits);
    colors = header->colors ? LESSER(colors, header->colors) : colors;
    if (!colors)
        return CORRUPT(decoding, "it has no palette");
    palette_entry palette[256] = {0};
    for (size_t index = 0; index < colors; index++)
        for (size_t color = 0; color < 3; color++)
            palette[index][color] = decoding->bytes[palette_at + index * entry_bytes + 2 - color];

    const uint8_t *rows = decoding->bytes + header->pixels_at;
    if (header->compression == PLAIN && header->bits == 8) {
        decoding->image->origin = rows;
        decoding->image->y_step = (ptrdiff_t)header->stride;
    } else if (!(has_runs(header) ? acquire_pixels(decoding) && expand_runs(decoding, header)
                                  : unpack_rows(decoding, rows, header->stride, header->bits, 1))) {
        return false;
    }
    return expand_palette(decoding, palette, false);
}

// A field of fewer than 8 bits is scaled to the type's range, so that 5-6-5 white is white.
static void read_wide_field(uint16_t *target, const uint8_t *pixels, size_t count, unsigned bits,
                            uint32_t mask) {
    uint32_t shift = __builtin_ctz(mask), top = mask >> shift;
    for (size_t x = 0; x < count; x++) {
        uint32_t value = little_endian_at(pixels + x * bits / 8, bits == 32 ? 4 : 2) >> shift & top;
        target[x] = top < UINT8_MAX ? (value * UINT16_MAX + top / 2) / top : value;
    }
}

// The same for u8, in arithmetic of 16 bits that vectorises and rounds as the division does.
static void read_field(uint8_t *restrict target, const uint8_t *restrict pixels, size_t count,
                       unsigned bits, uint32_t mask) {
    uint32_t shift = __builtin_ctz(mask), top = mask >> shift;
    uint16_t factor = (UINT8_MAX * 256 + top / 2) / top, half = top == 63 ? 132 : 128;
    for (size_t x = 0; bits == 16 && x < count; x++) {
        uint16_t pixel;
        memcpy(&pixel, pixels + 2 * x, sizeof pixel);
        target[x] = pixel >> shift;
    }
    for (size_t x = 0; bits == 32 && x < count; x++)
        target[x] = little_endian_at(pixels + 4 * x, 4) >> shift;
    for (size_t x = 0; x < count; x++)
        target[x] = (uint16_t)((target[x] & (uint8_t)top) * factor + half) >> 8;
}

// Each field becomes a plane.
static void read_fields(const struct decoding *decoding, const struct header *header) {
    const struct image *image = decoding->image;
    for (size_t y = 0; y < image->height; y++)
        for (size_t channel = 0; channel < image->channels; channel++) {
            const uint8_t *pixels = decoding->bytes + header->pixels_at + y * header->stride;
            void *row = image->storage.data + channel * image->channel_step + y * image->y_step;
            if (image->type == SAMPLE_U8)
                read_field(row, pixels, image->width, header->bits, header->masks[channel]);
            else
                read_wide_field(row, pixels, image->width, header->bits, header->masks[channel]);
        }
}

// Whole bytes in these orders need no copy.
static const struct byte_order {
    uint32_t masks[4];
    int first, step;
    bool blue_first;
} byte_orders[] = {
    {{0xff0000, 0xff00, 0xff, 0xff000000}, 0, 1, true},
    {{0xff, 0xff00, 0xff0000, 0xff000000}, 0, 1, false},
    {{0xff000000, 0xff0000, 0xff00, 0xff}, 3, -1, false},
};

static bool read_direct(struct decoding *decoding, const struct header *header) {
    struct image *image = decoding->image;
    for (size_t index = 0; index < COUNT_OF(byte_orders); index++) {
        const struct byte_order *order = &byte_orders[index];
        if (memcmp(header->masks, order->masks, image->channels * sizeof(uint32_t)) != 0)
            continue;
        image->origin = decoding->bytes + header->pixels_at + order->first;
        image->channel_step = order->step;
        image->x_step = header->bits / 8;
        image->y_step = (ptrdiff_t)header->stride;
        image->blue_first = order->blue_first;
        return true;
    }
    if (!acquire_pixels(decoding))
        return false;
    use_planes(image);
    read_fields(decoding, header);
    return true;
}

// The last row needs no padding.
static uint64_t least_pixel_bytes(const struct image *image, const struct header *header) {
    size_t pixels = (size_t)image->width * image->height;
    if (has_runs(header))
        return (pixels - LESSER(pixels, JUMPED_PIXELS)) / MAX_PIXELS_PER_BYTE;
    return (image->height - 1) * header->stride + divide_up(header->width * header->bits, 8);
}

bool read_bmp(struct decoding *decoding) {
    struct image *image = decoding->image;
    struct header header = {0};
    if (!read_header(decoding, &header))
        return false;
    enum sample_type type = SAMPLE_U8;
    for (size_t index = 0; index < COUNT_OF(header.masks); index++)
        type = __builtin_popcount(header.masks[index]) > 8 ? SAMPLE_U16 : type;
    bool is_indexed = header.bits <= 8;
    image->has_alpha = header.masks[3];
    if (!set_shape(decoding, header.width, llabs(header.height),
                   is_indexed ? 1 : 3 + image->has_alpha, type) ||
        !require_size(decoding, header.pixels_at + least_pixel_bytes(image, &header)) ||
        !(is_indexed ? read_indexed : read_direct)(decoding, &header))
        return false;
    if (header.height > 0)
        flip_rows(image);
    return true;
}
