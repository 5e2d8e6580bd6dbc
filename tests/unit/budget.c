// Work that does not fit the memory budget fails alone, and leaves the lane fit for more.
#include "compute/ops/stats.h"
#include "tests/unit/harness/check_match.h"
#include "tests/unit/harness/check_reductions.h"
#include "tests/unit/harness/pictures.h"

enum { BUDGET = 48 << 20, ITEMS = 5, LARGE_ITEM = 2 };

static void run_on_small_budgets(struct trial *trials) {
    for (size_t index = 0; index < subject_count; index++) {
        struct subject subject;
        struct error error = {0};
        bool absent;
        if (!subject_open(subjects[index].name, BUDGET, &subject, &absent, &error)) {
            fail("%s does not open with a small budget: %s", subject.name, error.detail);
            continue;
        }
        trials_run_on(&subject, trials, ITEMS);
        trials_run_on(&subject, trials, ITEMS);
        subject_close(&subject);
    }
}

static void make_small_trials(struct trial *trials) {
    static const struct stats_options options;
    for (struct trial *trial = trials; trial < trials + ITEMS; trial++) {
        struct image *image = plain_image(SAMPLE_U8, 101, 50, 3);
        fill(image, CONTENT_NOISE);
        trial->image = image;
        describe(trial, "item %td", trial - trials);
        add_step(trial, &stats_operation, &options);
        expect_true_reductions(trial);
    }
}

// Its plane alone is larger than the budget, and must be copied as it is mirrored.
static void large_image(void) {
    struct trial *trials = NEW(struct trial, ITEMS), *large = &trials[LARGE_ITEM];
    make_small_trials(trials);
    struct image *image = plain_image(SAMPLE_U8, 8192, 8192, 1);
    image->origin += image->width - 1;
    image->x_step = -1;
    large->image = image;
    large->error = ERROR_TOO_LARGE;
    run_on_small_budgets(trials);
}

// The image fits, and its score map does not.
static void large_map(void) {
    struct trial *trials = NEW(struct trial, ITEMS);
    make_small_trials(trials);
    struct match_template *template;
    struct match_options *options = new_match_options(SSD, 1, &template);
    template->image = flat_image(SAMPLE_U8, 4, 4, 1);
    options->wants_map = true;
    trials[LARGE_ITEM] =
        (struct trial){plain_image(SAMPLE_U8, 3000, 3000, 1), .error = ERROR_TOO_LARGE};
    add_step(&trials[LARGE_ITEM], &match_operation, options);
    run_on_small_budgets(trials);
}

const struct test budget_tests[] = {
    {"large_image", large_image, 0},
    {"large_map", large_map, 0},
    {0},
};
