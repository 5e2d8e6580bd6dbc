#include "tests/decode/jpeg_coefficients.h"

#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "compute/decode/jpeg_blocks.h"

#include <jerror.h>
#include <jpegint.h>

enum { MOST_PIXELS = 1 << 18 };

struct reading {
    struct jpeg_decompress_struct jpeg;
    jmp_buf escape;
    boolean (*decode_mcu)(j_decompress_ptr jpeg, JBLOCKROW *blocks);
    struct bytes found;
};

static void on_error(j_common_ptr common) {
    longjmp(((struct reading *)common)->escape, 1);
}

static void on_message(j_common_ptr common, int level) {
    if (level < 0 && common->err->msg_code != JWRN_EXTRANEOUS_DATA)
        on_error(common);
}

// Pixels would not do, as they hide wrong coefficients wherever they are clipped.
static boolean record_unit(j_decompress_ptr jpeg, JBLOCKROW *blocks) {
    struct reading *reading = (struct reading *)jpeg;
    reading->decode_mcu(jpeg, blocks);
    for (int index = 0; index < jpeg->blocks_in_MCU; index++)
        put_bytes(&reading->found, blocks[index], sizeof(JBLOCK));
    return TRUE;
}

static bool read_guarded(struct reading *reading, bool is_ours) {
    j_decompress_ptr jpeg = &reading->jpeg;
    if (setjmp(reading->escape))
        return false;
    jpeg_read_header(jpeg, TRUE);
    if ((uint64_t)jpeg->image_width * jpeg->image_height > MOST_PIXELS)
        return false;
    jpeg_start_decompress(jpeg);
    if (is_ours && !jpeg_take_blocks(jpeg))
        return false;
    reading->decode_mcu = jpeg->entropy->decode_mcu;
    jpeg->entropy->decode_mcu = record_unit;
    JSAMPARRAY row = jpeg->mem->alloc_sarray((j_common_ptr)jpeg, JPOOL_IMAGE,
                                             jpeg->output_width * jpeg->output_components, 1);
    while (jpeg->output_scanline < jpeg->output_height)
        jpeg_read_scanlines(jpeg, row, 1);
    jpeg_finish_decompress(jpeg);
    put_bytes(&reading->found, &jpeg->src->bytes_in_buffer, sizeof(size_t));
    return true;
}

// Empty after a refusal.
static struct bytes read_coefficients(struct bytes file, bool is_ours) {
    struct jpeg_error_mgr errors;
    struct reading reading = {.jpeg.err = jpeg_std_error(&errors)};
    errors.error_exit = on_error;
    errors.emit_message = on_message;
    jpeg_create_decompress(&reading.jpeg);
    jpeg_mem_src(&reading.jpeg, file.data, file.size);
    if (!read_guarded(&reading, is_ours))
        reading.found.size = 0;
    jpeg_destroy_decompress(&reading.jpeg);
    return reading.found;
}

enum verdict compare_coefficients(struct bytes file) {
    struct bytes theirs = read_coefficients(file, false), ours = read_coefficients(file, true);
    enum verdict verdict = theirs.size ? LIBJPEG_READS : NEITHER_READS;
    if (ours.size)
        verdict = ours.size == theirs.size && memcmp(ours.data, theirs.data, ours.size) == 0
                      ? BOTH_READ
                      : DISAGREE;
    free(theirs.data);
    free(ours.data);
    return verdict;
}
