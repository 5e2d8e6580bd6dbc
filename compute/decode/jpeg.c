// JPEG by libjpeg-turbo, with its exact inverse DCT and smooth upsampling. Left to itself it would
// exit on an error and paint what is missing grey.
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#include "compute/decode/color.h"
#include "compute/decode/jpeg_blocks.h"
#include "compute/decode/jpeg_scan.h"

// A scan of a few bytes costs a pass over the whole image. Encoders write about ten.
enum { MAX_SCANS = 100 };

// Cameras pad their scans. More stray bytes than this, unless they are zeros, mean that damage has
// put the decoder out of step.
enum { MAX_PADDING_BYTES = 16 };

enum { ROWS_AT_ONCE = 16 };

// On a shorter scan, jpeg_blocks gains less time than its larger tables take to fill.
enum { FEWEST_TAKEN_BYTES = 8 << 10 };

// A smaller picture is decoded here in less time than a GPU takes to start on it. The sides are
// those that every hardware decoder takes.
enum { GPU_FEWEST_PIXELS = 256 * 256, GPU_SHORTEST_SIDE = 64, GPU_LONGEST_SIDE = 16384 };

// A component's coefficients, which files of several scans need whole. libjpeg leaves this type to
// the memory manager.
struct jvirt_barray_control {
    struct buffer memory;
    JBLOCKARRAY rows;
};

struct jpeg_reader {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    struct decoding *decoding;
    const uint8_t *exif;
    size_t exif_size;
    struct jvirt_barray_control coefficients[MAX_COMPONENTS];
    size_t coefficient_count;
    bool may_take_blocks, has_taken_blocks; // From libjpeg, which then has not judged them.
};

static void on_error(j_common_ptr common) {
    struct jpeg_reader *reader = common->client_data;
    if (reader->has_taken_blocks)
        longjmp(reader->escape, 1);
    char message[JMSG_LENGTH_MAX];
    common->err->format_message(common, message);
    switch (common->err->msg_code) {
    case JERR_OUT_OF_MEMORY:
        fail_no_memory(reader->decoding->error);
        break;
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
    case JERR_EMPTY_IMAGE:
    case JERR_FRACT_SAMPLE_NOTIMPL:
    case JERR_CONVERSION_NOTIMPL:
        error_set(reader->decoding->error, ERROR_UNSUPPORTED_FORMAT,
                  "This kind of JPEG is not read: %s. Save it as an 8-bit baseline or progressive "
                  "JPEG, or as PNG.",
                  message);
        break;
    default:
        report_corrupt(reader->decoding, "%s", message);
    }
    longjmp(reader->escape, 1);
}

// Whether the `count` bytes that were skipped to reach a marker are harmless.
static bool is_padding(const struct jpeg_reader *reader, unsigned count) {
    static const uint8_t zeros[MAX_PADDING_BYTES];
    return !reader->jpeg.input_scan_number || count <= MAX_PADDING_BYTES ||
           memcmp(reader->jpeg.src->next_input_byte - sizeof zeros, zeros, sizeof zeros) == 0;
}

static void on_message(j_common_ptr common, int level) {
    int code = common->err->msg_code;
    bool is_harmless = level >= 0 || code == JWRN_ADOBE_XFORM || code == JWRN_JFIF_MAJOR ||
                       code == JWRN_NOT_SEQUENTIAL ||
                       (code == JWRN_EXTRANEOUS_DATA &&
                        is_padding(common->client_data, common->err->msg_parm.i[0]));
    if (!is_harmless)
        on_error(common);
}

static void on_progress(j_common_ptr common) {
    struct jpeg_reader *reader = common->client_data;
    if (reader->jpeg.input_scan_number <= MAX_SCANS)
        return;
    error_set(reader->decoding->error, ERROR_TOO_LARGE,
              "The JPEG has more than %d scans. Save it again as a baseline JPEG.", MAX_SCANS);
    longjmp(reader->escape, 1);
}

// Notes where the first EXIF block lies. The source is memory, so all of it is at hand.
static boolean on_app1(j_decompress_ptr jpeg) {
    struct jpeg_reader *reader = jpeg->client_data;
    const uint8_t *segment = jpeg->src->next_input_byte;
    size_t left = jpeg->src->bytes_in_buffer;
    size_t length = left < 2 ? 2 : GREATER(2, segment[0] << 8 | segment[1]);
    if (length > left)
        ERREXIT(jpeg, JERR_INPUT_EOF);
    if (!reader->exif && length > 8 && memcmp(segment + 2, "Exif\0", 6) == 0) {
        reader->exif = segment + 2;
        reader->exif_size = length - 2;
    }
    jpeg->src->skip_input_data(jpeg, (long)length);
    return TRUE;
}

static jvirt_barray_ptr request_coefficients(j_common_ptr common, int lifetime, boolean cleared,
                                             JDIMENSION width, JDIMENSION height,
                                             JDIMENSION rows_at_once) {
    (void)rows_at_once;
    struct jpeg_reader *reader = common->client_data;
    jvirt_barray_ptr array = &reader->coefficients[reader->coefficient_count++];
    size_t bytes = sizeof(JBLOCK) * width * height;
    if (!pool_acquire(reader->decoding->options->pool, bytes, &array->memory,
                      reader->decoding->error))
        longjmp(reader->escape, 1);
    if (cleared)
        memset(array->memory.data, 0, bytes);
    array->rows = common->mem->alloc_small(common, lifetime, height * sizeof(JBLOCKROW));
    for (size_t row = 0; row < height; row++)
        array->rows[row] = (JBLOCKROW)array->memory.data + row * width;
    return array;
}

static JBLOCKARRAY access_coefficients(j_common_ptr common, jvirt_barray_ptr array,
                                       JDIMENSION first_row, JDIMENSION rows, boolean writable) {
    (void)common, (void)rows, (void)writable;
    return array->rows + first_row;
}

// Huffman coding spends a bit or more on each block. Arithmetic coding can spend next to nothing,
// so it gets an allowance, enough for a flat picture of 32 million samples.
static uint64_t least_file_size(const struct jpeg_decompress_struct *jpeg) {
    uint64_t blocks = 0, allowance = jpeg->arith_code ? 1 << 19 : 0;
    for (int index = 0; index < jpeg->num_components; index++)
        blocks += jpeg->comp_info[index].width_in_blocks * jpeg->comp_info[index].height_in_blocks;
    return (blocks - LESSER(blocks, allowance)) / 8;
}

// Grey, or YCbCr that no decoder can take for RGB, with chroma at full or half resolution.
static bool has_plain_colors(const struct jpeg_decompress_struct *jpeg) {
    if (jpeg->jpeg_color_space != JCS_YCbCr)
        return jpeg->jpeg_color_space == JCS_GRAYSCALE;
    const jpeg_component_info *parts = jpeg->comp_info;
    for (int index = 1; index < 3; index++)
        if (parts[index].h_samp_factor != 1 || parts[index].v_samp_factor != 1)
            return false;
    return parts->h_samp_factor <= 2 && parts->v_samp_factor <= parts->h_samp_factor &&
           parts->component_id <= 1 && (!jpeg->saw_Adobe_marker || jpeg->Adobe_transform == 1);
}

static bool leave_for_gpu(const struct jpeg_decompress_struct *jpeg, struct decoding *decoding) {
    struct image *image = decoding->image;
    if (!decoding->options->leave_jpeg || image->width * image->height < GPU_FEWEST_PIXELS ||
        LESSER(image->width, image->height) < GPU_SHORTEST_SIDE ||
        GREATER(image->width, image->height) > GPU_LONGEST_SIDE || !has_plain_colors(jpeg))
        return false;
    const uint8_t *end = jpeg_flawless_end(jpeg, decoding->options->pool);
    if (!end)
        return false;
    image->jpeg = decoding->bytes;
    image->jpeg_size = (size_t)(end - decoding->bytes);
    return true;
}

static bool read_rows(struct jpeg_reader *reader) {
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    const struct image *image = reader->decoding->image;
    jpeg_start_decompress(jpeg);
    for (int index = 0; index < jpeg->num_components; index++)
        if (!jpeg->comp_info[index].quant_table)
            return CORRUPT(reader->decoding, "no scan holds its component %d", index);
    reader->has_taken_blocks = reader->may_take_blocks &&
                               jpeg->src->bytes_in_buffer >= FEWEST_TAKEN_BYTES &&
                               jpeg_take_blocks(jpeg);
    while (jpeg->output_scanline < image->height) {
        JSAMPROW rows[ROWS_AT_ONCE];
        uint32_t count = LESSER(ROWS_AT_ONCE, image->height - jpeg->output_scanline);
        for (uint32_t row = 0; row < count; row++)
            rows[row] = image->storage.data + (jpeg->output_scanline + row) * image->y_step;
        jpeg_read_scanlines(jpeg, rows, count);
    }
    jpeg_finish_decompress(jpeg);
    return true;
}

static bool read_guarded(struct jpeg_reader *reader) {
    if (setjmp(reader->escape))
        return false;
    struct jpeg_decompress_struct *jpeg = &reader->jpeg;
    struct decoding *decoding = reader->decoding;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &reader->progress;
    jpeg->mem->request_virt_barray = request_coefficients;
    jpeg->mem->access_virt_barray = access_coefficients;
    jpeg_set_marker_processor(jpeg, JPEG_APP0 + 1, on_app1);
    jpeg_mem_src(jpeg, decoding->bytes, decoding->size);
    jpeg_read_header(jpeg, TRUE);
    return set_shape(decoding, jpeg->image_width, jpeg->image_height, jpeg->num_components,
                     SAMPLE_U8) &&
           require_size(decoding, least_file_size(jpeg)) &&
           (leave_for_gpu(jpeg, decoding) || (acquire_pixels(decoding) && read_rows(reader)));
}

enum outcome { REFUSED, READ, IN_DOUBT };

static enum outcome read_once(struct decoding *decoding, bool may_take_blocks) {
    struct jpeg_reader reader = {.decoding = decoding,
                                 .progress.progress_monitor = on_progress,
                                 .may_take_blocks = may_take_blocks};
    reader.jpeg.client_data = &reader;
    reader.jpeg.err = jpeg_std_error(&reader.errors);
    reader.errors.error_exit = on_error;
    reader.errors.emit_message = on_message;
    bool done = read_guarded(&reader);
    // Adobe's files hold their inks inverted.
    bool is_cmyk = reader.jpeg.out_color_space == JCS_CMYK, inverted = reader.jpeg.saw_Adobe_marker;
    jpeg_destroy_decompress(&reader.jpeg);
    for (size_t index = 0; index < reader.coefficient_count; index++)
        buffer_release(&reader.coefficients[index].memory);
    if (!done)
        return reader.has_taken_blocks ? IN_DOUBT : REFUSED;
    return (!is_cmyk || cmyk_to_rgb(decoding, UINT8_MAX, inverted)) &&
                   (!reader.exif || read_exif_orientation(decoding, reader.exif, reader.exif_size))
               ? READ
               : REFUSED;
}

// Only libjpeg refuses a file. It also reads some oddities that jpeg_blocks does not.
bool read_jpeg(struct decoding *decoding) {
    enum outcome outcome = read_once(decoding, true);
    if (outcome == IN_DOUBT) {
        buffer_release(&decoding->image->storage);
        outcome = read_once(decoding, false);
    }
    return outcome == READ;
}
