// NumPy's .npy: a Python dictionary literal with the type, order and shape, then the samples.
#include <inttypes.h>

#include "compute/decode/convert.h"
#include "compute/decode/reader.h"
#include "compute/decode/text.h"

enum { VERSION_OFFSET = 6, LENGTH_OFFSET = 8, MAX_DIMENSIONS = 3 };

enum storage { AS_IS, HALF, BOOLEAN };

static const struct dtype {
    const char *code;
    enum sample_type type;
    enum storage storage;
} dtypes[] = {
    {"u1", SAMPLE_U8, AS_IS},   {"i1", SAMPLE_S8, AS_IS},  {"u2", SAMPLE_U16, AS_IS},
    {"i2", SAMPLE_S16, AS_IS},  {"u4", SAMPLE_U32, AS_IS}, {"i4", SAMPLE_S32, AS_IS},
    {"f4", SAMPLE_F32, AS_IS},  {"f8", SAMPLE_F64, AS_IS}, {"f2", SAMPLE_F32, HALF},
    {"b1", SAMPLE_U8, BOOLEAN},
};

struct header {
    char descr[24];
    bool is_structured, fortran_order;
    uint64_t shape[MAX_DIMENSIONS];
    size_t dimensions;
};

static bool take_string(struct text *text, char *string, size_t capacity) {
    if (!take_word(text, "'") && !take_word(text, "\""))
        return false;
    const uint8_t *close = memchr(text->next, text->next[-1], text->end - text->next);
    if (!close || (size_t)(close - text->next) >= capacity)
        return false;
    memcpy(string, text->next, close - text->next);
    string[close - text->next] = 0;
    text->next = close + 1;
    return true;
}

static bool take_shape(struct text *text, struct header *header) {
    if (!take_word(text, "("))
        return false;
    header->dimensions = 0;
    for (uint64_t length; take_number(text, &length);) {
        if (header->dimensions < MAX_DIMENSIONS)
            header->shape[header->dimensions] = length;
        header->dimensions++;
        take_word(text, "L"); // Python 2 marks its long integers.
        if (!take_word(text, ","))
            break;
    }
    return take_word(text, ")");
}

static bool take_dictionary(struct text *text, struct header *header) {
    bool has_order = false, has_shape = false;
    if (!take_word(text, "{"))
        return false;
    for (char key[16]; take_string(text, key, sizeof key);) {
        bool taken = false;
        if (!take_word(text, ":"))
            return false;
        if (strcmp(key, "descr") == 0) {
            header->is_structured = take_word(text, "[");
            taken =
                !header->is_structured && take_string(text, header->descr, sizeof header->descr);
        } else if (strcmp(key, "fortran_order") == 0) {
            header->fortran_order = take_word(text, "True");
            taken = has_order = header->fortran_order || take_word(text, "False");
        } else if (strcmp(key, "shape") == 0) {
            taken = has_shape = take_shape(text, header);
        }
        if (!taken)
            return false;
        if (!take_word(text, ","))
            break;
    }
    return take_word(text, "}") && header->descr[0] && has_order && has_shape;
}

// Gives the offset of the samples.
static bool read_header(struct decoding *decoding, struct header *header, size_t *offset) {
    if (!require_size(decoding, LENGTH_OFFSET + 4))
        return false;
    unsigned version = decoding->bytes[VERSION_OFFSET];
    if (version < 1 || version > 3)
        return FAIL(decoding->error, ERROR_UNSUPPORTED_FORMAT,
                    "The .npy file is of version %u, and 1 to 3 are read. Write it with "
                    "numpy.lib.format.write_array(file, array, version=(1, 0)).",
                    version);
    unsigned length_size = version == 1 ? 2 : 4;
    size_t start = LENGTH_OFFSET + length_size;
    *offset = start + little_endian_at(decoding->bytes + LENGTH_OFFSET, length_size);
    if (!require_size(decoding, *offset))
        return false;
    struct text text = {decoding->bytes + start, decoding->bytes + *offset};
    if (take_dictionary(&text, header))
        return true;
    if (header->is_structured)
        return FAIL(decoding->error, ERROR_UNSUPPORTED_FORMAT,
                    "The array has a structured dtype. Save one of its fields, or stack them as "
                    "channels.");
    return CORRUPT(decoding, "its header cannot be understood at byte %td",
                   text.next - decoding->bytes);
}

static const struct dtype *find_dtype(const char *descr, struct error *error) {
    const char *code = descr + (strchr("<>|=", descr[0]) != NULL);
    for (size_t index = 0; index < COUNT_OF(dtypes); index++)
        if (strcmp(code, dtypes[index].code) == 0)
            return &dtypes[index];
    if (strcmp(code, "i8") == 0 || strcmp(code, "u8") == 0)
        error_set(error, ERROR_UNSUPPORTED_FORMAT,
                  "The array's dtype is %sint64, and integers of up to 32 bits are read. Convert "
                  "it with array.astype(numpy.int32), or to uint8 or float64 as the values need.",
                  code[0] == 'u' ? "u" : "");
    else
        error_set(error, ERROR_UNSUPPORTED_FORMAT,
                  "The array's dtype '%s' is not read. Convert it with astype to bool, an integer "
                  "of 8 to 32 bits, float16, float32 or float64.",
                  descr);
    return NULL;
}

static bool check_shape(const struct header *header, struct error *error) {
    const uint64_t *shape = header->shape;
    if (header->dimensions != 2 && header->dimensions != 3)
        return FAIL(error, ERROR_UNSUPPORTED_FORMAT,
                    "The array has %zu dimension%s. Reshape it to (height, width) or (height, "
                    "width, channels), and send a stack as separate images.",
                    header->dimensions, header->dimensions == 1 ? "" : "s");
    if (!shape[0] || !shape[1] || !shape[2])
        return FAIL(error, ERROR_UNSUPPORTED_FORMAT,
                    "The array is empty: its shape has a 0. Send one pixel or more.");
    if (shape[2] > MAX_CHANNELS)
        return FAIL(error, ERROR_UNSUPPORTED_FORMAT,
                    "The shape (%" PRIu64 ", %" PRIu64 ", %" PRIu64 ") is read as (height, width, "
                    "channels), with at most %d channels. If the channels come first, convert it "
                    "with numpy.moveaxis(array, 0, -1).",
                    shape[0], shape[1], shape[2], MAX_CHANNELS);
    return true;
}

bool read_npy(struct decoding *decoding) {
    struct image *image = decoding->image;
    struct header header = {.shape = {1, 1, 1}};
    size_t offset;
    if (!read_header(decoding, &header, &offset))
        return false;
    const struct dtype *dtype = find_dtype(header.descr, decoding->error);
    if (!dtype || !check_shape(&header, decoding->error) ||
        !set_shape(decoding, header.shape[1], header.shape[0], header.shape[2], dtype->type))
        return false;
    if (header.fortran_order) {
        image->y_step = sample_traits[image->type].size;
        image->x_step = image->y_step * image->height;
        image->channel_step = image->x_step * image->width;
    }

    bool big_endian = header.descr[0] == '>';
    if (dtype->storage == AS_IS)
        return adopt_samples(decoding, offset, big_endian);
    size_t count = (size_t)image->width * image->height * image->channels;
    if (!require_size(decoding, offset + count * (dtype->storage == HALF ? 2 : 1)) ||
        !acquire_pixels(decoding))
        return false;
    const uint8_t *stored = decoding->bytes + offset;
    uint8_t *pixels = image->storage.data;
    if (dtype->storage == HALF)
        widen_halves((float *)pixels, stored, count, big_endian);
    else // True is any byte but 0: the arrays that Pillow makes hold 255.
        for (size_t index = 0; index < count; index++)
            pixels[index] = stored[index] != 0;
    return true;
}
