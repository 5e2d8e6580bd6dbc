#include "compute/cpu/isa/correlate.h"

#include "compute/cpu/isa/dots.h"
#include "compute/cpu/isa/fused.h"

// A larger template is summed in sections, which bounds the memory of a tile.
enum { LARGEST_SECTION = FFT_LARGEST / 2 };

// Direct sums keep this many outputs of a row in registers.
enum { DIRECT_VECTORS = 4, DIRECT_OUTPUTS = DIRECT_VECTORS * F64_LANES };

// A section of one channel of the template, or of its mask, as it is multiplied.
struct kernel {
    double norm;
    _Alignas(64) double values[]; // A spectrum, or a grid for direct sums.
};

struct workspace {
    struct grid samples, derived, digits, taps;
    double *column_sums, *column_squares;
    struct kernel *kernel;
    void *transform;
};

static struct fft_size fft_size_of(const struct search_plan *plan) {
    return (struct fft_size){plan->fft_width, plan->fft_height};
}

static size_t kernel_pitch(const struct search_plan *plan) {
    return round_up(plan->section_width, 8);
}

static size_t lay_out(const struct search_plan *plan, uint8_t *scratch, struct workspace *space) {
    // An odd count of cache lines from row to row spreads a column over the cache's sets.
    size_t pitch = round_up(tile_pitch(plan) + plan->section_width, 16) + 8, used = 0;
    size_t bytes = pitch * (plan->tile_height + plan->section_height - 1) * sizeof(double);
    const struct pattern *pattern = plan->pattern;
    bytes = plan->route == ROUTE_FUSED ? 0 : bytes;
    bool needs_digits = plan->fft_width && sums_are_exact(pattern->type);
    space->samples = (struct grid){carve(scratch, &used, bytes), .pitch = pitch};
    space->derived =
        (struct grid){carve(scratch, &used, pattern->mask ? bytes : 0), .pitch = pitch};
    space->digits = (struct grid){carve(scratch, &used, needs_digits ? bytes : 0), .pitch = pitch};
    space->taps.pitch = kernel_pitch(plan);
    space->taps.values =
        carve(scratch, &used, kernel_pitch(plan) * plan->section_height * sizeof(double));
    space->column_sums = carve(scratch, &used, pitch * sizeof(double));
    space->column_squares = carve(scratch, &used, pitch * sizeof(double));
    space->kernel = carve(scratch, &used, bytes ? plan->prepared_bytes : 0);
    space->transform = carve(scratch, &used, bytes ? fft_bytes(fft_size_of(plan)) : 0);
    return used;
}

// The times of the routes, in one unit. They were fitted by timing each route and size of transform
// with bench/cpu on AVX2, for templates from 3x3 to 128x128.
enum { TILE_COST = 20000 };

static double fft_cost(size_t width, size_t height, size_t channels) {
    double points = (double)(width * height);
    size_t bytes = fft_bytes((struct fft_size){width, height}) * LESSER(channels, 3);
    return points * (3.2 * log2(points) + 20) * fft_slowdown(bytes);
}

// For one of the correlations that a position needs: a mask makes those three.
static double dots_cost(const struct search_plan *plan) {
    const struct pattern *pattern = plan->pattern;
    if (pattern->type > SAMPLE_S8 || plan->section_columns * plan->section_rows > 1)
        return INFINITY;
    double vectors = (double)divide_up(pattern->width, DOT_LANES) * pattern->height;
    return (3 * vectors + 40) * F64_LANES / (pattern->mask ? 3 : 1);
}

static void choose_route(struct search_plan *plan) {
    struct size positions = plan->positions;
    uint32_t width = plan->section_width, height = plan->section_height;
    double lowest = (double)positions.width * positions.height * 0.6 * (width + 1) * height;
    if (positions.width < DIRECT_OUTPUTS)
        lowest += (double)positions.width * positions.height * 4 * F64_LANES * height;
    double by_dots = (double)positions.width * positions.height * dots_cost(plan);
    plan->route = by_dots < lowest ? ROUTE_DOTS : ROUTE_DIRECT;
    lowest = LESSER(lowest, by_dots);
    bool can_fuse = plan->section_columns * plan->section_rows == 1 && fused_suits(plan->pattern);
    if (can_fuse) // That route pays little for a mask, and less for each score.
        lowest = lowest * (plan->pattern->mask ? 3 : 1) + 12.0 * positions.width * positions.height;
    plan->tile_width = LESSER(positions.width, 256);
    plan->tile_height = LESSER(positions.height, GREATER(16, 2 * LESSER(height, 64)));

    if (lowest < TILE_COST)
        return;
    for (uint32_t fft_width = FFT_SMALLEST; fft_width <= FFT_LARGEST;
         fft_width = fft_next_side(fft_width)) {
        for (uint32_t fft_height = FFT_SMALLEST; fft_height <= FFT_LARGEST;
             fft_height = fft_next_side(fft_height)) {
            if (fft_width < width + LESSER(positions.width - 1, 2) ||
                fft_height < height + (positions.height > 2))
                continue;
            uint32_t across = fft_width - width + 1, down = 2 * (fft_height - height + 1);
            double tiles = (double)divide_up(positions.width, across) *
                           (double)divide_up(positions.height, down);
            double cost =
                (tiles + 0.5) *
                (fft_cost(fft_width, fft_height, plan->pattern->channel_count) + TILE_COST);
            if (cost >= lowest)
                continue;
            lowest = cost;
            plan->route = can_fuse ? ROUTE_FUSED : ROUTE_FFT;
            plan->fft_width = fft_width;
            plan->fft_height = fft_height;
            plan->tile_width = LESSER(positions.width, across);
            plan->tile_height = LESSER(positions.height, down);
        }
    }
}

void correlate_plan(struct search_plan *plan) {
    const struct pattern *pattern = plan->pattern;
    plan->section_columns = (uint32_t)divide_up(pattern->width, LARGEST_SECTION);
    plan->section_rows = (uint32_t)divide_up(pattern->height, LARGEST_SECTION);
    plan->section_width = (uint32_t)divide_up(pattern->width, plan->section_columns);
    plan->section_height = (uint32_t)divide_up(pattern->height, plan->section_rows);
    // Rounding up can leave the last sections empty.
    plan->section_columns = (uint32_t)divide_up(pattern->width, plan->section_width);
    plan->section_rows = (uint32_t)divide_up(pattern->height, plan->section_height);
    choose_route(plan);
    if (plan->route == ROUTE_DOTS) {
        plan->scratch_bytes = dots_scratch_bytes(plan);
        return;
    }

    size_t taps_bytes = kernel_pitch(plan) * plan->section_height * sizeof(double);
    plan->prepared_bytes =
        sizeof(struct kernel) + (plan->fft_width ? fft_bytes(fft_size_of(plan)) : taps_bytes);
    plan->prepared_count =
        (size_t)plan->section_columns * plan->section_rows *
        (pattern->channel_count +
         (pattern->mask && (plan->route != ROUTE_FUSED || fused_correlates_mask(pattern))));
    struct workspace space;
    plan->scratch_bytes = lay_out(plan, NULL, &space);
}

static struct rectangle section_of(const struct search_plan *plan, size_t section) {
    const struct pattern *pattern = plan->pattern;
    uint32_t x = (uint32_t)(section % plan->section_columns) * plan->section_width;
    uint32_t y = (uint32_t)(section / plan->section_columns) * plan->section_height;
    return (struct rectangle){x, y, LESSER(plan->section_width, pattern->width - x),
                              LESSER(plan->section_height, pattern->height - y)};
}

// Parts go by channel and then by section. The mask comes as one more channel.
static void make_kernel(const struct search_plan *plan, size_t part, struct workspace *space,
                        struct kernel *kernel) {
    const struct pattern *pattern = plan->pattern;
    size_t sections = (size_t)plan->section_columns * plan->section_rows;
    uint32_t channel = (uint32_t)(part / sections);
    struct rectangle section = section_of(plan, part % sections);
    struct grid taps = {plan->fft_width ? space->taps.values : kernel->values, kernel_pitch(plan),
                        section.width, section.height};
    double squares = 0;
    for (size_t y = 0; y < section.height; y++) {
        double *row = taps.values + y * taps.pitch;
        const uint8_t *mask = pattern_mask_row(pattern, section.y + y);
        bool is_mask = channel == pattern->channel_count;
        if (!is_mask)
            plan->typed->to_doubles(pattern_at(pattern, channel, section.x, section.y + y),
                                    section.width, pattern->channels[channel].sums.pivot, row);
        for (size_t x = 0; mask && x < section.width; x++)
            row[x] = (is_mask ? 1 : row[x]) * (mask[section.x + x] & 1);
#pragma omp simd reduction(+ : squares)
        for (size_t x = 0; x < section.width; x++)
            squares += row[x] * row[x];
    }
    kernel->norm = sqrt(squares);
    if (plan->fft_width)
        fft_spectrum(fft_size_of(plan), taps, kernel->values);
}

static struct kernel *prepared_kernel(const struct search_plan *plan, size_t part) {
    return (struct kernel *)(plan->prepared + part * plan->prepared_bytes);
}

void correlate_prepare(const struct search_plan *plan, size_t part, uint8_t *scratch) {
    struct workspace space;
    lay_out(plan, scratch, &space);
    make_kernel(plan, part, &space, prepared_kernel(plan, part));
}

static const struct kernel *kernel_for(const struct search_plan *plan, uint32_t channel,
                                       uint32_t section, struct workspace *space) {
    size_t part = (size_t)channel * plan->section_columns * plan->section_rows + section;
    if (plan->prepared)
        return prepared_kernel(plan, part);
    make_kernel(plan, part, space, space->kernel);
    return space->kernel;
}

const void *correlate_spectrum(const struct search_plan *plan, uint32_t channel) {
    return prepared_kernel(plan, channel)->values;
}

static void add_direct_across(const double *samples, size_t pitch, struct grid taps, double *sums) {
    f64_vector totals[DIRECT_VECTORS];
    for (size_t part = 0; part < DIRECT_VECTORS; part++)
        totals[part] = load_doubles(sums + part * F64_LANES);
    for (size_t y = 0; y < taps.height; y++) {
        for (size_t x = 0; x < taps.width; x++) {
            double tap = taps.values[y * taps.pitch + x];
            for (size_t part = 0; part < DIRECT_VECTORS; part++)
                totals[part] += tap * load_doubles(samples + y * pitch + x + part * F64_LANES);
        }
    }
    for (size_t part = 0; part < DIRECT_VECTORS; part++)
        store_doubles(sums + part * F64_LANES, totals[part]);
}

static double dot(const double *samples, size_t pitch, struct grid taps) {
    double sum = 0;
    for (size_t y = 0; y < taps.height; y++) {
#pragma omp simd reduction(+ : sum)
        for (size_t x = 0; x < taps.width; x++)
            sum += taps.values[y * taps.pitch + x] * samples[y * pitch + x];
    }
    return sum;
}

// Vectors run across neighbouring positions, or along the template where there are few of those.
static void add_direct(struct grid samples, struct grid taps, struct grid sums) {
    size_t across = sums.width < DIRECT_OUTPUTS ? 0 : sums.width - sums.width % DIRECT_OUTPUTS;
    if (sums.width - across > 2 && taps.width < 2 * (size_t)DIRECT_OUTPUTS)
        across = sums.width; // Positions past the width are summed too, and ignored.
    for (size_t y = 0; y < sums.height; y++) {
        const double *row = samples.values + y * samples.pitch;
        double *row_sums = sums.values + y * sums.pitch;
        for (size_t x = 0; x < across; x += DIRECT_OUTPUTS)
            add_direct_across(row + x, samples.pitch, taps, row_sums + x);
        for (size_t x = across; x < sums.width; x++)
            row_sums[x] += dot(row + x, samples.pitch, taps);
    }
}

SHARED double round_to(double value, double unit) {
    return (value + unit * 0x1.8p52) - unit * 0x1.8p52;
}

// The part of each sample that is a multiple of `unit` and below `next_unit`, if there is one.
static void take_digit(struct grid samples, double unit, double next_unit, struct grid *digits) {
    digits->width = samples.width;
    digits->height = samples.height;
    for (size_t y = 0; y < samples.height; y++) {
        const double *row = samples.values + y * samples.pitch;
        double *restrict digit_row = digits->values + y * digits->pitch;
        for (size_t x = 0; x < samples.width; x++)
            digit_row[x] =
                round_to(row[x], unit) - (next_unit > 0 ? round_to(row[x], next_unit) : 0);
    }
}

// Integers of `bits` bits are split into digits small enough for the FFT to round back exactly.
// `bits` is 0 for samples that are not summed exactly.
static void add_correlation(const struct search_plan *plan, struct workspace *space,
                            struct grid samples, int bits, const struct kernel *kernel,
                            struct grid sums) {
    if (!plan->fft_width) {
        add_direct(samples,
                   (struct grid){(double *)kernel->values, kernel_pitch(plan),
                                 samples.width - sums.width + 1, samples.height - sums.height + 1},
                   sums);
        return;
    }
    struct fft_size size = fft_size_of(plan);
    size_t split = divide_up(sums.height, 2);
    double reach = GREATER(kernel->norm, 1) * sqrt(2.0 * (double)(size.width * size.height));
    int digit_bits = FFT_EXACT_BITS - (int)ceil(log2(reach));
    if (!bits || bits <= digit_bits) {
        fft_correlate(size, samples, split, kernel->values, bits ? 1 : 0, sums, space->transform);
        return;
    }
    for (int shift = 0; shift < bits; shift += digit_bits) {
        double unit = ldexp(1, shift);
        take_digit(samples, unit, shift + digit_bits < bits ? ldexp(unit, digit_bits) : 0,
                   &space->digits);
        fft_correlate(size, space->digits, split, kernel->values, unit, sums, space->transform);
    }
}

// Without a mask, the window's sums slide: down each column, and then along the row.
static void add_box_sums(struct workspace *space, struct grid sums, double *squares) {
    struct grid samples = space->samples;
    size_t width = samples.width - sums.width + 1, height = samples.height - sums.height + 1;
    double *restrict column_sums = space->column_sums;
    double *restrict column_squares = space->column_squares;
    memset(column_sums, 0, (samples.width + 1) * sizeof(double));
    memset(column_squares, 0, (samples.width + 1) * sizeof(double));
    for (size_t y = 0; y < samples.height; y++) {
        const double *entering = samples.values + y * samples.pitch;
        const double *leaving = y < height ? entering : entering - height * samples.pitch;
        double weight = y >= height;
        for (size_t x = 0; x < samples.width; x++) {
            double left = leaving[x] * weight;
            column_sums[x] += entering[x] - left;
            column_squares[x] += entering[x] * entering[x] - left * left;
        }
        if (y + 1 < height)
            continue;
        double sum = 0, square = 0;
#pragma omp simd reduction(+ : sum, square)
        for (size_t x = 0; x < width; x++) {
            sum += column_sums[x];
            square += column_squares[x];
        }
        double *restrict row_sums = sums.values + (y + 1 - height) * sums.pitch;
        double *restrict row_squares = squares + (y + 1 - height) * sums.pitch;
        for (size_t x = 0; x < sums.width; x++) {
            row_sums[x] += sum;
            row_squares[x] += square;
            sum += column_sums[x + width] - column_sums[x];
            square += column_squares[x + width] - column_squares[x];
        }
    }
}

static void square_samples(struct grid samples, struct grid *squares) {
    squares->width = samples.width;
    squares->height = samples.height;
    for (size_t y = 0; y < samples.height; y++) {
        const double *row = samples.values + y * samples.pitch;
        for (size_t x = 0; x < samples.pitch; x++)
            squares->values[y * squares->pitch + x] = row[x] * row[x];
    }
}

void correlate_section(const struct search_plan *plan, struct rectangle tile, uint32_t channel,
                       uint32_t section, double pivot, double *const sums[SUM_KINDS],
                       uint8_t *scratch) {
    if (plan->route == ROUTE_DOTS) {
        dots_sum(plan, tile, channel, sums, scratch);
        return;
    }
    const struct pattern *pattern = plan->pattern;
    struct workspace space;
    lay_out(plan, scratch, &space);
    struct rectangle part = section_of(plan, section);
    struct grid *samples = &space.samples;
    samples->width = tile.width + part.width - 1;
    samples->height = tile.height + part.height - 1;
    for (size_t y = 0; y < samples->height; y++) {
        double *row = samples->values + y * samples->pitch;
        plan->typed->to_doubles(
            scene_at(plan->scene, channel, tile.x + part.x, tile.y + part.y + y), samples->width,
            pivot, row);
        memset(row + samples->width, 0, (samples->pitch - samples->width) * sizeof(double));
    }

    int bits = sums_are_exact(pattern->type) ? 8 * (int)sample_traits[pattern->type].size : 0;
    struct grid out = {sums[SUM_PRODUCTS], tile_pitch(plan), tile.width, tile.height};
    add_correlation(plan, &space, *samples, bits, kernel_for(plan, channel, section, &space), out);
    out.values = sums[SUM_SAMPLES];
    if (!pattern->mask) {
        add_box_sums(&space, out, sums[SUM_SQUARES]);
        return;
    }
    const struct kernel *mask = kernel_for(plan, pattern->channel_count, section, &space);
    add_correlation(plan, &space, *samples, bits, mask, out);
    square_samples(*samples, &space.derived);
    out.values = sums[SUM_SQUARES];
    add_correlation(plan, &space, space.derived, 2 * bits, mask, out);
}
