#include "tests/unit/harness/check_match.h"

static const struct {
    const char *name;
    struct method method;
} methods[METHOD_COUNT] = {
    {"zncc", {METHOD_PRODUCTS, .centered = true, .normalized = true}},
    {"ncc", {METHOD_PRODUCTS, .normalized = true}},
    {"ccoeff", {METHOD_PRODUCTS, .centered = true}},
    {"ccorr", {.family = METHOD_PRODUCTS}},
    {"ssd", {METHOD_PRODUCTS, .distance = true}},
    {"ssd_normed", {METHOD_PRODUCTS, .distance = true, .normalized = true}},
    {"zssd", {METHOD_PRODUCTS, .centered = true, .distance = true}},
    {"lssd", {METHOD_PRODUCTS, .centered = true, .gain = true, .distance = true}},
    {"sad", {METHOD_ABSOLUTE, .distance = true}},
    {"zsad", {METHOD_ABSOLUTE, .centered = true, .distance = true}},
    {"lsad", {METHOD_ABSOLUTE, .centered = true, .gain = true, .distance = true}},
    {"shd", {METHOD_BITS, .distance = true}},
};

struct answer {
    struct true_match truth;
    long double tolerance;
    size_t map_best; // The first best position of the latest map that was measured.
    double map_best_score;
};

struct answers {
    struct match_options *options;
    struct answer *templates;
};

struct match_options *new_match_options(enum method_name method, uint32_t count,
                                        struct match_template **templates) {
    static const struct error no_error;
    struct match_options *options = NEW(struct match_options, 1);
    *templates = NEW(struct match_template, count);
    for (uint32_t index = 0; index < count; index++)
        (*templates)[index] = (struct match_template){.name = "template", .error = &no_error};
    *options = (struct match_options){
        .templates = *templates, .template_count = count, .method = methods[method].method};
    return options;
}

static bool is_narrow(const struct trial *trial) {
    return sample_traits[trial->image->type].size <= 2;
}

// The API promises 1e-6. Exact sums do better, and scores that are such sums are exact themselves.
static long double tolerance_of(const struct trial *trial, struct method method,
                                const struct true_match *truth) {
    long double largest = 0, rounding = 0;
    for (size_t index = 0; index < (size_t)truth->width * truth->height; index++) {
        largest = GREATER(largest, fabsl(truth->map[index].score));
        rounding = GREATER(rounding, truth->map[index].rounding);
    }
    if (is_narrow(trial) && !method.centered && !method.normalized && largest < 0x1p53L)
        return 0;
    return (is_narrow(trial) ? 1e-9L : 1e-6L) * (method.normalized ? 1 : largest) + rounding;
}

static long double tolerance_at(const struct answer *answer, size_t index) {
    return answer->truth.map[index].is_fixed ? 0 : answer->tolerance;
}

static void check_map(struct trial *trial, struct method method, const struct template_result *got,
                      struct answer *answer) {
    const struct true_match *truth = &answer->truth;
    size_t best = 0;
    for (size_t index = 0; index < (size_t)truth->width * truth->height; index++) {
        double score = got->map[index];
        struct entry entry = {"map", index, truth->width};
        if (method.normalized && fabs(score) > 1)
            expect_entry(trial, entry, score, copysign(1, score), 0);
        if (method.distance && score < 0)
            expect_entry(trial, entry, score, 0, 0);
        if (!expect_entry(trial, entry, score, truth->map[index].score,
                          tolerance_at(answer, index)))
            return;
        if (method.distance ? score < got->map[best] : score > got->map[best])
            best = index;
    }
    answer->map_best = best;
    answer->map_best_score = got->map[best];
}

static void check_best(struct trial *trial, const struct image *template, bool has_map,
                       const struct placement *got, const struct answer *answer) {
    const struct true_match *truth = &answer->truth;
    int64_t x = got->x - truth->left, y = got->y - truth->top;
    if (answer->map_best != SIZE_MAX && (has_map || is_narrow(trial))) {
        size_t row = answer->map_best / truth->width;
        expect_equal(trial, "best score, by the map,", got->score, answer->map_best_score);
        expect_equal(trial, "best row of the map", y, row);
        expect_equal(trial, "best column of the map", x, answer->map_best % truth->width);
    }
    expect_equal(trial, "best row of the map", y, LESSER(GREATER(y, 0), truth->height - 1));
    if (!expect_equal(trial, "best column of the map", x, LESSER(GREATER(x, 0), truth->width - 1)))
        return;
    const struct true_score *here = &truth->map[y * truth->width + x];
    const struct true_score *best = &truth->map[truth->best];
    expect_near(trial, "best score", got->score, best->score,
                best->difference == 0 ? tolerance_at(answer, truth->best) : answer->tolerance);
    expect_near(trial, "true score at the best position", here->score, best->score,
                2 * answer->tolerance);
    expect_near(trial, "difference", got->difference, here->difference, 1e-9L * here->difference);
    expect_equal(trial, "width", got->width, template->width);
    expect_equal(trial, "height", got->height, template->height);
    expect_equal(trial, "center_x", got->center_x, got->x + (template->width - 1) / 2.0L);
    expect_equal(trial, "center_y", got->center_y, got->y + (template->height - 1) / 2.0L);
}

static void check(struct trial *trial, const struct item *item) {
    const struct answers *answers = trial->context;
    const struct match_options *options = answers->options;
    const struct match_result *result = item->results[0];
    for (uint32_t index = 0; index < options->template_count; index++) {
        const struct match_template *template = &options->templates[index];
        const struct template_result *got = &result->templates[index];
        struct answer *answer = &answers->templates[index];
        look_at(trial, "template %u of %u, %ux%ux%u%s%s, %ux%u positions, %s", index,
                options->template_count, template->image->width, template->image->height,
                image_colors(template->image), template->image->has_alpha ? "+alpha" : "",
                template->mask ? " masked" : "", answer->truth.width, answer->truth.height,
                options->wants_map ? "with map" : "no map");
        if (!expect_equal(trial, "error code", got->error.code, answer->truth.error) ||
            got->error.code)
            continue;
        if (options->wants_map &&
            expect_equal(trial, "map_width", got->map_width, answer->truth.width) &&
            expect_equal(trial, "map_height", got->map_height, answer->truth.height))
            check_map(trial, options->method, got, answer);
        check_best(trial, template->image, options->wants_map, &got->best, answer);
    }
}

void expect_true_match(struct trial *trial, enum method_name method,
                       struct match_options *options) {
    static const char *const borders[] = {"valid", "same", "full", "extend"};
    struct answers *answers = NEW(struct answers, 1);
    *answers = (struct answers){options, NEW(struct answer, options->template_count)};
    for (uint32_t index = 0; index < options->template_count; index++) {
        struct answer *answer = &answers->templates[index];
        answer->truth = true_match(trial->image, &trial->query.selection, options, method,
                                   &options->templates[index]);
        answer->tolerance = tolerance_of(trial, options->method, &answer->truth);
        answer->map_best = SIZE_MAX;
    }
    describe(trial, "; %s, border=%s", methods[method].name, borders[options->border]);
    add_step(trial, &match_operation, options);
    trial->context = answers;
    trial->check = check;
}

void match_trials_run(struct trial *trials, size_t count) {
    for (int pass = 0; pass < (count > 1 ? 3 : 2); pass++) {
        for (size_t index = 0; index < count; index++) {
            const struct answers *answers = trials[index].context;
            answers->options->wants_map = pass == 0 || (pass == 2 && index % 2);
            trials[index].first_count = 0;
        }
        trials_run(trials, count);
    }
}
