// The orientation tag of an EXIF block, by libexif.
#include <libexif/exif-data.h>
#include <stdlib.h>
#include <string.h>

#include "compute/decode/reader.h"

// libexif wants the prefix that the block has in a JPEG, and reads no more than would fit there.
static const char PREFIX[6] = "Exif\0";
enum { MAX_EXIF_BYTES = 1 << 16 };

static unsigned orientation_in(ExifData *data) {
    ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    if (!entry || !entry->components)
        return 1;
    ExifByteOrder order = exif_data_get_byte_order(data);
    if (entry->format == EXIF_FORMAT_SHORT)
        return exif_get_short(entry->data, order);
    return entry->format == EXIF_FORMAT_LONG ? exif_get_long(entry->data, order) : 1;
}

bool read_exif_orientation(struct decoding *decoding, const uint8_t *exif, size_t size) {
    if (size >= sizeof PREFIX && memcmp(exif, PREFIX, sizeof PREFIX) == 0) {
        exif += sizeof PREFIX;
        size -= sizeof PREFIX;
    }
    size = LESSER(size, MAX_EXIF_BYTES);
    uint8_t *block = malloc(sizeof PREFIX + size);
    ExifData *data = block ? exif_data_new() : NULL;
    if (!data) {
        free(block);
        return fail_no_memory(decoding->error);
    }
    memcpy(block, PREFIX, sizeof PREFIX);
    memcpy(block + sizeof PREFIX, exif, size);
    exif_data_unset_option(data, EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);
    exif_data_load_data(data, block, (unsigned)(sizeof PREFIX + size));
    decoding->image->orientation = orientation_in(data);
    exif_data_unref(data);
    free(block);
    return true;
}
