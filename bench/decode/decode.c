// Times the decoding of each file named, on one thread. A PNG is also read by plain libpng, in turn
// with the decoder and into memory that is reused, and the two must agree. With --leave-jpeg, a
// JPEG is only checked, as it is before a GPU decodes it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compute/base/clock.h"
#include "compute/decode/decode.h"
#include "tests/decode/png_files.h"

enum { MIN_RUNS = 15, MAX_RUNS = 2001 };
static const double SECONDS_PER_FILE = 0.7;

static bool load(const char *path, struct bytes *file) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return false;
    char piece[1 << 16];
    for (size_t size; (size = fread(piece, 1, sizeof piece, stream));)
        put_bytes(file, piece, size);
    return fclose(stream) == 0;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_milliseconds(double *seconds, size_t count) {
    qsort(seconds, count, sizeof *seconds, compare_times);
    return 1e3 * seconds[count / 2];
}

static bool measure(const char *name, struct bytes file, const struct decode_options *options,
                    struct bytes *expected, struct error *error) {
    static double ours[MAX_RUNS], theirs[MAX_RUNS];
    size_t runs = 0;
    bool is_png = false;
    for (double end = clock_seconds() + SECONDS_PER_FILE;
         runs < MIN_RUNS || (runs < MAX_RUNS && clock_seconds() < end); runs++) {
        struct image image;
        double start = clock_seconds();
        if (!decode_image(file.data, file.size, options, &image, error))
            return false;
        double middle = clock_seconds();
        is_png = strcmp(image.format, "png") == 0;
        bool agrees = !is_png || read_with_libpng(file, expected);
        theirs[runs] = clock_seconds() - middle;
        ours[runs] = middle - start;
        agrees = agrees && (!is_png || has_samples(&image, *expected));
        image_release(&image);
        if (!agrees)
            return FAIL(error, ERROR_CORRUPT_IMAGE, "libpng reads something else.");
    }
    double time = median_milliseconds(ours, runs), peer = median_milliseconds(theirs, runs);
    printf("%-36s %9zu %9.3f", name, file.size, time);
    if (is_png)
        printf(" %9.3f %6.1f", peer, peer / time);
    putchar('\n');
    return true;
}

int main(int count, char **paths) {
    if (count < 2) {
        fprintf(stderr, "Usage: %s [--leave-jpeg] FILE...\n", paths[0]);
        return EXIT_FAILURE;
    }
    struct decode_options options = {pool_create(&heap_memory, (size_t)4 << 30),
                                     .max_pixels = MAX_PIXELS_CEILING,
                                     .leave_jpeg = strcmp(paths[1], "--leave-jpeg") == 0};
    struct bytes file = {0}, expected = {0};
    struct error error = {0};
    printf("%-36s %9s %9s %9s %6s\n", "file", "bytes", "ms", "libpng ms", "ratio");
    for (int index = 1 + options.leave_jpeg; index < count && !error.code; index++) {
        file.size = 0;
        if (!load(paths[index], &file))
            error_set(&error, ERROR_MISSING_IMAGE, "The file cannot be read.");
        if (error.code || !measure(basename(paths[index]), file, &options, &expected, &error))
            fprintf(stderr, "%s: %s\n", paths[index], error.detail);
    }
    free(file.data);
    free(expected.data);
    pool_destroy(options.pool);
    return error.code ? EXIT_FAILURE : EXIT_SUCCESS;
}
