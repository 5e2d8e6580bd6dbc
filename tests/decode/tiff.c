#include <math.h>
#include <stdio.h>
#include <tiffio.h>
#include <unistd.h>

#include "tests/decode/checks.h"

enum { TILE = 16, UNSIGNED = SAMPLEFORMAT_UINT, SIGNED, REAL, GREY = PHOTOMETRIC_MINISBLACK };

// A block that begins with this sample is not written.
static const double LEFT_OUT = -0.001;

struct page {
    uint32_t width, height;
    uint16_t samples, bits, format, photometric, compression;
    bool is_tiled, is_planar;
    uint32_t strip_rows;
};

static struct bytes file;
static TIFF *tiff;
static int descriptor;

// The mode is "wl" or "wb" for the byte order, with "8" for BigTIFF.
static void begin(const char *mode) {
    FILE *stream = tmpfile();
    descriptor = dup(fileno(stream));
    fclose(stream);
    tiff = TIFFFdOpen(dup(descriptor), "test", mode);
}

static struct bytes finish(void) {
    TIFFClose(tiff);
    file.size = 0;
    size_t size = lseek(descriptor, 0, SEEK_END);
    CU_ASSERT_EQUAL(pread(descriptor, extend(&file, size), size, 0), (ssize_t)size);
    close(descriptor);
    return file;
}

static void put_tags(struct page *page) {
    page->strip_rows = page->strip_rows ? page->strip_rows : page->height;
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, page->width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, page->height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, page->samples);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, page->bits);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, page->format);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, page->photometric);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, GREATER(page->compression, COMPRESSION_NONE));
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG + page->is_planar);
    if (page->is_tiled) {
        TIFFSetField(tiff, TIFFTAG_TILEWIDTH, TILE);
        TIFFSetField(tiff, TIFFTAG_TILELENGTH, TILE);
    } else {
        TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, page->strip_rows);
    }
}

// libtiff takes whole bytes in the host's order, and other depths packed from the high bit down.
static void pack(uint8_t *row, size_t index, const struct page *page, double value) {
    if (page->format == REAL) {
        sample_write(page->bits == 32 ? SAMPLE_F32 : SAMPLE_F64, row, (ptrdiff_t)index, value);
        return;
    }
    uint64_t bits = (uint64_t)(int64_t)value;
    if (page->bits % 8 == 0) {
        memcpy(row + index * page->bits / 8, &bits, page->bits / 8);
        return;
    }
    for (size_t left = page->bits, place = index * left; left--; place++)
        row[place / 8] |= (bits >> left & 1) << (7 - place % 8);
}

static void put_block(const struct page *page, const double *values, struct rectangle area,
                      uint16_t plane) {
    if (values[(area.y * page->width + area.x) * page->samples + plane] == LEFT_OUT)
        return;
    size_t samples = page->is_planar ? 1 : page->samples;
    size_t row_bytes = divide_up(area.width * samples * page->bits, 8);
    uint32_t rows = LESSER(area.height, page->height - area.y);
    uint8_t *block = calloc(area.height, row_bytes);
    for (size_t y = 0; y < rows; y++)
        for (size_t index = 0; index < LESSER(area.width, page->width - area.x) * samples;
             index++) {
            size_t pixel = (area.y + y) * page->width + area.x + index / samples;
            pack(block + y * row_bytes, index, page,
                 values[pixel * page->samples + plane + index % samples]);
        }
    if (page->is_tiled)
        TIFFWriteTile(tiff, block, area.x, area.y, 0, plane);
    else
        TIFFWriteEncodedStrip(tiff, TIFFComputeStrip(tiff, area.y, plane), block,
                              (tmsize_t)(rows * row_bytes));
    free(block);
}

static void put_samples(const struct page *page, const double *values) {
    uint32_t width = page->is_tiled ? TILE : page->width;
    uint32_t height = page->is_tiled ? TILE : page->strip_rows;
    TIFFWriteCheck(tiff, page->is_tiled, "test"); // Makes the lists, even if no block follows.
    for (int plane = 0; plane < (page->is_planar ? page->samples : 1); plane++)
        for (uint32_t y = 0; y < page->height; y += height)
            for (uint32_t x = 0; x < page->width; x += width)
                put_block(page, values, (struct rectangle){x, y, width, height}, plane);
    TIFFWriteDirectory(tiff);
}

// A file of one page is START, any further tags, and FINISH with its samples.
static struct page only_page;
#define START(...)                                                                                 \
    (begin("wl"), only_page = (struct page){.width = __VA_ARGS__}, put_tags(&only_page))
#define FINISH(...) (put_samples(&only_page, (const double[]){__VA_ARGS__}), finish())

static void put_extras(uint16_t count, uint16_t last) {
    uint16_t kinds[MAX_CHANNELS] = {0};
    kinds[count - 1] = last;
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, count, kinds);
}

static void put_nodata(const char *text) {
    static const TIFFFieldInfo field = {TIFFTAG_GDAL_NODATA, -1,   -1,    TIFF_ASCII,
                                        FIELD_CUSTOM,        true, false, "GDALNoData"};
    TIFFMergeFieldInfo(tiff, &field, 1);
    TIFFSetField(tiff, TIFFTAG_GDAL_NODATA, text);
}

static struct page random_page(void) {
    static const uint16_t compressions[] = {COMPRESSION_NONE, COMPRESSION_NONE, COMPRESSION_LZW,
                                            COMPRESSION_PACKBITS, COMPRESSION_ADOBE_DEFLATE};
    struct page page = {.photometric = GREY, .format = UNSIGNED + random_below(3)};
    page.width = 1 + random_below(40);
    page.height = 1 + random_below(40);
    page.samples = 1 + random_below(5);
    page.bits = page.format == REAL ? 32U << random_below(2)
                : random_below(2)   ? 8U << random_below(3)
                                    : 1 + random_below(32);
    page.compression = compressions[random_below(COUNT_OF(compressions))];
    page.is_tiled = random_below(2);
    page.is_planar = random_below(2);
    page.strip_rows = 1 + random_below(50);
    return page;
}

static void random_layouts_keep_their_samples(void) {
    static const char *const modes[] = {"wl", "wb", "wl8", "wb8"};
    static double values[40 * 40 * 5];
    for (int round = 0; round < 1000; round++) {
        struct page page = random_page();
        size_t count = (size_t)page.width * page.height * page.samples;
        double span = ldexp(1, page.bits), lowest = page.format == UNSIGNED ? 0 : -span / 2;
        for (size_t index = 0; index < count; index++)
            values[index] = page.format == REAL
                                ? random_below(1 << 20) / 8.0 - 999
                                : lowest + floor(span * 0x1p-32 * random_below(UINT32_MAX));
        begin(modes[random_below(COUNT_OF(modes))]);
        put_tags(&page);
        bool can_predict =
            page.compression == COMPRESSION_LZW || page.compression == COMPRESSION_ADOBE_DEFLATE;
        if (can_predict && page.bits % 8 == 0 && page.bits != 24 && random_below(3))
            TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
        put_samples(&page, values);
        for (size_t index = 0; page.format == UNSIGNED && 4 % page.bits == 0 && index < count;
             index++)
            values[index] *= 255 / (span - 1);
        enum sample_type type = page.format == REAL ? SAMPLE_F32 + (page.bits == 64)
                                                    : 2 * (page.bits > 8) + 2 * (page.bits > 16) +
                                                          (page.format == SIGNED);
        CU_ASSERT_FATAL(decodes_to(finish(), page.width, page.height, page.samples, type));
        CU_ASSERT_FATAL(samples_near(values, count, 0) && !image.has_alpha);
    }
}

static void half_floats_widen(void) {
    START(2, 1, 1, 16, REAL, GREY);
    only_page.format = UNSIGNED;
    CU_ASSERT(decodes_to(FINISH(0x3c00, 0xc100), 2, 1, 1, SAMPLE_F32) && SAMPLES_ARE(1, -2.5));
}

static void min_is_white_is_inverted_but_not_its_alpha(void) {
    START(3, 1, 1, 1, UNSIGNED, PHOTOMETRIC_MINISWHITE, COMPRESSION_CCITTFAX4);
    CU_ASSERT(decode(FINISH(1, 0, 1)) && SAMPLES_ARE(0, 255, 0));
    START(2, 1, 1, 12, UNSIGNED, PHOTOMETRIC_MINISWHITE);
    CU_ASSERT(decode(FINISH(0, 95)) && SAMPLES_ARE(4095, 4000));
    START(9, 1, 1, 16, SIGNED, PHOTOMETRIC_MINISWHITE);
    CU_ASSERT(decode(FINISH(0, -1, 300, -32768, 4, 5, 6, 7, 32767)) &&
              SAMPLES_ARE(-1, 0, -301, 32767, -5, -6, -7, -8, -32768));
    START(2, 1, 1, 32, REAL, PHOTOMETRIC_MINISWHITE);
    CU_ASSERT(decode(FINISH(0.25, 1)) && SAMPLES_ARE(0.75, 0));
    START(1, 1, 2, 8, UNSIGNED, PHOTOMETRIC_MINISWHITE);
    put_extras(1, EXTRASAMPLE_UNASSALPHA);
    CU_ASSERT(decode(FINISH(5, 7)) && SAMPLES_ARE(250, 7) && image.has_alpha);
}

static void alpha_is_declared_and_left_as_stored(void) {
    for (uint16_t kind = EXTRASAMPLE_UNSPECIFIED; kind <= EXTRASAMPLE_UNASSALPHA; kind++) {
        START(1, 1, 4, 8, UNSIGNED, PHOTOMETRIC_RGB);
        put_extras(1, kind);
        CU_ASSERT(decode(FINISH(10, 20, 30, 40)) && SAMPLES_ARE(10, 20, 30, 40));
        CU_ASSERT(image.has_alpha == (kind != EXTRASAMPLE_UNSPECIFIED) && !image.storage.data);
    }
}

static void palettes_become_rgb(void) {
    static const uint16_t red[] = {0x01ff, 0xffff, 0, 0x700}, green[4] = {0x200}, blue[4] = {0x300};
    START(2, 1, 1, 2, UNSIGNED, PHOTOMETRIC_PALETTE);
    TIFFSetField(tiff, TIFFTAG_COLORMAP, red, green, blue);
    put_nodata("0");
    CU_ASSERT(decode(FINISH(3, 0)) && SAMPLES_ARE(7, 0, 0, 1, 2, 3) && !image.has_nodata);
    CU_ASSERT(survives_small_budgets(file));
    static const uint16_t map[256] = {0x100, 0x200};
    START(2, 1, 2, 8, UNSIGNED, PHOTOMETRIC_PALETTE);
    TIFFSetField(tiff, TIFFTAG_COLORMAP, map, map, map);
    put_extras(1, EXTRASAMPLE_UNASSALPHA);
    CU_ASSERT(decode(FINISH(1, 70, 0, 80)) && SAMPLES_ARE(2, 2, 2, 70, 1, 1, 1, 80));
}

static void inks_become_rgb(void) {
    START(1, 1, 5, 8, UNSIGNED, PHOTOMETRIC_SEPARATED, .is_planar = true);
    put_extras(1, EXTRASAMPLE_UNASSALPHA);
    CU_ASSERT(decode(FINISH(0, 100, 255, 50, 9)) && SAMPLES_ARE(205, 125, 0, 9) && image.has_alpha);
    START(1, 1, 4, 16, UNSIGNED, PHOTOMETRIC_SEPARATED);
    CU_ASSERT(decode(FINISH(0, 65535, 535, 0)) && SAMPLES_ARE(65535, 0, 65000));
}

static void every_pair_of_inks_is_rounded(void) {
    enum { PAIRS = 256 * 256 };
    static double inks[PAIRS][4], colors[PAIRS][3];
    for (int pair = 0; pair < PAIRS; pair++) {
        inks[pair][3] = pair >> 8;
        for (int color = 0; color < 3; color++) {
            inks[pair][color] = (pair + 85 * color) % 256;
            colors[pair][color] = round((255 - inks[pair][color]) * (255 - inks[pair][3]) / 255);
        }
    }
    for (int is_planar = 0; is_planar < 2; is_planar++) {
        START(256, 256, 4, 8, UNSIGNED, PHOTOMETRIC_SEPARATED, .is_planar = is_planar);
        put_samples(&only_page, (double *)inks);
        CU_ASSERT(decode(finish()) && samples_near((double *)colors, 3 * PAIRS, 0));
    }
}

static void ycbcr_becomes_rgb_and_is_turned_once(void) {
    for (int is_planar = 0; is_planar < 2; is_planar++) {
        START(1, 2, 3, 8, UNSIGNED, PHOTOMETRIC_YCBCR, .is_planar = is_planar);
        TIFFSetField(tiff, TIFFTAG_YCBCRSUBSAMPLING, 1, 1);
        TIFFSetField(tiff, TIFFTAG_ORIENTATION, ORIENTATION_BOTRIGHT);
        CU_ASSERT(decodes_to(FINISH(76, 85, 255, 50, 128, 128), 1, 2, 3, SAMPLE_U8));
        CU_ASSERT(samples_near((double[]){50, 50, 50, 255, 0, 0}, 6, 1));
    }

    START(2, 2, 3, 8, UNSIGNED, PHOTOMETRIC_YCBCR);
    TIFFSetField(tiff, TIFFTAG_YCBCRSUBSAMPLING, 2, 2);
    TIFFSetField(tiff, TIFFTAG_ORIENTATION, ORIENTATION_BOTRIGHT);
    TIFFWriteEncodedStrip(tiff, 0, (uint8_t[]){1, 2, 3, 4, 128, 138}, 6);
    CU_ASSERT(decode(finish()) && SAMPLES_ARE(18, 0, 4, 17, 0, 3, 16, 0, 2, 15, 0, 1));

    START(1, 1, 3, 8, UNSIGNED, PHOTOMETRIC_YCBCR, COMPRESSION_JPEG);
    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    CU_ASSERT(decode(FINISH(200, 100, 50)) && samples_near((double[]){200, 100, 50}, 3, 3));
}

static void each_page_has_its_own_tags(void) {
    begin("wb");
    for (uint32_t index = 0; index < 3; index++) {
        struct page page = {.width = index + 1, 1, 1, 8, UNSIGNED, GREY};
        put_tags(&page);
        TIFFSetField(tiff, TIFFTAG_ORIENTATION, index == 2 ? ORIENTATION_LEFTBOT : 1);
        put_samples(&page, (double[]){index, 8, 9});
    }
    CU_ASSERT(decode(finish()) && SAMPLES_ARE(0) && image.pages == 3);
    CU_ASSERT(every_cut_is_refused((struct bytes){file.data, file.size - 4, 0}));
    options.page = 2;
    CU_ASSERT(decodes_to(file, 1, 3, 1, SAMPLE_U8) && SAMPLES_ARE(9, 8, 2));
    options.page = 3;
    CU_ASSERT(is_refused(file, ERROR_INVALID_PARAMETER, "has 3 pages"));
}

static void nodata_is_read(void) {
    static const char *const texts[] = {"-3.4028234663852886e+38", "nan", "unknown"};
    for (size_t index = 0; index < COUNT_OF(texts); index++) {
        START(1, 1, 1, 32, REAL, GREY);
        put_nodata(texts[index]);
        CU_ASSERT(decode(FINISH(1)) && image.has_nodata == (index == 0));
        CU_ASSERT(index || image.nodata == -FLT_MAX);
        CU_ASSERT(every_cut_is_refused(file));
    }
}

static void sparse_strips_hold_nodata(void) {
    static const struct {
        const char *nodata;
        uint16_t bits, format;
        double filler, one;
    } cases[] = {{NULL, 8, UNSIGNED, 0, 1},     {"-9999", 16, SIGNED, -9999, 1},
                 {"-9999", 16, UNSIGNED, 0, 1}, {"5000", 12, UNSIGNED, 4095, 1},
                 {"2", 2, UNSIGNED, 170, 85},   {"nan", 32, SIGNED, 0, 1},
                 {"-0.25", 64, REAL, -0.25, 1}};
    for (size_t index = 0; index < 2 * COUNT_OF(cases); index++) {
        START(2, 3, 1, cases[index / 2].bits, cases[index / 2].format, GREY,
              index % 2 ? COMPRESSION_LZW : COMPRESSION_NONE, .strip_rows = 1);
        if (cases[index / 2].nodata)
            put_nodata(cases[index / 2].nodata);
        double filler = cases[index / 2].filler, one = cases[index / 2].one;
        CU_ASSERT(decode(FINISH(LEFT_OUT, 0, 1, 0, LEFT_OUT, 0)));
        CU_ASSERT(SAMPLES_ARE(filler, filler, one, 0, filler, filler));
    }
    START(1, 1, 1, 32, REAL, GREY);
    put_nodata("nan");
    CU_ASSERT(decode(FINISH(LEFT_OUT)) && isnan(image_sample(&image, 0, 0, 0)));
    START(1, 1, 3, 8, UNSIGNED, PHOTOMETRIC_YCBCR);
    TIFFSetField(tiff, TIFFTAG_YCBCRSUBSAMPLING, 1, 1);
    CU_ASSERT(is_refused(FINISH(LEFT_OUT, 0, 0), ERROR_CORRUPT_IMAGE, "no data"));
}

static void sparse_tiles_hold_nodata(void) {
    enum { SIDE = 2 * TILE + 5, NODATA = 999 };
    static double values[SIDE * SIDE * 2];
    for (int is_planar = 0; is_planar < 2; is_planar++) {
        for (size_t index = 0; index < COUNT_OF(values); index++) {
            size_t tile = index / 2 % SIDE / TILE + index / 2 / SIDE / TILE + is_planar * index;
            values[index] = tile % 2 ? random_below(NODATA) : LEFT_OUT;
        }
        START(SIDE, SIDE, 2, 16, UNSIGNED, GREY, .is_tiled = true, is_planar);
        put_nodata("999");
        put_samples(&only_page, values);
        for (size_t index = 0; index < COUNT_OF(values); index++)
            values[index] = values[index] == LEFT_OUT ? NODATA : values[index];
        CU_ASSERT(decode(finish()) && samples_near(values, COUNT_OF(values), 0));
        CU_ASSERT(image.has_nodata && image.nodata == NODATA);
    }
}

static void other_kinds_get_advice(void) {
    START(1, 1, 1, 64, SIGNED, GREY);
    CU_ASSERT(is_refused(FINISH(1), ERROR_UNSUPPORTED_FORMAT, "64-bit integers"));
    START(1, 1, 3, 8, UNSIGNED, PHOTOMETRIC_CIELAB);
    CU_ASSERT(is_refused(FINISH(1, 2, 3), ERROR_UNSUPPORTED_FORMAT, "grey or RGB"));
}

// Sets the value of a tag in a little-endian file.
static void change_tag(uint16_t tag, uint16_t value) {
    enum { ENTRY_BYTES = 12, VALUE_AT = 8 };
    uint32_t directory;
    memcpy(&directory, file.data + 4, sizeof directory);
    uint8_t *entry = file.data + directory + 2;
    while (memcmp(entry, &tag, sizeof tag) != 0)
        entry += ENTRY_BYTES;
    memcpy(entry + VALUE_AT, &value, sizeof value);
}

static void short_blocks_are_corrupt_in_every_codec(void) {
    static const uint16_t compressions[] = {COMPRESSION_LZW,           COMPRESSION_PACKBITS,
                                            COMPRESSION_ADOBE_DEFLATE, COMPRESSION_JPEG,
                                            COMPRESSION_CCITTFAX3,     COMPRESSION_CCITTFAX4};
    static double noise[64 * 64];
    for (size_t index = 0; index < COUNT_OF(compressions); index++) {
        uint16_t bits = index < 4 ? 8 : 1;
        for (size_t pixel = 0; pixel < COUNT_OF(noise); pixel++)
            noise[pixel] = random_below(1U << bits);
        START(64, 64, 1, bits, UNSIGNED, GREY, compressions[index]);
        put_samples(&only_page, noise);
        CU_ASSERT(decode(finish()));
        change_tag(TIFFTAG_STRIPBYTECOUNTS, 400);
        CU_ASSERT(is_refused(file, ERROR_CORRUPT_IMAGE, ""));
        change_tag(TIFFTAG_IMAGEWIDTH, 16000);
        change_tag(TIFFTAG_IMAGELENGTH, 16000);
        CU_ASSERT(is_refused_cheaply(file));
        change_tag(TIFFTAG_ROWSPERSTRIP, 16000);
        change_tag(TIFFTAG_STRIPBYTECOUNTS, 100);
        CU_ASSERT(is_refused_cheaply(file));
    }
}

static void blocks_that_are_not_listed_are_not_sparse(void) {
    for (int is_tiled = 0; is_tiled < 2; is_tiled++) {
        START(1, 2, 1, 8, UNSIGNED, GREY, COMPRESSION_LZW, is_tiled, .strip_rows = 1);
        FINISH(1, 2);
        change_tag(TIFFTAG_IMAGELENGTH, 20);
        CU_ASSERT(is_refused(file, ERROR_CORRUPT_IMAGE, "no data"));
    }
}

static void work_is_bounded_by_the_file_and_the_image(void) {
    static const double zeros[4096];
    START(1, COUNT_OF(zeros), 1, 32, REAL, GREY, COMPRESSION_LZW, .is_tiled = true);
    put_samples(&only_page, zeros);
    CU_ASSERT(decode(finish()));
    change_tag(TIFFTAG_TILEWIDTH, 1 << 15);
    CU_ASSERT(is_refused(file, ERROR_TOO_LARGE, "32768x16"));

    enum { TAGS = 1000, FIRST_PRIVATE_TAG = 60000 };
    file.size = 0;
    put_bytes(&file, "II*\0\10\0\0\0", 8);
    put_little_endian(&file, TAGS + 3, 2);
    static const uint16_t needed[] = {TIFFTAG_IMAGEWIDTH, TIFFTAG_IMAGELENGTH,
                                      TIFFTAG_STRIPOFFSETS};
    for (size_t index = 0; index < TAGS + COUNT_OF(needed); index++) {
        bool is_needed = index < COUNT_OF(needed);
        put_little_endian(&file, is_needed ? needed[index] : FIRST_PRIVATE_TAG + index, 2);
        put_little_endian(&file, TIFF_LONG, 2);
        put_little_endian(&file, is_needed ? 1 : TAGS, 4);
        put_little_endian(&file, 1, 4);
    }
    put_little_endian(&file, 0, 4);
    CU_ASSERT(is_refused(file, ERROR_CORRUPT_IMAGE, "same bytes"));
}

CU_TestInfo tests[] = {
    TEST(random_layouts_keep_their_samples),
    TEST(half_floats_widen),
    TEST(min_is_white_is_inverted_but_not_its_alpha),
    TEST(alpha_is_declared_and_left_as_stored),
    TEST(palettes_become_rgb),
    TEST(inks_become_rgb),
    TEST(every_pair_of_inks_is_rounded),
    TEST(ycbcr_becomes_rgb_and_is_turned_once),
    TEST(each_page_has_its_own_tags),
    TEST(nodata_is_read),
    TEST(sparse_strips_hold_nodata),
    TEST(sparse_tiles_hold_nodata),
    TEST(other_kinds_get_advice),
    TEST(short_blocks_are_corrupt_in_every_codec),
    TEST(blocks_that_are_not_listed_are_not_sparse),
    TEST(work_is_bounded_by_the_file_and_the_image),
    CU_TEST_INFO_NULL,
};
