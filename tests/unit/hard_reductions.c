// Inputs on which other libraries' reductions have gone wrong, each with its known answer.
#include "compute/ops/histogram.h"
#include "compute/ops/minmax.h"
#include "compute/ops/stats.h"
#include "tests/unit/harness/pictures.h"

// A value of the first channel's results.
enum fact_name {
    END,
    COUNT,
    NON_FINITE,
    MIN,
    MAX,
    MIN_COUNT,
    FIRST_MIN,
    FIRST_MAX,
    MEAN,
    DEVIATION,
    SQR_SUM,
    BIN,
};

struct fact {
    enum fact_name name;
    long double value;
    uint32_t bin;
};

#define FACTS(...) ((const struct fact[]){__VA_ARGS__, {END, 0, 0}})
#define IS(name, value) ((struct fact){name, value, 0})
#define VALUES(type, ...)                                                                          \
    image_of_values(type, (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))

static void check_facts(struct trial *trial, const struct item *item) {
    const struct minmax_channel *minmax = ((struct minmax_result *)item->results[0])->channels;
    const struct stats_channel *stats = ((struct stats_result *)item->results[1])->channels;
    const struct histogram_channel *bins = ((struct histogram_result *)item->results[2])->channels;
    expect_equal(trial, "minmax's count", minmax->extremes.count, stats->count);
    const struct fact *facts = trial->context;
    for (size_t index = 0; facts[index].name != END; index++) {
        long double got[] = {
            [COUNT] = stats->count,
            [NON_FINITE] = stats->non_finite,
            [MIN] = stats->min,
            [MAX] = stats->max,
            [MIN_COUNT] = minmax->extremes.min_count,
            [FIRST_MIN] = minmax->min_listed ? (long double)minmax->min_at[0] : NAN,
            [FIRST_MAX] = minmax->max_listed ? (long double)minmax->max_at[0] : NAN,
            [MEAN] = stats->mean,
            [DEVIATION] = stats->deviation,
            [SQR_SUM] = (long double)stats->sqr_sum.integer,
            [BIN] = bins->counts[facts[index].bin],
        };
        expect_entry(trial, (struct entry){"facts", index, 0}, got[facts[index].name],
                     facts[index].value, 0);
    }
}

static void expect_binned(const struct image *image, struct selection selection,
                          struct histogram_options histogram, const struct fact *facts) {
    struct minmax_options minmax = {1};
    struct stats_options stats = {0};
    struct trial trial = {image, {.selection = selection}, check_facts, .context = facts};
    describe_image(&trial, image);
    add_step(&trial, &minmax_operation, &minmax);
    add_step(&trial, &stats_operation, &stats);
    add_step(&trial, &histogram_operation, &histogram);
    trials_run(&trial, 1);
}

static void expect_selected(const struct image *image, struct selection selection,
                            const struct fact *facts) {
    expect_binned(image, selection, (struct histogram_options){.bins = 256}, facts);
}

static void expect_facts(const struct image *image, const struct fact *facts) {
    expect_selected(image, (struct selection){0}, facts);
}

static void ties_in_row_order(void) {
    struct image *image = plain_image(SAMPLE_U8, 2048, 2, 1);
    put_sample(image, 1500, 0, 0, 9);
    put_sample(image, 3, 1, 0, 9);
    expect_facts(image, FACTS(IS(FIRST_MAX, 1500)));
    expect_facts(flat_image(SAMPLE_U8, 5, 5, 255),
                 FACTS(IS(MIN, 255), IS(FIRST_MIN, 0), IS(MIN_COUNT, 25)));
}

static void nothing_to_count(void) {
    const struct fact *empty =
        FACTS(IS(COUNT, 0), IS(MIN, NAN), IS(MAX, NAN), IS(MEAN, NAN), IS(FIRST_MIN, NAN));
    expect_facts(VALUES(SAMPLE_F64, NAN, 2, INFINITY),
                 FACTS(IS(MIN, 2), IS(MAX, 2), IS(NON_FINITE, 2)));
    expect_facts(VALUES(SAMPLE_F64, NAN, NAN, NAN), empty);
    expect_selected(VALUES(SAMPLE_U8, 1, 2, 3),
                    (struct selection){.mask = VALUES(SAMPLE_U8, 0, 0, 0)}, empty);
}

static void deviation_on_an_offset(void) {
    expect_facts(VALUES(SAMPLE_F32, 1e7, 1e7 + 1, 1e7 + 2, 1e7 + 3),
                 FACTS(IS(DEVIATION, sqrt(1.25))));
    for (enum sample_type type = 0; type < SAMPLE_TYPE_COUNT; type++)
        expect_facts(flat_image(type, 701, 303, 100.1), FACTS(IS(DEVIATION, 0)));
}

static void sums_past_doubles(void) {
    expect_facts(flat_image(SAMPLE_U16, 2047, 2049, 65535), FACTS(IS(SQR_SUM, 18013844463026175)));
}

static void bin_edges(void) {
    struct selection all = {0};
    expect_binned(VALUES(SAMPLE_U8, 0, 254, 255, 255), all,
                  (struct histogram_options){256, .range = {RANGE_GIVEN, 0, 255}},
                  FACTS({BIN, 1, 0}, {BIN, 1, 254}, {BIN, 2, 255}));
    for (enum sample_type type = 0; type < SAMPLE_TYPE_COUNT; type++)
        expect_binned(VALUES(type, 50), all,
                      (struct histogram_options){22, .range = {RANGE_GIVEN, 0, 100}},
                      FACTS({BIN, 1, 11}));
    expect_binned(VALUES(SAMPLE_S16, -32768, -1, 0, 32767), all,
                  (struct histogram_options){.bins = 2}, FACTS({BIN, 2, 0}, {BIN, 2, 1}));
}

static void counts_past_floats(void) {
    expect_facts(plain_image(SAMPLE_U8, 4097, 4097, 1), FACTS({BIN, 16785409, 0}));
}

static void misaligned_rectangles(void) {
    for (uint32_t x = 0; x <= 17; x++) {
        struct image *image = plain_image(SAMPLE_U8, 64, 12, 1);
        paste(image, flat_image(SAMPLE_U8, 16, 8, 9), x, 2);
        expect_selected(image, (struct selection){.roi = {x, 2, 16, 8}},
                        FACTS({BIN, 128, 9}, {BIN, 0, 0}));
    }
}

static void left_out_samples(void) {
    expect_selected(VALUES(SAMPLE_F32, 43, 43, -3.4e38),
                    (struct selection){.nodata_source = NODATA_GIVEN, .nodata = -3.4e38},
                    FACTS(IS(COUNT, 2), IS(MEAN, 43)));
    struct image *image = plain_image(SAMPLE_U8, 2, 1, 4);
    image->has_alpha = true;
    put_sample(image, 0, 0, 0, 255);
    put_sample(image, 0, 0, 3, 255);
    expect_selected(image, (struct selection){.alpha_as_mask = true}, FACTS(IS(MEAN, 255)));
}

const struct test hard_reduction_tests[] = {
    {"ties_in_row_order", ties_in_row_order, 0},
    {"nothing_to_count", nothing_to_count, 0},
    {"deviation_on_an_offset", deviation_on_an_offset, 0},
    {"sums_past_doubles", sums_past_doubles, 0},
    {"bin_edges", bin_edges, 0},
    {"counts_past_floats", counts_past_floats, 0},
    {"misaligned_rectangles", misaligned_rectangles, 0},
    {"left_out_samples", left_out_samples, 0},
    {0},
};
