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
    // What `sums` holds for each channel's samples in turn, and then for the squares.
    enum {
        SUMS_SLIDING, // With no mask: a row of sums down the columns, and one for its running sums.
        SUMS_RUNNING, // With a mask of few runs: the running sums of each row.
        SUMS_WINDOWS, // The windows' sums themselves, by correlation.
    } form;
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
    const struct pattern *pattern = plan->pattern;
    size_t spectrum_bytes = fft_bytes((struct fft_size){plan->fft_width, plan->fft_height});
    size_t used = 0, pitch = plan->fft_width + 80, row = round_up(plan->tile_width, SUM_STEP);
    size_t size = space->sums_size = pitch * (plan->tile_height + pattern->height);
    space->form = !pattern->mask                   ? SUMS_SLIDING
                  : fused_correlates_mask(pattern) ? SUMS_WINDOWS
                                                   : SUMS_RUNNING;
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

static void trace_outline(const struct pattern *pattern, uint32_t pitch, struct outline *outline) {
    uint32_t width = pattern->width;
    if (!pattern->mask) {
        *outline = (struct outline){{0}, {width}, 1};
        return;
    }
    outline->count = 0;
    for (uint32_t y = 0; y < pattern->height; y++) {
        const uint8_t *mask = pattern_mask_row(pattern, y);
        for (uint32_t x = 0; x < width; x++) {
            if (mask[x] && (x == 0 || !mask[x - 1]))
                outline->starts[outline->count] = y * pitch + x;
            if (mask[x] && (x + 1 == width || !mask[x + 1]))
                outline->ends[outline->count++] = y * pitch + x + 1;
        }
    }
}

// Entry x of `sums` is the sum of the first x values.
SHARED void run_along(const void *values, size_t count, uint32_t *sums) {
    u32_vector carried = {0};
    sums[0] = 0;
    for (size_t x = 0; x < count; x += SUM_LANES) {
        u32_vector own = running_sums((u32_vector)load_bytes((const uint32_t *)values + x));
        u32_vector total = own + carried;
        carried += last_in_all_lanes(own);
        memcpy(sums + x + 1, &total, sizeof total);
    }
}

static void load_channel(const struct search_plan *plan, struct rectangle tile, uint32_t channel,
                         struct workspace *space) {
    const struct pattern *pattern = plan->pattern;
    size_t pitch = space->samples.pitch, width = space->samples.width;
    bool is_signed = pattern->type == SAMPLE_S8;
    for (size_t y = 0; y < space->samples.height; y++) {
        const uint8_t *bytes = scene_at(plan->scene, channel, tile.x, tile.y + y);
        int32_t *restrict samples = space->samples.values + y * pitch;
        int32_t *restrict squares = space->squares.values + y * pitch;
        for (size_t x = 0; x < width; x++)
            samples[x] = widen_byte(bytes[x], is_signed);
        memset(samples + width, 0, 16 * sizeof *samples);
        if (space->form == SUMS_SLIDING)
            continue;
        for (size_t x = 0; x < width; x++)
            squares[x] = (channel ? squares[x] : 0) + samples[x] * samples[x];
        memset(squares + width, 0, 16 * sizeof *squares);
        if (space->form == SUMS_RUNNING && pattern->method.centered)
            run_along(samples, width, space->sums + channel * space->sums_size + y * pitch);
        if (space->form == SUMS_RUNNING && channel + 1 == pattern->channel_count)
            run_along(squares, width, space->sums + (channel + 1) * space->sums_size + y * pitch);
    }
}

// Adds row y to the columns' sums, and takes off the row that leaves them.
static void slide(const struct search_plan *plan, struct rectangle tile, size_t y,
                  const struct workspace *space) {
    const struct pattern *pattern = plan->pattern;
    size_t width = space->samples.width;
    bool is_signed = pattern->type == SAMPLE_S8, is_full = y >= pattern->height;
    uint32_t *restrict squares = space->sums + pattern->channel_count * space->sums_size;
    for (size_t channel = 0; !y && channel <= pattern->channel_count; channel++)
        memset(space->sums + channel * space->sums_size, 0, space->samples.pitch * sizeof *squares);
    for (uint32_t channel = 0; channel < pattern->channel_count; channel++) {
        const uint8_t *entering = scene_at(plan->scene, channel, tile.x, tile.y + y);
        const uint8_t *leaving =
            entering - (is_full ? (size_t)pattern->height * plan->scene->width : 0);
        uint8_t keep = is_full ? UINT8_MAX : 0;
        uint32_t *restrict sums = space->sums + channel * space->sums_size;
#pragma omp simd
        for (size_t x = 0; x < width; x++) {
            int16_t in = widen_byte(entering[x], is_signed),
                    out = widen_byte(leaving[x] & keep, is_signed);
            int16_t gain = (int16_t)(in - out);
            sums[x] += (uint32_t)gain;
            squares[x] += (uint32_t)(gain * (int16_t)(in + out));
        }
    }
}

static void correlate_channels(const struct search_plan *plan, struct rectangle tile,
                               struct workspace *space) {
    const struct pattern *pattern = plan->pattern;
    struct fft_size size = {plan->fft_width, plan->fft_height}, count = {tile.width, tile.height};
    size_t split = divide_up(tile.height, 2), pitch = space->samples.pitch;
    uint32_t channels = pattern->channel_count;
    bool with_mask = space->form == SUMS_WINDOWS && pattern->method.centered;
    struct fft_product under_mask = {
        space->form == SUMS_WINDOWS ? correlate_spectrum(plan, channels) : NULL, space->spare, true,
        true};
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
    if (space->form != SUMS_WINDOWS)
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
    if (space->form == SUMS_WINDOWS)
        return table;
    if (space->form == SUMS_SLIDING) {
        uint32_t *columns = space->sums + channel * space->sums_size;
        table = columns + space->samples.pitch;
        run_along(columns, space->samples.width, columns + space->samples.pitch);
    }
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
    const struct pattern *pattern = plan->pattern;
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
    const struct pattern *pattern = plan->pattern;
    struct workspace space;
    struct outline outline = {0};
    lay_out(plan, scratch, &space);
    space.samples.width = space.squares.width = tile.width + pattern->width - 1;
    space.samples.height = space.squares.height = tile.height + pattern->height - 1;
    correlate_channels(plan, tile, &space);
    if (space.form != SUMS_WINDOWS)
        trace_outline(pattern, (uint32_t)space.samples.pitch, &outline);
    for (size_t y = 0; space.form == SUMS_SLIDING && y + 1 < pattern->height; y++)
        slide(plan, tile, y, &space);
    for (size_t y = 0; y < tile.height; y++) {
        if (space.form == SUMS_SLIDING)
            slide(plan, tile, y + pattern->height - 1, &space);
        find_terms(plan, &space, &outline, y, tile.width);
        finish_scores(pattern, space.crosses, space.energies, tile.width, scores + y * pitch);
    }
}
