// What is done with a scene besides searching it.
#include "compute/cpu/lane.h"
#include "compute/cpu/scorers.h"

static void compare_window(const struct cpu_kernels *kernels, struct piece *piece) {
    struct window_task *task = piece->task;
    const struct pattern *pattern = task->pattern;
    task->absolute_difference = 0;
    for (uint32_t channel = 0; channel < pattern->channel_count; channel++) {
        for (uint32_t y = 0; y < pattern->height; y++)
            task->absolute_difference += kernels->typed[pattern->type]->absolute_difference(
                scene_at(task->scene, channel, task->x, task->y + y),
                pattern_at(pattern, channel, 0, y), pattern_mask_row(pattern, y), pattern->width);
    }
}

static bool compare_windows(struct lane *lane, struct window_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t samples = 0;
    for (struct window_task *task = tasks; task < tasks + count; task++) {
        if (!pieces_add(lane, &pieces, task, 1, 1, 1, 1))
            return false;
        samples += (size_t)task->pattern->count * task->pattern->channel_count;
    }
    pieces_run(lane, &pieces, 8 * samples, compare_window);
    return true;
}

static bool read_parts(struct lane *lane, struct read_task *tasks, size_t count) {
    for (struct read_task *task = tasks; task < tasks + count; task++) {
        const struct scene *scene = task->scene;
        struct rectangle part = task->part;
        size_t row_bytes = (size_t)part.width * sample_traits[scene->type].size;
        uint8_t *next = arena_allocate(&lane->host, row_bytes * part.height * scene->channel_count);
        if (!(task->samples = next))
            return false;
        for (uint32_t channel = 0; channel < scene->channel_count; channel++) {
            for (uint32_t y = part.y; y < part.y + part.height; y++)
                next = mempcpy(next, scene_at(scene, channel, part.x, y), row_bytes);
        }
    }
    return true;
}

void cpu_add_scenes(struct lane_functions *functions) {
    functions->windows = compare_windows;
    functions->read = read_parts;
}
