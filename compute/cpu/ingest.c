#include <stdlib.h>

#include "compute/cpu/lane.h"

static void extract_piece(const struct cpu_kernels *kernels, struct piece *piece) {
    const struct extract_task *task = piece->task;
    kernels->typed[task->type]->extract(task, piece->part);
}

bool cpu_extract(struct lane *lane, const struct extract_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t bytes = 0;
    for (const struct extract_task *task = tasks; task < tasks + count; task++) {
        size_t plane_bytes = (size_t)task->width * task->height * sample_traits[task->type].size;
        struct rectangle inside = task->inside;
        if (inside.width != task->width || inside.height != task->height)
            memset(task->samples, 0, plane_bytes);
        // A turned image is read down its columns, so its pieces are small squares.
        bool turned = labs(task->x_step) > labs(task->y_step);
        uint32_t width = LESSER(inside.width, turned ? 64 : MAX_SPAN);
        if (!pieces_add(lane, &pieces, (void *)task, inside.width, inside.height, width,
                        MAX_SPAN / width))
            return false;
        bytes += 2 * plane_bytes;
    }
    pieces_run(lane, &pieces, bytes, extract_piece);
    return true;
}

static void exclude_piece(const struct cpu_kernels *kernels, struct piece *piece) {
    const struct exclude_task *task = piece->task;
    uint32_t start = piece->part.x, count = piece->part.width;
    memset(task->mask + start, 255, count);
    for (uint32_t index = 0; index < task->exclusion_count; index++) {
        const struct exclusion *rule = &task->exclusions[index];
        kernels->typed[rule->type]->exclude(sample_at(rule->samples, rule->type, start), count,
                                            rule->value, task->mask + start);
    }
}

bool cpu_exclude(struct lane *lane, const struct exclude_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t bytes = 0;
    for (const struct exclude_task *task = tasks; task < tasks + count; task++) {
        if (!pieces_add(lane, &pieces, (void *)task, task->size, 1, MAX_SPAN, 1))
            return false;
        bytes += (size_t)task->size * (task->exclusion_count + 1);
    }
    pieces_run(lane, &pieces, bytes, exclude_piece);
    return true;
}
