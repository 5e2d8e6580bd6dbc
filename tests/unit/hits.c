// Hits against a plain selection from whole maps, which the match suite holds to a brute force.
#include "tests/unit/reference/hits.h"
#include "tests/unit/harness/check_match.h"
#include "tests/unit/harness/pictures.h"

static void keep_map(struct trial *trial, const struct item *item) {
    const struct template_result *got = ((const struct match_result *)item->results[0])->templates;
    struct pose_map *map = (struct pose_map *)trial->context;
    if (got->error.code)
        return;
    size_t size = (size_t)got->map_width * got->map_height, best = 0;
    *map = (struct pose_map){NEW(double, size), got->map_width, got->map_height, got->best};
    memcpy(map->scores, got->map, size * sizeof(double));
    while (got->map[best] != got->best.score)
        best++;
    map->first.x -= (int64_t)(best % map->width);
    map->first.y -= (int64_t)(best / map->width);
}

static struct pose_map *measure_maps(const struct trial *trial, const struct match_options *options,
                                     uint32_t template) {
    struct pose_map *maps = NEW(struct pose_map, match_pose_count(options));
    for (uint32_t index = 0; index < match_pose_count(options); index++) {
        uint32_t angles = GREATER(options->angles.count, 1);
        struct match_options one = *options;
        one.templates += template;
        one.template_count = 1;
        one.wants_map = true;
        if (one.scales.count)
            one.scales = (struct series){one.scales.values + index / angles, 1};
        if (one.angles.count)
            one.angles = (struct series){one.angles.values + index % angles, 1};
        struct trial single = {trial->image, trial->query, keep_map, .context = &maps[index]};
        single.query.steps[0].options = &one;
        trials_run_on(subjects, &single, 1);
    }
    return maps;
}

static void check_hit(struct trial *trial, const struct placement *got,
                      const struct placement *want) {
    expect_near(trial, "score", got->score, want->score,
                sums_are_exact(trial->image->type) ? 0 : 1e-6 * fmax(1, fabs(want->score)));
    expect_equal(trial, "scale", got->scale, want->scale);
    expect_equal(trial, "angle", got->angle, want->angle);
    expect_equal(trial, "y", got->y, want->y);
    expect_equal(trial, "x", got->x, want->x);
    expect_equal(trial, "width", got->width, want->width);
    expect_equal(trial, "height", got->height, want->height);
    expect_near(trial, "difference", got->difference, fabs(got->difference), 0);
}

static void check_hits(struct trial *trial, const struct item *item) {
    const struct match_options *options = trial->query.steps[0].options;
    for (uint32_t index = 0; index < options->template_count; index++) {
        const struct template_result *want = (const struct template_result *)trial->context + index;
        const struct template_result *got =
            ((const struct match_result *)item->results[0])->templates + index;
        look_at(trial, "template %u, best", index);
        if (!expect_equal(trial, "failed", got->error.code != 0, !want->best.width) ||
            got->error.code)
            continue;
        check_hit(trial, &got->best, &want->best);
        for (uint32_t rank = 0; rank < LESSER(got->hit_count, want->hit_count); rank++) {
            look_at(trial, "template %u, hit %u", index, rank);
            check_hit(trial, &got->hits[rank], &want->hits[rank]);
        }
        expect_equal(trial, "hit_count", got->hit_count, want->hit_count);
        expect_equal(trial, "truncated", got->truncated, want->truncated);
    }
}

// Where sums are exact, a threshold is a score of the map, to show that it is inclusive.
static void choose_threshold(struct match_options *options, const struct pose_map *map,
                             bool exact) {
    struct match_options all = *options;
    all.max_hits = 2 * options->max_hits;
    struct template_result found = true_hits(map, 1, &all);
    options->has_threshold = found.hit_count;
    if (!found.hit_count)
        return;
    double score = found.hits[random_size(found.hit_count) - 1].score;
    double harder = (options->method.distance ? -1 : 1) * 1.37e-4 * fmax(1, fabs(score));
    options->threshold = exact && !one_in(8) ? score : score + harder;
}

static void expect_true_hits(struct trial *trial, struct match_options *options) {
    static const double overlaps[] = {0, 0.1, 0.25, 0.25, 0.5, 0.9, 1};
    struct template_result *answers = NEW(struct template_result, options->template_count);
    options->max_overlap = RANDOM_OF(overlaps);
    add_step(trial, &match_operation, options);
    for (uint32_t index = 0; index < options->template_count; index++) {
        const struct pose_map *maps = measure_maps(trial, options, index);
        if (!index && !one_in(3))
            choose_threshold(options, maps, sums_are_exact(trial->image->type));
        answers[index] = true_hits(maps, match_pose_count(options), options);
    }
    describe(trial, "; border %d, %u hits, overlap %g, threshold %g", options->border,
             options->max_hits, options->max_overlap,
             options->has_threshold ? options->threshold : NAN);
    trial->context = answers;
    trial->check = check_hits;
}

// Where sums are not exact, ties could fall either way, so there is only noise.
static struct match_options *make_search(struct trial *trial, enum method_name method,
                                         struct size most, uint32_t longest_side) {
    enum sample_type type =
        one_in(2) ? SAMPLE_U8 : random_below(method == SHD ? SAMPLE_F32 : SAMPLE_TYPE_COUNT);
    bool exact = sums_are_exact(type);
    enum content content = exact ? random_below(MATCHABLE_CONTENT_COUNT) : CONTENT_NOISE;
    uint32_t colors = one_in(4) ? 3 : 1;
    struct image *image = plain_image(type, most.width + 1 - random_size(most.width - 20),
                                      most.height + 1 - random_size(most.height - 20), colors);
    fill(image, content);
    struct match_template *templates;
    struct match_options *options = new_match_options(method, random_size(3), &templates);
    for (uint32_t index = 0; index < options->template_count; index++) {
        uint32_t least = exact ? 0 : 5;
        struct image *template = plain_image(type, least + random_size(longest_side),
                                             least + random_size(longest_side), colors);
        fill(template, one_in(2) ? content : CONTENT_NOISE);
        for (uint32_t copies = exact ? random_below(4) : 1; copies; copies--)
            paste(image, template, random_below(image->width), random_below(image->height));
        templates[index].image = template;
        if (exact && one_in(4))
            templates[index].mask = random_mask(template->width, template->height);
    }
    options->border = exact && one_in(3) ? random_below(4) : BORDER_VALID;
    options->max_hits = random_size(exact ? 600 : 20);
    trial->image = image;
    if (exact)
        trial->query.selection.roi = random_roi(image);
    describe_image(trial, image);
    describe(trial, ", %s, method %d", content_name(content), method);
    return options;
}

static void hits_of_every_method(void) {
    uint32_t count = random_size(3);
    struct trial *trials = NEW(struct trial, count);
    for (struct trial *trial = trials; trial < trials + count; trial++) {
        struct size most = one_in(4) ? (struct size){600, 40} : (struct size){150, 140};
        expect_true_hits(trial, make_search(trial, round_choice(METHOD_COUNT), most, 12));
    }
    trials_run(trials, count);
}

static void hits_across_poses(void) {
    static const enum method_name methods[] = {ZNCC, NCC, SSD_NORMED};
    static const double scales[] = {1.5, 1, 0.7, 3}, angles[] = {90, -20, 0, 45, 180};
    struct trial *trial = NEW(struct trial, 1);
    struct match_options *options =
        make_search(trial, RANDOM_OF(methods), (struct size){90, 70}, 24);
    options->scales = (struct series){scales, random_below(COUNT_OF(scales) + 1)};
    options->angles =
        (struct series){angles, random_between(!options->scales.count, COUNT_OF(angles))};
    describe(trial, ", %u scales, %u angles", options->scales.count, options->angles.count);
    expect_true_hits(trial, options);
    trials_run(trial, 1);
}

// Its peaks are more than one round brings.
static void hits_on_a_plateau(void) {
    struct trial trial = {.image = flat_image(SAMPLE_U8, 500, 300, 9)};
    struct match_template *template;
    struct match_options *options = new_match_options(SSD_NORMED, 1, &template);
    template->image = flat_image(SAMPLE_U8, random_between(10, 40), random_between(10, 40), 9);
    options->max_hits = random_between(20, 300);
    options->angles = (struct series){(double[]){0, 90}, random_between(1, 2)};
    expect_true_hits(&trial, options);
    trials_run(&trial, 1);
}

// A repeating scene with a few samples changed by one: scores differ by less than floats can tell,
// so a backend that ranks by estimates must know how far to trust them.
static void hits_among_near_ties(void) {
    static const enum method_name methods[] = {ZNCC, NCC, CCORR, SSD, ZSSD, SSD_NORMED};
    enum sample_type type = random_between(SAMPLE_U8, SAMPLE_S16);
    uint32_t colors = one_in(2) ? 1 : random_between(2, 4), side = 6 + random_size(70);
    struct image *image =
        plain_image(type, side + random_between(70, 420), side + random_between(50, 200), colors);
    struct image *cell = plain_image(type, 2 + random_size(90), 2 + random_size(90), colors);
    fill(cell, one_in(2) ? CONTENT_NOISE : random_below(MATCHABLE_CONTENT_COUNT));
    for (uint32_t y = 0; y < image->height; y += cell->height) {
        for (uint32_t x = 0; x < image->width; x += cell->width)
            paste(image, cell, x, y);
    }
    struct match_template *templates;
    enum method_name method = methods[round_choice(COUNT_OF(methods))];
    struct match_options *options = new_match_options(method, random_size(4), &templates);
    bool masked = one_in(3);
    for (uint32_t index = 0; index < options->template_count; index++) {
        struct image *template = plain_image(type, side - random_below(2), side - index, colors);
        paste(template, image, -(int64_t)random_below(40), -(int64_t)random_below(40));
        templates[index].image = template;
        templates[index].mask = masked ? random_mask(template->width, template->height) : NULL;
    }
    for (uint32_t left = random_size(3000); left; left--) {
        uint32_t x = random_below(image->width), y = random_below(image->height);
        double value = image_sample(image, x, y, 0);
        put_sample(image, x, y, 0, value > sample_traits[type].lowest ? value - 1 : value + 1);
    }
    options->max_hits = random_size(6);
    struct trial trial = {.image = image};
    describe_image(&trial, image);
    describe(&trial, ", near ties, method %d", method);
    expect_true_hits(&trial, options);
    trials_run(&trial, 1);
    struct template_result *answers = (struct template_result *)trial.context;
    for (uint32_t index = 0; index < options->template_count; index++)
        answers[index].hit_count = answers[index].truncated = 0;
    options->max_hits = options->has_threshold = 0;
    trials_run(&(struct trial){image, trial.query, check_hits, .context = answers}, 1);
}

// A signal that was saved as a column, with enough samples for several tiles.
static void hits_in_a_column(void) {
    enum method_name method = round_choice(METHOD_COUNT);
    enum sample_type type = random_between(SAMPLE_U8, SAMPLE_S16);
    struct image *image = plain_image(type, 1, random_between(1500, 4000), 1);
    struct image *template = plain_image(type, 1, random_between(8, 60), 1);
    fill(image, CONTENT_NOISE);
    fill(template, CONTENT_NOISE);
    paste(image, template, 0, random_below(1400));
    struct match_template *templates;
    struct match_options *options = new_match_options(method, 1, &templates);
    templates->image = template;
    templates->mask = one_in(3) ? random_mask(1, template->height) : NULL;
    struct trial maps = {.image = image}, hits = maps;
    describe_image(&maps, image);
    describe_image(&hits, image);
    struct match_options plain = *options;
    expect_true_match(&maps, method, &plain);
    match_trials_run(&maps, 1);
    options->max_hits = random_size(300);
    expect_true_hits(&hits, options);
    trials_run(&hits, 1);
}

// The top of the scene has more close matches than are wanted. A copy lies among poorer ones below,
// and a backend that gives up on those must not lose it.
static void hit_among_poor_peaks(void) {
    struct image *image = plain_image(SAMPLE_U8, 300, 4000, 1);
    struct image *template = plain_image(SAMPLE_U8, 24, 24, 1);
    for (uint32_t y = 0; y < image->height; y++) {
        for (uint32_t x = 0; x < image->width; x++)
            put_sample(image, x, y, 0, random_below(64) + (y < 1000 ? 0 : y < 2000 ? 40 : 120));
    }
    paste(template, image, 0, 0);
    paste(image, template, random_below(250), random_between(1400, 1900));
    struct match_template *templates;
    struct match_options *options = new_match_options(SSD, 1, &templates);
    templates->image = template;
    options->has_threshold = true;
    options->threshold = 5000 * 24 * 24;
    options->max_overlap = 1;
    options->max_hits = 200;
    struct trial trial = {.image = image, .check = check_hits};
    add_step(&trial, &match_operation, options);
    struct template_result answer = true_hits(measure_maps(&trial, options, 0), 1, options);
    trial.context = &answer;
    trials_run(&trial, 1);
}

const struct test hit_tests[] = {
    {"hits_of_every_method", hits_of_every_method, 4 * METHOD_COUNT},
    {"hits_across_poses", hits_across_poses, 30},
    {"hits_on_a_plateau", hits_on_a_plateau, 3},
    {"hits_among_near_ties", hits_among_near_ties, 36},
    {"hits_in_a_column", hits_in_a_column, METHOD_COUNT},
    {"hit_among_poor_peaks", hit_among_poor_peaks, 2},
    {0},
};
