// Gives the shortest processor time for decoding each file named, on one thread. A PNG is also read
// by plain libpng, in turn with the decoder and into memory that is reused, and the two must agree.
// With --alone it is not, and the growth of the process's peak memory is given instead. With
// --leave-jpeg, a JPEG is only checked, as it is before a GPU decodes it.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "compute/decode/decode.h"
#include "tests/decode/png_files.h"

enum { FEWEST_RUNS = 3 };
static const double MILLISECONDS_PER_FILE = 300;

static bool load(const char *path, struct bytes *file) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return false;
    char piece[1 << 16];
    for (size_t size; (size = fread(piece, 1, sizeof piece, stream));)
        put_bytes(file, piece, size);
    return fclose(stream) == 0;
}

static double processor_milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

// getrusage would also count the peak of the program that started this one.
static double peak_megabytes(void) {
    struct bytes status = {0};
    bool is_read = load("/proc/self/status", &status);
    put_bytes(&status, "", 1);
    const char *line = is_read ? strstr((char *)status.data, "VmHWM:") : NULL;
    double kibibytes = line ? strtod(line + strlen("VmHWM:"), NULL) : NAN;
    free(status.data);
    return kibibytes * 1024 / 1e6;
}

// With no `expected`, libpng is left out.
static bool measure(const char *name, struct bytes file, const struct decode_options *options,
                    struct bytes *expected, struct error *error) {
    double ours = INFINITY, theirs = INFINITY, peak_before = peak_megabytes();
    double end = processor_milliseconds() + MILLISECONDS_PER_FILE;
    bool has_peer = false;
    for (size_t runs = 0; runs < FEWEST_RUNS || processor_milliseconds() < end; runs++) {
        struct image image;
        double start = processor_milliseconds();
        if (!decode_image(file.data, file.size, options, &image, error))
            return false;
        double middle = processor_milliseconds();
        has_peer = expected && strcmp(image.format, "png") == 0;
        bool agrees = !has_peer || read_with_libpng(file, expected);
        theirs = fmin(theirs, processor_milliseconds() - middle);
        ours = fmin(ours, middle - start);
        agrees = agrees && (!has_peer || has_samples(&image, *expected));
        image_release(&image);
        if (!agrees)
            return FAIL(error, ERROR_CORRUPT_IMAGE, "libpng reads something else.");
    }
    printf("%-36s %9zu %9.3f", name, file.size, ours);
    if (has_peer)
        printf(" %9.3f %6.1f", theirs, theirs / ours);
    if (!expected)
        printf(" %9.1f", peak_megabytes() - peak_before);
    putchar('\n');
    return true;
}

int main(int count, char **paths) {
    if (count < 2) {
        fprintf(stderr, "Usage: %s [--alone | --leave-jpeg] FILE...\n", paths[0]);
        return EXIT_FAILURE;
    }
    bool is_alone = strcmp(paths[1], "--alone") == 0;
    struct decode_options options = {pool_create(&heap_memory, (size_t)4 << 30),
                                     .max_pixels = MAX_PIXELS_CEILING,
                                     .leave_jpeg = strcmp(paths[1], "--leave-jpeg") == 0};
    struct bytes file = {0}, expected = {0};
    struct error error = {0};
    printf("%-36s %9s %9s %s\n", "file", "bytes", "ms",
           is_alone ? "  peak MB" : "libpng ms  ratio");
    for (int index = 1 + (is_alone || options.leave_jpeg); index < count && !error.code; index++) {
        file.size = 0;
        if (!load(paths[index], &file))
            error_set(&error, ERROR_MISSING_IMAGE, "The file cannot be read.");
        if (error.code ||
            !measure(basename(paths[index]), file, &options, is_alone ? NULL : &expected, &error))
            fprintf(stderr, "%s: %s\n", paths[index], error.detail);
    }
    free(file.data);
    free(expected.data);
    pool_destroy(options.pool);
    return error.code ? EXIT_FAILURE : EXIT_SUCCESS;
}
