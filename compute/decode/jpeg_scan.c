// Walks the Huffman codes and keeps no values, so one look-up can pass over several coefficients.
// Each look-up waits for the one before, so several parts of the scan are walked in turn.
#include "compute/decode/jpeg_scan.h"

#include "compute/decode/jpeg_steps.h"

enum { STREAMS = 4, LONGEST_RUN_UP = 1 << 15, OVERRUN_BYTES = 16 };

// A stride is the steps that one load of bits is enough for. Units are counted between runs.
enum { STRIDE_STEPS = 3, LONGEST_STRIDE = STRIDE_STEPS * LONGEST_SYMBOL, RUN_STRIDES = 32 };
_Static_assert(STRIDE_STEPS *LONGEST_STEP <= BITS_MASK, "A stride's bits are counted in a step.");

// Those of a unit (an MCU), repeated as far as a run can go.
enum { LISTED_STAGES = 2 * (D_MAX_BLOCKS_IN_MCU + RUN_STRIDES * STRIDE_STEPS) };

struct scan {
    struct code_table dc[2], ac[2];
    uint16_t from_dc[2][2][WINDOWS], from_ac[2][WINDOWS];

    // For each stage.
    const struct code_table *tables[LISTED_STAGES];
    const uint16_t *steps[LISTED_STAGES];
    uint32_t kept[LISTED_STAGES]; // A mask that clears the coefficients where a block begins.

    unsigned unit_stages;
    size_t unit_count;
    uint8_t *data; // Without markers and stuffed zeros.
    bool is_flawed;
};

struct cursor {
    size_t place, end; // In bits.
    size_t units;
    uint32_t steps; // The sum of those in this unit, but for their bits.
};

static bool build_tables(const struct jpeg_decompress_struct *jpeg, struct scan *scan, int dc,
                         int ac) {
    if (!jpeg->dc_huff_tbl_ptrs[dc] || !jpeg->ac_huff_tbl_ptrs[ac])
        return false;
    if (!scan->dc[dc].codes && !build_code_table(&scan->dc[dc], jpeg->dc_huff_tbl_ptrs[dc], false))
        return false;
    if (!scan->ac[ac].codes) {
        if (!build_code_table(&scan->ac[ac], jpeg->ac_huff_tbl_ptrs[ac], true))
            return false;
        join_steps(scan->from_ac[ac], &scan->ac[ac], &scan->ac[ac]);
    }
    if (!scan->from_dc[dc][ac][0])
        join_steps(scan->from_dc[dc][ac], &scan->dc[dc], &scan->ac[ac]);
    return true;
}

static bool plan_scan(const struct jpeg_decompress_struct *jpeg, struct scan *scan) {
    if (jpeg->progressive_mode || jpeg->arith_code || jpeg->comps_in_scan != jpeg->num_components ||
        jpeg->Ss || jpeg->Se != DCTSIZE2 - 1 || jpeg->Ah || jpeg->Al)
        return false;
    const jpeg_component_info *owners[D_MAX_BLOCKS_IN_MCU];
    unsigned block_count = 0;
    for (int index = 0; index < jpeg->comps_in_scan; index++) {
        const jpeg_component_info *component = jpeg->cur_comp_info[index];
        int dc = component->dc_tbl_no, ac = component->ac_tbl_no;
        unsigned blocks = component->h_samp_factor * component->v_samp_factor;
        if (component->component_index != index || dc > 1 || ac > 1 ||
            component->quant_tbl_no >= NUM_QUANT_TBLS ||
            !jpeg->quant_tbl_ptrs[component->quant_tbl_no] ||
            block_count + blocks > (jpeg->num_components > 1 ? D_MAX_BLOCKS_IN_MCU : 1) ||
            !build_tables(jpeg, scan, dc, ac))
            return false;
        while (blocks--)
            owners[block_count++] = component;
    }
    for (unsigned stage = 0; block_count && stage < LISTED_STAGES; stage++) {
        const jpeg_component_info *owner = owners[stage / 2 % block_count];
        int dc = owner->dc_tbl_no, ac = owner->ac_tbl_no;
        bool is_ac = stage % 2;
        scan->tables[stage] = is_ac ? &scan->ac[ac] : &scan->dc[dc];
        scan->steps[stage] = is_ac ? scan->from_ac[ac] : scan->from_dc[dc][ac];
        scan->kept[stage] = is_ac ? UINT32_MAX : ~(uint32_t)COEFFICIENTS_MASK;
    }
    scan->unit_stages = 2 * block_count;
    scan->unit_count = divide_up(jpeg->image_width, DCTSIZE * jpeg->max_h_samp_factor) *
                       divide_up(jpeg->image_height, DCTSIZE * jpeg->max_v_samp_factor);
    return block_count;
}

SHARED uint32_t move_on(struct cursor *cursor, uint32_t steps) {
    cursor->place += steps & BITS_MASK;
    return steps & ~BITS_MASK;
}

// One symbol, for a long code or near a block's last coefficient. A flaw passes one bit.
SHARED_RARELY uint32_t step_with_care(struct scan *scan, struct cursor *cursor, uint32_t steps) {
    steps = move_on(cursor, steps);
    unsigned step =
        find_symbol(scan->tables[steps / ONE_STAGE], bits_at(scan->data, cursor->place)).step;
    unsigned coefficients = ((steps + step) & COEFFICIENTS_MASK) / ONE_COEFFICIENT;
    if (coefficients > DCTSIZE2) {
        scan->is_flawed = true;
        step = 1 + ONE_STAGE;
    }
    return move_on(cursor, steps + step + (coefficients == DCTSIZE2 ? ONE_STAGE : 0));
}

// Where blocks end cannot be predicted, so that takes no branch.
SHARED uint32_t take_step(struct scan *scan, struct cursor *cursor, uint32_t steps,
                          uint64_t *bits) {
    size_t stage = steps / ONE_STAGE;
    uint32_t step = scan->steps[stage][*bits >> (64 - WINDOW_BITS)];
    steps = (steps & scan->kept[stage]) + step;
    *bits <<= step & BITS_MASK;
    if (__builtin_expect(steps & COEFFICIENTS_MASK & -(DCTSIZE2 * ONE_COEFFICIENT), 0)) {
        steps = step_with_care(scan, cursor, steps - step);
        *bits = bits_at(scan->data, cursor->place);
    }
    return steps;
}

static void count_units(const struct scan *scan, struct cursor *cursor, uint32_t steps) {
    cursor->units += steps / ONE_STAGE / scan->unit_stages;
    cursor->steps = steps % (scan->unit_stages * ONE_STAGE);
}

// Takes `count` cursors on in turn, until one of them is near its end or has met a flaw.
SHARED void run(struct scan *scan, struct cursor *cursors, size_t count) {
    while (!scan->is_flawed) {
        size_t strides = RUN_STRIDES;
        uint32_t steps[STREAMS];
        uint64_t bits[STREAMS];
        for (size_t index = 0; index < count; index++) {
            strides = LESSER(strides, (cursors[index].end - cursors[index].place) / LONGEST_STRIDE);
            steps[index] = cursors[index].steps;
        }
        if (!strides)
            return;
        while (strides--) {
            for (size_t index = 0; index < count; index++)
                bits[index] = bits_at(scan->data, cursors[index].place);
#pragma GCC unroll 12
            for (size_t turn = 0; turn < STRIDE_STEPS * count; turn++) {
                size_t index = turn % count;
                steps[index] = take_step(scan, &cursors[index], steps[index], &bits[index]);
            }
            for (size_t index = 0; index < count; index++)
                steps[index] = move_on(&cursors[index], steps[index]);
        }
        for (size_t index = 0; index < count; index++)
            count_units(scan, &cursors[index], steps[index]);
    }
}

static void run_together(struct scan *scan, struct cursor cursors[STREAMS]) {
    run(scan, cursors, STREAMS);
}

static void advance(struct scan *scan, struct cursor *cursor) {
    uint64_t bits = bits_at(scan->data, cursor->place);
    cursor->steps = move_on(cursor, take_step(scan, cursor, cursor->steps, &bits));
    if (cursor->steps / ONE_STAGE == scan->unit_stages)
        count_units(scan, cursor, cursor->steps);
}

static bool is_between_units(const struct cursor *cursor) {
    return cursor->steps < ONE_STAGE;
}

// A last byte is filled up with ones, which are no code.
static bool is_at_end(const struct scan *scan, const struct cursor *cursor) {
    size_t left = cursor->end - cursor->place;
    return left < 8 && is_between_units(cursor) &&
           !(~bits_at(scan->data, cursor->place) >> 56 >> (8 - left));
}

// Whether each cursor comes to its end between units, with no flaw on the way.
static bool walk(struct scan *scan, struct cursor cursors[STREAMS]) {
    scan->is_flawed = false;
    run_together(scan, cursors);
    for (struct cursor *cursor = cursors; cursor < cursors + STREAMS; cursor++) {
        run(scan, cursor, 1);
        while (!scan->is_flawed && !is_at_end(scan, cursor)) {
            advance(scan, cursor);
            scan->is_flawed |= cursor->place > cursor->end;
        }
    }
    return !scan->is_flawed;
}

// A walk that starts anywhere soon falls into step with the true one, so after a run-up the next
// unit that it finds is most likely a true one.
static void guess_parts(struct scan *scan, size_t end, struct cursor parts[STREAMS]) {
    size_t share = end / STREAMS, run_up = LESSER(LONGEST_RUN_UP, share / 2);
    struct cursor scouts[STREAMS];
    for (size_t index = 0; index < STREAMS; index++)
        scouts[index] = (struct cursor){share * (index + 1) - run_up, .end = share * (index + 1)};
    do {
        scan->is_flawed = false; // Flaws mean nothing to a walk that is out of step.
        run_together(scan, scouts);
    } while (scan->is_flawed);
    for (size_t index = 0; index < STREAMS; index++) {
        struct cursor *scout = &scouts[index];
        size_t limit = index + 1 < STREAMS ? scout->end + run_up : 0;
        while (scout->place < limit && (scout->place < scout->end || !is_between_units(scout)))
            advance(scan, scout);
        parts[index] = (struct cursor){index ? parts[index - 1].end : 0,
                                       .end = index + 1 < STREAMS ? scout->place : end};
    }
}

// Whether the bits up to `end` hold all units. False may also mean a wrong guess, which shows when
// one part does not end where the next began.
static bool walk_in_parts(struct scan *scan, size_t end) {
    if (end < 2 * STREAMS * LONGEST_STRIDE)
        return false;
    struct cursor parts[STREAMS];
    guess_parts(scan, end, parts);
    bool joins = walk(scan, parts);
    size_t units = 0;
    for (size_t index = 0; index < STREAMS; index++) {
        joins &= index + 1 == STREAMS || parts[index].place == parts[index].end;
        units += parts[index].units;
    }
    return joins && units == scan->unit_count;
}

// Walks up to STREAMS restart intervals at once. The streams that are left over are empty.
static const uint8_t *walk_intervals(const struct jpeg_decompress_struct *jpeg, struct scan *scan) {
    const uint8_t *next = jpeg->src->next_input_byte, *end = next + jpeg->src->bytes_in_buffer;
    size_t interval = jpeg->restart_interval ? jpeg->restart_interval : scan->unit_count;
    for (size_t left = scan->unit_count, restarts = 0; left;) {
        struct cursor cursors[STREAMS];
        size_t units[STREAMS], size = 0;
        for (size_t index = 0; index < STREAMS; index++) {
            cursors[index] = (struct cursor){.place = size * 8};
            units[index] = LESSER(left, interval);
            left -= units[index];
            if (units[index]) {
                next = unstuff(next, end, scan->data, &size);
                if (end - next < 2 || next[1] != (left ? JPEG_RST0 + restarts++ % 8 : JPEG_EOI))
                    return NULL;
                next += 2;
            }
            cursors[index].end = size * 8;
        }
        memset(scan->data + size, 0, OVERRUN_BYTES);
        if (units[0] == scan->unit_count && walk_in_parts(scan, cursors[0].end))
            break;
        if (!walk(scan, cursors))
            return NULL;
        for (size_t index = 0; index < STREAMS; index++)
            if (cursors[index].units != units[index])
                return NULL;
    }
    return next;
}

const uint8_t *jpeg_flawless_end(const struct jpeg_decompress_struct *jpeg, struct pool *pool) {
    struct scan scan = {0};
    struct buffer copy;
    if (!plan_scan(jpeg, &scan) ||
        !pool_acquire(pool, jpeg->src->bytes_in_buffer + OVERRUN_BYTES, &copy, &(struct error){0}))
        return NULL;
    scan.data = copy.data;
    const uint8_t *end = walk_intervals(jpeg, &scan);
    buffer_release(&copy);
    return end;
}
