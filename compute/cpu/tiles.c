// Exact scores: leads are cut into tiles, which threads score and bring to the harvest. Where peaks
// are wanted, tiles overlap so that each has its own positions' neighbours.
#include "compute/cpu/search.h"

// Where a template's prepared parts would take more, each tile makes its own.
enum { MOST_PREPARED_BYTES = 256 << 20, GROUP_TILES = 4096 };

struct scoring {
    struct search_plan plan;
    struct harvest *harvest;
    // A scene of one column is in memory also a row, and is far faster to score as that.
    bool is_column;
    struct scene row;
    struct pattern row_pattern;
};

struct group {
    const struct lane *lane;
    const struct cpu_kernels *kernels;
    struct list parts, tiles; // Pieces, whose task is a scoring. A tile's result is its lead.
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
    const struct search_plan *plan = &((struct scoring *)piece->task)->plan;
    if (lane_is_wanted(group->lane))
        plan->scorer->prepare(plan, piece->part.x, scratch_of(group, seat));
}

static struct hit best_of(const struct typed_kernels *doubles, const struct scored_tile *tile,
                          bool distance) {
    struct rectangle own = tile->own;
    struct hit best = no_hit(distance);
    uint32_t rows = tile->pitch == own.width ? own.height : 1; // Those with no gaps between them.
    for (uint32_t y = own.y; y < own.y + own.height; y += rows) {
        struct plane run = {tile_score(tile, own.x, y), NULL, own.width * rows, 1,
                            .type = SAMPLE_F64};
        struct sample_range range = {INFINITY, -INFINITY};
        doubles->widen_range(run.samples, run.width, &range);
        struct hit hit = {distance ? range.min : range.max, 0, y};
        if (!hit_beats(hit, best, distance))
            continue;
        doubles->locate((struct span){&run, 0, run.width}, hit.score, 1, &hit.x);
        best = (struct hit){hit.score, own.x + hit.x % own.width, y + hit.x / own.width};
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
    const struct scoring *scoring = piece->task;
    struct harvest *harvest = scoring->harvest;
    const struct search_task *task = harvest->search;
    struct lead lead = {piece->part, ((const struct lead *)piece->result)->bound};
    if (harvest_is_past(harvest, lead.part) != group->is_late || !harvest_needs(harvest, lead) ||
        !lane_is_wanted(group->lane))
        return;
    struct rectangle area = harvest->task ? with_neighbours(lead.part, task->positions) : lead.part;
    uint8_t *scratch = scratch_of(group, seat), *after = scratch + group->scratch_bytes;
    size_t pitch = task->map ? task->positions.width : area.width;
    double *scores = task->map ? task->map + area.y * pitch + area.x : (double *)after;
    struct rectangle in_scene = {task->positions.x + area.x, task->positions.y + area.y, area.width,
                                 area.height};
    if (scoring->is_column)
        in_scene = (struct rectangle){in_scene.y, 0, in_scene.height, 1};
    scoring->plan.scorer->score(&scoring->plan, in_scene, scratch, scores, pitch);

    struct scored_tile tile = {area, lead.part, scores, pitch};
    harvest_tile(harvest, &tile,
                 best_of(group->kernels->typed[SAMPLE_F64], &tile, task->pattern->method.distance),
                 (struct rectangle *)(after + group->scores_bytes));
}

static const struct scorer *scorer_for(const struct cpu_kernels *kernels,
                                       const struct pattern *pattern) {
    if (pattern->method.family == METHOD_PRODUCTS)
        return kernels->products;
    return compares_packed_bytes(pattern) ? kernels->packed : kernels->absolute;
}

static void lay_column_down(struct scoring *scoring) {
    struct search_plan *plan = &scoring->plan;
    scoring->row = *plan->scene;
    scoring->row_pattern = *plan->pattern;
    scoring->row.width = plan->scene->height;
    scoring->row_pattern.width = plan->pattern->height;
    scoring->row.height = scoring->row_pattern.height = 1;
    plan->scene = &scoring->row;
    plan->pattern = &scoring->row_pattern;
    plan->positions = (struct size){plan->positions.height, 1};
}

static bool add_tiles(struct lane *lane, struct group *group, struct scoring *scoring,
                      const struct list *leads) {
    const struct search_task *task = scoring->harvest->search;
    struct search_plan *plan = &scoring->plan;
    struct lead *first = leads->items, *end = first + leads->count;
    uint32_t rim = scoring->harvest->task ? 2 : 0;
    struct size largest = {0};
    for (const struct lead *lead = first; lead < end; lead++) {
        largest.width = GREATER(largest.width, lead->part.width);
        largest.height = GREATER(largest.height, lead->part.height);
    }
    *plan = (struct search_plan){
        .scene = task->scene,
        .pattern = task->pattern,
        .positions = {LESSER(largest.width + rim, task->positions.width),
                      LESSER(largest.height + rim, task->positions.height)},
        .typed = group->kernels->typed[task->scene->type],
        .scorer = scorer_for(group->kernels, task->pattern),
        .threads = cpu_lane_of(lane)->threads,
    };
    scoring->is_column = task->scene->width == 1;
    if (scoring->is_column)
        lay_column_down(scoring);
    plan->scorer->plan(plan);
    struct size tile_size = scoring->is_column ? (struct size){1, plan->tile_width}
                                               : (struct size){plan->tile_width, plan->tile_height};
    for (struct lead *lead = first; lead < end; lead++) {
        size_t index = group->tiles.count;
        if (!pieces_add(lane, &group->tiles, scoring, lead->part.width, lead->part.height,
                        tile_step(tile_size.width, task->positions.width, rim),
                        tile_step(tile_size.height, task->positions.height, rim)))
            return false;
        for (; index < group->tiles.count; index++) {
            struct piece *tile = (struct piece *)group->tiles.items + index;
            tile->part.x += lead->part.x;
            tile->part.y += lead->part.y;
            tile->result = lead;
        }
    }
    return true;
}

static bool add_search(struct lane *lane, struct group *group, struct search *search,
                       enum lead_kind kind) {
    if (!search->leads[kind].count)
        return true;
    struct scoring *scoring = ARENA_NEW(&lane->host, struct scoring, 1);
    size_t tiles_before = group->tiles.count;
    if (!scoring)
        return false;
    scoring->harvest = &search->harvest;
    if (!add_tiles(lane, group, scoring, &search->leads[kind]))
        return false;
    struct search_plan *plan = &scoring->plan;
    const struct peaks_task *peaks = search->harvest.task;
    size_t boxes_bytes = peaks ? peaks->filter.kept_count * sizeof(struct rectangle) : 0;
    group->boxes_bytes = GREATER(group->boxes_bytes, round_up(boxes_bytes, 64));
    size_t scores_bytes = (size_t)plan->tile_width * plan->tile_height * sizeof(double);
    group->scores_bytes = GREATER(group->scores_bytes, round_up(scores_bytes, 64));
    group->scratch_bytes = GREATER(group->scratch_bytes, round_up(plan->scratch_bytes, 64));

    size_t bytes = plan->prepared_bytes * plan->prepared_count;
    bool pays = bytes && bytes <= MOST_PREPARED_BYTES && group->tiles.count > tiles_before + 1;
    if (!pays && plan->route != ROUTE_FUSED)
        return true;
    group->prepared_bytes += bytes;
    plan->prepared = arena_allocate(&lane->host, bytes);
    return plan->prepared &&
           pieces_add(lane, &group->parts, scoring, (uint32_t)plan->prepared_count, 1, 1, 1);
}

static bool run_group(struct lane *lane, struct group *group) {
    const struct cpu_lane *cpu = cpu_lane_of(lane);
    const struct piece *tiles = group->tiles.items;
    size_t count = group->tiles.count;
    unsigned seats = (unsigned)LESSER(cpu->threads, count);
    if (!(group->seats = arena_allocate(&lane->host, seats * seat_bytes(group))))
        return false;
    bool has_late = false;
    for (size_t index = 0; index < count; index++)
        has_late |=
            harvest_is_past(((struct scoring *)tiles[index].task)->harvest, tiles[index].part);
    parallel_for(cpu->helpers, group->parts.count, seats, prepare_part, group);
    parallel_for(cpu->helpers, count, seats, score_tile, group);
    group->is_late = true;
    parallel_for(cpu->helpers, has_late ? count : 0, seats, score_tile, group);
    return lane_proceed(lane);
}

bool score_leads(struct lane *lane, struct search *searches, size_t count, enum lead_kind kind) {
    for (size_t next = 0; next < count && !lane->error.code;) {
        struct arena mark = lane->host;
        struct group group = {lane, .kernels = cpu_lane_of(lane)->kernels};
        while (next < count && group.prepared_bytes < GROUP_BYTES &&
               group.tiles.count < GROUP_TILES) {
            if (!add_search(lane, &group, &searches[next++], kind))
                return false;
        }
        run_group(lane, &group);
        arena_rewind(&lane->host, &mark);
    }
    return !lane->error.code;
}
