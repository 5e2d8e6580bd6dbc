#include "compute/cpu/lane.h"

static void scan_piece(const struct cpu_kernels *kernels, struct piece *piece) {
    const struct moments_task *task = piece->task;
    *(struct moments *)piece->result =
        kernels->typed[task->plane.type]->laplacians(task, piece->part);
}

bool cpu_laplacians(struct lane *lane, struct moments_task *tasks, size_t count) {
    struct list list = {0};
    size_t bytes = 0;
    for (struct moments_task *task = tasks; task < tasks + count; task++) {
        uint32_t width = task->plane.width - 2, piece_width = LESSER(width, MAX_LAPLACIAN_WIDTH);
        bytes += (size_t)plane_size(&task->plane) * sample_traits[task->plane.type].size;
        task->result = (struct moments){0};
        if (!pieces_add(lane, &list, task, width, task->plane.height - 2, piece_width,
                        MAX_SPAN / piece_width))
            return false;
    }
    struct piece *pieces = list.items;
    struct moments *results = ARENA_NEW(&lane->host, struct moments, list.count);
    if (!pieces || !results)
        return false;
    for (size_t index = 0; index < list.count; index++)
        pieces[index].result = &results[index];
    pieces_run(lane, &list, bytes, scan_piece);
    for (size_t index = 0; index < list.count; index++) {
        struct moments_task *task = pieces[index].task;
        task->result =
            moments_merge(task->result, results[index], sample_traits[task->plane.type].is_real);
    }
    return true;
}
