// Scores a tile by sad, zsad or lsad in doubles. Vectors run across neighbouring positions, so each
// position adds its terms in row order, as on every backend.
#include "compute/cpu/isa/simd.h"
#include "compute/cpu/kernels.h"

enum { TILE_WIDTH = 256, GROUP = 4 * F64_LANES };

// One row of positions.
struct row_state {
    double pivots[TILE_WIDTH], sums[TILE_WIDTH];
    double window_weights[TILE_WIDTH], pattern_weights[TILE_WIDTH], offsets[TILE_WIDTH];
    double divisors[TILE_WIDTH];
};

struct workspace {
    struct row_state *state;
    double *window_row, *pattern_row;
};

static size_t lay_out(const struct search_plan *plan, uint8_t *scratch, struct workspace *space) {
    size_t width = plan->pattern->width, used = 0;
    space->state = carve(scratch, &used, sizeof *space->state);
    space->window_row = carve(scratch, &used, (TILE_WIDTH + width) * sizeof(double));
    space->pattern_row = carve(scratch, &used, width * sizeof(double));
    return used;
}

static void plan_absolute(struct search_plan *plan) {
    struct workspace space;
    plan->tile_width = LESSER(plan->positions.width, TILE_WIDTH);
    plan->tile_height = LESSER(plan->positions.height, 16);
    plan->scratch_bytes = lay_out(plan, NULL, &space);
}

// Adds one template row to the sums of a group: its samples, or with `terms` its absolute terms.
SHARED void add_row(const struct workspace *space, const struct pattern *pattern,
                    const uint8_t *mask, size_t start, bool terms) {
    struct row_state *state = space->state;
    double sums[GROUP];
    memcpy(sums, state->sums + start, sizeof sums);
    for (size_t x = 0; x < pattern->width; x++) {
        if (mask && !mask[x])
            continue;
        double tap = space->pattern_row[x];
#pragma omp simd
        for (size_t lane = 0; lane < GROUP; lane++) {
            size_t at = start + lane;
            double sample = space->window_row[at + x] - state->pivots[at];
            struct absolute_weights weights = {state->window_weights[at],
                                               state->pattern_weights[at], state->offsets[at], 1};
            sums[lane] += terms ? absolute_term(weights, sample, tap) : sample;
        }
    }
    memcpy(state->sums + start, sums, sizeof sums);
}

SHARED void sum_windows(const struct search_plan *plan, const struct workspace *space,
                        struct rectangle row, uint32_t channel, double pattern_pivot, bool terms) {
    const struct pattern *pattern = plan->pattern;
    memset(space->state->sums, 0, sizeof space->state->sums);
    for (size_t y = 0; y < pattern->height; y++) {
        plan->typed->to_doubles(scene_at(plan->scene, channel, row.x, row.y + y),
                                row.width + pattern->width - 1, 0, space->window_row);
        plan->typed->to_doubles(pattern_at(pattern, channel, 0, y), pattern->width, pattern_pivot,
                                space->pattern_row);
        for (size_t start = 0; start < row.width; start += GROUP)
            add_row(space, pattern, pattern_mask_row(pattern, y), start, terms);
    }
}

static void add_channel_scores(const struct search_plan *plan, const struct workspace *space,
                               struct rectangle row, uint32_t channel, double *scores) {
    const struct pattern *pattern = plan->pattern;
    const struct pattern_channel *own = &pattern->channels[channel];
    struct row_state *state = space->state;
    bool pivots = absolute_pivots(pattern->method, pattern->type);
    if (pivots)
        plan->typed->to_doubles(scene_at(plan->scene, channel,
                                         row.x + pattern->first % pattern->width,
                                         row.y + pattern->first / pattern->width),
                                row.width, 0, state->pivots);
    if (pattern->method.centered)
        sum_windows(plan, space, row, channel, 0, false);
    for (size_t x = 0; x < row.width; x++) {
        struct absolute_weights weights = absolute_weights_of(
            pattern->method, pattern->count, state->pivots[x], state->sums[x], own);
        state->window_weights[x] = weights.window;
        state->pattern_weights[x] = weights.pattern;
        state->offsets[x] = weights.offset;
        state->divisors[x] = weights.divisor;
    }
    sum_windows(plan, space, row, channel, pivots ? own->sums.pivot : 0, true);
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
