#include "compute/decode/tiff_file.h"

#include <stdio.h>
#include <string.h>

// What libtiff may allocate at once, beyond what the size of the file explains.
enum { ALLOCATION_ALLOWANCE = 256 << 20 };

// Thousands of tags or blocks can point to the same bytes, and libtiff would copy them for each.
static bool has_read_too_much(const struct tiff_file *file) {
    return file->bytes_read / 8 > file->decoding->size + image_bytes(file->decoding->image);
}

static tmsize_t on_read(thandle_t handle, void *target, tmsize_t size) {
    struct tiff_file *file = handle;
    const struct decoding *decoding = file->decoding;
    size_t start = LESSER(file->offset, decoding->size);
    size_t count = LESSER((size_t)size, decoding->size - start);
    file->bytes_read += count;
    if (has_read_too_much(file))
        return -1;
    memcpy(target, decoding->bytes + start, count);
    file->reach = GREATER(file->reach, LESSER(file->offset, INT64_MAX) + size);
    file->offset += count;
    return (tmsize_t)count;
}

static tmsize_t on_write(thandle_t handle, void *source, tmsize_t size) {
    (void)handle, (void)source, (void)size;
    return -1;
}

static toff_t on_size(thandle_t handle) {
    return ((struct tiff_file *)handle)->decoding->size;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int from) {
    struct tiff_file *file = handle;
    file->offset = offset + (from == SEEK_CUR   ? file->offset
                             : from == SEEK_END ? on_size(file)
                                                : 0);
    return file->offset;
}

static int on_close(thandle_t handle) {
    (void)handle;
    return 0;
}

__attribute__((format(printf, 4, 0))) static int
on_error(TIFF *tiff, void *handle, const char *module, const char *format, va_list arguments) {
    (void)tiff, (void)module;
    struct tiff_file *file = handle;
    if (!file->complaint[0])
        vsnprintf(file->complaint, sizeof file->complaint, format, arguments);
    return true;
}

// The JPEG and fax codecs only warn of damage, and fill the gap. Warnings about tags, and these
// about the dialect of a codec, leave the pixels right.
__attribute__((format(printf, 4, 0))) static int
on_warning(TIFF *tiff, void *handle, const char *module, const char *format, va_list arguments) {
    (void)tiff, (void)module;
    static const char *const dialects[] = {"Old-style LZW", "old-style JPEG", "Subsampling",
                                           "exceeds expected dimensions", "progressive"};
    struct tiff_file *file = handle;
    char message[sizeof file->complaint];
    vsnprintf(message, sizeof message, format, arguments);
    file->lacks_blocks |= strstr(message, "Incorrect count") && strstr(message, "Offsets");
    bool is_damage = file->is_strict && !file->complaint[0];
    for (size_t index = 0; index < COUNT_OF(dialects); index++)
        is_damage = is_damage && !strstr(format, dialects[index]);
    if (is_damage)
        memcpy(file->complaint, message, sizeof message);
    return true;
}

bool check_tiff_file(struct tiff_file *file, bool succeeded) {
    if (!require_size(file->decoding, file->reach))
        return false;
    if (has_read_too_much(file))
        return CORRUPT(file->decoding, "its tags or pixels use the same bytes over and over");
    if (!succeeded || (file->is_strict && file->complaint[0]))
        return CORRUPT(file->decoding, "%s",
                       file->complaint[0] ? file->complaint : "libtiff cannot read it");
    file->complaint[0] = 0;
    return true;
}

bool open_tiff_file(struct tiff_file *file, struct decoding *decoding) {
    *file = (struct tiff_file){.decoding = decoding};
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return fail_no_memory(decoding->error);
    TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
    TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, file);
    TIFFOpenOptionsSetMaxSingleMemAlloc(options,
                                        (tmsize_t)(ALLOCATION_ALLOWANCE + 4 * decoding->size));
    // Unmapped ("m"), every read past the end is seen here, even of a tag that libtiff would drop.
    // Strips stay as they are stored ("c").
    file->tiff = TIFFClientOpenExt("TIFF", "rmc", file, on_read, on_write, on_seek, on_close,
                                   on_size, NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    if (!check_tiff_file(file, file->tiff))
        return false;
    unsigned pages = TIFFNumberOfDirectories(file->tiff), page = decoding->options->page;
    file->lacks_blocks &= !page;
    return check_tiff_file(file, pages) && set_pages(decoding, pages) &&
           (!page || check_tiff_file(file, TIFFSetDirectory(file->tiff, page)));
}

void close_tiff_file(struct tiff_file *file) {
    if (file->tiff)
        TIFFClose(file->tiff);
}
