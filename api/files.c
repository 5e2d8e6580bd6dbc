#include "api/files.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

void *file_memory(struct writer *writer, size_t bytes) {
    void *memory = writer_charge(writer, bytes) ? malloc(bytes) : NULL;
    if (!memory)
        fail_no_memory(&writer->error);
    return memory;
}

struct text file_npy(struct writer *writer, const double *values, uint32_t width, uint32_t height) {
    enum { HEADER_BYTES = 128, PREAMBLE_BYTES = 10 };
    size_t bytes = (size_t)width * height * sizeof *values;
    char *file = file_memory(writer, HEADER_BYTES + bytes);
    if (!file)
        return (struct text){0};
    memcpy(file, "\x93NUMPY\x01\x00\x76\x00", PREAMBLE_BYTES);
    char *end = file + PREAMBLE_BYTES;
    end += sprintf(end, "{'descr': '<f8', 'fortran_order': False, 'shape': (%u, %u), }", height,
                   width);
    memset(end, ' ', (size_t)(file + HEADER_BYTES - end));
    file[HEADER_BYTES - 1] = '\n';
    memcpy(file + HEADER_BYTES, values, bytes);
    return (struct text){file, HEADER_BYTES + bytes};
}

struct text file_png(struct writer *writer, struct picture picture) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = picture.width,
                       .height = picture.height,
                       .format = PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    char *file = file_memory(writer, size);
    if (file && png_image_write_to_memory(&image, file, &size, 0, picture.pixels, 0, NULL))
        return (struct text){file, size};
    free(file);
    error_set(&writer->error, ERROR_TOO_LARGE,
              "A picture of %ux%u cannot be written as PNG (%s). Ask for output=json.",
              picture.width, picture.height, image.message);
    return (struct text){0};
}
