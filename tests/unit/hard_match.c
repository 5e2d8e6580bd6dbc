// Inputs on which other libraries' template matching has gone wrong, each with its known answer.
#include <math.h>

#include "tests/unit/harness/check_match.h"
#include "tests/unit/harness/pictures.h"

struct known_match {
    const struct image *template, *mask;
    enum error_code error;
    int64_t x, y;
    double score, difference;
    bool is_everywhere; // Every position has that score.
};

struct known_search {
    const struct match_options *options;
    const struct known_match *templates;
};

static uint32_t texture_at(uint32_t x, uint32_t y) {
    return (7 * x * x + 13 * y * y + 29 * x * y + 31 * x + 17 * y) % 251;
}

static struct image *texture(uint32_t side) {
    struct image *image = plain_image(SAMPLE_U8, side, side, 1);
    for (uint32_t index = 0; index < side * side; index++)
        put_sample(image, index % side, index / side, 0, texture_at(index % side, index / side));
    return image;
}

// The 8x8 texture at (20, 12) on a flat ground.
static struct image *scene_on(double ground) {
    struct image *image = flat_image(SAMPLE_U8, 32, 32, ground);
    paste(image, texture(8), 20, 12);
    return image;
}

static struct image *corner_mask(void) {
    struct image *mask = flat_image(SAMPLE_U8, 8, 8, 255);
    paste(mask, flat_image(SAMPLE_U8, 2, 2, 0), 0, 0);
    return mask;
}

static void check_known(struct trial *trial, const struct item *item) {
    const struct known_search *search = trial->context;
    const struct match_result *result = item->results[0];
    for (uint32_t index = 0; index < search->options->template_count; index++) {
        const struct template_result *got = &result->templates[index];
        const struct known_match *want = &search->templates[index];
        look_at(trial, "template %u, %s", index,
                search->options->wants_map ? "with map" : "no map");
        if (!expect_equal(trial, "error code", got->error.code, want->error) || want->error)
            continue;
        expect_equal(trial, "score", got->best.score, want->score);
        expect_equal(trial, "x", got->best.x, want->x);
        expect_equal(trial, "y", got->best.y, want->y);
        expect_equal(trial, "difference", got->best.difference, want->difference);
        size_t size = search->options->wants_map ? (size_t)got->map_width * got->map_height : 0;
        for (size_t at = 0; at < size; at++)
            expect_entry(trial, (struct entry){"map", at, got->map_width}, got->map[at],
                         want->is_everywhere ? want->score : 0, want->is_everywhere ? 0 : 1);
    }
}

static void expect_matches(const struct image *image, enum method_name method,
                           const struct known_match *known, uint32_t count,
                           void (*check)(struct trial *, const struct item *)) {
    struct match_template *templates;
    struct match_options *options = new_match_options(method, count, &templates);
    for (uint32_t index = 0; index < count; index++) {
        templates[index].image = known[index].template;
        templates[index].mask = known[index].mask;
    }
    for (int wants_map = 0; wants_map < 2; wants_map++) {
        struct known_search search = {options, known};
        struct trial trial = {image, .check = check, .context = &search};
        options->wants_map = wants_map;
        describe_image(&trial, image);
        add_step(&trial, &match_operation, options);
        trials_run(&trial, 1);
    }
}

static void expect_match(const struct image *image, enum method_name method,
                         struct known_match known) {
    expect_matches(image, method, &known, 1, check_known);
}

static void masks_on_flat_ground(void) {
    struct known_match copy = {texture(8), corner_mask(), .x = 20, .y = 12, .score = 1};
    expect_match(scene_on(200), ZNCC, copy);
    expect_match(scene_on(0), NCC, copy);
}

static void alpha_hides_pixels(void) {
    struct image *template = plain_image(SAMPLE_U8, 8, 8, 2);
    template->has_alpha = true;
    for (uint32_t index = 0; index < 64; index++) {
        uint32_t x = index % 8, y = index / 8;
        put_sample(template, x, y, 0, x < 2 && y < 2 ? 0 : texture_at(x, y));
        put_sample(template, x, y, 1, x < 2 && y < 2 ? 0 : 255);
    }
    expect_match(scene_on(200), ZNCC, (struct known_match){template, .x = 20, .y = 12, .score = 1});
}

static void flat_templates(void) {
    struct known_match refused = {flat_image(SAMPLE_U8, 4, 4, 0), .error = ERROR_FLAT_TEMPLATE};
    expect_match(texture(32), ZNCC, refused);
    expect_match(texture(32), NCC, refused);
    expect_match(flat_image(SAMPLE_U8, 100, 100, 255), SSD,
                 (struct known_match){flat_image(SAMPLE_U8, 25, 25, 255), .is_everywhere = true});
}

static void faint_texture(void) {
    struct image *image = plain_image(SAMPLE_U16, 64, 64, 1);
    struct image *crop = plain_image(SAMPLE_U16, 16, 16, 1);
    for (uint32_t index = 0; index < 64 * 64; index++)
        put_sample(image, index % 64, index / 64, 0,
                   60000 + texture_at(index % 64, index / 64) % 8);
    paste(crop, image, -20, -12);
    expect_match(image, ZNCC, (struct known_match){crop, .x = 20, .y = 12, .score = 1});
}

static void far_corner(void) {
    struct image *image = flat_image(SAMPLE_U8, 1920, 1080, 245);
    paste(image, texture(8), 1900, 1060);
    expect_match(image, ZNCC, (struct known_match){texture(8), .x = 1900, .y = 1060, .score = 1});
}

static void sum_past_32_bits(void) {
    struct image *image = flat_image(SAMPLE_U8, 300, 300, 255);
    expect_match(image, CCORR,
                 (struct known_match){image, .score = 5852250000, .is_everywhere = true});
}

// The CPU sums in 32 bits up to the first of these sizes.
static void sums_around_32_bits(void) {
    for (uint32_t side = 257; side <= 258; side++) {
        struct image *image = flat_image(SAMPLE_U8, 400, 400, 255);
        struct known_match known = {flat_image(SAMPLE_U8, side, side, 255), .is_everywhere = true};
        expect_match(image, SSD, known);
        known.score = 255.0 * 255 * side * side;
        expect_match(image, CCORR, known);
    }
}

static void check_both_sizes_named(struct trial *trial, const struct item *item) {
    const char *detail = ((const struct match_result *)item->results[0])->templates->error.detail;
    expect_equal(trial, "both sizes named", strstr(detail, "32x32") && strstr(detail, "8x8"), true);
    check_known(trial, item);
}

static void oversized_template(void) {
    struct known_match known[] = {{scene_on(200), .error = ERROR_TEMPLATE_TOO_LARGE},
                                  {texture(8), .score = 1}};
    expect_matches(texture(8), ZNCC, known, COUNT_OF(known), check_both_sizes_named);
}

static void dimmed_copy(void) {
    struct image *image = flat_image(SAMPLE_U8, 32, 32, 200), *template = texture(8);
    double difference = 0;
    for (uint32_t index = 0; index < 64; index++) {
        uint32_t x = index % 8, y = index / 8, half = texture_at(x, y) / 2;
        put_sample(image, 20 + x, 12 + y, 0, half);
        put_sample(template, x, y, 0, 2 * half);
        difference += half / 64.0;
    }
    expect_match(
        image, ZNCC,
        (struct known_match){template, .x = 20, .y = 12, .score = 1, .difference = difference});
}

static void non_finite_samples(void) {
    const struct image *holed = image_of_values(SAMPLE_F32, (double[]){1, NAN, 3}, 3);
    const struct image *whole = image_of_values(SAMPLE_F32, (double[]){5, 1, 2, 3}, 4);
    const struct image *mask = image_of_values(SAMPLE_U8, (double[]){1, 0, 1}, 3);
    expect_match(whole, SSD, (struct known_match){holed, .error = ERROR_NON_FINITE_SAMPLES});
    struct known_match masked = {holed, mask, .x = 1, .score = 1};
    expect_match(whole, NCC, masked);

    struct match_template *template;
    struct match_options *options = new_match_options(SSD, 1, &template);
    template->image = image_of_values(SAMPLE_F32, (double[]){1}, 1);
    struct trial trial = {holed, .error = ERROR_NON_FINITE_SAMPLES};
    add_step(&trial, &match_operation, options);
    trials_run(&trial, 1);
}

const struct test hard_match_tests[] = {
    {"masks_on_flat_ground", masks_on_flat_ground, 0},
    {"alpha_hides_pixels", alpha_hides_pixels, 0},
    {"flat_templates", flat_templates, 0},
    {"faint_texture", faint_texture, 0},
    {"far_corner", far_corner, 0},
    {"sum_past_32_bits", sum_past_32_bits, 0},
    {"sums_around_32_bits", sums_around_32_bits, 0},
    {"oversized_template", oversized_template, 0},
    {"dimmed_copy", dimmed_copy, 0},
    {"non_finite_samples", non_finite_samples, 0},
    {0},
};
