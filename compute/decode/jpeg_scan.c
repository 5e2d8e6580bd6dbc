// Walks the Huffman codes and keeps no values, so one look-up can pass over several coefficients.
#include "compute/decode/jpeg_scan.h"

#include <string.h>

enum { WINDOW_BITS = 11, LONGEST_CODE = 16, LARGEST_DC_BITS = 11, LARGEST_AC_BITS = 10 };

// The walk checks its place once a block, and a block is shorter than this.
enum { OVERRUN_BYTES = 512 };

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

struct scan {
    struct code_table dc[2], ac[2];
    const struct code_table *blocks[D_MAX_BLOCKS_IN_MCU][2]; // DC and AC, for each block of a unit.
    unsigned block_count;
    size_t unit_count;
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
    for (window = 0; is_ac && window < 1 << WINDOW_BITS; window++)
        table->several[window] = join_symbols(table, code_lengths, window);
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
            scan->blocks[scan->block_count][0] = &scan->dc[dc];
            scan->blocks[scan->block_count][1] = &scan->ac[ac];
        }
    }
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

static inline struct step next_symbol(const struct code_table *table, uint64_t bits) {
    struct step step = table->one[bits >> (64 - WINDOW_BITS)];
    return step.advance == UNKNOWN ? search_symbol(table, bits) : step;
}

// Returns the place after the block, or SIZE_MAX.
static inline size_t walk_block(const struct code_table *dc, const struct code_table *ac,
                                const uint8_t *data, size_t place) {
    uint64_t bits = bits_at(data, place);
    struct step step = next_symbol(dc, bits);
    unsigned coefficient = step.advance;
    while (coefficient < DCTSIZE2) {
        // No step is longer than 27 bits, so the load is for the step after next, and its latency
        // is hidden.
        uint64_t ahead = bits << step.bits;
        place += step.bits;
        bits = bits_at(data, place);
        step = ac->several[ahead >> (64 - WINDOW_BITS)];
        if (coefficient + step.advance % END_OF_BLOCK >= DCTSIZE2) {
            step = next_symbol(ac, ahead);
            if (coefficient + step.advance % END_OF_BLOCK > DCTSIZE2)
                return SIZE_MAX;
        }
        coefficient += step.advance;
    }
    return step.advance == UNKNOWN ? SIZE_MAX : place + step.bits;
}

// Whether that many units end in the last byte.
static bool walk_units(const struct scan *scan, const uint8_t *data, size_t size, size_t units) {
    size_t place = 0;
    while (units--)
        for (unsigned block = 0; block < scan->block_count; block++) {
            place = walk_block(scan->blocks[block][0], scan->blocks[block][1], data, place);
            if (place > size * 8)
                return false;
        }
    return divide_up(place, 8) == size;
}

// Copies up to the next marker, without the zero that follows each 0xff. Returns the marker's
// second byte, or NULL.
static const uint8_t *unstuff(const uint8_t *from, const uint8_t *end, uint8_t *to, size_t *size) {
    *size = 0;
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

static const uint8_t *walk_intervals(const struct jpeg_decompress_struct *jpeg,
                                     const struct scan *scan, uint8_t *data) {
    const uint8_t *next = jpeg->src->next_input_byte, *end = next + jpeg->src->bytes_in_buffer;
    for (size_t left = scan->unit_count, interval = 0; left; interval++) {
        size_t size, units = jpeg->restart_interval ? LESSER(left, jpeg->restart_interval) : left;
        left -= units;
        const uint8_t *marker = unstuff(next, end, data, &size);
        if (!marker || *marker != (left ? JPEG_RST0 + interval % 8 : JPEG_EOI))
            return NULL;
        memset(data + size, 0, OVERRUN_BYTES);
        if (!walk_units(scan, data, size, units))
            return NULL;
        next = marker + 1;
    }
    return next;
}

const uint8_t *jpeg_flawless_end(const struct jpeg_decompress_struct *jpeg, struct pool *pool) {
    struct scan scan = {0};
    struct buffer copy;
    if (!plan_scan(jpeg, &scan) ||
        !pool_acquire(pool, jpeg->src->bytes_in_buffer + OVERRUN_BYTES, &copy, &(struct error){0}))
        return NULL;
    const uint8_t *end = walk_intervals(jpeg, &scan, copy.data);
    buffer_release(&copy);
    return end;
}
