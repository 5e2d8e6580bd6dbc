// Scores a tile by sad, zsad or lsad in doubles. Vectors run across neighbouring positions, so each
// position adds its terms in row order, as on every backend.
#include "compute/cpu/isa/simd.h"
#include "compute/cpu/scorers.h"

enum { TILE_WIDTH = 256, GROUP_VECTORS = 4, GROUP = GROUP_VECTORS * F64_LANES };

// One row of positions.
struct row_state {
    double pivots[TILE_WIDTH], sums[TILE_WIDTH];
    double window_weights[TILE_WIDTH], pattern_weights[TILE_WIDTH], offsets[TILE_WIDTH];
    double divisors[TILE_WIDTH];
};

struct workspace {
    struct row_state *state;
    double *window_row, *pattern_row, *columns;
};

static size_t lay_out(const struct search_plan *plan, uint8_t *scratch, struct workspace *space) {
    size_t width = plan->pattern->width, used = 0;
    space->state = carve(scratch, &used, sizeof *space->state);
    space->window_row = carve(scratch, &used, (TILE_WIDTH + width) * sizeof(double));
    space->pattern_row = carve(scratch, &used, width * sizeof(double));
    space->columns = carve(scratch, &used, (TILE_WIDTH + width) * sizeof(double));
    return used;
}

static void plan_absolute(struct search_plan *plan) {
    struct workspace space;
    plan->tile_width = LESSER(plan->positions.width, TILE_WIDTH);
    plan->tile_height = rows_per_tile(plan, 16);
    plan->scratch_bytes = lay_out(plan, NULL, &space);
}

// What a pass over the windows adds up. The last two spare work where weights are known.
enum pass { PASS_SAMPLES, PASS_TERMS, PASS_SCALED_TERMS, PASS_PLAIN_TERMS };

// Adds one template row to the sums of a group.
SHARED void add_row(const struct workspace *space, size_t width, const uint8_t *mask, size_t start,
                    enum pass pass) {
    struct row_state *state = space->state;
    f64_vector sums[GROUP_VECTORS];
#pragma GCC unroll 8
    for (size_t part = 0; part < GROUP_VECTORS; part++)
        sums[part] = load_doubles(state->sums + start + part * F64_LANES);
    for (size_t x = 0; x < width; x++) {
        if (mask && !mask[x])
            continue;
        double tap = space->pattern_row[x];
#pragma GCC unroll 8
        for (size_t part = 0; part < GROUP_VECTORS; part++) {
            size_t at = start + part * F64_LANES;
            f64_vector term = load_doubles(space->window_row + at + x);
            if (pass <= PASS_TERMS)
                term -= load_doubles(state->pivots + at);
            if (pass == PASS_TERMS) // As absolute_term.
                term = load_doubles(state->window_weights + at) * term -
                       load_doubles(state->pattern_weights + at) * tap;
            else if (pass != PASS_SAMPLES)
                term -= tap;
            if (pass == PASS_TERMS || pass == PASS_SCALED_TERMS)
                term -= load_doubles(state->offsets + at);
            sums[part] += pass == PASS_SAMPLES ? term : absolute_doubles(term);
        }
    }
#pragma GCC unroll 8
    for (size_t part = 0; part < GROUP_VECTORS; part++)
        store_doubles(state->sums + start + part * F64_LANES, sums[part]);
}

SHARED void sum_windows(const struct search_plan *plan, const struct workspace *space,
                        struct rectangle row, uint32_t channel, double pattern_pivot,
                        enum pass pass) {
    const struct pattern *pattern = plan->pattern;
    size_t width = row.width + pattern->width - 1;
    memset(space->state->sums, 0, sizeof space->state->sums);
    for (size_t y = 0; y < pattern->height; y++) {
        plan->typed->to_doubles(scene_at(plan->scene, channel, row.x, row.y + y), width, 0,
                                space->window_row);
        plan->typed->to_doubles(pattern_at(pattern, channel, 0, y), pattern->width, pattern_pivot,
                                space->pattern_row);
        for (size_t x = 0; pass == PASS_SCALED_TERMS && x < width; x++)
            space->window_row[x] *= pattern->count;
        for (size_t x = 0; pass == PASS_SCALED_TERMS && x < pattern->width; x++)
            space->pattern_row[x] *= pattern->count;
        for (size_t start = 0; start < row.width; start += GROUP)
            add_row(space, pattern->width, pattern_mask_row(pattern, y), start, pass);
    }
}

// Integers can be added in any order: down the columns first, and then sliding along the row.
static void sum_boxes(const struct search_plan *plan, const struct workspace *space,
                      struct rectangle row, uint32_t channel) {
    size_t side = plan->pattern->width, width = row.width + side - 1;
    double *restrict columns = space->columns, sum = 0;
    memset(columns, 0, width * sizeof *columns);
    for (size_t y = 0; y < plan->pattern->height; y++) {
        plan->typed->to_doubles(scene_at(plan->scene, channel, row.x, row.y + y), width, 0,
                                space->window_row);
        for (size_t x = 0; x < width; x++)
            columns[x] += space->window_row[x];
    }
    for (size_t x = 0; x < width; x++) {
        sum += columns[x] - (x < side ? 0 : columns[x - side]);
        space->state->sums[x < side ? 0 : x + 1 - side] = sum;
    }
}

static void add_channel_scores(const struct search_plan *plan, const struct workspace *space,
                               struct rectangle row, uint32_t channel, double *scores) {
    const struct pattern *pattern = plan->pattern;
    const struct pattern_channel *own = &pattern->channels[channel];
    struct method method = pattern->method;
    struct row_state *state = space->state;
    bool pivots = absolute_pivots(method, pattern->type);
    if (pivots)
        plan->typed->to_doubles(scene_at(plan->scene, channel,
                                         row.x + pattern->first % pattern->width,
                                         row.y + pattern->first / pattern->width),
                                row.width, 0, state->pivots);
    if (method.centered && (pivots || pattern->mask))
        sum_windows(plan, space, row, channel, 0, PASS_SAMPLES);
    else if (method.centered)
        sum_boxes(plan, space, row, channel);
    for (size_t x = 0; x < row.width; x++) {
        struct absolute_weights weights =
            absolute_weights_of(method, pattern->count, state->pivots[x], state->sums[x], own);
        state->window_weights[x] = weights.window;
        state->pattern_weights[x] = weights.pattern;
        state->offsets[x] = weights.offset;
        state->divisors[x] = weights.divisor;
    }
    if (!method.centered)
        sum_windows(plan, space, row, channel, 0, PASS_PLAIN_TERMS);
    else if (!pivots && !method.gain)
        sum_windows(plan, space, row, channel, 0, PASS_SCALED_TERMS);
    else
        sum_windows(plan, space, row, channel, pivots ? own->sums.pivot : 0, PASS_TERMS);
    for (size_t x = 0; x < row.width; x++)
        scores[x] = (channel ? scores[x] : 0) + state->sums[x] / state->divisors[x];
}

static void score_absolute(const struct search_plan *plan, struct rectangle tile, uint8_t *scratch,
                           double *scores, size_t pitch) {
    struct workspace space;
    memset(scratch, 0, lay_out(plan, scratch, &space));
    for (uint32_t y = 0; y < tile.height; y++) {
        struct rectangle row = {tile.x, tile.y + y, tile.width, 1};
        for (uint32_t channel = 0; channel < plan->pattern->channel_count; channel++)
            add_channel_scores(plan, &space, row, channel, scores + y * pitch);
    }
}

const struct scorer FOR_ISA(absolute) = {plan_absolute, NULL, score_absolute};
