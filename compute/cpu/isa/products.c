// Scores a tile by one of the methods that follow from ΣI, ΣI² and ΣIT.
#include "compute/cpu/isa/fused.h"

struct tile_sums {
    double *sums[SUM_KINDS];
    int64_t *totals[SUM_KINDS]; // Only for integers that doubles cannot combine exactly.
    double *values, *energies;  // The score's terms.
    uint8_t *rest;
};

static bool needs_totals(const struct pattern *pattern) {
    return sums_are_exact(pattern->type) && !doubles_are_exact(pattern);
}

static size_t map_size(const struct search_plan *plan) {
    return tile_pitch(plan) * plan->tile_height;
}

static size_t lay_out(const struct search_plan *plan, uint8_t *scratch, struct tile_sums *maps) {
    size_t used = 0, bytes = map_size(plan) * sizeof(double);
    for (int kind = 0; kind < SUM_KINDS; kind++) {
        maps->sums[kind] = carve(scratch, &used, bytes);
        maps->totals[kind] = carve(scratch, &used, needs_totals(plan->pattern) ? bytes : 0);
    }
    maps->values = carve(scratch, &used, bytes);
    maps->energies = carve(scratch, &used, bytes);
    maps->rest = carve(scratch, &used, 0);
    return used;
}

static void plan_products(struct search_plan *plan) {
    struct tile_sums maps;
    correlate_plan(plan);
    plan->scratch_bytes +=
        plan->route == ROUTE_FUSED ? fused_scratch_bytes(plan) : lay_out(plan, NULL, &maps);
}

static void sum_channel(const struct search_plan *plan, struct rectangle tile, uint32_t channel,
                        double pivot, const struct tile_sums *maps) {
    size_t size = tile_pitch(plan) * tile.height;
    bool totals = needs_totals(plan->pattern);
    for (uint32_t section = 0; section < plan->section_columns * plan->section_rows; section++) {
        for (int kind = 0; kind < SUM_KINDS && (totals || !section); kind++)
            memset(maps->sums[kind], 0, size * sizeof(double));
        correlate_section(plan, tile, channel, section, pivot, maps->sums, maps->rest);
        for (int kind = 0; kind < SUM_KINDS && totals; kind++) {
            int64_t *total = maps->totals[kind];
            for (size_t index = 0; index < size; index++)
                total[index] = (section ? total[index] : 0) + (int64_t)maps->sums[kind][index];
        }
    }
}

// `centered` and `gain` are constants in each copy of the loop.
SHARED void add_terms(const struct pattern *pattern, uint32_t channel, bool centered, bool gain,
                      double pivot, const struct tile_sums *maps, size_t size) {
    struct method method = pattern->method;
    method.centered = centered;
    method.gain = gain;
    struct pattern_channel own = pattern->channels[channel];
    const double *sums = maps->sums[SUM_SAMPLES], *squares = maps->sums[SUM_SQUARES];
    const double *products = maps->sums[SUM_PRODUCTS];
    double *values = maps->values, *energies = maps->energies, n = pattern->count;
#pragma omp simd
    for (size_t index = 0; index < size; index++) {
        struct pivoted_sums window = {pivot, sums[index], squares[index]};
        double gaps = gaps_of(window, own.sums, products[index]);
        struct score_terms terms = channel_terms(
            method, moments_of_doubles(method, n, window, own.sums, products[index], gaps),
            own.total, own.energy);
        values[index] = (channel ? values[index] : 0) + terms.value;
        energies[index] = (channel ? energies[index] : 0) + terms.energy;
    }
}

static void add_integer_terms(const struct pattern *pattern, uint32_t channel,
                              const struct tile_sums *maps, size_t size) {
    const struct pattern_channel *own = &pattern->channels[channel];
    for (size_t index = 0; index < size; index++) {
        struct window_moments window = moments_of_integers(
            pattern->method, pattern->count, maps->totals[SUM_SAMPLES][index],
            maps->totals[SUM_SQUARES][index], maps->totals[SUM_PRODUCTS][index], own);
        struct score_terms terms = channel_terms(pattern->method, window, own->total, own->energy);
        maps->values[index] = (channel ? maps->values[index] : 0) + terms.value;
        maps->energies[index] = (channel ? maps->energies[index] : 0) + terms.energy;
    }
}

// Centres the tile's samples on the middle of their range, and notes how noisy that leaves the
// sums.
static double choose_pivot(const struct search_plan *plan, struct rectangle tile, uint32_t channel,
                           struct noise_floor *floor) {
    const struct pattern *pattern = plan->pattern;
    struct sample_range range = {INFINITY, -INFINITY};
    for (size_t y = 0; y < tile.height + pattern->height - 1; y++)
        plan->typed->widen_range(scene_at(plan->scene, channel, tile.x, tile.y + y),
                                 tile.width + pattern->width - 1, &range);
    const struct pattern_channel *own = &pattern->channels[channel];
    add_noise(floor, pattern->method, pattern->count, range.max - range.min, own->max - own->min);
    return range.min + (range.max - range.min) / 2;
}

static double score_directly(const struct search_plan *plan, size_t x, size_t y) {
    const struct scene *scene = plan->scene;
    const struct pattern *pattern = plan->pattern;
    size_t first_x = pattern->first % pattern->width, first_y = pattern->first / pattern->width;
    struct score_terms terms = {0};
    double energy = 0;
    for (uint32_t channel = 0; channel < pattern->channel_count; channel++) {
        struct direct_sums sums = {
            .window.pivot =
                sample_read(scene->type, scene_at(scene, channel, x + first_x, y + first_y), 0),
            .pattern.pivot = pattern->channels[channel].sums.pivot,
        };
        for (size_t row = 0; row < pattern->height; row++)
            plan->typed->add_direct_row(scene_at(scene, channel, x, y + row),
                                        pattern_at(pattern, channel, 0, row),
                                        pattern_mask_row(pattern, row), pattern->width, &sums);
        add_direct_channel(&terms, &energy, pattern->method, pattern->count, sums);
    }
    return finish_score(pattern->method, pattern->count, terms, energy);
}

// How many windows from (x, y) on, up to `limit`, are one flat colour. At least 1.
static size_t equal_windows(const struct search_plan *plan, size_t x, size_t y, size_t limit) {
    const struct scene *scene = plan->scene;
    const struct pattern *pattern = plan->pattern;
    size_t run = limit + pattern->width - 1;
    for (uint32_t channel = 0; channel < pattern->channel_count; channel++) {
        double value = sample_read(scene->type, scene_at(scene, channel, x, y), 0);
        for (size_t row = 0; row < pattern->height; row++) {
            run = plan->typed->run_length(scene_at(scene, channel, x, y + row), run, value);
            if (run <= pattern->width)
                return 1;
        }
    }
    return run - pattern->width + 1;
}

static void replace_doubtful(const struct search_plan *plan, struct rectangle row,
                             struct noise_floor floor, const double *values, const double *energies,
                             double *scores) {
    struct method method = plan->pattern->method;
    for (size_t x = 0; x < row.width;) {
        if (estimate_holds(method, floor, (struct score_terms){values[x], energies[x]},
                           scores[x])) {
            x++;
            continue;
        }
        double score = score_directly(plan, row.x + x, row.y);
        for (size_t left = equal_windows(plan, row.x + x, row.y, row.width - x); left; left--)
            scores[x++] = score;
    }
}

SHARED void finish_row(const struct pattern *pattern, bool normalized, bool distance,
                       const double *values, const double *energies, size_t count, double *scores) {
    struct method method = pattern->method;
    method.normalized = normalized;
    method.distance = distance;
    double n = pattern->count, energy = pattern->energy;
#pragma omp simd
    for (size_t x = 0; x < count; x++)
        scores[x] = finish_score(method, n, (struct score_terms){values[x], energies[x]}, energy);
}

void finish_scores(const struct pattern *pattern, const double *values, const double *energies,
                   size_t count, double *scores) {
    if (pattern->method.normalized && pattern->method.distance)
        finish_row(pattern, true, true, values, energies, count, scores);
    else if (pattern->method.normalized)
        finish_row(pattern, true, false, values, energies, count, scores);
    else if (pattern->method.distance)
        finish_row(pattern, false, true, values, energies, count, scores);
    else
        finish_row(pattern, false, false, values, energies, count, scores);
}

static void score_products(const struct search_plan *plan, struct rectangle tile, uint8_t *scratch,
                           double *scores, size_t pitch) {
    if (plan->route == ROUTE_FUSED) {
        fused_score(plan, tile, scratch, scores, pitch);
        return;
    }
    const struct pattern *pattern = plan->pattern;
    bool exact = sums_are_exact(pattern->type);
    size_t size = tile_pitch(plan) * tile.height;
    struct noise_floor floor = {0};
    struct tile_sums maps;
    lay_out(plan, scratch, &maps);

    for (uint32_t channel = 0; channel < pattern->channel_count; channel++) {
        double pivot = exact ? 0 : choose_pivot(plan, tile, channel, &floor);
        sum_channel(plan, tile, channel, pivot, &maps);
        if (needs_totals(pattern))
            add_integer_terms(pattern, channel, &maps, size);
        else if (pattern->method.gain)
            add_terms(pattern, channel, true, true, pivot, &maps, size);
        else if (pattern->method.centered)
            add_terms(pattern, channel, true, false, pivot, &maps, size);
        else
            add_terms(pattern, channel, false, false, pivot, &maps, size);
    }
    for (uint32_t y = 0; y < tile.height; y++, scores += pitch) {
        const double *values = maps.values + y * tile_pitch(plan);
        const double *energies = maps.energies + y * tile_pitch(plan);
        finish_scores(pattern, values, energies, tile.width, scores);
        if (!exact)
            replace_doubtful(plan, (struct rectangle){tile.x, tile.y + y, tile.width, 1}, floor,
                             values, energies, scores);
    }
}

const struct scorer FOR_ISA(products) = {plan_products, correlate_prepare, score_products};
