// Random images, selections and reductions against the reference.
#include "tests/unit/reference/reductions.h"
#include "compute/ops/minmax.h"
#include "tests/unit/harness/check_reductions.h"
#include "tests/unit/harness/pictures.h"

// Adds a step with random options.
typedef void step_maker(struct trial *trial);

static double some_sample(const struct image *image) {
    uint32_t x = random_below(image->width), y = random_below(image->height);
    double value = image_sample(image, x, y, random_below(image->channels));
    return isfinite(value) ? value : 1;
}

static void add_minmax(struct trial *trial) {
    static const uint32_t counts[] = {0, 1, 1, 2, 10, 33, 1000, 70000, 1000000};
    struct minmax_options *options = NEW(struct minmax_options, 1);
    options->max_locations = RANDOM_OF(counts);
    describe(trial, "; minmax %u", options->max_locations);
    add_step(trial, &minmax_operation, options);
}

static struct histogram_range random_range(const struct image *image) {
    static const double fixed[][2] = {
        {0, 256},      {0, 255},        {0, 100},          {-128, 128},
        {0, 65536},    {-32768, 32767}, {-7, 65530},       {0, 1},
        {-0.5, 255.5}, {0.1, 0.7},      {-1e15, 1e15},     {-4e18, 4e18},
        {1e12, 2e12},  {-3e9, -2.5e9},  {-0x1p31, 0x1p32}, {-1e9, -1e9 + 9}};
    static const double widest[] = {-DBL_MAX, DBL_MAX};
    const double *bounds =
        sample_traits[image->type].is_real && one_in(8) ? widest : RANDOM_OF(fixed);
    double a = some_sample(image), b = some_sample(image);
    if (a == b || one_in(2))
        return (struct histogram_range){RANGE_GIVEN, bounds[0], bounds[1]};
    return (struct histogram_range){RANGE_GIVEN, fmin(a, b), fmax(a, b)};
}

// Uneven edges, many of them equal to samples.
static struct number_list random_edges(const struct image *image, uint32_t bins) {
    struct histogram_range range = random_range(image);
    double *edges = NEW(double, bins + 1);
    uint32_t count = 1;
    edges[0] = range.low;
    for (uint32_t index = 1; index < bins; index++) {
        double share = (index + random_unit() - 0.5) / bins;
        double edge = range.low * (1 - share) + range.high * share;
        edge = one_in(2) ? floor(edge) : edge;
        if (edge > edges[count - 1] && edge < range.high)
            edges[count++] = edge;
    }
    edges[count++] = range.high;
    return (struct number_list){edges, count};
}

static void add_histogram(struct trial *trial) {
    static const uint32_t usual[] = {1, 2, 22, 255, 256, 256, 257, 1000, 4096, 65536};
    struct histogram_options *options = NEW(struct histogram_options, 1);
    options->bins = one_in(2) ? RANDOM_OF(usual) : random_size(MAX_BINS);
    options->last_bin_open = one_in(2);
    options->clamp_outliers = one_in(4);
    uint32_t kind = random_below(6);
    if (kind == 0)
        options->range.source = RANGE_OF_DATA;
    else if (kind == 1)
        options->edges = random_edges(trial->image, options->bins);
    else if (kind < 5)
        options->range = random_range(trial->image);
    describe(trial, "; histogram %u bins%s%s", options->bins, options->last_bin_open ? " open" : "",
             options->clamp_outliers ? " clamp" : "");
    if (options->range.source == RANGE_GIVEN)
        describe(trial, " %.17g to %.17g", options->range.low, options->range.high);
    else if (options->edges.count)
        describe(trial, " cut to %u edges", options->edges.count);
    else if (options->range.source == RANGE_OF_DATA)
        describe(trial, " of data");
    add_step(trial, &histogram_operation, options);
}

static void add_stats(struct trial *trial) {
    struct stats_options *options = NEW(struct stats_options, 1);
    bool large = trial->image->width * trial->image->height > 1 << 19; // Slow to sort.
    uint32_t count = one_in(large ? 4 : 2) ? random_size(one_in(4) ? MAX_PERCENTILES : 5) : 0;
    struct fraction *shares = NEW(struct fraction, count);
    for (uint32_t index = 0; index < count; index++) {
        uint32_t denominator = one_in(3) ? 2 : one_in(2) ? 100 : 1000000;
        shares[index] = (struct fraction){random_below(denominator + 1), denominator};
    }
    options->percentiles = (struct fraction_list){shares, count};
    describe(trial, "; stats, %u percentiles", count);
    add_step(trial, &stats_operation, options);
}

static void add_profile(struct trial *trial) {
    static const char *const names[] = {"mean", "sum", "min", "max"};
    struct profile_options *options = NEW(struct profile_options, 1);
    options->columns = one_in(2);
    options->reduction = random_below(COUNT_OF(names));
    describe(trial, "; profile %s of %s", names[options->reduction],
             options->columns ? "columns" : "rows");
    add_step(trial, &profile_operation, options);
}

static void add_sharpness(struct trial *trial) {
    describe(trial, "; sharpness");
    add_step(trial, &sharpness_operation, NULL);
}

// Adds transparent pixels and samples that are not finite.
static void add_gaps(struct image *image) {
    static const double non_finite[] = {NAN, -NAN, INFINITY, -INFINITY};
    if (image->has_alpha)
        scatter(image, image->channels - 1, 0, random_size(20));
    while (sample_traits[image->type].is_real && one_in(2)) {
        uint32_t channel = random_below(image->channels), rarity = random_size(3000);
        scatter(image, channel, RANDOM_OF(non_finite), rarity);
    }
}

static void add_compare(struct trial *trial) {
    static const double tolerances[] = {0, 0, 0, 0.5, 1, 3, 100, 255, 70000, 1e10};
    const struct image *image = trial->image;
    struct image *reference =
        stored_image(image->type, image->width, image->height, image_colors(image),
                     image_colors(image) < MAX_CHANNELS && one_in(4));
    fill(reference, random_below(CONTENT_COUNT));
    if (!one_in(3))
        paste(reference, image, 0, 0);
    for (uint32_t left = random_below(4); left; left--) {
        uint32_t x = random_below(image->width), y = random_below(image->height);
        put_sample(reference, x, y, 0, some_sample(image));
    }
    add_gaps(reference);
    struct compare_options *options = NEW(struct compare_options, 1);
    *options = (struct compare_options){reference, RANDOM_OF(tolerances), 0};
    options->peak = one_in(4) ? 4095 : 0;
    describe(trial, "; compare%s, tolerance %g", reference->has_alpha ? " with alpha" : "",
             options->tolerance);
    add_step(trial, &compare_operation, options);
}

static step_maker *const step_makers[] = {add_minmax,  add_histogram, add_stats,
                                          add_profile, add_sharpness, add_compare};

static struct image *random_shape(enum sample_type type, uint32_t samples) {
    static const uint32_t usual_colors[] = {1, 1, 1, 1, 1, 3, 3, 3, 2, 4};
    uint32_t colors = one_in(12) ? random_between(5, MAX_CHANNELS) : RANDOM_OF(usual_colors);
    bool has_alpha = colors < MAX_CHANNELS && one_in(5);
    uint32_t pixels = GREATER(samples / (colors + has_alpha), 1), width = random_size(pixels);
    if (one_in(6))
        width = one_in(2) ? 1 : pixels;
    else if (one_in(2))
        width = (uint32_t)ceil(sqrt(pixels) * (0.5 + random_unit()));
    if (width > 64 && one_in(4))
        width -= width % 64;
    return stored_image(type, width, GREATER(pixels / width, 1), colors, has_alpha);
}

static void select_randomly(struct trial *trial, struct image *image) {
    static const double odd_nodata[] = {0, -1, 0.5, 256, -3.4e38, 1e300};
    struct selection *selection = &trial->query.selection;
    struct rectangle roi = selection->roi = random_roi(image);
    selection->gray = (image_colors(image) == 1 || image_colors(image) == 3) && one_in(4);
    selection->alpha_as_mask = one_in(image->has_alpha ? 2 : 8);
    selection->mask = one_in(4) ? random_mask(image->width, image->height) : NULL;
    if (one_in(4)) {
        selection->nodata_source = random_below(3);
        selection->nodata = one_in(4) ? RANDOM_OF(odd_nodata) : some_sample(image);
        image->has_nodata = true;
        image->nodata = some_sample(image);
    }
    if (roi.width)
        describe(trial, " roi=%u,%u,%u,%u", roi.x, roi.y, roi.width, roi.height);
    describe(trial, "%s%s%s%s", selection->gray ? " gray" : "",
             selection->alpha_as_mask ? " alpha=mask" : "", selection->mask ? " mask" : "",
             image->has_nodata && selection->nodata_source != NODATA_NONE ? " nodata" : "");
}

static void begin_with(struct trial *trial, struct image *image) {
    enum content content = one_in(4) ? CONTENT_NOISE : random_below(CONTENT_COUNT);
    fill(image, content);
    add_gaps(image);
    trial->image = image;
    describe_image(trial, image);
    describe(trial, " %s", content_name(content));
    select_randomly(trial, image);
}

static void begin_trial(struct trial *trial, enum sample_type type, uint32_t samples) {
    begin_with(trial, random_shape(type, samples));
}

static void run_alone(step_maker *add) {
    struct trial trial = {0};
    begin_trial(&trial, round_choice(SAMPLE_TYPE_COUNT), random_size(200000));
    add(&trial);
    expect_true_reductions(&trial);
    trials_run(&trial, 1);
}

static void minmax(void) {
    run_alone(add_minmax);
}

static void histogram(void) {
    run_alone(add_histogram);
}

static void stats(void) {
    run_alone(add_stats);
}

static void profile(void) {
    run_alone(add_profile);
}

static void sharpness(void) {
    run_alone(add_sharpness);
}

static void compare(void) {
    run_alone(add_compare);
}

static void large_planes(void) {
    struct trial trial = {0};
    begin_trial(&trial, round_choice(SAMPLE_TYPE_COUNT), random_between(600000, 3000000));
    for (size_t index = 0; index < COUNT_OF(step_makers); index++)
        step_makers[index](&trial);
    expect_true_reductions(&trial);
    trials_run(&trial, 1);
}

// A GPU folds the rows of such planes.
static void tall_planes(void) {
    struct trial trial = {0};
    uint32_t width = random_size(300), height = random_between(1000, 1000 + 400000 / width);
    begin_with(&trial, stored_image(round_choice(SAMPLE_TYPE_COUNT), width, height, 1, false));
    for (int step = 0; step < 4; step++)
        add_profile(&trial);
    add_sharpness(&trial);
    expect_true_reductions(&trial);
    trials_run(&trial, 1);
}

// The CPU reads a wide rectangle where it lies, with the gaps between its rows.
static void wide_rectangles(void) {
    struct trial trial = {0};
    uint32_t width = random_between(500, one_in(4) ? 70000 : 2500), spare = random_size(600);
    uint32_t height = random_size(GREATER(400000 / width, 4));
    struct image *image = plain_image(round_choice(SAMPLE_TYPE_COUNT), width + spare, height, 1);
    begin_with(&trial, image);
    struct rectangle roi = {random_below(spare + 1), 0, width, height};
    trial.query.selection.roi = roi;
    describe(&trial, ", but roi=%u,0,%u,%u", roi.x, roi.width, roi.height);
    for (size_t index = 0; index < COUNT_OF(step_makers); index++)
        step_makers[index](&trial);
    expect_true_reductions(&trial);
    trials_run(&trial, 1);
}

static void mixed_batches(void) {
    bool crowded = one_in(10);
    uint32_t count = random_between(2, crowded ? 300 : 12);
    struct trial *trials = NEW(struct trial, count);
    for (struct trial *trial = trials; trial < trials + count; trial++) {
        describe(trial, "item %td of %u, ", trial - trials, count);
        enum sample_type type = random_below(SAMPLE_TYPE_COUNT);
        begin_trial(trial, type, random_size(crowded ? 2000 : 100000));
        uint32_t chosen = random_between(1, (1U << COUNT_OF(step_makers)) - 1);
        uint32_t first = random_below(COUNT_OF(step_makers));
        for (size_t index = 0; index < COUNT_OF(step_makers); index++) {
            if (chosen >> index & 1)
                step_makers[(first + index) % COUNT_OF(step_makers)](trial);
        }
        expect_true_reductions(trial);
        if (one_in(20)) {
            trial->query.selection.roi = (struct rectangle){1, 0, trial->image->width, 1};
            trial->error = ERROR_ROI_OUTSIDE_IMAGE;
        }
    }
    trials_run(trials, count);
}

const struct test reduction_tests[] = {
    {"minmax", minmax, 400},
    {"histogram", histogram, 600},
    {"stats", stats, 400},
    {"profile", profile, 400},
    {"sharpness", sharpness, 400},
    {"compare", compare, 400},
    {"mixed_batches", mixed_batches, 30},
    {"tall_planes", tall_planes, 32},
    {"wide_rectangles", wide_rectangles, 96},
    {"large_planes", large_planes, 8},
    {0},
};
