// A JPEG whose scan is called flawless is one in which libjpeg finds nothing to warn of.
#include <setjmp.h>

#include "compute/decode/jpeg_scan.h"
#include "tests/fuzz/fuzz.h"

static jmp_buf escape;

static void on_error(j_common_ptr common) {
    (void)common;
    longjmp(escape, 1);
}

static void on_message(j_common_ptr common, int level) {
    if (level < 0)
        on_error(common);
}

static bool header_suits(struct jpeg_decompress_struct *jpeg) {
    if (setjmp(escape))
        return false;
    jpeg_read_header(jpeg, TRUE);
    return (uint64_t)jpeg->image_width * jpeg->image_height <= 1 << 16;
}

static bool scan_decodes(struct jpeg_decompress_struct *jpeg) {
    if (setjmp(escape))
        return false;
    return jpeg_read_coefficients(jpeg);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!size)
        return 0;
    struct pool *pool = small_decode_options().pool;
    struct jpeg_error_mgr errors;
    struct jpeg_decompress_struct jpeg = {.err = jpeg_std_error(&errors)};
    errors.error_exit = on_error;
    errors.emit_message = on_message;
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, data, size);
    const uint8_t *end = header_suits(&jpeg) ? jpeg_flawless_end(&jpeg, pool) : NULL;
    REQUIRE(!end || (scan_decodes(&jpeg) && jpeg.src->next_input_byte == end));
    REQUIRE(pool_bytes_on_loan(pool) == 0);
    jpeg_destroy_decompress(&jpeg);
    pool_destroy(pool);
    return 0;
}
