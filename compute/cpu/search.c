// Template search: the positions are cut into tiles, which threads score and reduce to their best.
// Where peaks are wanted, tiles overlap so that each has its own positions' neighbours.
#include "compute/cpu/lane.h"
#include "compute/cpu/peaks.h"

// Searches run in groups, so that what their tiles share takes no more memory than this.
enum { GROUP_BYTES = 256 << 20 };

struct search {
    struct search_plan plan;
    struct search_task *task;
    struct harvest harvest; // Has no task unless peaks are wanted.
};

struct group {
    const struct lane *lane;
    const struct cpu_kernels *kernels;
    struct list parts, tiles; // Pieces, whose task is a search.
    size_t prepared_bytes, scratch_bytes, scores_bytes, boxes_bytes;
    uint8_t *seats;
    bool is_late; // The tiles that are above their cursors have their turn.
};

static size_t seat_bytes(const struct group *group) {
    return group->scratch_bytes + group->scores_bytes + group->boxes_bytes;
}

static uint8_t *scratch_of(const struct group *group, unsigned seat) {
    return group->seats + seat * seat_bytes(group);
}

static void prepare_part(void *context, size_t index, unsigned seat) {
    const struct group *group = context;
    const struct piece *piece = (struct piece *)group->parts.items + index;
    const struct search_plan *plan = &((struct search *)piece->task)->plan;
    if (lane_is_wanted(group->lane))
        plan->scorer->prepare(plan, piece->part.x, scratch_of(group, seat));
}

static struct hit best_of(const struct typed_kernels *doubles, const struct scored_tile *tile,
                          bool distance) {
    struct rectangle own = tile->own;
    struct hit best = no_hit(distance);
    for (uint32_t y = own.y; y < own.y + own.height; y++) {
        struct plane row = {tile_score(tile, own.x, y), NULL, own.width, 1, SAMPLE_F64};
        struct sample_range range = {INFINITY, -INFINITY};
        doubles->widen_range(row.samples, row.width, &range);
        struct hit hit = {distance ? range.min : range.max, 0, y};
        if (!hit_beats(hit, best, distance))
            continue;
        doubles->locate((struct span){&row, 0, row.width}, hit.score, 1, &hit.x);
        best = (struct hit){hit.score, own.x + hit.x, y};
    }
    return best;
}

static struct rectangle with_neighbours(struct rectangle part, struct rectangle positions) {
    uint32_t x = part.x - (part.x > 0), y = part.y - (part.y > 0);
    return (struct rectangle){x, y, LESSER(part.x + part.width + 1, positions.width) - x,
                              LESSER(part.y + part.height + 1, positions.height) - y};
}

static void score_tile(void *context, size_t index, unsigned seat) {
    const struct group *group = context;
    const struct piece *piece = (struct piece *)group->tiles.items + index;
    struct search *search = piece->task;
    const struct search_task *task = search->task;
    if (harvest_is_past(&search->harvest, piece->part) != group->is_late ||
        !harvest_needs(&search->harvest, piece->part) || !lane_is_wanted(group->lane))
        return;
    struct rectangle area =
        search->harvest.task ? with_neighbours(piece->part, task->positions) : piece->part;
    uint8_t *scratch = scratch_of(group, seat), *after = scratch + group->scratch_bytes;
    size_t pitch = task->map ? task->positions.width : area.width;
    double *scores = task->map ? task->map + area.y * pitch + area.x : (double *)after;
    struct rectangle in_scene = {task->positions.x + area.x, task->positions.y + area.y, area.width,
                                 area.height};
    search->plan.scorer->score(&search->plan, in_scene, scratch, scores, pitch);

    struct scored_tile tile = {area, piece->part, scores, pitch};
    struct hit *best = piece->result;
    *best = best_of(group->kernels->typed[SAMPLE_F64], &tile, task->pattern->method.distance);
    if (search->harvest.task)
        harvest_tile(&search->harvest, &tile, *best,
                     (struct rectangle *)(after + group->scores_bytes));
}

static const struct scorer *scorer_for(const struct cpu_kernels *kernels,
                                       const struct pattern *pattern) {
    if (pattern->method.family == METHOD_PRODUCTS)
        return kernels->products;
    return compares_packed_bytes(pattern) ? kernels->packed : kernels->absolute;
}

static bool add_search(struct lane *lane, struct group *group, struct search *search) {
    const struct search_task *task = search->task;
    const struct peaks_task *peaks = search->harvest.task;
    struct search_plan *plan = &search->plan;
    plan->task = task;
    plan->typed = group->kernels->typed[task->scene->type];
    plan->scorer = scorer_for(group->kernels, task->pattern);
    plan->scorer->plan(plan);
    size_t tiles_before = group->tiles.count;
    uint32_t width = task->positions.width, height = task->positions.height;
    if (!pieces_add(lane, &group->tiles, search, width, height,
                    plan->tile_width - (peaks && plan->tile_width < width ? 2 : 0),
                    plan->tile_height - (peaks && plan->tile_height < height ? 2 : 0)))
        return false;
    size_t boxes_bytes = peaks ? peaks->filter.kept_count * sizeof(struct rectangle) : 0;
    group->boxes_bytes = GREATER(group->boxes_bytes, round_up(boxes_bytes, 64));
    size_t scores_bytes = (size_t)plan->tile_width * plan->tile_height * sizeof(double);
    group->scores_bytes = GREATER(group->scores_bytes, round_up(scores_bytes, 64));
    group->scratch_bytes = GREATER(group->scratch_bytes, round_up(plan->scratch_bytes, 64));

    size_t bytes = plan->prepared_bytes * plan->prepared_count;
    bool pays = bytes && bytes <= GROUP_BYTES && group->tiles.count > tiles_before + 1;
    if (!pays && plan->route != ROUTE_FUSED)
        return true;
    group->prepared_bytes += bytes;
    plan->prepared = arena_allocate(&lane->host, bytes);
    return plan->prepared &&
           pieces_add(lane, &group->parts, search, (uint32_t)plan->prepared_count, 1, 1, 1);
}

static bool run_group(struct lane *lane, struct group *group) {
    const struct cpu_lane *cpu = cpu_lane_of(lane);
    struct piece *tiles = group->tiles.items;
    size_t count = group->tiles.count;
    unsigned seats = (unsigned)LESSER(cpu->threads, count);
    struct hit *bests = ARENA_NEW(&lane->host, struct hit, count);
    group->seats = arena_allocate(&lane->host, seats * seat_bytes(group));
    if (!bests || !group->seats)
        return false;
    bool has_late = false;
    for (size_t index = 0; index < count; index++) {
        const struct search *search = tiles[index].task;
        bests[index] = search->task->best;
        tiles[index].result = &bests[index];
        has_late |= harvest_is_past(&search->harvest, tiles[index].part);
    }
    parallel_for(cpu->helpers, group->parts.count, seats, prepare_part, group);
    parallel_for(cpu->helpers, count, seats, score_tile, group);
    group->is_late = true;
    parallel_for(cpu->helpers, has_late ? count : 0, seats, score_tile, group);
    if (!lane_proceed(lane))
        return false;
    for (size_t index = 0; index < count; index++) {
        struct search_task *task = ((struct search *)tiles[index].task)->task;
        if (hit_beats(bests[index], task->best, task->pattern->method.distance))
            task->best = bests[index];
    }
    return true;
}

static bool run_searches(struct lane *lane, struct search *searches, size_t count) {
    for (size_t index = 0; index < count; index++)
        searches[index].task->best = no_hit(searches[index].task->pattern->method.distance);
    for (size_t next = 0; next < count && !lane->error.code;) {
        struct arena mark = lane->host;
        struct group group = {lane, .kernels = cpu_lane_of(lane)->kernels};
        while (next < count && group.prepared_bytes < GROUP_BYTES / 8 && group.tiles.count < 4096) {
            if (!add_search(lane, &group, &searches[next++]))
                return false;
        }
        run_group(lane, &group);
        arena_rewind(&lane->host, &mark);
    }
    return !lane->error.code;
}

bool cpu_search(struct lane *lane, struct search_task *tasks, size_t count) {
    struct search *searches = ARENA_NEW(&lane->host, struct search, count);
    for (size_t index = 0; searches && index < count; index++) {
        struct search_task *task = searches[index].task = &tasks[index];
        size_t bytes = (size_t)task->positions.width * task->positions.height * sizeof(double);
        task->map = task->wants_map ? arena_allocate(&lane->host, bytes) : NULL;
    }
    return searches && run_searches(lane, searches, count);
}

bool cpu_peaks(struct lane *lane, struct peaks_task *tasks, size_t count) {
    struct search *searches = ARENA_NEW(&lane->host, struct search, count);
    for (size_t index = 0; searches && index < count; index++) {
        struct peaks_task *task = &tasks[index];
        task->search.map = NULL;
        task->count = 0;
        task->peaks = arena_allocate(&lane->host, task->wanted * sizeof *task->peaks);
        searches[index].task = &task->search;
        searches[index].harvest = (struct harvest){task, PTHREAD_MUTEX_INITIALIZER};
    }
    return searches && run_searches(lane, searches, count);
}
