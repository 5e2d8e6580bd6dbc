// Random scenes and templates against the brute force.
#include "tests/unit/harness/check_match.h"
#include "tests/unit/harness/pictures.h"
#include "tests/unit/reference/reductions.h"

enum { BORDER_COUNT = 4 };

struct setup {
    enum method_name method;
    enum sample_type type;
    enum border border;
    enum content content;
    bool masked;
    uint32_t colors, template_count;
    bool mixed_sizes; // Templates after the first may be smaller, and differ in mask and colours.
    struct size template, region;
};

// Over its rounds, a test meets every method with every type.
static struct setup random_setup(void) {
    static const uint32_t colors[] = {1, 1, 1, 1, 1, 3, 3, 3, 2, 4, 7};
    unsigned choice = round_choice(METHOD_COUNT * SAMPLE_TYPE_COUNT);
    struct setup setup = {.method = choice % METHOD_COUNT, .type = choice / METHOD_COUNT};
    setup.content = one_in(3) ? CONTENT_NOISE : random_below(MATCHABLE_CONTENT_COUNT);
    setup.masked = one_in(3);
    setup.colors = RANDOM_OF(colors);
    setup.template_count = 1;
    return setup;
}

// The methods and types that most requests use, which also have the most specialised kernels.
static void favor_usual(struct setup *setup) {
    if (one_in(2))
        setup->type = one_in(4) ? SAMPLE_U16 : SAMPLE_U8;
    if (one_in(3))
        setup->method = ZNCC;
}

static void leave_positions(struct setup *setup, uint32_t across, uint32_t down) {
    setup->region =
        (struct size){setup->template.width + across - 1, setup->template.height + down - 1};
}

static struct size random_sides(uint32_t width, uint32_t height) {
    struct size size = {random_size(width), 0};
    size.height = random_size(height);
    return size;
}

// Half of the templates are cut from the scene. Some of those are pasted in again, which makes
// ties, and some are then changed in one sample.
static void fill_template(const struct setup *setup, struct image *scene, struct rectangle region,
                          struct image *template) {
    fill(template, setup->content == CONTENT_FLAT || one_in(4) ? CONTENT_NOISE : setup->content);
    if (template->width > region.width || template->height > region.height || one_in(2))
        return;
    for (uint32_t copy = 0, copies = random_between(1, 3); copy < copies; copy++) {
        int64_t x = region.x + random_below(region.width - template->width + 1);
        int64_t y = region.y + random_below(region.height - template->height + 1);
        if (copy || copies == 3)
            paste(scene, template, x, y);
        else
            paste(template, scene, -x, -y);
    }
    if (one_in(4))
        put_sample(template, template->width / 2, template->height / 2, 0,
                   image_sample(template, 0, 0, 0));
}

static void make_template(const struct setup *setup, bool varies, struct image *scene,
                          struct rectangle region, struct match_template *template) {
    struct size size = setup->template;
    if (varies && one_in(2))
        size = random_sides(size.width, size.height);
    uint32_t colors = setup->colors;
    if ((colors == 1 || colors == 3) && (varies || setup->template_count == 1) && one_in(6))
        colors = 4 - colors;
    bool masked = varies ? one_in(3) : setup->masked;
    bool by_alpha = masked && colors < MAX_CHANNELS && one_in(3);
    struct image *image = stored_image(setup->type, size.width, size.height, colors, by_alpha);
    fill_template(setup, scene, region, image);
    if (by_alpha) {
        scatter(image, colors, sample_opaque(setup->type), 1);
        scatter(image, colors, 0, 3);
    }
    template->image = image;
    template->mask = masked && !by_alpha ? random_mask(size.width, size.height) : NULL;
}

static void make_trial(struct trial *trial, const struct setup *setup) {
    struct rectangle region = {0, 0, setup->region.width, setup->region.height};
    uint32_t margin = one_in(4) ? random_between(1, 9) : 0;
    struct image *scene = stored_image(setup->type, region.width + margin, region.height + margin,
                                       setup->colors, setup->colors < MAX_CHANNELS && one_in(8));
    fill(scene, setup->content);
    trial->image = scene;
    describe_image(trial, scene);
    describe(trial, " %s", content_name(setup->content));
    if (margin) {
        region.x = random_below(margin + 1);
        region.y = random_below(margin + 1);
        trial->query.selection.roi = region;
        describe(trial, " roi=%u,%u,%u,%u", region.x, region.y, region.width, region.height);
    }
    if (setup->colors == 3 && one_in(6)) {
        trial->query.selection.gray = true;
        describe(trial, " gray");
    }
    struct match_template *templates;
    struct match_options *options =
        new_match_options(setup->method, setup->template_count, &templates);
    options->border = setup->border;
    if ((setup->type == SAMPLE_U8 || setup->type == SAMPLE_U16) &&
        (setup->colors == 1 || setup->colors == 3) && one_in(6)) {
        options->background = (struct background){true, {250, 3, 99}};
        describe(trial, " background");
    }
    for (uint32_t index = 0; index < setup->template_count; index++)
        make_template(setup, index && setup->mixed_sizes, scene, region, &templates[index]);
    expect_true_match(trial, setup->method, options);
}

static void run_alone(const struct setup *setup) {
    struct trial trial = {0};
    make_trial(&trial, setup);
    match_trials_run(&trial, 1);
}

static void every_combination(void) {
    struct setup setup = random_setup();
    unsigned choice = round_choice(METHOD_COUNT * SAMPLE_TYPE_COUNT * BORDER_COUNT * 2) /
                      (METHOD_COUNT * SAMPLE_TYPE_COUNT);
    setup.border = choice % BORDER_COUNT;
    setup.masked = choice / BORDER_COUNT;
    setup.template.width = random_between(2, 13);
    setup.template.height = random_between(2, 9);
    setup.region.width = random_between(13, 50);
    setup.region.height = random_between(9, 24);
    run_alone(&setup);
}

// From one pixel to more than the scene, and up to every channel.
static void small_extremes(void) {
    struct setup setup = random_setup();
    setup.border = one_in(2) ? BORDER_VALID : random_below(BORDER_COUNT);
    setup.colors = one_in(8) ? random_between(MAX_CHANNELS - 1, MAX_CHANNELS) : setup.colors;
    setup.region = setup.colors > 7 ? random_sides(8, 8) : random_sides(24, 16);
    setup.template =
        one_in(3) ? setup.region : random_sides(setup.region.width + 1, setup.region.height + 1);
    run_alone(&setup);
}

// Takes as many of these positions as the brute force can do in `terms` steps.
static void afford_positions(struct setup *setup, struct size positions, double terms) {
    double affordable = terms / setup->template.width / setup->template.height / setup->colors;
    uint32_t *shrinking = one_in(2) ? &positions.width : &positions.height;
    while (positions.width * positions.height > fmax(affordable, 4)) {
        if (*shrinking <= 2)
            shrinking = shrinking == &positions.width ? &positions.height : &positions.width;
        *shrinking = *shrinking * 2 / 3;
    }
    leave_positions(setup, positions.width, positions.height);
}

static void template_sizes(void) {
    static const uint32_t sides[] = {1,  3,  7,  8,  9,   15,  16,  17,  24,  25,  31,  32,  33,
                                     63, 64, 65, 90, 127, 128, 129, 255, 256, 257, 511, 512, 513};
    static const struct size thin[] = {{200, 20}, {20, 200}, {600, 3},  {3, 600},
                                       {17, 9},   {45, 31},  {1100, 2}, {1, 1100}};
    struct setup setup = random_setup();
    favor_usual(&setup);
    setup.template.width = RANDOM_OF(sides);
    setup.template.height = one_in(3) ? setup.template.width + random_below(2) : RANDOM_OF(sides);
    if (one_in(5))
        setup.template = RANDOM_OF(thin);
    struct size positions = {random_between(1, 150), 0};
    positions.height = random_between(1, 80);
    afford_positions(&setup, positions, 2e6);
    run_alone(&setup);
}

static void many_tiles(void) {
    struct setup setup = random_setup();
    favor_usual(&setup);
    setup.colors = one_in(4) ? 3 : 1;
    setup.border = one_in(2) ? BORDER_VALID : random_below(BORDER_COUNT);
    setup.template = one_in(2) ? random_sides(40, 6) : random_sides(12, 20);
    uint32_t across = random_between(129, 400);
    leave_positions(&setup, across, random_between(65, 140));
    run_alone(&setup);
}

// Where estimates of real sums are least reliable, with templates that take the FFT on a CPU.
// Bytes have a route of their own on the CPU, which depends on the channels and on the mask's runs.
static void bytes_by_transform(void) {
    struct setup setup = random_setup();
    setup.method = round_choice(ZSSD + 1);
    setup.type = one_in(3) ? SAMPLE_S8 : SAMPLE_U8;
    setup.colors = random_between(1, 5);
    setup.masked = !one_in(4);
    setup.border = BORDER_VALID;
    setup.template = (struct size){random_between(7, 14), random_between(7, 20)};
    uint32_t across = random_between(40, 70);
    leave_positions(&setup, across, random_between(20, 40));
    run_alone(&setup);
}

static void hard_reals(void) {
    static const enum content contents[] = {CONTENT_FAINT, CONTENT_HOT, CONTENT_STEP,
                                            CONTENT_PATCHES};
    struct setup setup = random_setup();
    setup.method = round_choice(LSSD + 1);
    setup.type = random_between(SAMPLE_U32, SAMPLE_F64);
    setup.content = RANDOM_OF(contents);
    setup.colors = one_in(6) ? 3 : 1;
    setup.template.width = random_between(8, 24);
    setup.template.height = random_between(8, 20);
    uint32_t across = random_between(60, 160);
    leave_positions(&setup, across, random_between(30, 70));
    run_alone(&setup);
}

// Sums at their largest, over enough positions for the routes that large searches take.
static void saturated_sums(void) {
    struct setup setup = random_setup();
    setup.method = round_choice(LSSD + 1);
    setup.type = random_between(SAMPLE_U8, SAMPLE_S16);
    setup.content = one_in(2) ? CONTENT_FAINT : CONTENT_LIMITS;
    setup.colors = 1;
    setup.template.width = random_between(40, 200);
    setup.template.height = random_between(40, 200);
    leave_positions(&setup, 45, 30);
    run_alone(&setup);
}

// Around the sizes where a GPU's terms outgrow 32 bits, and wider than its shared memory holds.
static void large_absolute_terms(void) {
    static const struct size sizes[] = {{64, 64}, {65, 64}, {128, 64}, {91, 91}, {300, 13}};
    struct setup setup = random_setup();
    setup.method = SAD + round_choice(3);
    setup.type = one_in(4) ? SAMPLE_F32 : random_between(SAMPLE_U8, SAMPLE_S16);
    setup.content = one_in(4) ? CONTENT_NOISE : CONTENT_LIMITS;
    setup.colors = 1;
    setup.template = RANDOM_OF(sizes);
    uint32_t across = random_between(1, 70);
    afford_positions(&setup, (struct size){across, random_between(1, 35)}, 2e6);
    run_alone(&setup);
}

// More than 2^21 pixels of 16 bits, so that a sum of squares passes 2^53.
static void huge_template(void) {
    static const enum method_name methods[] = {ZNCC, SSD, CCORR, ZSSD, NCC, ZSAD, LSSD};
    struct setup setup = random_setup();
    setup.method = methods[round_choice(COUNT_OF(methods))];
    setup.type = one_in(4) ? SAMPLE_S16 : SAMPLE_U16;
    setup.content = one_in(2) ? CONTENT_FAINT : CONTENT_LIMITS;
    setup.colors = 1;
    setup.template = (struct size){1531, 1409};
    leave_positions(&setup, 3, 2);
    run_alone(&setup);
}

static void choose_several_templates(struct setup *setup) {
    setup->template_count = random_between(2, one_in(4) ? 40 : 9);
    setup->mixed_sizes = one_in(2);
    setup->template = one_in(4) ? (struct size){32, 32} : random_sides(36, 36);
    afford_positions(setup, (struct size){140, 70}, 2e6 / setup->template_count);
    if (setup->template.width * setup->template.height < 100)
        setup->border = random_below(BORDER_COUNT);
    setup->region.height = LESSER(setup->region.height, setup->template.height + 30);
}

static void several_templates(void) {
    struct setup setup = random_setup();
    favor_usual(&setup);
    choose_several_templates(&setup);
    run_alone(&setup);
}

static void match_batches(void) {
    uint32_t count = random_between(2, 10);
    struct trial *trials = NEW(struct trial, count);
    struct setup setup = random_setup();
    for (uint32_t index = 0; index < count; index++) {
        if (one_in(2)) {
            setup = random_setup();
            setup.method = random_below(METHOD_COUNT);
            setup.type = random_below(SAMPLE_TYPE_COUNT);
            favor_usual(&setup);
        }
        setup.template_count = random_size(3);
        setup.mixed_sizes = one_in(2);
        setup.template = random_sides(40, 40);
        afford_positions(&setup, random_sides(300, 100), 3e5);
        describe(&trials[index], "item %u of %u, ", index, count);
        make_trial(&trials[index], &setup);
    }
    match_trials_run(trials, count);
}

const struct test match_tests[] = {
    {"every_combination", every_combination, METHOD_COUNT *SAMPLE_TYPE_COUNT *BORDER_COUNT * 2},
    {"small_extremes", small_extremes, 384},
    {"template_sizes", template_sizes, 144},
    {"many_tiles", many_tiles, 48},
    {"bytes_by_transform", bytes_by_transform, 4 * (ZSSD + 1)},
    {"hard_reals", hard_reals, 48},
    {"saturated_sums", saturated_sums, 8},
    {"large_absolute_terms", large_absolute_terms, 48},
    {"huge_template", huge_template, 2},
    {"several_templates", several_templates, 32},
    {"match_batches", match_batches, 24},
    {0},
};
