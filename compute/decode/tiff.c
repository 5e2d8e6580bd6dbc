// What the tags of a TIFF page mean: its sample type, colour model, alpha and missing samples.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "compute/decode/color.h"
#include "compute/decode/convert.h"
#include "compute/decode/tiff_blocks.h"

struct page {
    uint32_t width, height, depth;
    uint16_t samples, sample_format, photometric;
    struct tiff_layout layout;
    bool is_cmyk;
    bool needs_rgba; // YCbCr whose blocks are not rows of pixels.
};

static uint16_t short_tag(TIFF *tiff, uint32_t tag, uint16_t absent) {
    uint16_t value;
    return TIFFGetField(tiff, tag, &value) ? value : absent;
}

static struct page read_tags(TIFF *tiff) {
    struct page page = {
        .samples = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1),
        .sample_format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
        .photometric = short_tag(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK),
        .layout.bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1),
        .layout.compression = short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE),
        .layout.is_planar = short_tag(tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE,
    };
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &page.width);
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &page.height);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_IMAGEDEPTH, &page.depth);
    if (page.photometric == PHOTOMETRIC_YCBCR && page.layout.compression == COMPRESSION_JPEG &&
        !page.layout.is_planar && TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB))
        page.photometric = PHOTOMETRIC_RGB;
    page.is_cmyk = page.photometric == PHOTOMETRIC_SEPARATED && page.samples >= 4 &&
                   short_tag(tiff, TIFFTAG_INKSET, INKSET_CMYK) == INKSET_CMYK;
    uint16_t across = 1, down = 1;
    if (page.photometric == PHOTOMETRIC_YCBCR)
        TIFFGetFieldDefaulted(tiff, TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    bool is_old_jpeg = page.layout.compression == COMPRESSION_OJPEG;
    page.needs_rgba =
        page.photometric == PHOTOMETRIC_YCBCR && (across != 1 || down != 1 || is_old_jpeg);
    page.layout.must_be_copy = page.photometric == PHOTOMETRIC_MINISWHITE ||
                               page.photometric == PHOTOMETRIC_YCBCR ||
                               (page.is_cmyk && page.layout.bits == 8);
    // libtiff alone finds the blocks of old-style JPEG, and GDAL leaves out none of plain YCbCr.
    page.layout.may_be_sparse = page.photometric != PHOTOMETRIC_YCBCR && !is_old_jpeg;
    bool is_scaled =
        page.photometric <= PHOTOMETRIC_MINISBLACK && page.sample_format != SAMPLEFORMAT_INT;
    page.layout.scale = is_scaled ? grey_scale(page.layout.bits) : 1;
    return page;
}

static bool find_type(const struct page *page, enum sample_type *type, struct error *error) {
    unsigned bits = page->layout.bits, format = page->sample_format;
    bool is_real = format == SAMPLEFORMAT_IEEEFP, is_signed = format == SAMPLEFORMAT_INT;
    bool is_integer = is_signed || format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
    if (is_real && (bits == 16 || bits == 32 || bits == 64))
        *type = bits == 64 ? SAMPLE_F64 : SAMPLE_F32;
    else if (is_integer && bits <= 8)
        *type = is_signed ? SAMPLE_S8 : SAMPLE_U8;
    else if (is_integer && bits <= 16)
        *type = is_signed ? SAMPLE_S16 : SAMPLE_U16;
    else if (is_integer && bits <= 32)
        *type = is_signed ? SAMPLE_S32 : SAMPLE_U32;
    else
        return FAIL(error, ERROR_UNSUPPORTED_FORMAT,
                    "The TIFF's samples are %u-bit %s. Convert them to integers of up to 32 bits, "
                    "or to floats of 16, 32 or 64.",
                    bits,
                    is_real      ? "floats"
                    : is_integer ? "integers"
                                 : "complex numbers");
    return true;
}

static bool is_readable_color(const struct page *page, enum sample_type type) {
    switch (page->photometric) {
    case PHOTOMETRIC_PALETTE:
        return page->samples == 1 ? type == SAMPLE_U8 || type == SAMPLE_U16
                                  : type == SAMPLE_U8 && page->layout.bits == 8;
    case PHOTOMETRIC_YCBCR:
        return type == SAMPLE_U8 && page->layout.bits == 8 && page->samples == 3;
    case PHOTOMETRIC_CIELAB:
    case PHOTOMETRIC_ICCLAB:
    case PHOTOMETRIC_ITULAB:
    case PHOTOMETRIC_LOGL:
    case PHOTOMETRIC_LOGLUV:
        return false;
    default:
        return !page->is_cmyk || type == SAMPLE_U8 || type == SAMPLE_U16;
    }
}

static bool check_readable(const struct page *page, enum sample_type type, struct error *error) {
    if (!is_readable_color(page, type))
        return FAIL(error, ERROR_UNSUPPORTED_FORMAT,
                    "The TIFF's colour model (photometric %u, with %u samples of %u bits) is not "
                    "read. Convert it to grey or RGB.",
                    page->photometric, page->samples, page->layout.bits);
    if (!TIFFIsCODECConfigured(page->layout.compression))
        return FAIL(error, ERROR_UNSUPPORTED_FORMAT,
                    "The TIFF's compression (number %u) is not read. Save it with Deflate or LZW, "
                    "or uncompressed.",
                    page->layout.compression);
    if (page->depth != 1)
        return FAIL(error, ERROR_UNSUPPORTED_FORMAT,
                    "The TIFF is a volume of %u slices. Save each slice as a page.", page->depth);
    return true;
}

static bool ends_with_alpha(TIFF *tiff, const struct page *page) {
    uint16_t count, *kinds;
    unsigned colors = page->is_cmyk ? 4 : 1;
    return page->samples > colors && TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) &&
           count && kinds[count - 1] != EXTRASAMPLE_UNSPECIFIED;
}

// The value is text. Versions of libtiff that do not know the tag give its length with it.
static bool read_nodata(TIFF *tiff, double *nodata) {
    const TIFFField *field = TIFFFindField(tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII);
    uint32_t length = UINT8_MAX;
    const char *value = NULL;
    if (field && TIFFFieldPassCount(field))
        TIFFGetField(tiff, TIFFTAG_GDAL_NODATA, &length, &value);
    else if (field)
        TIFFGetField(tiff, TIFFTAG_GDAL_NODATA, &value);
    char text[UINT8_MAX + 1], *end;
    snprintf(text, sizeof text, "%.*s", (int)LESSER(length, UINT8_MAX), value ? value : "");
    *nodata = strtod(text, &end);
    return end != text;
}

// As in GDAL, a block that is left out holds the stored sample nearest to the nodata value, or 0.
static double filler_for(const struct page *page, double nodata) {
    if (page->sample_format == SAMPLEFORMAT_IEEEFP)
        return nodata;
    double span = ldexp(1, page->layout.bits);
    double lowest = page->sample_format == SAMPLEFORMAT_INT ? -span / 2 : 0;
    double nearest = isnan(nodata) ? 0 : fmin(fmax(round(nodata), lowest), lowest + span - 1);
    return nearest * page->layout.scale;
}

static bool apply_palette(struct tiff_file *file, const struct page *page) {
    struct decoding *decoding = file->decoding;
    const uint16_t *map[3];
    if (!TIFFGetField(file->tiff, TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]))
        return CORRUPT(decoding, "it has no palette");
    size_t count = (size_t)1 << page->layout.bits;
    struct buffer memory;
    if (!pool_acquire(decoding->options->pool, count * sizeof(palette_entry), &memory,
                      decoding->error))
        return false;
    palette_entry *palette = (palette_entry *)memory.data;
    for (size_t index = 0; index < count; index++)
        for (size_t color = 0; color < 3; color++)
            palette[index][color] = map[color][index] >> 8;
    bool done = expand_palette(decoding, palette, false);
    buffer_release(&memory);
    return done;
}

// libtiff's RGBA interface loses nothing of 8-bit YCbCr, and knows its subsampling and
// coefficients. Asked for the orientation that the page has, it leaves the rows as they are.
static bool read_as_rgba(struct tiff_file *file) {
    struct image *image = file->decoding->image;
    if (!set_shape(file->decoding, image->width, image->height, 4, SAMPLE_U8) ||
        !acquire_pixels(file->decoding))
        return false;
    image->channels = 3;
    return check_tiff_file(file, TIFFReadRGBAImageOriented(file->tiff, image->width, image->height,
                                                           (uint32_t *)image->storage.data,
                                                           (int)image->orientation, true));
}

// The RGBA interface copies each block twice, so only its tables are used where that is enough.
static bool convert_ycbcr(struct tiff_file *file) {
    TIFFRGBAImage rgba;
    char complaint[1024];
    if (!TIFFRGBAImageBegin(&rgba, file->tiff, true, complaint))
        return CORRUPT(file->decoding, "%s", complaint);
    const struct image *image = file->decoding->image;
    ptrdiff_t step = image->channel_step;
    uint8_t *pixel = image->storage.data;
    for (size_t left = (size_t)image->width * image->height; left; left--, pixel += image->x_step) {
        uint32_t red, green, blue;
        TIFFYCbCrtoRGB(rgba.ycbcr, pixel[0], pixel[step], pixel[2 * step], &red, &green, &blue);
        pixel[0] = (uint8_t)red;
        pixel[step] = (uint8_t)green;
        pixel[2 * step] = (uint8_t)blue;
    }
    TIFFRGBAImageEnd(&rgba);
    return true;
}

// What black and white add up to.
static double white_of(const struct page *page) {
    if (page->sample_format == SAMPLEFORMAT_IEEEFP)
        return 1;
    if (page->sample_format == SAMPLEFORMAT_INT)
        return -1;
    return (ldexp(1, page->layout.bits) - 1) * page->layout.scale;
}

static bool read_page(struct tiff_file *file) {
    struct decoding *decoding = file->decoding;
    struct image *image = decoding->image;
    struct page page = read_tags(file->tiff);
    enum sample_type type;
    if (!find_type(&page, &type, decoding->error) ||
        !check_readable(&page, type, decoding->error) ||
        !set_shape(decoding, page.width, page.height, page.samples, type) ||
        !check_tiff_blocks(file, &page.layout) || !check_tiff_file(file, true))
        return false;
    image->orientation = short_tag(file->tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    image->has_alpha = page.photometric != PHOTOMETRIC_YCBCR && ends_with_alpha(file->tiff, &page);
    double nodata;
    bool names_nodata = read_nodata(file->tiff, &nodata);
    page.layout.filler = filler_for(&page, nodata);
    // A missing index or ink has no value of its own in RGB.
    if (names_nodata && page.photometric != PHOTOMETRIC_PALETTE && !page.is_cmyk) {
        image->nodata = nodata * page.layout.scale;
        image->has_nodata = isfinite(image->nodata);
    }

    file->is_strict = true;
    if (page.needs_rgba)
        return read_as_rgba(file);
    if (!read_tiff_blocks(file, &page.layout))
        return false;
    if (page.photometric == PHOTOMETRIC_YCBCR)
        return convert_ycbcr(file);
    if (page.photometric == PHOTOMETRIC_PALETTE)
        return apply_palette(file, &page);
    if (page.photometric == PHOTOMETRIC_MINISWHITE)
        invert_grey(image, white_of(&page));
    return !page.is_cmyk || cmyk_to_rgb(decoding, (uint32_t)white_of(&page), false);
}

bool read_tiff(struct decoding *decoding) {
    struct tiff_file file;
    bool done = open_tiff_file(&file, decoding) && read_page(&file);
    close_tiff_file(&file);
    return done;
}
