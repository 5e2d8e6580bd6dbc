#include "compute/cpu/typed/sample.h"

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
    if ((step == 3 || step == 4) && green == red + 1 && blue == red + 2) {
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
