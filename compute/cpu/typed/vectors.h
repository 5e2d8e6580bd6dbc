// Vectors of this compilation's samples, and runs of samples that are read a vector at a time.
#ifndef PIXGAUGE_CPU_TYPED_VECTORS_H
#define PIXGAUGE_CPU_TYPED_VECTORS_H

#include "compute/cpu/typed/sample.h"

typedef sample vector __attribute__((vector_size(VECTOR_BYTES)));

// Also holds flags, which are all ones or zero, and tallies of at most a block's flags.
typedef bits bits_vector __attribute__((vector_size(VECTOR_BYTES)));

// A block stays in the first cache, and its tallies fit 8 bits.
enum { LANES = VECTOR_BYTES / sizeof(sample), BLOCK = 128 * LANES };

// No sample that counts lies beyond these.
#define TOP ((sample)(IS_REAL ? INFINITY : (double)KEY_MAX))
#define BOTTOM ((sample)(IS_REAL ? -INFINITY : (double)KEY_MIN))

SHARED vector all_lanes(sample value) {
    return value - (vector){0};
}

SHARED vector vector_or(vector values, bits_vector keep, vector others) {
    return (vector)(((bits_vector)values & keep) | ((bits_vector)others & ~keep));
}

#define ON_INTEGERS(operation, a, b) ((vector)X86(operation)((X86_VECTOR)(a), (X86_VECTOR)(b)))
#define BY_TYPE(name, a, b)                                                                        \
    (SAMPLE_TYPE == SAMPLE_U8    ? ON_INTEGERS(name##_epu8, a, b)                                  \
     : SAMPLE_TYPE == SAMPLE_S8  ? ON_INTEGERS(name##_epi8, a, b)                                  \
     : SAMPLE_TYPE == SAMPLE_U16 ? ON_INTEGERS(name##_epu16, a, b)                                 \
     : SAMPLE_TYPE == SAMPLE_S16 ? ON_INTEGERS(name##_epi16, a, b)                                 \
     : SAMPLE_TYPE == SAMPLE_U32 ? ON_INTEGERS(name##_epu32, a, b)                                 \
     : SAMPLE_TYPE == SAMPLE_S32 ? ON_INTEGERS(name##_epi32, a, b)                                 \
     : SAMPLE_TYPE == SAMPLE_F32 ? (vector)X86(name##_ps)((f32_vector)(a), (f32_vector)(b))        \
                                 : (vector)X86(name##_pd)((f64_vector)(a), (f64_vector)(b)))

// Where `a` is NaN, these two give `b`.
SHARED vector lesser(vector a, vector b) {
#ifdef __AVX2__
    return BY_TYPE(min, a, b);
#else
    return vector_or(a, (bits_vector)(a < b), b);
#endif
}

SHARED vector greater(vector a, vector b) {
#ifdef __AVX2__
    return BY_TYPE(max, a, b);
#else
    return vector_or(a, (bits_vector)(a > b), b);
#endif
}

// The lowest or the highest lane. Adding 0 turns -0 into 0.
SHARED sample extreme_lane(vector values, bool highest) {
#pragma GCC unroll 6
    for (size_t round = 1; round <= __builtin_ctz(LANES); round++) {
        vector others = (vector)bring_down((u32_vector)values, sizeof(vector) >> round);
        values = highest ? greater(values, others) : lesser(values, others);
    }
    return (sample)(values[0] + 0);
}

SHARED sample lowest_lane(vector values) {
    return extreme_lane(values, false);
}

SHARED sample highest_lane(vector values) {
    return extreme_lane(values, true);
}

SHARED bool any_flags(bits_vector flags) {
    return byte_flags((u8_vector)flags);
}

// Only the first `count` are set.
SHARED bits_vector first_flags(size_t count) {
    static const int64_t ones_then_zeros[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
    return (bits_vector)load_bytes((const sample *)(ones_then_zeros + 8) - count);
}

// Has one bit for each flag that is set. That of a lane is at sizeof(sample) times its number.
SHARED uint64_t flag_bits(bits_vector flags) {
    return byte_flags((u8_vector)flags) & UINT64_MAX / ((1U << sizeof(sample)) - 1);
}

SHARED size_t first_lane(uint64_t flags) {
    return (size_t)__builtin_ctzll(flags) / sizeof(sample);
}

SHARED uint32_t sum_tallies(bits_vector tallies) {
    return (uint32_t)sum_lanes(sum_byte_gaps((u8_vector)tallies, (u8_vector){0}));
}

// A vector of reals is this many of doubles.
enum { HALVES = sizeof(sample) == sizeof(float) ? 2 : 1 };

SHARED f64_vector doubles_of(vector reals, size_t half) {
    return HALVES == 2 ? widen_floats((f32_vector)reals, half) : (f64_vector)reals;
}

SHARED double sum_halves(const f64_vector halves[HALVES]) {
    return sum_doubles(HALVES == 2 ? halves[0] + halves[HALVES - 1] : halves[0]);
}

// Consecutive samples. `room` of them may be read, which is `count` or more.
struct run {
    const sample *samples;
    const uint8_t *mask;
    size_t count, room;
};

SHARED struct run part_of(struct run run, size_t start, size_t most) {
    return (struct run){run.samples + start, run.mask ? run.mask + start : NULL,
                        LESSER(most, run.count - start), run.room - start};
}

// The plane from `index` on. If it has gaps, the samples are right only to the end of that row.
SHARED struct run run_from(const struct plane *plane, uint32_t index, bool is_masked) {
    size_t left = plane_size(plane) - index;
    size_t gaps = plane->gap ? (size_t)(index / plane->width) * plane->gap : 0;
    if (is_masked && !plane->mask)
        __builtin_unreachable();
    return (struct run){(const sample *)plane->samples + index + gaps,
                        is_masked ? plane->mask + index : NULL, left, left};
}

// The span's next block after `done` samples, which ends early at a gap.
SHARED struct run block_of(struct span span, size_t done, bool is_masked) {
    const struct plane *plane = span.plane;
    uint32_t index = span.start + (uint32_t)done;
    size_t most = plane->gap ? LESSER(BLOCK, plane->width - index % plane->width) : BLOCK;
    return part_of(run_from(plane, index, is_masked), 0, LESSER(most, span.count - done));
}

// For a part of a wide plane, whose next row the processor does not foresee. Only bytes gain.
SHARED void prefetch_row(const sample *row, size_t count) {
    for (size_t line = 0; sizeof(sample) == 1 && line < count; line += 64)
        __builtin_prefetch(row + line);
}

struct joined {
    sample samples[BLOCK + LANES];
};

// As block_of, for sums. Those of reals depend on the cuts, so their rows are joined across gaps.
SHARED struct run summed_block_of(struct span span, size_t done, bool is_masked,
                                  struct joined *joined) {
    struct run block = block_of(span, done, is_masked);
    size_t count = IS_REAL ? LESSER(BLOCK, span.count - done) : block.count;
    if (block.count == count)
        return block;
    span.count = (uint32_t)(done + count);
    for (size_t filled = 0; filled < count;) {
        struct run part = block_of(span, done + filled, false);
        memcpy(joined->samples + filled, part.samples, part.count * sizeof(sample));
        filled += part.count;
    }
    return (struct run){joined->samples, block.mask, count, block.room};
}

SHARED struct run unmasked(struct run run) {
    run.mask = NULL;
    return run;
}

struct lanes {
    vector values;
    bits_vector selected; // By the run and its mask.
    bits_vector keep;     // Selected and finite.
};

SHARED bits_vector load_mask(const uint8_t *mask) {
#if defined(__AVX512BW__)
    if (sizeof(sample) == 2)
        return (bits_vector)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *)mask));
    if (sizeof(sample) == 4)
        return (bits_vector)_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)mask));
    if (sizeof(sample) == 8)
        return (bits_vector)_mm512_cvtepi8_epi64(_mm_loadu_si64(mask));
#elif defined(__AVX2__)
    if (sizeof(sample) == 2)
        return (bits_vector)_mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)mask));
    if (sizeof(sample) == 4)
        return (bits_vector)_mm256_cvtepi8_epi32(_mm_loadu_si64(mask));
    if (sizeof(sample) == 8)
        return (bits_vector)_mm256_cvtepi8_epi64(_mm_loadu_si32(mask));
#endif
    int8_t __attribute__((vector_size(LANES))) bytes;
    memcpy(&bytes, mask, sizeof bytes);
    return __builtin_convertvector(bytes, bits_vector);
}

SHARED struct lanes load_lanes(struct run run, size_t start) {
    struct lanes lanes = {.values = (vector)load_bytes(run.samples + start)};
    lanes.keep = lanes.selected =
        run.mask ? (bits_vector)(load_mask(run.mask + start) != 0) : ~(bits_vector){0};
    if (IS_REAL)
        lanes.keep &= (bits_vector)((vector)((bits_vector)lanes.values & (bits)KEY_MAX) < TOP);
    return lanes;
}

struct padded {
    sample samples[LANES];
    uint8_t mask[LANES];
};

// Being cold, a call to this does not cost the loops around it their registers.
static __attribute__((cold, noinline, unused)) void pad(const sample *samples, const uint8_t *mask,
                                                        size_t count, struct padded *padded) {
    *padded = (struct padded){0};
    memcpy(padded->samples, samples, count * sizeof(sample));
    if (mask)
        memcpy(padded->mask, mask, count);
}

// Those past the run's end are not selected.
SHARED struct lanes load_last_lanes(struct run run, size_t start) {
    struct padded padded;
    run = part_of(run, start, LANES);
    if (run.room < LANES) {
        pad(run.samples, run.mask, run.count, &padded);
        run.samples = padded.samples;
        run.mask = run.mask ? padded.mask : NULL;
    }
    bits_vector inside = first_flags(run.count);
    struct lanes lanes = load_lanes(run, 0);
    return (struct lanes){lanes.values, lanes.selected & inside, lanes.keep & inside};
}

SHARED struct lanes load_any_lanes(struct run run, size_t start) {
    return __builtin_expect(start + LANES <= run.count, true) ? load_lanes(run, start)
                                                              : load_last_lanes(run, start);
}

SHARED vector kept(struct lanes lanes) {
    return (vector)((bits_vector)lanes.values & lanes.keep);
}

// Adds 1 for each lane that is selected and equals the target, which must be finite.
SHARED bits_vector tally_equal(bits_vector tallies, struct lanes lanes, vector target) {
#ifdef __AVX512BW__
    if (sizeof(sample) == 1) // The compiler would turn the comparison's bits into a vector first.
        return (bits_vector)_mm512_mask_sub_epi8(
            (__m512i)tallies, _mm512_cmpeq_epi8_mask((__m512i)lanes.values, (__m512i)target),
            (__m512i)tallies, (__m512i)lanes.selected);
#endif
    return tallies - ((bits_vector)(lanes.values == target) & lanes.selected);
}

// What each lane has seen of the samples that count.
struct ranges {
    vector lows, highs;
    bits_vector counts;
};

SHARED struct ranges no_ranges(void) {
    return (struct ranges){all_lanes(TOP), all_lanes(BOTTOM), {0}};
}

// The values that count, and elsewhere what cannot beat `limit`. For reals that is NaN.
SHARED vector kept_or(struct lanes lanes, sample limit) {
    return vector_or(lanes.values, lanes.keep,
                     IS_REAL ? (vector) ~(bits_vector){0} : all_lanes(limit));
}

SHARED void widen_ranges(struct ranges *ranges, struct lanes lanes) {
    ranges->lows = lesser(kept_or(lanes, TOP), ranges->lows);
    ranges->highs = greater(kept_or(lanes, BOTTOM), ranges->highs);
    ranges->counts -= lanes.keep;
}

SHARED struct ranges merge_ranges(struct ranges a, struct ranges b) {
    return (struct ranges){lesser(a.lows, b.lows), greater(a.highs, b.highs), a.counts + b.counts};
}

// How many samples of a block count. Where all do, no tallies need be made.
SHARED uint32_t count_of(struct run block, bits_vector tallies) {
    return block.mask || IS_REAL ? sum_tallies(tallies) : (uint32_t)block.count;
}

struct summary {
    sample low, high;
    uint32_t count;
};

SHARED struct summary summarize(struct run run) {
    struct ranges even = no_ranges(), odd = even;
    uint32_t count = 0;
    for (size_t first = 0; first < run.count; first += BLOCK) {
        struct run block = part_of(run, first, BLOCK);
        size_t start = 0;
        even.counts = odd.counts = (bits_vector){0};
        for (; start + 2 * LANES <= block.count; start += 2 * LANES) {
            widen_ranges(&even, load_lanes(block, start));
            widen_ranges(&odd, load_lanes(block, start + LANES));
        }
        for (; start < block.count; start += LANES)
            widen_ranges(&even, load_last_lanes(block, start));
        count += count_of(block, even.counts + odd.counts);
    }
    even = merge_ranges(even, odd);
    return (struct summary){lowest_lane(even.lows), highest_lane(even.highs), count};
}

#endif
