// Template search: the positions are cut into tiles, which threads score and reduce to their best.
#include "compute/cpu/lane.h"

// Searches run in groups, so that what their tiles share takes no more memory than this.
enum { GROUP_BYTES = 256 << 20 };

struct group {
    const struct cpu_kernels *kernels;
    struct list parts, tiles; // Pieces, whose task is a search_plan.
    size_t prepared_bytes, scratch_bytes, scores_bytes;
    uint8_t *seats;
};

static uint8_t *scratch_of(const struct group *group, unsigned seat) {
    return group->seats + seat * (group->scratch_bytes + group->scores_bytes);
}

static void prepare_part(void *context, size_t index, unsigned seat) {
    const struct group *group = context;
    const struct piece *piece = (struct piece *)group->parts.items + index;
    const struct search_plan *plan = piece->task;
    plan->scorer->prepare(plan, piece->part.x, scratch_of(group, seat));
}

static void score_tile(void *context, size_t index, unsigned seat) {
    const struct group *group = context;
    const struct piece *piece = (struct piece *)group->tiles.items + index;
    const struct search_plan *plan = piece->task;
    const struct search_task *task = plan->task;
    struct rectangle tile = piece->part;
    uint8_t *scratch = scratch_of(group, seat);
    size_t pitch = task->map ? task->positions.width : tile.width;
    double *scores = task->map ? task->map + tile.y * pitch + tile.x
                               : (double *)(scratch + group->scratch_bytes);
    struct rectangle in_scene = {task->positions.x + tile.x, task->positions.y + tile.y, tile.width,
                                 tile.height};
    plan->scorer->score(plan, in_scene, scratch, scores, pitch);

    bool distance = task->pattern->method.distance;
    struct hit best = no_hit(distance);
    const struct typed_kernels *doubles = group->kernels->typed[SAMPLE_F64];
    for (uint32_t y = 0; y < tile.height; y++) {
        struct plane row = {scores + y * pitch, NULL, tile.width, 1, SAMPLE_F64};
        struct sample_range range = {INFINITY, -INFINITY};
        doubles->widen_range(row.samples, row.width, &range);
        struct hit hit = {distance ? range.min : range.max, 0, tile.y + y};
        if (!hit_beats(hit, best, distance))
            continue;
        doubles->locate((struct span){&row, 0, row.width}, hit.score, 1, &hit.x);
        best = (struct hit){hit.score, tile.x + hit.x, hit.y};
    }
    *(struct hit *)piece->result = best;
}

static const struct scorer *scorer_for(const struct cpu_kernels *kernels,
                                       const struct pattern *pattern) {
    if (pattern->method.family == METHOD_PRODUCTS)
        return kernels->products;
    return compares_packed_bytes(pattern) ? kernels->packed : kernels->absolute;
}

static bool add_search(struct lane *lane, struct group *group, const struct search_task *task) {
    struct search_plan *plan = ARENA_NEW(&lane->host, struct search_plan, 1);
    if (!plan)
        return false;
    plan->task = task;
    plan->typed = group->kernels->typed[task->scene->type];
    plan->scorer = scorer_for(group->kernels, task->pattern);
    plan->scorer->plan(plan);
    size_t tiles_before = group->tiles.count;
    if (!pieces_add(lane, &group->tiles, plan, task->positions.width, task->positions.height,
                    plan->tile_width, plan->tile_height))
        return false;
    size_t scores_bytes = (size_t)plan->tile_width * plan->tile_height * sizeof(double);
    group->scores_bytes = GREATER(group->scores_bytes, round_up(scores_bytes, 64));
    group->scratch_bytes = GREATER(group->scratch_bytes, round_up(plan->scratch_bytes, 64));

    size_t bytes = plan->prepared_bytes * plan->prepared_count;
    if (!bytes || bytes > GROUP_BYTES || group->tiles.count == tiles_before + 1)
        return true;
    group->prepared_bytes += bytes;
    plan->prepared = arena_allocate(&lane->host, bytes);
    return plan->prepared &&
           pieces_add(lane, &group->parts, plan, (uint32_t)plan->prepared_count, 1, 1, 1);
}

static bool run_group(struct lane *lane, struct group *group, struct search_task *tasks) {
    const struct cpu_lane *cpu = cpu_lane_of(lane);
    struct piece *tiles = group->tiles.items;
    size_t count = group->tiles.count;
    unsigned seats = (unsigned)LESSER(cpu->threads, count);
    struct hit *bests = ARENA_NEW(&lane->host, struct hit, count);
    group->seats =
        arena_allocate(&lane->host, seats * (group->scratch_bytes + group->scores_bytes));
    if (!bests || !group->seats)
        return false;
    for (size_t index = 0; index < count; index++)
        tiles[index].result = &bests[index];
    parallel_for(cpu->helpers, group->parts.count, seats, prepare_part, group);
    parallel_for(cpu->helpers, count, seats, score_tile, group);
    for (size_t index = 0; index < count; index++) {
        struct search_task *task = &tasks[((struct search_plan *)tiles[index].task)->task - tasks];
        if (hit_beats(bests[index], task->best, task->pattern->method.distance))
            task->best = bests[index];
    }
    return true;
}

bool cpu_search(struct lane *lane, struct search_task *tasks, size_t count) {
    for (struct search_task *task = tasks; task < tasks + count; task++) {
        size_t bytes = (size_t)task->positions.width * task->positions.height * sizeof(double);
        task->best = no_hit(task->pattern->method.distance);
        task->map = task->wants_map ? arena_allocate(&lane->host, bytes) : NULL;
    }
    for (size_t next = 0; next < count && !lane->error.code;) {
        struct arena mark = lane->host;
        struct group group = {.kernels = cpu_lane_of(lane)->kernels};
        while (next < count && group.prepared_bytes < GROUP_BYTES / 8 && group.tiles.count < 4096) {
            if (!add_search(lane, &group, &tasks[next++]))
                return false;
        }
        run_group(lane, &group, tasks);
        arena_rewind(&lane->host, &mark);
    }
    return !lane->error.code;
}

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

bool cpu_windows(struct lane *lane, struct window_task *tasks, size_t count) {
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
