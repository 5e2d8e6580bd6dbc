// The table of formats, and what is the same for all of them: pages and orientation.
#include "compute/decode/decode.h"

#include <stdio.h>
#include <string.h>

#include "compute/decode/reader.h"
#include "compute/decode/text.h"

enum { MAX_SIGNATURES = 10 };

// The first bytes of a file, in which '?' stands for any byte and ' ' for any white space.
struct signature {
    const char *pattern;
    size_t length;
};

#define BEGINS(pattern)                                                                            \
    { pattern, sizeof(pattern) - 1 }

struct format {
    const char *name, *title;
    bool (*read)(struct decoding *decoding); // NULL if the format is refused by name.
    struct signature signatures[MAX_SIGNATURES];
    bool has_pages;
};

// Raw comes first, and the formats that are read come before those that are refused.
static const struct format formats[] = {
    {"raw", "raw", .read = read_raw},
    {"png", "PNG", read_png, .signatures = {BEGINS("\x89PNG")}},
    {"jpeg", "JPEG", read_jpeg, .signatures = {BEGINS("\xff\xd8\xff")}},
    {"tiff", "TIFF", read_tiff, .has_pages = true,
     .signatures = {BEGINS("II*\0"), BEGINS("MM\0*"), BEGINS("II+\0"), BEGINS("MM\0+")}},
    {"webp", "WebP", read_webp, .signatures = {BEGINS("RIFF????WEBP")}},
    {"bmp", "BMP", read_bmp, .signatures = {BEGINS("BM?????????????\0\0\0")}},
    {"pnm", "PNM", read_pnm,
     .signatures = {BEGINS("P1 "), BEGINS("P2 "), BEGINS("P3 "), BEGINS("P4 "), BEGINS("P5 "),
                    BEGINS("P6 "), BEGINS("P7 "), BEGINS("Pf "), BEGINS("PF ")}},
    {"npy", ".npy", read_npy, .signatures = {BEGINS("\x93NUMPY")}},
    {.title = "AVIF", .signatures = {BEGINS("????ftypavi"), BEGINS("????ftypmif1????mif1avif")}},
    {.title = "HEIC",
     .signatures = {BEGINS("????ftyphei"), BEGINS("????ftyphev"), BEGINS("????ftypmif1"),
                    BEGINS("????ftypmsf1")}},
    {.title = "GIF", .signatures = {BEGINS("GIF87a"), BEGINS("GIF89a")}},
    {.title = "PDF", .signatures = {BEGINS("%PDF-")}},
    {.title = "JPEG XL", .signatures = {BEGINS("\xff\x0a"), BEGINS("\0\0\0\x0cJXL ")}},
    {.title = "JPEG 2000", .signatures = {BEGINS("\xff\x4f\xff\x51"), BEGINS("\0\0\0\x0cjP  ")}},
    {.title = "OpenEXR", .signatures = {BEGINS("v/1\x01")}},
    {.title = "ZIP or .npz", .signatures = {BEGINS("PK\x03\x04")}},
};

static const struct format svg_format = {.title = "SVG"};

static bool begins_with(const uint8_t *bytes, size_t size, struct signature signature) {
    if (!signature.length || size < signature.length)
        return false;
    for (size_t index = 0; index < signature.length; index++) {
        uint8_t wanted = (uint8_t)signature.pattern[index];
        if (wanted == ' ' ? !is_space(bytes[index]) : wanted != '?' && wanted != bytes[index])
            return false;
    }
    return true;
}

// Markup with an svg element near its start, after any byte-order mark, prolog and comments.
static bool is_svg(const uint8_t *bytes, size_t size) {
    return size && strchr("< \t\r\n\xef", bytes[0]) && memmem(bytes, LESSER(size, 4096), "<svg", 4);
}

static const struct format *find_format(const uint8_t *bytes, size_t size) {
    for (const struct format *format = formats; format < formats + COUNT_OF(formats); format++)
        for (size_t index = 0; index < MAX_SIGNATURES; index++)
            if (begins_with(bytes, size, format->signatures[index]))
                return format;
    return is_svg(bytes, size) ? &svg_format : NULL;
}

static bool refuse(const struct format *format, size_t size, struct error *error) {
    char readable[96];
    size_t length = 0;
    for (const struct format *other = formats + 1; other->read; other++) {
        const char *separator = !length ? "" : other[1].read ? ", " : " or ";
        length +=
            snprintf(readable + length, sizeof readable - length, "%s%s", separator, other->title);
    }
    if (format)
        return FAIL(error, ERROR_UNSUPPORTED_FORMAT, "%s is not read. Convert the image to %s.",
                    format->title, readable);
    if (!size)
        return FAIL(error, ERROR_UNSUPPORTED_FORMAT,
                    "The image is empty: it has 0 bytes. Send the contents of a %s file.",
                    readable);
    return FAIL(error, ERROR_UNSUPPORTED_FORMAT,
                "These %zu bytes are in no known format. Send the contents of a %s file (with "
                "curl, put @ before its name), or give width and height for raw samples.",
                size, readable);
}

// Orientations 5 to 8 exchange the axes. Then 2, 3, 6 and 7 mirror x, and 3, 4, 7 and 8 mirror y.
static void turn_upright(struct image *image) {
    if (image->orientation > 4) {
        struct image stored = *image;
        image->width = stored.height;
        image->height = stored.width;
        image->x_step = stored.y_step;
        image->y_step = stored.x_step;
    }
    unsigned turn = (image->orientation - 1) % 4;
    if (turn == 1 || turn == 2) {
        if (!image->jpeg)
            image->origin += (image->width - 1) * image->x_step;
        image->x_step = -image->x_step;
    }
    if (turn >= 2)
        flip_rows(image);
}

bool decode_image(const uint8_t *bytes, size_t size, const struct decode_options *options,
                  struct image *image, struct error *error) {
    *image = (struct image){.orientation = 1};
    const struct format *format = options->raw.width ? &formats[0] : find_format(bytes, size);
    if (!format || !format->read)
        return refuse(format, size, error);
    image->format = format->name;
    struct decoding decoding = {bytes, size, options, format->title, image, error};
    if (!(format->has_pages || set_pages(&decoding, 1)) || !format->read(&decoding)) {
        image_release(image);
        return false;
    }
    if (image->orientation < 1 || image->orientation > 8)
        image->orientation = 1;
    if (!options->keep_stored_orientation)
        turn_upright(image);
    return true;
}

bool decode_recognizes(const uint8_t *bytes, size_t size) {
    return find_format(bytes, size) != NULL;
}

const char *decode_format_name(size_t index) {
    return index < COUNT_OF(formats) ? formats[index].name : NULL;
}
