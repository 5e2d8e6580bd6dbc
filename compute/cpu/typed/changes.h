// The sums are vectorised over the span. The box is then widened only from the parts of each row
// that lie outside it so far.
#include "compute/cpu/typed/sample.h"

struct pair {
    const sample *samples, *reference;
    const uint8_t *mask;
    double tolerance;
    bits whole_tolerance;
};

SHARED bits pair_counts(struct pair pair, size_t index) {
    return counts_at(pair.samples, pair.mask, index) & counts_at(pair.reference, NULL, index);
}

SHARED bits integer_gap(struct pair pair, size_t index) {
    sample a = pair.samples[index], b = pair.reference[index];
    return (bits)((bits)GREATER(a, b) - (bits)LESSER(a, b)) & pair_counts(pair, index);
}

SHARED double real_gap(struct pair pair, size_t index, double scale) {
    bits keep = pair_counts(pair, index);
    return scaled_gap((double)sample_or(pair.samples[index], keep, 0),
                      (double)sample_or(pair.reference[index], keep, 0), scale);
}

SHARED bool is_changed(struct pair pair, size_t index) {
    return IS_REAL ? real_gap(pair, index, 1) > pair.tolerance
                   : integer_gap(pair, index) > pair.whole_tolerance;
}

SHARED bool any_changed(struct pair pair, size_t from, size_t to) {
    bits any = 0;
    for (size_t index = from; index < to; index++)
        any |= is_changed(pair, index);
    return any;
}

SHARED void find_box(struct pair pair, struct span span, struct changes *box) {
    uint32_t width = span.plane->width, end = span.start + span.count;
    box->left = box->top = UINT32_MAX;
    for (uint32_t y = span.start / width; y * width < end; y++) {
        uint32_t row = y * width, from = GREATER(row, span.start), to = LESSER(row + width, end);
        if (!any_changed(pair, from, to))
            continue;
        box->top = LESSER(box->top, y);
        box->bottom = y;
        if (any_changed(pair, from, row + LESSER(box->left, to - row))) {
            for (box->left = from - row; !is_changed(pair, row + box->left);)
                box->left++;
        }
        if (any_changed(pair, GREATER(from, row + box->right + 1), to)) {
            for (box->right = to - row - 1; !is_changed(pair, row + box->right);)
                box->right--;
        }
    }
}

SHARED void sum_integer_gaps(struct pair pair, size_t from, size_t to, struct changes *result) {
    typedef __typeof__(__builtin_choose_expr(sizeof(sample) <= 2, (uint32_t)0, (uint64_t)0)) total;
    typedef __typeof__(__builtin_choose_expr(sizeof(sample) == 1, (uint32_t)0,
                                             (uint64_t)0)) squares;
    total sum = 0;
    squares low = 0, high = 0;
    bits largest = 0;
    for (size_t index = from; index < to; index++) {
        bits gap = integer_gap(pair, index);
        total square = (total)gap * gap;
        largest = GREATER(largest, gap);
        sum += gap;
        low += (uint32_t)square;
        high += (squares)((uint64_t)square >> 32);
    }
    result->largest = (double)largest;
    result->integer.sum = sum;
    result->integer.squares = ((uint128)high << 32) + low;
}

SHARED void sum_real_gaps(struct pair pair, size_t from, size_t to, double scale,
                          struct changes *result) {
    double sum = 0, squares = 0;
    int64_t largest = 0; // The bits of doubles that are not negative sort as they do.
#pragma omp simd reduction(+ : sum, squares) reduction(max : largest)
    for (size_t index = from; index < to; index++) {
        double scaled = real_gap(pair, index, scale);
        int64_t gap = (int64_t)bits_of_double(real_gap(pair, index, 1));
        largest = GREATER(largest, gap);
        sum += scaled;
        squares += scaled * scaled;
    }
    memcpy(&result->largest, &largest, sizeof largest);
    result->real.sum = sum;
    result->real.squares = squares;
}

SHARED struct changes changes_of(const struct changes_task *task, struct span span,
                                 const uint8_t *mask) {
    struct pair pair = {task->plane.samples, task->reference, mask, task->tolerance,
                        IS_REAL ? 0 : (bits)fmin(task->tolerance, (bits)-1)};
    size_t from = span.start, to = from + span.count;
    struct changes result = {0};
    if (IS_REAL)
        sum_real_gaps(pair, from, to, task->scale, &result);
    else
        sum_integer_gaps(pair, from, to, &result);
    uint32_t count = mask || IS_REAL ? 0 : span.count, changed = 0;
    for (size_t index = from; (mask || IS_REAL) && index < to; index++)
        count += pair_counts(pair, index) & 1;
    result.count = count;
    if (result.largest <= task->tolerance)
        return result;
    for (size_t index = from; index < to; index++)
        changed += is_changed(pair, index);
    result.changed = changed;
    find_box(pair, span, &result);
    return result;
}

static struct changes changes(const struct changes_task *task, struct span span) {
    return task->plane.mask ? changes_of(task, span, task->plane.mask)
                            : changes_of(task, span, NULL);
}
