// One pass makes the sums. The box is then widened only from the changes that lie outside it.
#include "compute/cpu/typed/powers.h"

struct pair {
    struct run run;
    const sample *reference;
    double tolerance;
    bits whole_tolerance;
};

// Both are 0 where either sample does not count.
struct gaps {
    vector low, high;
    bits_vector keep;
};

// With `is_whole`, the lanes must all lie within the run.
SHARED struct gaps load_gaps(struct pair pair, size_t start, bool is_whole) {
    struct run other = {pair.reference, NULL, pair.run.count, pair.run.room};
    struct lanes a = is_whole ? load_lanes(pair.run, start) : load_last_lanes(pair.run, start);
    struct lanes b = is_whole ? load_lanes(other, start) : load_last_lanes(other, start);
    a.keep = b.keep = a.keep & b.keep;
    return (struct gaps){lesser(kept(a), kept(b)), greater(kept(a), kept(b)), a.keep};
}

SHARED bits_vector integer_gaps(struct gaps gaps) {
    return (bits_vector)gaps.high - (bits_vector)gaps.low;
}

// As scaled_gap.
SHARED f64_vector real_gaps(struct gaps gaps, size_t half, double scale) {
    double down = LESSER(scale, 1.0);
    return (doubles_of(gaps.high, half) * down - doubles_of(gaps.low, half) * down) *
           GREATER(scale, 1.0);
}

SHARED bool any_changed(struct pair pair, struct gaps gaps) {
    if (!IS_REAL)
        return any_flags((bits_vector)(integer_gaps(gaps) > pair.whole_tolerance));
    return any_flags((bits_vector)((real_gaps(gaps, 0, 1) > pair.tolerance) |
                                   (real_gaps(gaps, HALVES - 1, 1) > pair.tolerance)));
}

SHARED bool is_changed(struct pair pair, struct gaps gaps, size_t lane) {
    return (double)gaps.high[lane] - (double)gaps.low[lane] > pair.tolerance;
}

// The first change from `from` on, or the run's count.
static size_t first_change(const struct pair *pair, size_t from) {
    for (; from < pair->run.count; from += LANES) {
        struct gaps gaps = load_gaps(*pair, from, from + LANES <= pair->run.count);
        if (!any_changed(*pair, gaps))
            continue;
        size_t lane = 0;
        while (lane < LANES - 1 && !is_changed(*pair, gaps, lane))
            lane++;
        return from + lane;
    }
    return pair->run.count;
}

// The last change before `end`. There must be one.
static size_t last_change(struct pair pair, size_t end) {
    for (;; end -= LANES) {
        size_t from = end - LESSER(end, LANES);
        pair.run.count = end;
        struct gaps gaps = load_gaps(pair, from, end >= LANES);
        if (!any_changed(pair, gaps))
            continue;
        size_t lane = LANES - 1;
        while (lane && !is_changed(pair, gaps, lane))
            lane--;
        return from + lane;
    }
}

static void find_box(const struct pair *pair, struct span span, struct changes *box) {
    uint32_t width = span.plane->width, at = (uint32_t)first_change(pair, 0);
    uint32_t last = (uint32_t)last_change(*pair, span.count);
    box->top = (span.start + at) / width;
    box->bottom = (span.start + last) / width;
    box->left = box->right = (span.start + last) % width;
    while (at < last && (box->left > 0 || box->right < width - 1)) {
        uint32_t x = (span.start + at) % width;
        box->left = LESSER(box->left, x);
        if (x > box->right)
            box->right = x + (uint32_t)last_change(*pair, LESSER(at + width - x, last + 1)) - at;
        at = (uint32_t)first_change(pair, at + box->right - x + 1);
    }
}

struct gap_sums {
    bits_vector counts, changed;
    vector largest; // Of integers, from the lowest sample up.
    struct powers powers;
    f64_vector sums, squares, real_largest;
};

SHARED void add_gaps(struct gap_sums *sums, struct pair pair, struct gaps gaps, double scale) {
    sums->counts -= gaps.keep;
    if (!IS_REAL) {
        bits_vector sizes = integer_gaps(gaps);
        sums->changed -= (bits_vector)(sizes > pair.whole_tolerance);
        sums->largest = greater((vector)(sizes ^ (bits)KEY_MIN), sums->largest);
        add_powers(&sums->powers, sizes);
        return;
    }
    f64_vector total = {0}, squares = {0};
    for (size_t half = 0; half < HALVES; half++) {
        f64_vector plain = real_gaps(gaps, half, 1), scaled = real_gaps(gaps, half, scale);
        // Each half of the floats has its own half of a lane's tallies.
        u64_vector changed = (u64_vector)(plain > pair.tolerance) & UINT64_C(1) << 32 * half;
        sums->changed += (bits_vector)changed;
        sums->real_largest = greater_doubles(plain, sums->real_largest);
        total = half ? total + scaled : scaled;
        squares = half ? squares + scaled * scaled : scaled * scaled;
    }
    sums->sums += total;
    sums->squares += squares;
}

SHARED void add_block(struct pair pair, double scale, struct changes *result) {
    struct gap_sums sums = {.largest = all_lanes(BOTTOM)};
    size_t start = 0;
    for (; start + LANES <= pair.run.count; start += LANES)
        add_gaps(&sums, pair, load_gaps(pair, start, true), scale);
    if (start < pair.run.count)
        add_gaps(&sums, pair, load_gaps(pair, start, false), scale);
    result->count += count_of(pair.run, sums.counts);
    result->changed += sum_tallies(sums.changed);
    if (!IS_REAL) {
        result->largest = GREATER(result->largest, (double)highest_lane(sums.largest) - BOTTOM);
        result->integer.sum += sum_of(&sums.powers);
        result->integer.squares += squares_of(&sums.powers);
        return;
    }
    for (size_t lane = 0; lane < F64_LANES; lane++)
        result->largest = GREATER(result->largest, sums.real_largest[lane] + 0);
    result->real.sum += sum_doubles(sums.sums);
    result->real.squares += sum_doubles(sums.squares);
}

static struct changes changes(const struct changes_task *task, struct span span) {
    struct pair pair = {run_of(span), (const sample *)task->reference + span.start, task->tolerance,
                        IS_REAL ? 0 : (bits)fmin(task->tolerance, (bits)-1)};
    double scale = SAMPLE_TYPE == SAMPLE_F64 ? task->scale : 1;
    struct changes result = {0};
    for (size_t start = 0; start < span.count; start += BLOCK) {
        struct pair block = pair;
        block.run = part_of(pair.run, start, BLOCK);
        block.reference += start;
        if (block.run.mask) {
            add_block(block, scale, &result);
        } else {
            block.run = unmasked(block.run);
            add_block(block, scale, &result);
        }
    }
    if (result.changed)
        find_box(&pair, span, &result);
    return result;
}
