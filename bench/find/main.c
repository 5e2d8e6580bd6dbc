// Times finding objects as whole calls: from a grey picture and templates in host memory, through
// the upload, the rendering of poses and all rounds, to the results. Stored templates stay on the
// device from their first run on.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compute/base/clock.h"
#include "compute/base/threads.h"
#include "compute/cpu/cpu.h"
#include "compute/decode/decode.h"
#include "compute/match/match.h"
#ifdef PIXGAUGE_CUDA
#include "cuda/backend.h"
#endif

enum { MOST_TEMPLATES = 100, MOST_RUNS = 400, PLACES = 9 };
static const size_t MEMORY = (size_t)4 << 30;
static const double SECONDS_EACH = 0.5;

static const struct work {
    const char *name;
    uint32_t side, templates, angles;
    struct match_options options;
} works[] = {
    {"one 64², best", 64, 1, 0, {0}},
    {"one 64², threshold 0.9", 64, 1, 0, {.max_hits = 100, .has_threshold = true}},
    {"one 64², 100 hits", 64, 1, 0, {.max_hits = 100}},
    {"one 64², subpixel", 64, 1, 0, {.subpixel = true}},
    {"one 64², pyramid", 64, 1, 0, {.search = SEARCH_PYRAMID}},
    {"100 of 32², best", 32, 100, 0, {0}},
    {"100 of 32², threshold 0.9", 32, 100, 0, {.max_hits = 100, .has_threshold = true}},
    {"360 angles of 64², exhaustive", 64, 1, 360, {0}},
    {"360 angles of 64², pyramid", 64, 1, 360, {.search = SEARCH_PYRAMID}},
    {"360 angles of 64², pyramid, threshold 0.9",
     64,
     1,
     360,
     {.search = SEARCH_PYRAMID, .max_hits = 100, .has_threshold = true}},
};

struct outcome {
    struct error error;
    uint32_t template_count, missed;
};

static void deliver(struct item *item, void *context) {
    struct outcome *outcome = context;
    const struct match_result *result = item->results[0];
    outcome->error = item->error;
    for (uint32_t index = 0; !outcome->error.code && index < outcome->template_count; index++) {
        outcome->error = result->templates[index].error;
        outcome->missed += result->templates[index].best.score != 1;
    }
}

static double deviation_of(const struct image *image) {
    double sum = 0, squares = 0, count = (double)image->width * image->height;
    for (uint32_t y = 0; y < image->height; y++) {
        for (uint32_t x = 0; x < image->width; x++) {
            double value = image_sample(image, x, y, 0);
            sum += value;
            squares += value * value;
        }
    }
    return sqrt(squares / count - sum * sum / count / count);
}

// A crop that shows something, the same in every run of the program.
static struct image next_crop(const struct image *image, uint32_t side, unsigned short state[3]) {
    struct image crop = *image;
    crop.width = crop.height = side;
    for (int attempt = 0; attempt == 0 || (attempt < 100 && deviation_of(&crop) < 10); attempt++)
        crop.origin = image->origin + nrand48(state) % (image->width - side) * image->x_step +
                      nrand48(state) % (image->height - side) * image->y_step;
    return crop;
}

static int compare_times(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

// A pyramid's time depends on the template, so the runs take turns with several.
static bool time_work(struct lane *lane, const struct image *image, const struct work *work,
                      bool stored, struct error *error) {
    static const struct error no_error;
    static struct image crops[MOST_TEMPLATES * PLACES];
    static struct match_template templates[COUNT_OF(crops)];
    unsigned short state[3] = {1, 2, 3};
    for (uint32_t index = 0; index < work->templates * PLACES; index++) {
        crops[index] = next_crop(image, work->side, state);
        crops[index].serial = stored ? index + 1 : 0;
        templates[index] = (struct match_template){.image = &crops[index], .error = &no_error};
    }
    double angles[360], times[MOST_RUNS];
    for (uint32_t index = 0; index < work->angles; index++)
        angles[index] = index;
    struct match_options options = work->options;
    options.method = (struct method){.centered = true, .normalized = true};
    options.template_count = work->templates;
    options.angles = (struct series){angles, work->angles};
    options.threshold = 0.9;
    options.max_overlap = 0.25;
    struct query query = {.steps = {{&match_operation, &options}}, .step_count = 1};
    struct outcome outcome = {.template_count = work->templates};
    size_t runs = 0, fewest = stored ? 3 * PLACES : options.search == SEARCH_PYRAMID ? PLACES : 1;
    for (double end = clock_seconds() + SECONDS_EACH;
         !outcome.error.code && runs < MOST_RUNS && (runs < fewest || clock_seconds() < end);
         runs++) {
        struct item item = {.query = &query, .image = image}, *items = &item;
        options.templates = templates + runs % PLACES * work->templates;
        double start = clock_seconds();
        batch_measure(lane, &items, 1, deliver, &outcome);
        times[runs] = 1000 * (clock_seconds() - start);
    }
    for (uint32_t index = 0; stored && index < work->templates * PLACES; index++)
        residents_forget(lane->residents, crops[index].serial);
    double first = times[0];
    qsort(times, runs, sizeof *times, compare_times);
    if (!outcome.error.code)
        printf("| %s%s | %.4g | %.4g | %.4g | %zu | %u | %.4g |\n", work->name,
               stored ? ", stored" : "", times[runs / 2], times[0], times[runs * 9 / 10], runs,
               outcome.missed, first);
    fflush(stdout);
    *error = outcome.error;
    return !error->code;
}

static struct backend *open_backend(const char *name, struct error *error) {
#ifdef PIXGAUGE_CUDA
    bool absent;
    if (strcmp(name, "cuda") == 0)
        return cuda_backend_open(&(struct cuda_settings){.host_memory = MEMORY}, &absent, error);
#endif
    if (strcmp(name, "cpu") == 0)
        return cpu_backend_open(&(struct cpu_settings){usable_cores(), MEMORY, NULL}, error);
    error_set(error, ERROR_INVALID_PARAMETER, "This build has no backend \"%s\".", name);
    return NULL;
}

static bool read_image(const char *path, struct pool *pool, struct buffer *bytes,
                       struct image *image, struct error *error) {
    enum { MOST_BYTES = 64 << 20 };
    FILE *file = fopen(path, "rb");
    if (!file)
        return FAIL(error, ERROR_MISSING_IMAGE, "%s cannot be read.", path);
    size_t size =
        pool_acquire(pool, MOST_BYTES, bytes, error) ? fread(bytes->data, 1, MOST_BYTES, file) : 0;
    fclose(file);
    struct decode_options options = {.pool = pool, .max_pixels = MOST_BYTES};
    return !error->code && decode_image(bytes->data, size, &options, image, error) &&
           (LESSER(image->width, image->height) > 128 ||
            FAIL(error, ERROR_TEMPLATE_TOO_LARGE, "The picture must be larger than 128x128."));
}

int main(int argc, char **argv) {
    if (argc < 3 || argc > 4) {
        fprintf(stderr, "usage: bench_find cpu|cuda PICTURE [TEXT OF THE ROWS TO TIME]\n");
        return EXIT_FAILURE;
    }
    struct error error = {0};
    struct buffer bytes = {0};
    struct image image = {0};
    struct backend *backend = open_backend(argv[1], &error);
    struct lane *lane = backend ? backend->open_lane(backend, &error) : NULL;
    struct residents residents;
    if (lane && backend->device_pool)
        residents_open(lane->residents = &residents, backend, MEMORY / 16);
    if (lane && read_image(argv[2], backend->host_pool, &bytes, &image, &error)) {
        printf("%s (%s), %ux%ux%u %s, zncc; ms for a whole call\n\n", backend->name,
               backend->device, image.width, image.height, image.channels,
               sample_traits[image.type].name);
        printf("| Work | Median | Fastest | 90th percentile | Runs | Copies missed | First run |\n"
               "|---|---|---|---|---|---|---|\n");
        for (const struct work *work = works; work < works + COUNT_OF(works) && !error.code;
             work++) {
            if ((argc < 4 || strstr(work->name, argv[3])) &&
                time_work(lane, &image, work, false, &error) && lane->residents &&
                (work->templates > 1 || work->angles))
                time_work(lane, &image, work, true, &error);
        }
    }
    image_release(&image);
    buffer_release(&bytes);
    if (lane)
        lane->call->close(lane);
    if (backend)
        backend->close(backend);
    if (error.code)
        fprintf(stderr, "%s\n", error.detail);
    return error.code ? EXIT_FAILURE : EXIT_SUCCESS;
}
