// Each look-up waits for the one before, so one gives two coefficients where it can. It needs only
// the code and the sign of the second: its value is then the bits that were read plus a constant.
#include "compute/decode/jpeg_blocks.h"

#include <jerror.h>
#include <jpegint.h>

#include "compute/decode/jpeg_steps.h"

// A unit is an MCU. Its last look-ups load a few words more than they use.
enum {
    STORE_BYTES = 16 << 10,
    UNIT_BYTES = D_MAX_BLOCKS_IN_MCU * DCTSIZE2 * LONGEST_SYMBOL / 8 + 32
};

enum { DC_BITS = 8, AC_BITS = 10, LAST = DCTSIZE2 - 1, TABLES = 2 };

// The look-ups that one refill of the bits is enough for.
enum { FULL_BITS = 56, TURNS = 3, LONGEST_PAIR = FULL_BITS / TURNS };

// One symbol or two. Their places count from that of the coefficient before them. Where a window
// tells too little, the length is 0 and the second place is past the block.
struct pair {
    uint8_t length; // In bits.
    bool ends_block;
    uint8_t first_place, second_place;
    int16_t first_value;
    uint16_t addend; // To the bits, for the second value.
};

struct tables {
    struct code_table codes;
    struct pair pairs[1 << AC_BITS];
};

// The top `count` bits of `bits` are the next ones, and those at `next` follow them.
struct bit_reader {
    uint64_t bits;
    size_t count;
    const uint8_t *next;
};

// How one block of a unit is read.
struct seat {
    const struct tables *dc, *ac;
    int *level; // Its component's last DC coefficient.
};

struct block_reader {
    struct jpeg_entropy_decoder hooks;
    struct tables dc[TABLES], ac[TABLES];
    uint8_t natural[DCTSIZE2]; // Where each coefficient of the zigzag order lies in a block.
    struct seat seats[D_MAX_BLOCKS_IN_MCU];
    int levels[MAX_COMPS_IN_SCAN];
    size_t units_left, interval_left;
    size_t place, size; // Of the store: the bits that have been read, and the bytes that it has.
    uint8_t store[STORE_BYTES + UNIT_BYTES];
};

// For a count of 1 or more.
SHARED uint64_t top_bits(uint64_t bits, unsigned count) {
    return bits >> (-count % 64);
}

SHARED unsigned length_of(struct symbol symbol) {
    return symbol.step & BITS_MASK;
}

// The end of a block counts as one more coefficient, of 0.
SHARED unsigned places_of(struct symbol symbol) {
    return GREATER((symbol.step & COEFFICIENTS_MASK) / ONE_COEFFICIENT, 1);
}

// A value whose first bit is 0 is negative, and counts up from the lowest of its size.
SHARED int value_of(struct symbol symbol, uint64_t bits) {
    int all = (1 << (length_of(symbol) - symbol.code_length)) - 1;
    int value = (int)top_bits(bits, length_of(symbol)) & all;
    return 2 * value > all ? value : value - all;
}

static bool is_told(struct symbol symbol, unsigned known_bits) {
    return symbol.step != NO_STEP &&
           LESSER(symbol.code_length + 1, length_of(symbol)) <= known_bits;
}

static struct pair pair_for(const struct code_table *codes, uint64_t bits, unsigned known_bits) {
    struct symbol first = find_symbol(codes, bits), second = first;
    if (!is_told(first, known_bits) || length_of(first) > LONGEST_PAIR)
        return (struct pair){.second_place = DCTSIZE2};
    unsigned start = 0, used = length_of(first);
    if (first.step < ONE_STAGE && used < known_bits) {
        struct symbol next = find_symbol(codes, bits << used);
        if (is_told(next, known_bits - used) && used + length_of(next) <= LONGEST_PAIR) {
            second = next;
            start = used;
        }
    }
    unsigned length = start + length_of(second);
    return (struct pair){length,
                         second.step >= ONE_STAGE,
                         places_of(first),
                         (start ? places_of(first) : 0) + places_of(second),
                         (int16_t)value_of(first, bits),
                         value_of(second, bits << start) - top_bits(bits, length)};
}

static bool fill_tables(struct tables *tables, const JHUFF_TBL *codes, bool is_ac) {
    if (tables->codes.codes)
        return true;
    if (!build_code_table(&tables->codes, codes, is_ac))
        return false;
    unsigned known_bits = is_ac ? AC_BITS : DC_BITS;
    for (uint64_t window = 0; window < 1U << known_bits; window++)
        tables->pairs[window] = pair_for(&tables->codes, window << (64 - known_bits), known_bits);
    return true;
}

// Runs up and down the diagonals in turn.
static void fill_zigzag(uint8_t *natural) {
    for (int diagonal = 0; diagonal < 2 * DCTSIZE - 1; diagonal++) {
        for (int along = GREATER(0, diagonal - DCTSIZE + 1); along <= LESSER(diagonal, DCTSIZE - 1);
             along++) {
            int row = diagonal % 2 ? along : diagonal - along;
            *natural++ = row * DCTSIZE + diagonal - row;
        }
    }
}

SHARED void refill(struct bit_reader *in) {
    in->bits |= bits_at(in->next, 0) >> in->count;
    in->next += (63 - in->count) / 8;
    in->count |= FULL_BITS;
}

SHARED void pass(struct bit_reader *in, unsigned length) {
    in->bits <<= length;
    in->count -= length;
}

SHARED int16_t second_value(struct pair pair, uint64_t bits) {
    return (int16_t)(top_bits(bits, pair.length) + pair.addend);
}

// For what no pair tells. Gives the symbol that it has passed, and its value.
SHARED struct symbol read_symbol(const struct tables *tables, struct bit_reader *in, int *value) {
    refill(in);
    struct symbol symbol = find_symbol(&tables->codes, in->bits);
    *value = symbol.step == NO_STEP ? 0 : value_of(symbol, in->bits);
    pass(in, length_of(symbol));
    return symbol;
}

SHARED bool read_dc(const struct seat *seat, struct bit_reader *in, JCOEF *block) {
    refill(in);
    struct pair pair = seat->dc->pairs[top_bits(in->bits, DC_BITS)];
    int change = second_value(pair, in->bits);
    pass(in, pair.length);
    if (!pair.length && read_symbol(seat->dc, in, &change).step == NO_STEP)
        return false;
    *seat->level += change;
    block[0] = (JCOEF)*seat->level;
    return block[0] == *seat->level;
}

// Each look-up comes before the stores of the last, as some processors make a load wait for the
// addresses of earlier stores. Returns the place reached, or DCTSIZE2 after an end mark.
SHARED size_t read_pairs(const struct pair *pairs, const uint8_t *natural, struct bit_reader *in,
                         size_t place, JCOEF *block) {
    refill(in);
    struct pair pair = pairs[top_bits(in->bits, AC_BITS)];
    for (;;) {
#pragma GCC unroll 3
        for (int turn = 1; turn <= TURNS; turn++) {
            size_t first = place + pair.first_place, second = place + pair.second_place;
            if (__builtin_expect(second >= LAST, 0))
                return place;
            int16_t value = second_value(pair, in->bits);
            pass(in, pair.length);
            if (turn == TURNS)
                refill(in);
            struct pair next = pairs[top_bits(in->bits, AC_BITS)];
            block[natural[first]] = pair.first_value;
            block[natural[second]] = value;
            if (pair.ends_block)
                return DCTSIZE2;
            pair = next;
            place = second;
        }
    }
}

// A block that is full has no end mark, so its last coefficients are read one at a time.
SHARED bool read_ac(const struct tables *ac, const uint8_t *natural, struct bit_reader *in,
                    JCOEF *block) {
    for (size_t place = 0; place < LAST;) {
        if ((place = read_pairs(ac->pairs, natural, in, place, block)) > LAST)
            break;
        int value = 0;
        struct symbol symbol = read_symbol(ac, in, &value);
        if (symbol.step >= ONE_STAGE)
            break;
        if ((place += places_of(symbol)) > LAST)
            return false;
        block[natural[place]] = (JCOEF)value;
    }
    return true;
}

static void move_source(struct jpeg_source_mgr *source, const uint8_t *to) {
    source->bytes_in_buffer -= to - source->next_input_byte;
    source->next_input_byte = to;
}

static void top_up(struct block_reader *reader, struct jpeg_source_mgr *source) {
    const uint8_t *from = source->next_input_byte;
    if (source->bytes_in_buffer < 2 || (from[0] == 0xff && from[1]))
        return;
    reader->size -= reader->place / 8;
    memmove(reader->store, reader->store + reader->place / 8, reader->size);
    reader->place %= 8;
    size_t taken = LESSER(source->bytes_in_buffer, STORE_BYTES - reader->size);
    move_source(source, unstuff(from, from + taken, reader->store, &reader->size));
}

// Gives the bytes that were not read back to libjpeg, which judges them on its way to the marker.
static void end_interval(j_decompress_ptr jpeg, struct block_reader *reader) {
    const uint8_t *end = jpeg->src->next_input_byte;
    for (size_t unread = reader->size - divide_up(reader->place, 8); unread; unread--)
        end -= end[-2] == 0xff && !end[-1] ? 2 : 1;
    move_source(jpeg->src, end);
    reader->place = reader->size = 0;
    memset(reader->levels, 0, sizeof reader->levels);
    reader->interval_left = LESSER(reader->units_left, jpeg->restart_interval);
    reader->units_left -= reader->interval_left;
    if (reader->interval_left)
        jpeg->marker->read_restart_marker(jpeg);
}

// libjpeg has cleared the blocks.
static boolean read_unit(j_decompress_ptr jpeg, JBLOCKROW *blocks) {
    struct block_reader *reader = (struct block_reader *)jpeg->entropy;
    if (reader->size - reader->place / 8 < UNIT_BYTES)
        top_up(reader, jpeg->src);
    struct bit_reader in = {.next = reader->store + reader->place / 8};
    refill(&in);
    pass(&in, reader->place % 8);
    bool is_regular = true;
    for (int index = 0; index < jpeg->blocks_in_MCU && is_regular; index++) {
        const struct seat *seat = &reader->seats[index];
        is_regular = read_dc(seat, &in, *blocks[index]) &&
                     read_ac(seat->ac, reader->natural, &in, *blocks[index]);
    }
    reader->place = (size_t)(in.next - reader->store) * 8 - in.count;
    if (!is_regular || reader->place > reader->size * 8)
        ERREXIT(jpeg, JERR_BAD_DCT_COEF);
    if (!--reader->interval_left)
        end_interval(jpeg, reader);
    return TRUE;
}

bool jpeg_take_blocks(j_decompress_ptr jpeg) {
    if (jpeg_has_multiple_scans(jpeg) || jpeg->arith_code)
        return false;
    struct block_reader *reader =
        jpeg->mem->alloc_large((j_common_ptr)jpeg, JPOOL_IMAGE, sizeof *reader);
    memset(reader, 0, sizeof *reader);
    for (int index = 0; index < jpeg->blocks_in_MCU; index++) {
        int owner = jpeg->MCU_membership[index];
        int dc = jpeg->cur_comp_info[owner]->dc_tbl_no, ac = jpeg->cur_comp_info[owner]->ac_tbl_no;
        if (dc >= TABLES || ac >= TABLES ||
            !fill_tables(&reader->dc[dc], jpeg->dc_huff_tbl_ptrs[dc], false) ||
            !fill_tables(&reader->ac[ac], jpeg->ac_huff_tbl_ptrs[ac], true))
            return false;
        reader->seats[index] =
            (struct seat){&reader->dc[dc], &reader->ac[ac], &reader->levels[owner]};
    }
    fill_zigzag(reader->natural);
    size_t units = (size_t)jpeg->MCUs_per_row * jpeg->MCU_rows_in_scan;
    reader->interval_left = jpeg->restart_interval ? LESSER(units, jpeg->restart_interval) : units;
    reader->units_left = units - reader->interval_left;
    reader->hooks.decode_mcu = read_unit;
    jpeg->entropy = &reader->hooks;
    return true;
}
