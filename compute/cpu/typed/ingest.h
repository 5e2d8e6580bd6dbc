#include "compute/cpu/typed/sample.h"

// `step` is in samples. The usual steps are constants here, so that their loads become shuffles.
SHARED void extract_row(const struct extract_task *task, ptrdiff_t offset, ptrdiff_t step,
                        ptrdiff_t count, sample *restrict row) {
    const sample *red = (const sample *)(task->sources[0] + offset);
    if (!task->luma) {
        for (ptrdiff_t x = 0; x < count; x++)
            row[x] = red[x * step];
        return;
    }
    const sample *green = (const sample *)(task->sources[1] + offset);
    const sample *blue = (const sample *)(task->sources[2] + offset);
    if (green == red + 1 && blue == red + 2) {
        for (ptrdiff_t x = 0; x < count; x++)
            row[x] = LUMA(sample, red[x * step], red[x * step + 1], red[x * step + 2]);
    } else {
        for (ptrdiff_t x = 0; x < count; x++)
            row[x] = LUMA(sample, red[x * step], green[x * step], blue[x * step]);
    }
}

static void extract(const struct extract_task *task, struct rectangle part) {
    ptrdiff_t step = task->x_step / (ptrdiff_t)sizeof(sample);
    for (size_t y = part.y; y < part.y + part.height; y++) {
        ptrdiff_t offset = (ptrdiff_t)y * task->y_step + part.x * task->x_step;
        sample *row =
            (sample *)task->samples + (task->inside.y + y) * task->width + task->inside.x + part.x;
        if (step == 1)
            extract_row(task, offset, 1, part.width, row);
        else if (step == 2)
            extract_row(task, offset, 2, part.width, row);
        else if (step == 3)
            extract_row(task, offset, 3, part.width, row);
        else if (step == 4)
            extract_row(task, offset, 4, part.width, row);
        else
            extract_row(task, offset, step, part.width, row);
    }
}

static void exclude(const void *data, size_t count, double value, uint8_t *restrict mask) {
    const sample *samples = data;
    key target = key_of((sample)value);
    for (size_t index = 0; index < count; index++)
        mask[index] &= key_of(samples[index]) == target ? 0 : 255;
}
