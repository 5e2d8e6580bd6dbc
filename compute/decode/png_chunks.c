#include "compute/decode/png_chunks.h"

#include <libdeflate.h>
#include <png.h>
#include <string.h>

// A chunk is a length, a name, the payload, and a checksum of the name and payload.
enum { SIGNATURE_BYTES = 8, NAME_OFFSET = 4, PAYLOAD_OFFSET = 8, FRAME_BYTES = 12 };

static bool is_named(const uint8_t *chunk, const char *name) {
    return memcmp(chunk + NAME_OFFSET, name, 4) == 0;
}

// Editors leave wrong checksums on these, and nothing reads them. An unknown name is no excuse, as
// it may be the damaged name of a chunk that matters.
static bool is_annotation(const uint8_t *chunk) {
    static const char names[][5] = {"iCCP", "sRGB", "gAMA", "cHRM", "sBIT", "bKGD",
                                    "pHYs", "tIME", "tEXt", "zTXt", "iTXt"};
    for (size_t index = 0; index < COUNT_OF(names); index++)
        if (is_named(chunk, names[index]))
            return true;
    return false;
}

static bool is_intact(const uint8_t *chunk, size_t length) {
    return libdeflate_crc32(0, chunk + NAME_OFFSET, 4 + length) ==
           png_get_uint_32(chunk + PAYLOAD_OFFSET + length);
}

bool find_png_chunks(struct decoding *decoding, struct png_chunks *chunks) {
    *chunks = (struct png_chunks){0};
    size_t data_end = 0;
    for (size_t offset = SIGNATURE_BYTES;;) {
        if (!require_size(decoding, offset + FRAME_BYTES))
            return false;
        const uint8_t *chunk = decoding->bytes + offset;
        size_t length = png_get_uint_32(chunk), end = offset + FRAME_BYTES + length;
        if (!require_size(decoding, end))
            return false;
        if (!is_annotation(chunk) && !is_intact(chunk, length))
            return CORRUPT(decoding, "the checksum of its %.4s chunk at byte %zu is wrong",
                           (const char *)chunk + NAME_OFFSET, offset);
        if (is_named(chunk, "IEND"))
            return chunks->data_count || CORRUPT(decoding, "it has no IDAT chunk");
        if (is_named(chunk, "eXIf") && !chunks->exif) {
            chunks->exif = chunk + PAYLOAD_OFFSET;
            chunks->exif_size = length;
        } else if (is_named(chunk, "IDAT") && (!chunks->data_count || offset == data_end)) {
            if (!chunks->data_count++)
                chunks->data_offset = offset;
            chunks->data_size += length;
            data_end = end;
        }
        offset = end;
    }
}

const uint8_t *join_png_data(struct decoding *decoding, const struct png_chunks *chunks,
                             struct buffer *joined) {
    const uint8_t *chunk = decoding->bytes + chunks->data_offset;
    if (chunks->data_count == 1)
        return chunk + PAYLOAD_OFFSET;
    if (!pool_acquire(decoding->options->pool, chunks->data_size, joined, decoding->error))
        return NULL;
    for (size_t filled = 0; filled < chunks->data_size;) {
        size_t length = png_get_uint_32(chunk);
        memcpy(joined->data + filled, chunk + PAYLOAD_OFFSET, length);
        filled += length;
        chunk += FRAME_BYTES + length;
    }
    return joined->data;
}
