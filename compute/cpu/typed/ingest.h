#include "compute/cpu/typed/sample.h"

// Pixels of three bytes, one in each lane. It reads a whole vector.
#define THREE_LANES(first) (first) / 4 * 3, (first) / 4 * 3 + 1, (first) / 4 * 3 + 2, 0
#define THREE_BYTES(byte) (byte), (byte) + 1, (byte) + 2, (byte) + 2
#define FOUR_PIXELS(first)                                                                         \
    THREE_BYTES(4 * (first)), THREE_BYTES(4 * (first) + 3), THREE_BYTES(4 * (first) + 6),          \
        THREE_BYTES(4 * (first) + 9)
SHARED u16_vector spread_pixels(const sample *bytes) {
    u32_vector lanes = (u32_vector)load_bytes(bytes);
    u8_vector blocks = (u8_vector)__builtin_shufflevector(lanes, lanes, EACH_FOUR(THREE_LANES));
    return (u16_vector)__builtin_shufflevector(blocks, blocks, EACH_FOUR(FOUR_PIXELS));
}

// luma_of_narrow for packed u8, as products of pairs of words, which only x86 has. Returns how many
// pixels it has done.
SHARED ptrdiff_t packed_luma(const sample *red, const sample *blue, ptrdiff_t step, ptrdiff_t count,
                             sample *restrict row) {
    enum { PIXELS = VECTOR_BYTES / 4, UNIT = 1 << 15 };
    const sample *first = LESSER(red, blue);
    uint32_t red_weight = luma_of_narrow(UNIT, 0, 0), blue_weight = luma_of_narrow(0, 0, UNIT);
    u32_vector zero = {0}, inner = zero + luma_of_narrow(0, UNIT, 0);
    u32_vector outer =
        zero + (first == red ? red_weight | blue_weight << 16 : blue_weight | red_weight << 16);
    int32_t sums[MAX_EXTRACTED_WIDTH];
    ptrdiff_t done = 0;
    for (; done * step + VECTOR_BYTES < count * step; done += PIXELS) {
        const sample *bytes = first + done * step;
        u16_vector pixels = step == 3 ? spread_pixels(bytes) : (u16_vector)load_bytes(bytes);
        i32_vector lanes = sum_word_products((u8_vector)(pixels & 255), (u8_vector)outer) +
                           sum_word_products((u8_vector)(pixels >> 8), (u8_vector)inner);
        memcpy(sums + done, &lanes, sizeof lanes);
    }
    for (ptrdiff_t x = 0; x < done; x++)
        row[x] = (sample)((sums[x] + UNIT / 2) >> 15);
    return done;
}

// `step` is in samples. The usual steps are constants here, so that their loads become shuffles.
SHARED void extract_row(const struct extract_task *task, ptrdiff_t offset, ptrdiff_t step,
                        bool luma, ptrdiff_t count, sample *restrict row) {
    const sample *red = (const sample *)(task->sources[0] + offset);
    if (!luma) {
        for (ptrdiff_t x = 0; x < count; x++)
            row[x] = red[x * step];
        return;
    }
    const sample *green = (const sample *)(task->sources[1] + offset);
    const sample *blue = (const sample *)(task->sources[2] + offset);
    bool is_packed =
        (step == 3 || step == 4) && labs(green - red) == 1 && blue - green == green - red;
    if (is_packed && sizeof(sample) == 1 && !IS_SIGNED && VECTOR_BYTES > 16) {
#pragma GCC unroll 1
        for (ptrdiff_t x = packed_luma(red, blue, step, count, row); x < count; x++)
            row[x] = LUMA(sample, red[x * step], green[x * step], blue[x * step]);
    } else if (is_packed && red < blue) {
        for (ptrdiff_t x = 0; x < count; x++)
            row[x] = LUMA(sample, red[x * step], red[x * step + 1], red[x * step + 2]);
    } else {
        for (ptrdiff_t x = 0; x < count; x++)
            row[x] = LUMA(sample, red[x * step], green[x * step], blue[x * step]);
    }
}

// Takes `count` pixels that are `byte_step` apart. Backward ones are read forward, and reversed.
static void extract_line(const struct extract_task *task, ptrdiff_t offset, ptrdiff_t byte_step,
                         ptrdiff_t count, sample *restrict line) {
    sample reversed[MAX_EXTRACTED_WIDTH], *row = byte_step < 0 ? reversed : line;
    ptrdiff_t step = labs(byte_step) / (ptrdiff_t)sizeof(sample);
    offset += byte_step < 0 ? (count - 1) * byte_step : 0;
    if (step == 1 && !task->luma)
        memcpy(row, task->sources[0] + offset, count * sizeof(sample));
    else if (step == 1)
        extract_row(task, offset, 1, true, count, row);
    else if (step == 2 && !task->luma)
        extract_row(task, offset, 2, false, count, row);
    else if (step == 3)
        extract_row(task, offset, 3, task->luma, count, row);
    else if (step == 4)
        extract_row(task, offset, 4, task->luma, count, row);
    else
        extract_row(task, offset, step, task->luma, count, row);
    for (ptrdiff_t x = 0; byte_step < 0 && x < count; x++)
        line[x] = reversed[count - 1 - x];
}

typedef uint8_t square_row __attribute__((vector_size(16)));
enum { SQUARE = sizeof(square_row) / sizeof(sample) };

#define ZIP(byte)                                                                                  \
    ((byte) / sizeof(sample) % 2 * 16 + (byte) / sizeof(sample) / 2 * sizeof(sample) +             \
     (byte) % sizeof(sample))
#define ZIP_FOUR(byte) ZIP(byte), ZIP((byte) + 1), ZIP((byte) + 2), ZIP((byte) + 3)
#define ZIP_ROW(byte)                                                                              \
    ZIP_FOUR(byte), ZIP_FOUR((byte) + 4), ZIP_FOUR((byte) + 8), ZIP_FOUR((byte) + 12)

SHARED void transpose_square(const sample *from, size_t from_pitch, sample *to, size_t to_pitch) {
    square_row rows[SQUARE], zipped[SQUARE];
#pragma GCC unroll 16
    for (size_t row = 0; row < SQUARE; row++)
        memcpy(&rows[row], from + row * from_pitch, sizeof *rows);
#pragma GCC unroll 4
    for (size_t round = 1; round < SQUARE; round *= 2) {
#pragma GCC unroll 8
        for (size_t row = 0; row < SQUARE / 2; row++) {
            square_row upper = rows[row], lower = rows[row + SQUARE / 2];
            zipped[2 * row] = __builtin_shufflevector(upper, lower, ZIP_ROW(0));
            zipped[2 * row + 1] = __builtin_shufflevector(upper, lower, ZIP_ROW(16));
        }
#pragma GCC unroll 16
        for (size_t row = 0; row < SQUARE; row++)
            rows[row] = zipped[row];
    }
#pragma GCC unroll 16
    for (size_t row = 0; row < SQUARE; row++)
        memcpy(to + row * to_pitch, &rows[row], sizeof *rows);
}

// A turned image is read down its columns, a cache line of them at a time, and then transposed.
static void extract_columns(const struct extract_task *task, struct rectangle part, sample *rows) {
    enum { WIDTH = 64 / sizeof(sample) };
    sample columns[WIDTH][MAX_TURNED_HEIGHT + SQUARE];
    for (size_t left = 0; left < part.width; left += WIDTH, rows += WIDTH) {
        size_t width = LESSER(WIDTH, part.width - left), whole = width - width % SQUARE, y = 0;
        for (size_t x = 0; x < width; x++)
            extract_line(task,
                         (ptrdiff_t)(part.x + left + x) * task->x_step + part.y * task->y_step,
                         task->y_step, part.height, columns[x]);
        for (; y + SQUARE <= part.height; y += SQUARE) {
            for (size_t x = 0; x < whole; x += SQUARE)
                transpose_square(&columns[x][y], COUNT_OF(*columns), rows + y * task->width + x,
                                 task->width);
        }
        for (size_t x = y == part.height ? whole : 0; x < width; x++) {
            for (size_t rest = x < whole ? y : 0; rest < part.height; rest++)
                rows[rest * task->width + x] = columns[x][rest];
        }
    }
}

static void extract(const struct extract_task *task, struct rectangle part) {
    sample *rows = (sample *)task->samples + (size_t)(task->inside.y + part.y) * task->width +
                   task->inside.x + part.x;
    if (is_turned(task)) {
        extract_columns(task, part, rows);
        return;
    }
    for (size_t y = 0; y < part.height; y++)
        extract_line(task, (ptrdiff_t)(part.y + y) * task->y_step + part.x * task->x_step,
                     task->x_step, part.width, rows + y * task->width);
}

static void exclude(const void *data, size_t count, double value, uint8_t *restrict mask) {
    const sample *samples = data;
    key target = key_of((sample)value);
    for (size_t index = 0; index < count; index++)
        mask[index] &= key_of(samples[index]) == target ? 0 : 255;
}
