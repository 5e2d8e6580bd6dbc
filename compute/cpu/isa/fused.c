#include "compute/cpu/isa/fused.h"

// Sums are kept modulo 2^32, which holds the squares of this many samples.
enum { MOST_SAMPLES = UINT32_MAX / (255 * 255), MOST_CHANNELS = 4 };
// A mask with more runs than this is faster to correlate.
enum { MOST_RUNS = 28 };
enum {
    SUM_LANES = VECTOR_BYTES / sizeof(uint32_t),
    SUM_VECTORS = 4,
    SUM_STEP = SUM_VECTORS * SUM_LANES
};

// A window's sum is that of the table's entries at `ends`, less those at `starts`.
struct outline {
    uint32_t starts[MOST_RUNS], ends[MOST_RUNS], count;
};

struct workspace {
    struct integer_grid samples, squares; // The squares are those of all channels so far.
    bool has_tables;
    // For each channel's samples in turn and then for the squares: running sums if `has_tables`,
    // and else the windows' sums themselves.
    uint32_t *sums;
    size_t sums_size;
    uint32_t *products, *row_sums;
    double *crosses, *energies;
    void *total, *spare;
};

bool fused_suits(const struct pattern *pattern) {
    return pattern->type <= SAMPLE_S8 && !pattern->method.gain &&
           pattern->channel_count <= MOST_CHANNELS &&
           (size_t)pattern->count * pattern->channel_count <= MOST_SAMPLES;
}

bool fused_correlates_mask(const struct pattern *pattern) {
    size_t runs = 0;
    for (size_t y = 0; pattern->mask && y < pattern->height && runs <= MOST_RUNS; y++) {
        const uint8_t *mask = pattern_mask_row(pattern, y);
        runs += mask[0] & 1;
        for (size_t x = 1; x < pattern->width; x++)
            runs += mask[x] > mask[x - 1];
    }
    return runs > MOST_RUNS;
}

static size_t lay_out(const struct search_plan *plan, uint8_t *scratch, struct workspace *space) {
    const struct pattern *pattern = plan->task->pattern;
    size_t spectrum_bytes = fft_bytes((struct fft_size){plan->fft_width, plan->fft_height});
    size_t used = 0, pitch = plan->fft_width + 80, row = round_up(plan->tile_width, SUM_STEP);
    size_t size = space->sums_size = pitch * (plan->tile_height + pattern->height);
    space->has_tables = !fused_correlates_mask(pattern);
    space->samples =
        (struct integer_grid){carve(scratch, &used, size * sizeof(int32_t)), .pitch = pitch};
    space->squares =
        (struct integer_grid){carve(scratch, &used, size * sizeof(int32_t)), .pitch = pitch};
    space->sums = carve(scratch, &used, size * (pattern->channel_count + 1) * sizeof(uint32_t));
    space->products = carve(scratch, &used, size * sizeof(uint32_t));
    space->row_sums = carve(scratch, &used, row * sizeof(uint32_t));
    space->crosses = carve(scratch, &used, row * sizeof(double));
    space->energies = carve(scratch, &used, row * sizeof(double));
    space->total = carve(scratch, &used, spectrum_bytes);
    space->spare = carve(scratch, &used, spectrum_bytes);
    return used;
}

size_t fused_scratch_bytes(const struct search_plan *plan) {
    struct workspace space;
    return lay_out(plan, NULL, &space);
}

// Under a mask the tables run along each row, and without one also down the columns.
static void trace_outline(const struct pattern *pattern, uint32_t pitch, struct outline *outline) {
    uint32_t width = pattern->width, bottom = pattern->height * pitch;
    if (!pattern->mask) {
        *outline = (struct outline){{width, bottom}, {0, bottom + width}, 2};
        return;
    }
    outline->count = 0;
    for (uint32_t y = 0; y < pattern->height; y++) {
        const uint8_t *mask = pattern_mask_row(pattern, y);
        for (uint32_t x = 0; x < width; x++) {
            if (mask[x] && (x == 0 || !mask[x - 1]))
                outline->starts[outline->count] = (y + 1) * pitch + x;
            if (mask[x] && (x + 1 == width || !mask[x + 1]))
                outline->ends[outline->count++] = (y + 1) * pitch + x + 1;
        }
    }
}

// Entry x + 1 of a table's row y + 1 is the running sum up to sample x of row y.
SHARED void run_along(const int32_t *values, size_t count, bool runs_down, size_t pitch,
                      uint32_t *row) {
    u32_vector carried = {0}, zero = {0};
    row[0] = 0;
    for (size_t x = 0; x < count; x += SUM_LANES) {
        u32_vector sums = running_sums((u32_vector)load_bytes(values + x));
        u32_vector total =
            sums + carried + (runs_down ? (u32_vector)load_bytes(row - pitch + x + 1) : zero);
        carried += last_in_all_lanes(sums);
        memcpy(row + x + 1, &total, sizeof total);
    }
}

static void load_channel(const struct search_plan *plan, struct rectangle tile, uint32_t channel,
                         struct workspace *space) {
    const struct pattern *pattern = plan->task->pattern;
    size_t pitch = space->samples.pitch, width = space->samples.width;
    uint32_t *table = space->sums + channel * space->sums_size;
    uint32_t *square_table = space->sums + pattern->channel_count * space->sums_size;
    int16_t sign = pattern->type == SAMPLE_S8 ? 0x80 : 0;
    memset(table, 0, pitch * sizeof *table);
    memset(square_table, 0, pitch * sizeof *table);
    for (size_t y = 0; y < space->samples.height; y++) {
        const uint8_t *bytes = scene_at(plan->task->scene, channel, tile.x, tile.y + y);
        int32_t *restrict samples = space->samples.values + y * pitch;
        // One channel's squares are not needed after their row.
        bool is_brief = space->has_tables && pattern->channel_count == 1;
        int32_t *restrict squares = space->squares.values + (is_brief ? 0 : y * pitch);
        __builtin_prefetch(bytes + 4 * (size_t)plan->task->scene->width);
        for (size_t x = 0; x < width; x++) {
            int16_t sample = (int16_t)((bytes[x] ^ sign) - sign);
            samples[x] = sample;
            squares[x] = (channel ? squares[x] : 0) + (uint16_t)(sample * sample);
        }
        memset(samples + width, 0, 16 * sizeof *samples);
        memset(squares + width, 0, 16 * sizeof *squares);
        if (space->has_tables && pattern->method.centered)
            run_along(samples, width, !pattern->mask, pitch, table + (y + 1) * pitch);
        if (space->has_tables && channel + 1 == pattern->channel_count)
            run_along(squares, width, !pattern->mask, pitch, square_table + (y + 1) * pitch);
    }
}

static void correlate_channels(const struct search_plan *plan, struct rectangle tile,
                               struct workspace *space) {
    const struct pattern *pattern = plan->task->pattern;
    struct fft_size size = {plan->fft_width, plan->fft_height}, count = {tile.width, tile.height};
    size_t split = divide_up(tile.height, 2), pitch = space->samples.pitch;
    uint32_t channels = pattern->channel_count;
    bool with_mask = !space->has_tables && pattern->method.centered;
    struct fft_product under_mask = {space->has_tables ? NULL : correlate_spectrum(plan, channels),
                                     space->spare, true, true};
    for (uint32_t channel = 0; channel < channels; channel++) {
        struct fft_product products[] = {{correlate_spectrum(plan, channel), space->total,
                                          channel == 0, channel + 1 == channels},
                                         under_mask};
        load_channel(plan, tile, channel, space);
        fft_multiply(size, space->samples, split, products, 1 + with_mask,
                     channel || with_mask ? space->spare : space->total);
        if (with_mask)
            fft_take_integers(size, space->spare, split, count,
                              space->sums + channel * space->sums_size, pitch);
    }
    fft_take_integers(size, space->total, split, count, space->products, pitch);
    if (space->has_tables)
        return;
    fft_multiply(size, space->squares, split, &under_mask, 1, space->spare);
    fft_take_integers(size, space->spare, split, count, space->sums + channels * space->sums_size,
                      pitch);
}

// Those of row y, for a channel or the squares. Some past the count are made too, and mean nothing.
static const uint32_t *window_sums(const struct workspace *space, const struct outline *outline,
                                   size_t channel, size_t y, size_t count) {
    const uint32_t *table = space->sums + channel * space->sums_size + y * space->samples.pitch;
    uint32_t *sums = space->row_sums;
    if (!space->has_tables)
        return table;
    for (size_t x = 0; x < count; x += SUM_STEP) {
        u32_vector totals[SUM_VECTORS] = {0};
        for (size_t run = 0; run < outline->count; run++) {
            const uint32_t *start = table + outline->starts[run] + x,
                           *end = table + outline->ends[run] + x;
#pragma GCC unroll 4
            for (size_t part = 0; part < SUM_VECTORS; part++)
                totals[part] += (u32_vector)load_bytes(end + part * SUM_LANES) -
                                (u32_vector)load_bytes(start + part * SUM_LANES);
        }
#pragma GCC unroll 4
        for (size_t part = 0; part < SUM_VECTORS; part++)
            memcpy(sums + x + part * SUM_LANES, &totals[part], sizeof *totals);
    }
    return sums;
}

// A sum that is known to lie within 2^31 of `middle`.
SHARED double unwrap(uint32_t sum, uint32_t middle) {
    return (double)(int32_t)(sum - middle) + middle;
}

static void find_terms(const struct search_plan *plan, const struct workspace *space,
                       const struct outline *outline, size_t y, size_t count) {
    const struct pattern *pattern = plan->task->pattern;
    const uint32_t *products = space->products + y * space->samples.pitch;
    double *restrict crosses = space->crosses, *restrict energies = space->energies;
    double n = pattern->method.centered ? pattern->count : 1;
    uint32_t half = 1U << 31, middle = pattern->type == SAMPLE_U8 ? half : 0;
    const uint32_t *sums = window_sums(space, outline, pattern->channel_count, y, count);
    for (size_t x = 0; x < count; x++) {
        crosses[x] = n * unwrap(products[x], middle);
        energies[x] = n * unwrap(sums[x], half);
    }
    for (size_t channel = 0; pattern->method.centered && channel < pattern->channel_count;
         channel++) {
        double total = pattern->channels[channel].total;
        sums = window_sums(space, outline, channel, y, count);
        for (size_t x = 0; x < count; x++) {
            double sum = (int32_t)sums[x];
            crosses[x] -= sum * total;
            energies[x] -= sum * sum;
        }
    }
    for (size_t x = 0; pattern->method.distance && x < count; x++)
        crosses[x] = energies[x] + pattern->energy - 2 * crosses[x];
}

void fused_score(const struct search_plan *plan, struct rectangle tile, uint8_t *scratch,
                 double *scores, size_t pitch) {
    const struct pattern *pattern = plan->task->pattern;
    struct workspace space;
    struct outline outline = {0};
    lay_out(plan, scratch, &space);
    space.samples.width = space.squares.width = tile.width + pattern->width - 1;
    space.samples.height = space.squares.height = tile.height + pattern->height - 1;
    correlate_channels(plan, tile, &space);
    if (space.has_tables)
        trace_outline(pattern, (uint32_t)space.samples.pitch, &outline);
    for (size_t y = 0; y < tile.height; y++) {
        find_terms(plan, &space, &outline, y, tile.width);
        finish_scores(pattern, space.crosses, space.energies, tile.width, scores + y * pitch);
    }
}
