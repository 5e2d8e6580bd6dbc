#include <png.h>
#include <stdio.h>

#include "compute/decode/png_filters.h"
#include "tests/decode/checks.h"
#include "tests/decode/png_files.h"

enum { GREY = 0, RGB = 2, PALETTE = 3, GREY_ALPHA = 4, RGBA = 6, FILTERS = 5 };

static struct bytes file, rows, expected;

static void begin(uint32_t width, uint32_t height, uint8_t depth, uint8_t color, bool interlaced) {
    free(file.data);
    file = begin_png((struct png_header){width, height, depth, color, interlaced});
}

static void put_rows(struct bytes filtered, size_t chunk_size) {
    struct bytes stream = zlib_stream_of(filtered, 1);
    put_png_data(&file, stream, chunk_size);
    free(stream.data);
}

static struct bytes finish(struct bytes filtered) {
    put_rows(filtered, 1 << 20);
    put_png_chunk(&file, "IEND", NULL, 0);
    return file;
}

// Any bytes are valid filtered data. Small and extreme ones make Paeth's ties and the carries.
static void put_random_rows(struct png_header header) {
    uint32_t spread = (uint32_t[]){2, 5, 256}[random_below(3)], only = random_below(2 * FILTERS);
    for (uint32_t y = 0; header.width && y < header.height; y++) {
        put_little_endian(&rows, only < FILTERS ? only : random_below(FILTERS), 1);
        for (size_t left = png_row_bytes(header); left; left--)
            put_little_endian(&rows, random_below(spread) - spread / 2, 1);
    }
}

static void put_random_chunk(const char *name, size_t size) {
    uint8_t payload[3 * 256];
    for (size_t index = 0; index < size; index++)
        payload[index] = (uint8_t)random_below(name[0] == 't' && size % 2 == 0 ? 2 : 256);
    put_png_chunk(&file, name, payload, size);
}

static struct bytes random_png(uint32_t max_width, uint32_t max_height) {
    static const uint8_t kinds[][2] = {{1, GREY},        {2, GREY},    {4, GREY},   {8, GREY},
                                       {16, GREY},       {8, RGB},     {16, RGB},   {8, GREY_ALPHA},
                                       {16, GREY_ALPHA}, {8, RGBA},    {16, RGBA},  {1, PALETTE},
                                       {2, PALETTE},     {4, PALETTE}, {8, PALETTE}};
    const uint8_t *kind = kinds[random_below(COUNT_OF(kinds))];
    struct png_header header = {1 + random_below(max_width), 1 + random_below(max_height), kind[0],
                                kind[1], random_below(8) == 0};
    begin(header.width, header.height, header.depth, header.color, header.interlaced);
    uint32_t colors = 1 + random_below(1U << LESSER(header.depth, 8));
    if (header.color == PALETTE)
        put_random_chunk("PLTE", 3 * colors);
    if (header.color < GREY_ALPHA && random_below(4) == 0)
        put_random_chunk("tRNS", header.color == PALETTE ? 1 + random_below(colors)
                                 : header.color == RGB   ? 6
                                                         : 2);
    rows.size = 0;
    for (int pass = 0; pass < (header.interlaced ? PNG_INTERLACE_ADAM7_PASSES : 1); pass++) {
        struct png_header part = header;
        if (header.interlaced) {
            part.width = PNG_PASS_COLS(header.width, pass);
            part.height = PNG_PASS_ROWS(header.height, pass);
        }
        put_random_rows(part);
    }
    put_rows(rows, 1 + random_below(1U << random_below(18)));
    put_png_chunk(&file, "IEND", NULL, 0);
    return file;
}

static void random_files_equal_libpng(void) {
    for (int round = 0; round < 3000; round++) {
        random_png(round % 10 ? 70 : 400, 50);
        bool agrees =
            read_with_libpng(file, &expected) && decode(file) && has_samples(&image, expected);
        if (!agrees)
            printf("Round %d differs. %s\n", round, error.detail);
        CU_ASSERT_FATAL(agrees);
    }
}

static int plain_paeth(int left, int above, int corner) {
    int guess = left + above - corner;
    int to_left = abs(guess - left), to_above = abs(guess - above), to_corner = abs(guess - corner);
    if (to_left <= to_above && to_left <= to_corner)
        return left;
    return to_above <= to_corner ? above : corner;
}

// The upper row alternates the corner with every value above, and the lower row, once unfiltered,
// steps through every value to the left.
static void paeth_is_right_for_all_neighbours(void) {
    enum { RUN = 2 * 256, WIDTH = RUN * 256 };
    static uint8_t filtered[2][1 + WIDTH] = {{0}, {PNG_FILTER_VALUE_PAETH}}, pixels[2][WIDTH];
    size_t wrong = 0;
    for (int corner = 0; corner < 256; corner++) {
        for (int x = 0; x < WIDTH; x++) {
            int above = x % 2 ? x / 2 % 256 : corner;
            filtered[0][1 + x] = (uint8_t)above;
            filtered[1][1 + x] =
                (uint8_t)(x / RUN - plain_paeth((x - 1) / RUN, above, filtered[0][x]));
        }
        CU_ASSERT(unfilter_png_rows((uint8_t *)pixels, (uint8_t *)filtered, WIDTH, 2, 1));
        for (int x = 0; x < WIDTH; x++)
            wrong += pixels[1][x] != x / RUN;
    }
    CU_ASSERT_EQUAL(wrong, 0);
}

static void sixteen_bits_are_kept_whatever_the_gamma(void) {
    for (int has_gamma = 0; has_gamma < 2; has_gamma++) {
        begin(4, 1, 16, GREY, false);
        if (has_gamma)
            put_png_chunk(&file, "gAMA", "\0\0\xb1\x8f", 4);
        CU_ASSERT(decodes_to(finish(LITERAL("\0\1\0\1\377\17\377\377\377")), 4, 1, 1, SAMPLE_U16));
        CU_ASSERT(SAMPLES_ARE(256, 511, 4095, 65535));
    }
}

static void transparency_becomes_alpha(void) {
    begin(2, 1, 2, GREY, false);
    put_png_chunk(&file, "tRNS", "\0\1", 2);
    CU_ASSERT(decode(finish(LITERAL("\0\x70"))) && SAMPLES_ARE(85, 0, 255, 255) && image.has_alpha);
    begin(2, 1, 4, PALETTE, false);
    put_png_chunk(&file, "PLTE", "\1\2\3\4\5\6", 6);
    put_png_chunk(&file, "tRNS", "\7", 1);
    CU_ASSERT(decode(finish(LITERAL("\0\x10"))) && SAMPLES_ARE(4, 5, 6, 255, 1, 2, 3, 7));
    CU_ASSERT(image.has_alpha && survives_small_budgets(file));
}

static struct bytes oriented(unsigned orientation) {
    struct bytes exif = {0};
    put_exif(&exif, orientation);
    begin(3, 2, 8, GREY, false);
    put_rows(LITERAL("\0\1\2\3\0\4\5\6"), 99);
    put_png_chunk(&file, "eXIf", exif.data, exif.size);
    put_png_chunk(&file, "IEND", NULL, 0);
    free(exif.data);
    return file;
}

static void every_orientation_is_applied(void) {
    static const double upright[][6] = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                        {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                        {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
    for (unsigned orientation = 1; orientation <= 8; orientation++) {
        CU_ASSERT(decode(oriented(orientation)) && samples_near(upright[orientation - 1], 6, 0));
        CU_ASSERT(image.orientation == orientation && image.width == (orientation > 4 ? 2 : 3));
    }
    CU_ASSERT(decode(oriented(9)) && samples_near(upright[0], 6, 0) && image.orientation == 1);
    options.keep_stored_orientation = true;
    CU_ASSERT(decode(oriented(6)) && samples_near(upright[0], 6, 0) && image.orientation == 6);
}

static void harmless_oddities_decode(void) {
    begin(2, 1, 8, GREY, false);
    put_png_chunk(&file, "iCCP", "broken\0\0xyz", 11);
    put_png_chunk(&file, "eXIf", "nonsense", 8);
    put_png_chunk(&file, "prVt", "abc", 3);
    put_png_chunk(&file, "tEXt", "a\0b", 3);
    file.data[file.size - 1] ^= 1;
    put_png_chunk(&file, "IDAT", NULL, 0);
    finish(LITERAL("\0\1\2 and a surplus"));
    put_text(&file, "trailing bytes");
    CU_ASSERT(decode(file) && SAMPLES_ARE(1, 2));
}

static void damaged_streams_are_refused(void) {
    for (int interlaced = 0; interlaced < 2; interlaced++) {
        struct bytes stream = zlib_stream_of(LITERAL("\0\1"), 1);
        stream.data[stream.size - 1] ^= 1;
        begin(1, 1, 8, GREY, interlaced);
        put_png_data(&file, stream, 1);
        put_png_chunk(&file, "IEND", NULL, 0);
        CU_ASSERT(is_refused(file, ERROR_CORRUPT_IMAGE, "fails its checksum"));
        free(stream.data);
    }
    begin(1, 2, 8, GREY, false);
    CU_ASSERT(is_refused(finish(LITERAL("\0\1")), ERROR_CORRUPT_IMAGE, "2 bytes of the 4"));
    begin(1, 2, 8, GREY, false);
    CU_ASSERT(is_refused(finish(LITERAL("\0\1\5\1")), ERROR_CORRUPT_IMAGE, "filter"));
    rows.size = 0;
    put_little_endian(&rows, 0, 1);
    while (rows.size < 200000)
        put_little_endian(&rows, random_below(256), 1);
    begin(1, 1, 8, GREY, false);
    CU_ASSERT(is_refused(finish(rows), ERROR_CORRUPT_IMAGE, "past the last row"));
}

static void every_cut_and_every_changed_byte_is_refused(void) {
    for (int round = 0; round < 20; round++) {
        CU_ASSERT(every_cut_is_refused(random_png(8, 8)));
        size_t accepted = 0;
        for (size_t offset = 0; offset < file.size; offset++) {
            file.data[offset] ^= 0x10;
            accepted += decode(file);
            file.data[offset] ^= 0x10;
        }
        CU_ASSERT_EQUAL(accepted, 0);
    }
}

static void huge_claims_are_cheap(void) {
    begin(16000, 16000, 16, RGBA, false);
    CU_ASSERT(is_refused_cheaply(finish(LITERAL("\0"))));
    begin(PNG_UINT_31_MAX, PNG_UINT_31_MAX, 8, GREY, false);
    CU_ASSERT(is_refused(finish(LITERAL("\0")), ERROR_TOO_LARGE, "2147483647x2147483647"));
}

CU_TestInfo tests[] = {
    TEST(random_files_equal_libpng),
    TEST(paeth_is_right_for_all_neighbours),
    TEST(sixteen_bits_are_kept_whatever_the_gamma),
    TEST(transparency_becomes_alpha),
    TEST(every_orientation_is_applied),
    TEST(harmless_oddities_decode),
    TEST(damaged_streams_are_refused),
    TEST(every_cut_and_every_changed_byte_is_refused),
    TEST(huge_claims_are_cheap),
    CU_TEST_INFO_NULL,
};
