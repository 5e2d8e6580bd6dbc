// The Netpbm family: PBM, PGM and PPM as text (P1 to P3) or bytes (P4 to P6), PAM (P7), and the
// floats of PFM (Pf, PF).
#include <inttypes.h>

#include "compute/decode/color.h"
#include "compute/decode/text.h"

struct header {
    uint8_t kind; // The byte after the P.
    uint64_t width, height, channels, top;
    bool has_alpha, big_endian;
};

static bool is_float(const struct header *header) {
    return header->kind == 'f' || header->kind == 'F';
}

static bool is_bitmap(const struct header *header) {
    return header->kind == '1' || header->kind == '4';
}

// Stops before the line's end.
static struct text take_line(struct text *text) {
    const uint8_t *start = text->next;
    while (text->next < text->end && *text->next != '\n' && *text->next != '\r')
        text->next++;
    return (struct text){start, text->next};
}

static void skip_comments(struct text *text) {
    while (take_word(text, "#"))
        take_line(text);
}

static bool take_value(struct text *text, uint64_t *value) {
    skip_comments(text);
    return take_number(text, value);
}

static bool take_pam_header(struct text *text, struct header *header) {
    for (bool taken = true; taken;) {
        skip_comments(text);
        if (take_word(text, "ENDHDR"))
            return true;
        if (take_word(text, "TUPLTYPE")) {
            struct text line = take_line(text);
            header->has_alpha = memmem(line.next, line.end - line.next, "_ALPHA", 6);
            continue;
        }
        uint64_t *value = take_word(text, "WIDTH")    ? &header->width
                          : take_word(text, "HEIGHT") ? &header->height
                          : take_word(text, "DEPTH")  ? &header->channels
                          : take_word(text, "MAXVAL") ? &header->top
                                                      : NULL;
        taken = value && take_number(text, value);
    }
    return false;
}

// Only the sign of PFM's scale is used: it gives the byte order.
static bool take_scale(struct text *text, struct header *header) {
    header->big_endian = !take_word(text, "-");
    const uint8_t *start = text->next;
    while (text->next < text->end && *text->next && strchr("0123456789.eE+-", *text->next))
        text->next++;
    return text->next > start;
}

static bool take_header(struct text *text, struct header *header) {
    if (header->kind == '7')
        return take_pam_header(text, header);
    header->channels = strchr("36F", header->kind) ? 3 : 1;
    if (!take_value(text, &header->width) || !take_value(text, &header->height))
        return false;
    if (is_float(header))
        return take_scale(text, header);
    return is_bitmap(header) || take_value(text, &header->top);
}

static bool fail_above_top(struct decoding *decoding, const struct header *header, uint64_t value) {
    return CORRUPT(decoding, "it has a sample of %" PRIu64 ", above its maximum of %" PRIu64, value,
                   header->top);
}

static bool read_text(struct decoding *decoding, const struct header *header, struct text *text) {
    const struct image *image = decoding->image;
    size_t count = (size_t)image->width * image->height * image->channels;
    if (!require_size(decoding, count) || !acquire_pixels(decoding))
        return false;
    for (size_t index = 0; index < count; index++) {
        uint64_t value = 0;
        skip_comments(text);
        // The digits of a bitmap need no space between them.
        bool taken = is_bitmap(header) ? (value = take_word(text, "1")) || take_word(text, "0")
                                       : take_number(text, &value);
        if (!taken)
            return CORRUPT(decoding, "it has %zu of its %zu samples", index, count);
        if (is_bitmap(header))
            value *= UINT8_MAX;
        else if (value > header->top)
            return fail_above_top(decoding, header, value);
        sample_write(image->type, image->storage.data, (ptrdiff_t)index, (double)value);
    }
    return true;
}

static bool check_top(struct decoding *decoding, const struct header *header) {
    const struct image *image = decoding->image;
    if (is_float(header) || header->top == UINT8_MAX || header->top == UINT16_MAX)
        return true;
    size_t count = (size_t)image->width * image->height * image->channels;
    uint16_t highest = 0;
    for (size_t index = 0; index < count; index++) {
        uint16_t value = image->type == SAMPLE_U8 ? image->origin[index]
                                                  : ((const uint16_t *)image->origin)[index];
        highest = GREATER(highest, value);
    }
    return highest <= header->top || fail_above_top(decoding, header, highest);
}

static bool read_bytes(struct decoding *decoding, const struct header *header, struct text *text) {
    const struct image *image = decoding->image;
    size_t row_bytes = is_bitmap(header) ? divide_up(image->width, 8) : (size_t)image->y_step;
    size_t bytes = row_bytes * image->height;
    if (text->next < text->end && *text->next == '#')
        take_line(text);
    size_t offset = text->next + 1 - decoding->bytes;
    if (!require_size(decoding, offset + bytes))
        return false;
    if (!is_space(*text->next))
        return CORRUPT(decoding, "no white space ends its header");
    // One byte ends the header, but a writer on Windows may have made it two.
    offset += decoding->size == offset + bytes + 1 && memcmp(text->next, "\r\n", 2) == 0;

    if (!is_bitmap(header))
        return adopt_samples(decoding, offset, header->big_endian) && check_top(decoding, header);
    return unpack_rows(decoding, decoding->bytes + offset, row_bytes, 1, UINT8_MAX);
}

bool read_pnm(struct decoding *decoding) {
    struct image *image = decoding->image;
    struct header header = {.kind = decoding->bytes[1], .big_endian = true};
    struct text text = {decoding->bytes + 2, decoding->bytes + decoding->size};
    if (!take_header(&text, &header))
        return CORRUPT(decoding, "its header cannot be understood at byte %td",
                       text.next - decoding->bytes);
    if (!is_float(&header) && !is_bitmap(&header) && (header.top < 1 || header.top > UINT16_MAX))
        return CORRUPT(decoding, "its maximum is %" PRIu64 ", not 1 to 65535", header.top);
    enum sample_type type = is_float(&header)        ? SAMPLE_F32
                            : header.top > UINT8_MAX ? SAMPLE_U16
                                                     : SAMPLE_U8;
    image->has_alpha = header.has_alpha && header.channels > 1;
    if (!set_shape(decoding, header.width, header.height, header.channels, type) ||
        !(header.kind <= '3' ? read_text : read_bytes)(decoding, &header, &text))
        return false;
    if (is_bitmap(&header))
        invert_grey(image, UINT8_MAX);
    if (is_float(&header))
        flip_rows(image);
    return true;
}
