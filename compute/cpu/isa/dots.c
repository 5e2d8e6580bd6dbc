#include "compute/cpu/isa/dots.h"

// A lane of 32 bits holds the products of this many rows of a section.
enum { ROWS_AT_ONCE = 128 };

struct workspace {
    int16_t *samples, *taps, *keep; // `keep` is -1 where a tap is compared, and 0 elsewhere.
    size_t pitch, taps_pitch;
};

static size_t lay_out(const struct search_plan *plan, uint8_t *scratch, struct workspace *space) {
    size_t used = 0, height = plan->section_height;
    space->taps_pitch = round_up(plan->section_width, DOT_LANES);
    space->pitch = space->taps_pitch + plan->tile_width;
    space->samples =
        carve(scratch, &used, space->pitch * (height + plan->tile_height) * sizeof(int16_t));
    space->taps = carve(scratch, &used, space->taps_pitch * height * sizeof(int16_t));
    space->keep = carve(scratch, &used, space->taps_pitch * height * sizeof(int16_t));
    return used;
}

size_t dots_scratch_bytes(const struct search_plan *plan) {
    struct workspace space;
    return lay_out(plan, NULL, &space);
}

SHARED void widen_bytes(const uint8_t *bytes, bool is_signed, size_t count,
                        int16_t *restrict words) {
    for (size_t index = 0; index < count; index++)
        words[index] = widen_byte(bytes[index], is_signed);
}

static void load(const struct search_plan *plan, struct rectangle tile, uint32_t channel,
                 const struct workspace *space) {
    const struct pattern *pattern = plan->pattern;
    bool is_signed = pattern->type == SAMPLE_S8;
    for (size_t y = 0; y < tile.height + pattern->height - 1; y++)
        widen_bytes(scene_at(plan->scene, channel, tile.x, tile.y + y), is_signed,
                    tile.width + pattern->width - 1, space->samples + y * space->pitch);
    memset(space->keep, 0, space->taps_pitch * pattern->height * sizeof(int16_t));
    for (size_t y = 0; y < pattern->height; y++) {
        int16_t *keep = space->keep + y * space->taps_pitch;
        widen_bytes(pattern_at(pattern, channel, 0, y), is_signed, pattern->width,
                    space->taps + y * space->taps_pitch);
        if (pattern->mask)
            widen_bytes(pattern_mask_row(pattern, y), true, pattern->width, keep);
        else
            memset(keep, 255, pattern->width * sizeof *keep);
    }
}

SHARED double total_of(i32_vector lanes) {
    int64_t total = 0;
    for (size_t lane = 0; lane < DOT_LANES / 2; lane++)
        total += lanes[lane];
    return (double)total;
}

void dots_sum(const struct search_plan *plan, struct rectangle tile, uint32_t channel,
              double *const sums[SUM_KINDS], uint8_t *scratch) {
    struct workspace space;
    lay_out(plan, scratch, &space);
    load(plan, tile, channel, &space);
    size_t height = plan->section_height;
    for (size_t position = 0; position < (size_t)tile.width * tile.height; position++) {
        size_t x = position % tile.width, y = position / tile.width, at = y * tile_pitch(plan) + x;
        for (size_t top = 0; top < height; top += ROWS_AT_ONCE) {
            i32_vector negated = {0}, squares = {0}, products = {0};
            for (size_t row = top; row < LESSER(top + ROWS_AT_ONCE, height); row++) {
                const int16_t *samples = space.samples + (y + row) * space.pitch + x;
                for (size_t column = 0; column < space.taps_pitch; column += DOT_LANES) {
                    size_t tap = row * space.taps_pitch + column;
                    u8_vector keep = load_bytes(space.keep + tap);
                    u8_vector window = load_bytes(samples + column) & keep;
                    negated += sum_word_products(window, keep);
                    squares += sum_word_products(window, window);
                    products += sum_word_products(window, load_bytes(space.taps + tap));
                }
            }
            sums[SUM_SAMPLES][at] -= total_of(negated);
            sums[SUM_SQUARES][at] += total_of(squares);
            sums[SUM_PRODUCTS][at] += total_of(products);
        }
    }
}
