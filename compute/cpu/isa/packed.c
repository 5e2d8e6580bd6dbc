// Scores a tile by sad on 8-bit samples, or by shd on any integers, as sums over bytes.
//
// Eight bytes of the template, repeated across a vector, meet the image at eight offsets. Each lane
// then adds to a position of its own, so nothing is summed across lanes.
#include "compute/cpu/isa/simd.h"
#include "compute/cpu/scorers.h"

enum { WORD = 8 };

// The template's words in row order, each with the mask of the bytes that are compared.
struct word {
    uint64_t bytes, keep;
};

struct workspace {
    struct word *words;
    uint8_t *region;
    size_t row_words, pitch;
};

static size_t lay_out(const struct search_plan *plan, uint8_t *scratch, struct workspace *space) {
    const struct pattern *pattern = plan->pattern;
    size_t size = sample_traits[pattern->type].size, used = 0;
    space->row_words = divide_up(pattern->width * size, WORD);
    space->pitch = round_up(plan->tile_width * size, VECTOR_BYTES) + space->row_words * WORD;
    space->words = carve(scratch, &used, space->row_words * pattern->height * sizeof(struct word));
    space->region = carve(scratch, &used, space->pitch * (plan->tile_height + pattern->height));
    return used;
}

static void plan_packed(struct search_plan *plan) {
    struct workspace space;
    plan->tile_width = LESSER(plan->positions.width, 512);
    plan->tile_height = rows_per_tile(plan, 32);
    plan->scratch_bytes = lay_out(plan, NULL, &space);
}

// Flipping the top bit of signed bytes keeps their differences, and their differing bits.
static void load_channel(const struct search_plan *plan, struct rectangle tile, uint32_t channel,
                         const struct workspace *space) {
    const struct pattern *pattern = plan->pattern;
    size_t size = sample_traits[pattern->type].size, row_bytes = pattern->width * size;
    uint8_t flip = pattern->type == SAMPLE_S8 ? 0x80 : 0;
    memset(space->words, 0, space->row_words * pattern->height * sizeof(struct word));
    for (size_t y = 0; y < pattern->height; y++) {
        const uint8_t *row = pattern_at(pattern, channel, 0, y),
                      *mask = pattern_mask_row(pattern, y);
        for (size_t x = 0; x < row_bytes; x++) {
            struct word *word = &space->words[y * space->row_words + x / WORD];
            uint64_t keep = mask ? mask[x >> size / 2] : 255;
            word->bytes |= ((row[x] ^ flip) & keep) << x % WORD * 8;
            word->keep |= keep << x % WORD * 8;
        }
    }
    size_t region_bytes = (tile.width - 1) * size + row_bytes;
    for (size_t y = 0; y < tile.height + pattern->height - 1; y++) {
        const uint8_t *from = scene_at(plan->scene, channel, tile.x, tile.y + y);
        uint8_t *restrict to = space->region + y * space->pitch;
        for (size_t x = 0; x < region_bytes; x++)
            to[x] = from[x] ^ flip;
        memset(to + region_bytes, 0, space->pitch - region_bytes);
    }
}

SHARED u64_vector count_bits(u64_vector bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    bits = (bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f;
    return sum_byte_gaps((u8_vector)bits, (u8_vector){0});
}

// Adds to the `count` scores whose windows start within one vector of `corner`.
SHARED void add_scores(const struct workspace *space, size_t height, const uint8_t *corner,
                       bool bits, size_t size, size_t count, double *scores) {
    u64_vector sums[WORD] = {0};
    const struct word *word = space->words;
    for (size_t y = 0; y < height; y++) {
        for (size_t x = 0; x < space->row_words; x++, word++) {
            u64_vector bytes = (u64_vector){0} + word->bytes;
#pragma GCC unroll 8
            for (size_t offset = 0; offset < WORD; offset += size) {
                const uint8_t *address = corner + y * space->pitch + x * WORD + offset;
                u64_vector window = (u64_vector)load_bytes(address) & word->keep;
                sums[offset] += bits ? count_bits(window ^ bytes)
                                     : sum_byte_gaps((u8_vector)window, (u8_vector)bytes);
            }
        }
    }
    uint64_t lanes[WORD][F64_LANES];
    memcpy(lanes, sums, sizeof lanes);
    for (size_t x = 0; x < count; x++)
        scores[x] += (double)(int64_t)lanes[x * size % WORD][x * size / WORD];
}

static void score_packed(const struct search_plan *plan, struct rectangle tile, uint8_t *scratch,
                         double *scores, size_t pitch) {
    const struct pattern *pattern = plan->pattern;
    size_t size = sample_traits[pattern->type].size, step = VECTOR_BYTES / size;
    struct workspace space;
    lay_out(plan, scratch, &space);
    for (size_t y = 0; y < tile.height; y++)
        memset(scores + y * pitch, 0, tile.width * sizeof *scores);
    for (uint32_t channel = 0; channel < pattern->channel_count; channel++) {
        load_channel(plan, tile, channel, &space);
        for (size_t y = 0; y < tile.height; y++) {
            for (size_t x = 0; x < tile.width; x += step) {
                const uint8_t *corner = space.region + y * space.pitch + x * size;
                size_t count = LESSER(step, tile.width - x);
                double *out = scores + y * pitch + x;
                if (pattern->method.family != METHOD_BITS)
                    add_scores(&space, pattern->height, corner, false, 1, count, out);
                else if (size == 1)
                    add_scores(&space, pattern->height, corner, true, 1, count, out);
                else if (size == 2)
                    add_scores(&space, pattern->height, corner, true, 2, count, out);
                else
                    add_scores(&space, pattern->height, corner, true, 4, count, out);
            }
        }
    }
}

const struct scorer FOR_ISA(packed) = {plan_packed, NULL, score_packed};
