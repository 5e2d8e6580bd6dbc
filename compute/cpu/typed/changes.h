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
static size_t first_change(struct pair pair, size_t from) {
    for (; from < pair.run.count; from += LANES) {
        struct gaps gaps = load_gaps(pair, from, from + LANES <= pair.run.count);
        if (!any_changed(pair, gaps))
            continue;
        size_t lane = 0;
        while (lane < LANES - 1 && !is_changed(pair, gaps, lane))
            lane++;
        return from + lane;
    }
    return pair.run.count;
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

// Widens the box to the changes of a pair that begins at index `start` of its plane.
static void widen_box(struct pair pair, uint32_t start, uint32_t width, struct changes *box) {
    uint32_t last = (uint32_t)last_change(pair, pair.run.count), x = (start + last) % width;
    box->bottom = (start + last) / width;
    box->left = LESSER(box->left, x);
    box->right = GREATER(box->right, x);
    for (uint32_t at = 0; box->top > box->bottom || box->left > 0 || box->right < width - 1;) {
        at = (uint32_t)first_change(pair, at);
        box->top = LESSER(box->top, (start + at) / width);
        if (at >= last)
            return;
        x = (start + at) % width;
        box->left = LESSER(box->left, x);
        if (x > box->right)
            box->right = x + (uint32_t)last_change(pair, LESSER(at + width - x, last + 1)) - at;
        at += box->right - x + 1;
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

SHARED struct changes sum_block(struct pair pair, double scale) {
    struct gap_sums sums = {.largest = all_lanes(BOTTOM)};
    size_t start = 0;
    for (; start + LANES <= pair.run.count; start += LANES)
        add_gaps(&sums, pair, load_gaps(pair, start, true), scale);
    if (start < pair.run.count)
        add_gaps(&sums, pair, load_gaps(pair, start, false), scale);
    struct changes result = {.count = count_of(pair.run, sums.counts),
                             .changed = sum_tallies(sums.changed)};
    if (!IS_REAL) {
        result.largest = (double)highest_lane(sums.largest) - BOTTOM;
        result.integer.sum = sum_of(&sums.powers);
        result.integer.squares = squares_of(&sums.powers);
        return result;
    }
    for (size_t lane = 0; lane < F64_LANES; lane++)
        result.largest = GREATER(result.largest, sums.real_largest[lane] + 0);
    result.real.sum = sum_doubles(sums.sums);
    result.real.squares = sum_doubles(sums.squares);
    return result;
}

SHARED struct changes changes_of(const struct changes_task *task, struct span span,
                                 bool is_masked) {
    struct joined joined[2];
    struct pair block = {.tolerance = task->tolerance,
                         .whole_tolerance = IS_REAL ? 0 : (bits)fmin(task->tolerance, (bits)-1)};
    double scale = SAMPLE_TYPE == SAMPLE_F64 ? task->scale : 1;
    struct changes total = {0}, box = {.left = UINT32_MAX, .top = UINT32_MAX};
    for (uint32_t start = 0; start < span.count; start += block.run.count) {
        struct run reference = summed_block_of(
            (struct span){&task->reference, span.start, span.count}, start, false, &joined[0]);
        block.run =
            part_of(summed_block_of(span, start, is_masked, &joined[1]), 0, reference.count);
        block.reference = reference.samples;
        struct changes own = sum_block(block, scale);
        if (own.changed)
            widen_box(block, span.start + start, span.plane->width, &box);
        total = changes_merge(total, own, IS_REAL);
    }
    total.left = box.left, total.right = box.right;
    total.top = box.top, total.bottom = box.bottom;
    return total;
}

static struct changes changes(const struct changes_task *task, struct span span) {
    return span.plane->mask ? changes_of(task, span, true) : changes_of(task, span, false);
}
