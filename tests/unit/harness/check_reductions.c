#include "tests/unit/harness/check_reductions.h"

#include "compute/ops/minmax.h"
#include "tests/unit/reference/reductions.h"

// The API's promise for values that are not exact.
static const long double RELATIVE_ERROR = 1e-9L;

// One channel of one step.
struct answer {
    const struct true_channel *channel;
    union {
        struct {
            uint32_t *min_at, *max_at;
            uint32_t min_count, max_count;
        } minmax;
        struct true_stats stats;
        struct true_histogram histogram;
        struct true_line *lines;
        struct true_sharpness sharpness;
        struct true_changes changes;
    };
};

struct step_answers {
    uint32_t channel_count;
    struct answer *channels;
};

static long double tolerance_for(long double magnitude) {
    return RELATIVE_ERROR * magnitude + DBL_TRUE_MIN;
}

static void expect_rounded(struct trial *trial, const char *name, double got, long double want) {
    expect_near(trial, name, got, want, tolerance_for(fabsl(want)));
}

static void expect_sum(struct trial *trial, const char *name, struct quantity got,
                       struct true_sum want, long double magnitude) {
    if (sample_traits[trial->image->type].is_real) {
        expect_near(trial, name, got.is_real ? got.real : (long double)got.integer, want.real,
                    tolerance_for(magnitude));
        return;
    }
    // A long double holds 64 bits, so the low ones are checked apart.
    expect_equal(trial, name, got.is_real ? NAN : (long double)got.integer,
                 (long double)want.integer);
    expect_equal(trial, name, (uint64_t)got.integer, (uint64_t)want.integer);
}

static void expect_counts(struct trial *trial, struct entry entry, const uint32_t *got,
                          const uint32_t *want, size_t count) {
    for (; entry.index < count && !trial->failed; entry.index++) {
        if (got[entry.index] != want[entry.index])
            expect_entry(trial, entry, got[entry.index], want[entry.index], 0);
    }
}

static void expect_rectangle(struct trial *trial, const char *name, struct rectangle got,
                             struct rectangle want) {
    expect_counts(trial, (struct entry){.array = name},
                  (uint32_t[]){got.x, got.y, got.width, got.height},
                  (uint32_t[]){want.x, want.y, want.width, want.height}, 4);
}

static void check_minmax(struct trial *trial, const struct minmax_options *options,
                         const struct minmax_result *result, uint32_t index,
                         const struct answer *want) {
    const struct minmax_channel *got = &result->channels[index];
    expect_rectangle(trial, "region", result->region, want->channel->region);
    expect_equal(trial, "count", got->extremes.count, want->channel->count);
    if (want->channel->count) {
        expect_equal(trial, "min", got->extremes.min, want->channel->min);
        expect_equal(trial, "max", got->extremes.max, want->channel->max);
    }
    expect_equal(trial, "min_count", got->extremes.min_count, want->minmax.min_count);
    expect_equal(trial, "max_count", got->extremes.max_count, want->minmax.max_count);
    expect_equal(trial, "min_listed", got->min_listed,
                 LESSER(want->minmax.min_count, options->max_locations));
    expect_equal(trial, "max_listed", got->max_listed,
                 LESSER(want->minmax.max_count, options->max_locations));
    expect_counts(trial, (struct entry){.array = "min_at"}, got->min_at, want->minmax.min_at,
                  got->min_listed);
    expect_counts(trial, (struct entry){.array = "max_at"}, got->max_at, want->minmax.max_at,
                  got->max_listed);
}

static void check_histogram(struct trial *trial, const struct histogram_result *result,
                            uint32_t index, const struct true_histogram *want) {
    const struct histogram_channel *got = &result->channels[index];
    expect_equal(trial, "bins", result->bins, want->bins);
    expect_equal(trial, "low", got->has_range ? got->low : NAN, want->low);
    expect_equal(trial, "high", got->has_range ? got->high : NAN, want->high);
    expect_equal(trial, "below", got->below, want->below);
    expect_equal(trial, "above", got->above, want->above);
    expect_counts(trial, (struct entry){.array = "counts"}, got->counts, want->counts, want->bins);
}

static void check_stats(struct trial *trial, const struct stats_options *options,
                        const struct stats_channel *got, const struct answer *answer) {
    const struct true_channel *channel = answer->channel;
    const struct true_stats *want = &answer->stats;
    expect_equal(trial, "count", got->count, channel->count);
    expect_equal(trial, "non_finite", got->non_finite, channel->non_finite);
    expect_equal(trial, "nonzero", got->nonzero, want->nonzero);
    expect_equal(trial, "min", got->min, channel->min);
    expect_equal(trial, "max", got->max, channel->max);
    expect_sum(trial, "sum", got->sum, want->sum, want->abs_sum.real);
    expect_sum(trial, "abs_sum", got->abs_sum, want->abs_sum, want->abs_sum.real);
    expect_sum(trial, "sqr_sum", got->sqr_sum, want->sqr_sum, want->sqr_sum.real);
    expect_near(trial, "mean", got->mean, want->mean,
                tolerance_for(want->abs_sum.real / channel->count));
    expect_rounded(trial, "std", got->deviation, want->deviation);
    expect_rounded(trial, "norm_l2", got->norm_l2, sqrtl(want->sqr_sum.real));
    expect_equal(trial, "norm_inf", got->norm_inf, fmax(fabs(channel->min), fabs(channel->max)));
    for (uint32_t index = 0; index < options->percentiles.count; index++)
        expect_entry(trial, (struct entry){"percentiles", index, 0}, got->percentiles[index],
                     want->percentiles[index], 0);
}

static void check_profile(struct trial *trial, const struct profile_options *options,
                          const struct profile_result *result, uint32_t index,
                          const struct answer *want) {
    struct rectangle region = want->channel->region;
    bool rounds = sample_traits[trial->image->type].is_real || options->reduction == PROFILE_MEAN;
    expect_equal(trial, "length", result->length, options->columns ? region.width : region.height);
    for (uint32_t line = 0; line < result->length && !trial->failed; line++) {
        struct quantity got = profile_value(result, index, line);
        long double magnitude = want->lines[line].magnitude;
        expect_entry(trial, (struct entry){"values", line, 0},
                     got.is_real ? got.real : (long double)(int64_t)got.integer,
                     want->lines[line].value,
                     rounds && magnitude > 0 ? tolerance_for(magnitude) : 0);
    }
}

static void check_sharpness(struct trial *trial, struct sharpness_channel got,
                            struct true_sharpness want) {
    long double noise = sample_traits[trial->image->type].is_real ? 2e-15L * want.steepest : 0;
    expect_equal(trial, "count", got.count, want.count);
    expect_near(
        trial, "variance", got.variance, want.variance,
        want.count ? tolerance_for(want.variance) + noise * (2 * sqrtl(want.variance) + noise) : 0);
}

static void check_compare(struct trial *trial, const struct compare_channel *got,
                          const struct true_changes *want) {
    expect_equal(trial, "count", got->count, want->count);
    expect_equal(trial, "changed", got->changed, want->changed);
    expect_rounded(trial, "linf", got->linf, want->linf);
    expect_sum(trial, "l1", got->l1, want->l1, want->l1.real);
    expect_rounded(trial, "l2", got->l2, want->l2);
    expect_rounded(trial, "mse", got->mse, want->mse);
    expect_near(trial, "psnr", got->psnr, want->psnr,
                isfinite(want->psnr) ? tolerance_for(1 + fabsl(want->psnr)) : 0);
    if (want->changed)
        expect_rectangle(trial, "changed_box", got->changed_box, want->box);
}

static bool has_channel(struct trial *trial, const char *operation, uint32_t index, uint32_t got,
                        const struct step_answers *want) {
    look_at(trial, "%s, channel %u", operation, index);
    return expect_equal(trial, "channel_count", got, want->channel_count);
}

static void check_channel(struct trial *trial, struct step step, const void *result,
                          const struct step_answers *answers, uint32_t index) {
    const struct answer *want = &answers->channels[index];
    if (step.operation == &minmax_operation) {
        const struct minmax_result *got = result;
        if (has_channel(trial, "minmax", index, got->channel_count, answers))
            check_minmax(trial, step.options, got, index, want);
    } else if (step.operation == &histogram_operation) {
        const struct histogram_result *got = result;
        if (has_channel(trial, "histogram", index, got->channel_count, answers))
            check_histogram(trial, got, index, &want->histogram);
    } else if (step.operation == &stats_operation) {
        const struct stats_result *got = result;
        if (has_channel(trial, "stats", index, got->channel_count, answers))
            check_stats(trial, step.options, &got->channels[index], want);
    } else if (step.operation == &profile_operation) {
        const struct profile_result *got = result;
        if (has_channel(trial, "profile", index, got->channel_count, answers))
            check_profile(trial, step.options, got, index, want);
    } else if (step.operation == &sharpness_operation) {
        const struct sharpness_result *got = result;
        if (has_channel(trial, "sharpness", index, got->channel_count, answers))
            check_sharpness(trial, got->channels[index], want->sharpness);
    } else {
        const struct compare_result *got = result;
        if (has_channel(trial, "compare", index, got->channel_count, answers))
            check_compare(trial, &got->channels[index], &want->changes);
    }
}

static void check(struct trial *trial, const struct item *item) {
    const struct step_answers *answers = trial->context;
    for (size_t step = 0; step < trial->query.step_count; step++) {
        for (uint32_t index = 0; index < answers[step].channel_count; index++)
            check_channel(trial, trial->query.steps[step], item->results[step], &answers[step],
                          index);
    }
}

static struct answer answer_for(struct step step, const struct true_channel *channel) {
    struct answer answer = {.channel = channel};
    if (step.operation == &minmax_operation) {
        answer.minmax.min_at = true_locations(channel, channel->min, &answer.minmax.min_count);
        answer.minmax.max_at = true_locations(channel, channel->max, &answer.minmax.max_count);
    } else if (step.operation == &histogram_operation) {
        answer.histogram = true_histogram(channel, step.options);
    } else if (step.operation == &stats_operation) {
        const struct stats_options *options = step.options;
        answer.stats = true_stats(channel, options->percentiles);
    } else if (step.operation == &sharpness_operation) {
        answer.sharpness = true_sharpness(channel);
    } else {
        answer.lines = true_profile(channel, step.options);
    }
    return answer;
}

static struct step_answers answer_compare(const struct trial *trial,
                                          const struct compare_options *options) {
    const struct selection *selection = &trial->query.selection;
    struct true_selection own = true_select(trial->image, selection, options->reference->has_alpha);
    struct true_selection other =
        true_select(options->reference, selection, trial->image->has_alpha);
    struct step_answers answers = {own.channel_count, NEW(struct answer, own.channel_count)};
    for (uint32_t index = 0; index < own.channel_count; index++)
        answers.channels[index].changes =
            true_changes(&own.channels[index], &other.channels[index], options);
    return answers;
}

void expect_true_reductions(struct trial *trial) {
    struct step_answers *answers = NEW(struct step_answers, trial->query.step_count);
    struct true_selection selected = true_select(trial->image, &trial->query.selection, false);
    for (size_t order = 0; order < trial->query.step_count; order++) {
        struct step step = trial->query.steps[order];
        if (step.operation == &compare_operation) {
            answers[order] = answer_compare(trial, step.options);
            continue;
        }
        answers[order] = (struct step_answers){selected.channel_count,
                                               NEW(struct answer, selected.channel_count)};
        for (uint32_t index = 0; index < selected.channel_count; index++)
            answers[order].channels[index] = answer_for(step, &selected.channels[index]);
    }
    trial->context = answers;
    trial->check = check;
}
