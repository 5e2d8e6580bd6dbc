// Estimates the terms of a tile's scores in floats. The scene's transforms serve all templates of a
// plan, and the windows' energies all those of one size that have no mask.
#include "compute/cpu/isa/bounds.h"

struct workspace {
    // Each channel less its pivot, and for masks the sum of the channels' squares.
    struct float_grid grids[MAX_SCREENED_CHANNELS + 1];
    struct spectrum *spectra[MAX_SCREENED_CHANNELS + 1], *total;
    double pivots[MAX_SCREENED_CHANNELS];
    float *crosses, *low_energies, *high_energies;
    double *columns[MAX_SCREENED_CHANNELS + 1], *windows; // One row of sums each.
    size_t split;
};

static struct fft_size size_of(const struct screen_plan *plan) {
    return (struct fft_size){plan->fft_width, plan->fft_height};
}

// The channels, and then the mask if there is one.
static size_t kernel_count(const struct screen_plan *plan) {
    const struct pattern *pattern = plan->tasks[0]->pattern;
    return pattern->channel_count + (pattern->mask != NULL);
}

static struct spectrum *kernel_of(const struct screen_plan *plan, size_t task, size_t index) {
    return (struct spectrum *)(plan->prepared + task * plan->prepared_bytes +
                               index * spectrum_bytes(size_of(plan)));
}

static size_t lay_out(const struct screen_plan *plan, uint8_t *scratch, struct workspace *space) {
    // An odd count of cache lines from row to row spreads a column over the cache's sets.
    size_t used = 0, pitch = round_up(plan->fft_width, 32) + 16, row = pitch * sizeof(float);
    for (size_t index = 0; index < kernel_count(plan); index++) {
        space->grids[index] = (struct float_grid){
            carve(scratch, &used, row * (plan->tile_height + plan->template.height)),
            .pitch = pitch};
        space->spectra[index] = carve(scratch, &used, spectrum_bytes(size_of(plan)));
    }
    // A lone search writes over what it has read, which lets larger tiles stay in the cache.
    bool is_lone = plan->count == 1, has_mask = plan->tasks[0]->pattern->mask;
    space->total = is_lone && !has_mask ? space->spectra[0]
                                        : carve(scratch, &used, spectrum_bytes(size_of(plan)));
    space->crosses =
        is_lone ? space->grids[0].values : carve(scratch, &used, row * plan->tile_height);
    space->low_energies = space->high_energies = carve(scratch, &used, row * plan->tile_height);
    if (has_mask)
        space->high_energies = carve(scratch, &used, row * plan->tile_height);
    for (size_t index = 0; index < COUNT_OF(space->columns); index++)
        space->columns[index] = carve(scratch, &used, (pitch + F64_LANES) * sizeof(double));
    space->windows = carve(scratch, &used, pitch * sizeof(double));
    return used;
}

// Fitted by timing each size of transform with bench/cpu. A thread that idles counts a quarter.
static double cost_of(const struct screen_plan *plan, size_t width, size_t height, size_t tiles) {
    const struct pattern *pattern = plan->tasks[0]->pattern;
    size_t spectra = kernel_count(plan) + 1 + (pattern->mask != NULL) + (plan->count > 1);
    size_t bytes = spectra * spectrum_bytes((struct fft_size){width, height});
    double points = (double)(width * height);
    double each = points * (log2(points) + 8) * fft_slowdown(bytes) + 400 * (double)height;
    if (pattern->mask) // Its energies are estimates, which a large tile leaves more often in doubt.
        each *= 1 + fmin(points / pattern->count / 400, 1);
    double idle = (double)(round_up(tiles, plan->threads) - tiles);
    return ((double)tiles + 0.4 + idle / 4) * (each + 10000);
}

static void plan_screen(struct screen_plan *plan) {
    struct size positions = plan->positions, template = plan->template;
    double lowest = INFINITY;
    for (uint32_t width = FFT_SMALLEST; width <= FFT_LARGEST; width = fft_next_side(width)) {
        for (uint32_t height = FFT_SMALLEST; height <= FFT_LARGEST;
             height = fft_next_side(height)) {
            if (width < template.width + 2 || height <= template.height)
                continue;
            uint32_t across = width - template.width + 1, down = 2 * (height - template.height + 1);
            double cost =
                cost_of(plan, width, height,
                        divide_up(positions.width, across) * divide_up(positions.height, down));
            if (cost >= lowest)
                continue;
            lowest = cost;
            plan->fft_width = width;
            plan->fft_height = height;
            plan->tile_width = LESSER(positions.width, across);
            plan->tile_height = LESSER(positions.height, down);
        }
    }
    struct workspace space;
    plan->scratch_bytes = lay_out(plan, NULL, &space);
    plan->prepared_bytes = kernel_count(plan) * spectrum_bytes(size_of(plan));
}

// A centered template sums to 0, so its products with a window do not depend on that one's mean.
static void prepare_template(const struct screen_plan *plan, size_t task, uint8_t *scratch) {
    const struct pattern *pattern = plan->tasks[task]->pattern;
    struct workspace space;
    lay_out(plan, scratch, &space);
    struct float_grid grid = {space.grids->values, space.grids->pitch, pattern->width,
                              pattern->height};
    for (uint32_t index = 0; index < kernel_count(plan); index++) {
        bool is_mask = index == pattern->channel_count;
        double mean = is_mask || !pattern->method.centered
                          ? 0
                          : pattern->channels[index].total / pattern->count;
        for (size_t y = 0; y < grid.height; y++) {
            float *row = grid.values + y * grid.pitch;
            const uint8_t *mask = pattern_mask_row(pattern, y);
            if (!is_mask)
                plan->typed->to_doubles(pattern_at(pattern, index, 0, y), grid.width, mean,
                                        space.windows);
            for (size_t x = 0; x < grid.width; x++)
                row[x] = (is_mask ? 1 : (float)space.windows[x]) * (float)(mask ? mask[x] & 1 : 1);
        }
        rough_transform(size_of(plan), grid, grid.height, true, kernel_of(plan, task, index));
    }
}

// Errors grow with the samples' distance from the pivot, so that is near their mean.
static double choose_pivot(const struct scene *scene, uint32_t channel, struct rectangle area) {
    enum { SIDE = 6 };
    double sum = 0;
    for (size_t index = 0; index < (size_t)SIDE * SIDE; index++)
        sum += sample_read(scene->type,
                           scene_at(scene, channel,
                                    area.x + (2 * (index % SIDE) + 1) * area.width / SIDE / 2,
                                    area.y + (2 * (index / SIDE) + 1) * area.height / SIDE / 2),
                           0);
    return floor(sum / SIDE / SIDE);
}

// What a channel's grid lacks for its squares to be those that the method wants.
static double lift_of(const struct pattern *pattern, const struct workspace *space, size_t index) {
    return pattern->method.centered ? 0 : space->pivots[index];
}

static void load_channel(const struct screen_plan *plan, struct rectangle area, uint32_t channel,
                         struct workspace *space) {
    enum { ROWS_AHEAD = 4 }; // Rows are too short for the processor to fetch ahead by itself.
    const struct scene *scene = plan->tasks[0]->scene;
    struct float_grid grid = space->grids[channel];
    space->pivots[channel] = choose_pivot(scene, channel, area);
    for (size_t y = 0; y < area.height; y++) {
        for (size_t x = 0; y + ROWS_AHEAD < area.height && x < area.width; x += 32)
            __builtin_prefetch(scene_at(scene, channel, area.x + x, area.y + y + ROWS_AHEAD));
        plan->typed->to_floats(scene_at(scene, channel, area.x, area.y + y), area.width,
                               (float)space->pivots[channel], grid.values + y * grid.pitch);
    }
}

static void add_up_squares(const struct pattern *pattern, const struct workspace *space) {
    struct float_grid squares = space->grids[pattern->channel_count];
    for (size_t y = 0; y < squares.height; y++) {
        float *restrict row = squares.values + y * squares.pitch;
        for (size_t channel = 0; channel < pattern->channel_count; channel++) {
            const float *samples = space->grids[channel].values + y * squares.pitch;
            float lift = (float)lift_of(pattern, space, channel);
            for (size_t x = 0; x < squares.width; x++)
                row[x] = (channel ? row[x] : 0) + (samples[x] + lift) * (samples[x] + lift);
        }
    }
}

static void transform_scene(const struct screen_plan *plan, struct rectangle tile,
                            struct workspace *space) {
    const struct search_task *task = plan->tasks[0];
    struct rectangle area = {task->positions.x + tile.x, task->positions.y + tile.y, 0, 0};
    area.width = LESSER(tile.width + plan->template.width - 1, task->scene->width - area.x);
    area.height = LESSER(tile.height + plan->template.height - 1, task->scene->height - area.y);
    space->split = divide_up(tile.height, 2);
    for (uint32_t index = 0; index < kernel_count(plan); index++) {
        struct float_grid *grid = &space->grids[index];
        grid->width = area.width;
        grid->height = area.height;
        if (index < task->pattern->channel_count)
            load_channel(plan, area, index, space);
        else
            add_up_squares(task->pattern, space);
        rough_transform(size_of(plan), *grid, space->split, false, space->spectra[index]);
    }
}

// Adds row y to the sums down the columns, and takes off the row that leaves them.
static void slide(const struct pattern *pattern, const struct workspace *space, size_t y) {
    size_t width = round_up(space->grids->width, F32_LANES), pitch = space->grids->pitch;
    double *restrict squares = space->columns[pattern->channel_count];
    for (size_t index = 0; index < pattern->channel_count; index++) {
        const float *entering = space->grids[index].values + y * pitch;
        const float *leaving = y < pattern->height ? entering : entering - pattern->height * pitch;
        float lift = (float)lift_of(pattern, space, index), share = y < pattern->height ? 0 : 1;
        double *restrict sums = space->columns[index];
        for (size_t x = 0; x < width; x += F32_LANES) {
#pragma omp simd
            for (size_t at = x; at < x + F32_LANES; at++) {
                float in = entering[at] + lift, out = (leaving[at] + lift) * share;
                double gain = in - out;
                sums[at] += gain;
                squares[at] += gain * (double)(in + out);
            }
        }
    }
}

// Sums of `width` neighbouring columns, a vector at a time.
struct slider {
    const double *columns;
    size_t width;
    f64_vector carried;
};

SHARED struct slider slider_at_start(const double *columns, size_t width) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t x = 0; x < width; x++)
        sum += columns[x];
    return (struct slider){columns, width, (f64_vector){0} + sum};
}

SHARED f64_vector next_sums(struct slider *slider) {
    f64_vector gains =
        load_doubles(slider->columns + slider->width) - load_doubles(slider->columns);
    f64_vector total = running_doubles(gains), sums = slider->carried + (total - gains);
    slider->carried += last_double_in_all_lanes(total);
    slider->columns += F64_LANES;
    return sums;
}

// The sums are exact integers. Returns what combining them can be off by.
static double sum_energies(const struct pattern *pattern, const struct workspace *space,
                           struct rectangle part) {
    size_t channels = pattern->channel_count, pitch = space->grids->pitch;
    size_t width = round_up(part.width, F32_LANES);
    double n = pattern->count, share = 1 / n, *restrict windows = space->windows;
    for (size_t index = 0; index <= channels; index++)
        memset(space->columns[index], 0, (pitch + F64_LANES) * sizeof(double));
    for (size_t y = 0; y + 1 < pattern->height; y++)
        slide(pattern, space, y);
    for (size_t y = 0; y < part.height; y++) {
        slide(pattern, space, y + pattern->height - 1);
        struct slider slider = slider_at_start(space->columns[channels], pattern->width);
        for (size_t x = 0; x < width; x += F64_LANES)
            store_doubles(windows + x, next_sums(&slider) * n);
        for (size_t index = 0; pattern->method.centered && index < channels; index++) {
            slider = slider_at_start(space->columns[index], pattern->width);
            for (size_t x = 0; x < width; x += F64_LANES) {
                f64_vector sums = next_sums(&slider);
                store_doubles(windows + x, load_doubles(windows + x) - sums * sums);
            }
        }
        for (size_t x = 0; x < width; x++)
            space->low_energies[y * pitch + x] = (float)(windows[x] * share);
    }
    double span = sample_traits[pattern->type].highest - sample_traits[pattern->type].lowest;
    double largest = n * (double)channels * span * span;
    return n * largest < 0x1p53 ? 0 : largest * 0x1p-50;
}

// Under a mask the sums are correlations too. Returns the error of the squares' sums.
static double estimate_energies(const struct screen_plan *plan, size_t task,
                                const struct workspace *space, struct float_grid sums) {
    const struct pattern *pattern = plan->tasks[task]->pattern;
    size_t channels = pattern->channel_count, width = round_up(sums.width, F32_LANES);
    struct rough_term term = {space->spectra[channels], kernel_of(plan, task, channels)};
    struct float_grid squares = {space->high_energies, sums.pitch, sums.width, sums.height};
    double squares_error =
        rough_correlate(size_of(plan), &term, 1, space->split, squares, space->total);
    float share = 1 / (float)pattern->count;
    for (size_t index = 0; pattern->method.centered && index < channels; index++) {
        term.samples = space->spectra[index];
        float error =
            (float)rough_correlate(size_of(plan), &term, 1, space->split, sums, space->total);
        for (size_t y = 0; y < sums.height; y++) {
            for (size_t at = y * sums.pitch; at < y * sums.pitch + width; at += F32_LANES) {
                f32_vector sum = load_floats(sums.values + at), size = greater_floats(sum, -sum);
                f32_vector most = size + error;
                f32_vector least = greater_floats(size - error, (f32_vector){0});
                f32_vector high = load_floats(space->high_energies + at);
                f32_vector low = index ? load_floats(space->low_energies + at) : high;
                store_floats(space->low_energies + at, low - most * most * share);
                store_floats(space->high_energies + at, high - least * least * share);
            }
        }
    }
    return squares_error;
}

static void screen_tile(const struct screen_plan *plan, struct rectangle tile, uint8_t *scratch,
                        struct shortlist *lists) {
    struct workspace space = {0};
    lay_out(plan, scratch, &space);
    transform_scene(plan, tile, &space);
    struct estimates estimates = {.high_energies = space.high_energies};
    const struct search_task *summed = NULL;
    for (size_t index = 0; index < plan->count; index++) {
        const struct search_task *task = plan->tasks[index];
        const struct pattern *pattern = task->pattern;
        struct rectangle part = tile_within(tile, task->positions);
        if (!part.width || !part.height)
            continue;
        estimates.crosses =
            (struct float_grid){space.crosses, space.grids->pitch, part.width, part.height};
        estimates.low_energies =
            pattern->method.centered ? space.low_energies : space.high_energies;
        if (pattern->mask)
            estimates.energy_error = estimate_energies(plan, index, &space, estimates.crosses);
        else if (!summed || summed->pattern->width != pattern->width ||
                 summed->pattern->height != pattern->height ||
                 memcmp(&summed->positions, &task->positions, sizeof task->positions) != 0)
            estimates.energy_error = sum_energies(pattern, &space, part);
        summed = task;

        struct rough_term terms[MAX_SCREENED_CHANNELS];
        estimates.offset = 0;
        for (size_t channel = 0; channel < pattern->channel_count; channel++) {
            terms[channel] =
                (struct rough_term){space.spectra[channel], kernel_of(plan, index, channel)};
            estimates.offset +=
                lift_of(pattern, &space, channel) * pattern->channels[channel].total;
        }
        estimates.cross_error = rough_correlate(size_of(plan), terms, pattern->channel_count,
                                                space.split, estimates.crosses, space.total);
        shortlist_peaks(pattern, &estimates, part, &lists[index]);
    }
}

const struct screener FOR_ISA(screener) = {plan_screen, prepare_template, screen_tile};
