// Walks the Huffman codes and keeps no values, so one look-up can pass over several coefficients.
// Each look-up waits for the one before, so four parts of the scan are walked in turn.
#include "compute/decode/jpeg_scan.h"

#include <string.h>

enum { WINDOW_BITS = 11, LONGEST_CODE = 16, LARGEST_DC_BITS = 11, LARGEST_AC_BITS = 10 };

enum { LONGEST_STEP = LONGEST_CODE + LARGEST_DC_BITS, OVERRUN_BYTES = 16 };
enum { STREAMS = 4, LONGEST_RUN_UP = 1 << 15 };

// Values of a step's `advance`. A step of several symbols adds END_OF_BLOCK to its coefficients.
enum { UNKNOWN = 127, END_OF_BLOCK = 128 };

struct step {
    uint8_t bits;    // Of the codes and of the values after them.
    uint8_t advance; // Coefficients passed.
};

struct code_table {
    const JHUFF_TBL *codes; // NULL until the table is built.
    bool is_ac;
    struct step one[1 << WINDOW_BITS], several[1 << WINDOW_BITS];
};

// One of the blocks of a unit (an MCU).
struct block {
    const struct code_table *tables[2]; // DC and AC.
    const struct block *next[2];        // Itself, and the one after.
};

struct cursor {
    size_t place; // In bits.
    unsigned coefficient, blocks;
    const struct block *block;
};

struct scan {
    struct code_table dc[2], ac[2];
    struct block blocks[D_MAX_BLOCKS_IN_MCU];
    unsigned block_count;
    size_t unit_count;
    uint8_t *data; // Without markers and stuffed zeros.
    bool is_flawed;
};

static struct step symbol_step(bool is_ac, unsigned length, unsigned symbol) {
    unsigned zeros = is_ac ? symbol >> 4 : 0, bits = is_ac ? symbol & 15 : symbol;
    if (is_ac && !symbol)
        return (struct step){length, END_OF_BLOCK};
    if (bits > (is_ac ? LARGEST_AC_BITS : LARGEST_DC_BITS) || (is_ac && !bits && zeros != 15))
        return (struct step){0, UNKNOWN};
    return (struct step){length + bits, zeros + 1};
}

// The symbol at the top of `bits`. The codes of each length count on from those before, doubled.
static struct step search_symbol(const struct code_table *table, uint64_t bits) {
    unsigned first = 0, index = 0;
    for (unsigned length = 1; length <= LONGEST_CODE; length++) {
        unsigned code = (unsigned)(bits >> (64 - length)), count = table->codes->bits[length];
        if (code - first < count)
            return symbol_step(table->is_ac, length, table->codes->huffval[index + code - first]);
        index += count;
        first = (first + count) * 2;
    }
    return (struct step){0, UNKNOWN};
}

// Joins the symbols whose codes lie in a window. The last one's value may lie beyond it.
static struct step join_symbols(const struct code_table *table, const uint8_t *code_lengths,
                                unsigned window) {
    struct step step = table->one[window];
    while (step.advance < DCTSIZE2 && step.bits < WINDOW_BITS) {
        unsigned rest = (window << step.bits) % (1 << WINDOW_BITS);
        struct step next = table->one[rest];
        if (next.advance == UNKNOWN || step.bits + code_lengths[rest] > WINDOW_BITS)
            break;
        step = (struct step){step.bits + next.bits, step.advance + next.advance};
    }
    return step;
}

static bool build_table(struct code_table *table, const JHUFF_TBL *codes, bool is_ac) {
    if (table->codes || !codes)
        return codes;
    table->codes = codes;
    table->is_ac = is_ac;
    uint8_t code_lengths[1 << WINDOW_BITS] = {0};
    unsigned code = 0, index = 0, window = 0;
    for (unsigned length = 1; length <= LONGEST_CODE; length++) {
        code = code * 2 + codes->bits[length];
        if (code >= 1U << length)
            return false;
        for (unsigned count = codes->bits[length]; count--; index++) {
            struct step step = symbol_step(is_ac, length, codes->huffval[index]);
            if (!is_ac && step.advance == UNKNOWN)
                return false;
            for (unsigned copies = (1 << WINDOW_BITS) >> length; copies--;) {
                code_lengths[window] = length;
                table->one[window++] = step;
            }
        }
    }
    while (window < 1 << WINDOW_BITS)
        table->one[window++] = (struct step){0, UNKNOWN};
    for (window = 0; window < 1 << WINDOW_BITS; window++)
        table->several[window] =
            is_ac ? join_symbols(table, code_lengths, window) : table->one[window];
    return true;
}

static bool plan_scan(const struct jpeg_decompress_struct *jpeg, struct scan *scan) {
    if (jpeg->progressive_mode || jpeg->arith_code || jpeg->comps_in_scan != jpeg->num_components ||
        jpeg->Ss || jpeg->Se != DCTSIZE2 - 1 || jpeg->Ah || jpeg->Al)
        return false;
    for (int index = 0; index < jpeg->comps_in_scan; index++) {
        const jpeg_component_info *component = jpeg->cur_comp_info[index];
        int dc = component->dc_tbl_no, ac = component->ac_tbl_no;
        unsigned blocks = component->h_samp_factor * component->v_samp_factor;
        if (component->component_index != index || dc > 1 || ac > 1 ||
            component->quant_tbl_no >= NUM_QUANT_TBLS ||
            !jpeg->quant_tbl_ptrs[component->quant_tbl_no] ||
            scan->block_count + blocks > (jpeg->num_components > 1 ? D_MAX_BLOCKS_IN_MCU : 1) ||
            !build_table(&scan->dc[dc], jpeg->dc_huff_tbl_ptrs[dc], false) ||
            !build_table(&scan->ac[ac], jpeg->ac_huff_tbl_ptrs[ac], true))
            return false;
        for (; blocks--; scan->block_count++) {
            struct block *block = &scan->blocks[scan->block_count];
            *block = (struct block){{&scan->dc[dc], &scan->ac[ac]}, {block, block + 1}};
        }
    }
    scan->blocks[scan->block_count - 1].next[1] = scan->blocks;
    scan->unit_count = divide_up(jpeg->image_width, DCTSIZE * jpeg->max_h_samp_factor) *
                       divide_up(jpeg->image_height, DCTSIZE * jpeg->max_v_samp_factor);
    return true;
}

// The top 57 bits or more are those from `place` on.
static inline uint64_t bits_at(const uint8_t *data, size_t place) {
    uint64_t word;
    memcpy(&word, data + place / 8, sizeof word);
    return __builtin_bswap64(word) << place % 8;
}

// For a long code, or near the end of a block. A flaw passes one bit.
SHARED_RARELY struct step careful_step(const struct code_table *table, uint64_t bits,
                                       unsigned coefficient, bool *is_flawed) {
    struct step step = table->one[bits >> (64 - WINDOW_BITS)];
    if (step.advance == UNKNOWN)
        step = search_symbol(table, bits);
    if (coefficient + step.advance % END_OF_BLOCK <= DCTSIZE2)
        return step;
    *is_flawed = true;
    return (struct step){1, END_OF_BLOCK};
}

// Where blocks end cannot be predicted, so that takes no branch.
SHARED void advance(struct scan *scan, struct cursor *cursor) {
    uint64_t bits = bits_at(scan->data, cursor->place);
    const struct code_table *table = cursor->block->tables[cursor->coefficient != 0];
    struct step step = table->several[bits >> (64 - WINDOW_BITS)];
    if (cursor->coefficient + step.advance % END_OF_BLOCK >= DCTSIZE2)
        step = careful_step(table, bits, cursor->coefficient, &scan->is_flawed);
    unsigned coefficient = cursor->coefficient + step.advance, ends = coefficient >= DCTSIZE2;
    cursor->place += step.bits;
    cursor->coefficient = coefficient & (ends - 1);
    cursor->block = cursor->block->next[ends];
    cursor->blocks += ends;
}

static bool is_between_units(const struct scan *scan, const struct cursor *cursor) {
    return !cursor->coefficient && cursor->block == scan->blocks;
}

// A last byte is filled up with ones, which are no code.
static bool is_at_end(const struct scan *scan, const struct cursor *cursor, size_t end) {
    size_t left = end - cursor->place;
    return left < 8 && is_between_units(scan, cursor) &&
           !(~bits_at(scan->data, cursor->place) >> 56 >> (8 - left));
}

// Takes each cursor to its end, or else the scan is flawed.
static void walk(struct scan *scan, struct cursor cursors[STREAMS], const size_t ends[STREAMS]) {
    struct cursor first = cursors[0], second = cursors[1], third = cursors[2], fourth = cursors[3];
    while (!scan->is_flawed) {
        size_t left = LESSER(LESSER(ends[0] - first.place, ends[1] - second.place),
                             LESSER(ends[2] - third.place, ends[3] - fourth.place));
        if (left < 2 * LONGEST_STEP)
            break;
        for (size_t steps = left / LONGEST_STEP - 1; steps; steps--) {
            advance(scan, &first);
            advance(scan, &second);
            advance(scan, &third);
            advance(scan, &fourth);
        }
    }
    cursors[0] = first, cursors[1] = second, cursors[2] = third, cursors[3] = fourth;
    for (size_t index = 0; index < STREAMS; index++) {
        struct cursor cursor = cursors[index];
        while (!scan->is_flawed && !is_at_end(scan, &cursor, ends[index])) {
            advance(scan, &cursor);
            scan->is_flawed |= cursor.place > ends[index];
        }
        cursors[index] = cursor;
    }
}

static struct cursor cursor_at(const struct scan *scan, size_t place) {
    return (struct cursor){place, .block = scan->blocks};
}

// A walk that starts anywhere soon falls into step with the true one, so this is most likely the
// start of a unit.
static size_t guess_unit(struct scan *scan, size_t place, size_t run_up) {
    struct cursor cursor = cursor_at(scan, place - run_up);
    while (cursor.place < place + (is_between_units(scan, &cursor) ? 0 : run_up))
        advance(scan, &cursor);
    return cursor.place;
}

// Whether the bits up to `end` hold all blocks. False may also mean a wrong guess, which shows when
// one part does not end where the next began.
static bool walk_in_parts(struct scan *scan, size_t end) {
    size_t part = end / STREAMS, run_up = LESSER(LONGEST_RUN_UP, part / 2);
    if (run_up < LONGEST_STEP)
        return false;
    struct cursor cursors[STREAMS];
    size_t ends[STREAMS], blocks = 0;
    for (size_t index = 0; index < STREAMS; index++) {
        cursors[index] = cursor_at(scan, index ? ends[index - 1] : 0);
        ends[index] = index + 1 < STREAMS ? guess_unit(scan, part * (index + 1), run_up) : end;
    }
    scan->is_flawed = false;
    walk(scan, cursors, ends);
    bool joins = !scan->is_flawed;
    for (size_t index = 0; index < STREAMS; index++) {
        joins &= index + 1 == STREAMS || cursors[index].place == ends[index];
        blocks += cursors[index].blocks;
    }
    scan->is_flawed = false;
    return joins && blocks == scan->unit_count * scan->block_count;
}

// Appends up to the next marker, without the zero that follows each 0xff. Returns the marker's
// second byte, or NULL.
static const uint8_t *unstuff(const uint8_t *from, const uint8_t *end, uint8_t *to, size_t *size) {
    for (const uint8_t *found; (found = memchr(from, 0xff, end - from)) && found + 1 < end;
         from = found + 2) {
        memcpy(to + *size, from, found + 1 - from);
        *size += found - from;
        if (found[1])
            return found + 1;
        ++*size;
    }
    return NULL;
}

// Walks up to STREAMS restart intervals at once. The streams that are left over are empty.
static const uint8_t *walk_intervals(const struct jpeg_decompress_struct *jpeg, struct scan *scan) {
    const uint8_t *next = jpeg->src->next_input_byte, *end = next + jpeg->src->bytes_in_buffer;
    size_t interval = jpeg->restart_interval ? jpeg->restart_interval : scan->unit_count;
    for (size_t left = scan->unit_count, restarts = 0; left;) {
        struct cursor cursors[STREAMS];
        size_t ends[STREAMS], units[STREAMS], size = 0;
        for (size_t index = 0; index < STREAMS; index++) {
            cursors[index] = cursor_at(scan, size * 8);
            units[index] = LESSER(left, interval);
            left -= units[index];
            if (units[index] && (!(next = unstuff(next, end, scan->data, &size)) ||
                                 *next++ != (left ? JPEG_RST0 + restarts++ % 8 : JPEG_EOI)))
                return NULL;
            ends[index] = size * 8;
        }
        memset(scan->data + size, 0, OVERRUN_BYTES);
        if (units[0] == scan->unit_count && walk_in_parts(scan, ends[0]))
            break;
        walk(scan, cursors, ends);
        for (size_t index = 0; index < STREAMS; index++)
            if (scan->is_flawed || cursors[index].blocks != units[index] * scan->block_count)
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
