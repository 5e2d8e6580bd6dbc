// Screens searches in families that share their scene's transforms. Each tile lists its most
// promising spots, and if it has more than are worth scoring one by one, becomes a lead itself.
#include <stdlib.h>

#include "compute/cpu/search.h"

// Smaller searches are as fast when scored exactly.
enum { FEWEST_POSITIONS = 2048, FEWEST_SAMPLES = 25 };

// A larger family gains little, and its templates' transforms outgrow the cache.
enum { LARGEST_FAMILY = 16 };

// For one search, in a tile and in all. A group is complete once it has room for as many.
enum { FEWEST_SPOTS = 4, MOST_SPOTS = 1024, MOST_SPOTS_IN_ALL = 1 << 17 };

struct family {
    struct screen_plan plan;
    const struct search_task *tasks[LARGEST_FAMILY];
    struct search *searches;
    size_t first_tile, tile_count;
};

// For each sample of a strip. Up to this, direct sums beat the transforms.
enum { MOST_DIRECT_TAPS = 48 };

struct group {
    const struct lane *lane;
    const struct screener *screener;
    struct list families;         // Of pointers.
    struct list templates, tiles; // Pieces, whose task is a family. A tile's result is its lists.
    size_t prepared_bytes, scratch_bytes, spots;
    uint8_t *scratch;
};

// How many positions of an area take as long to score as one spot, with its neighbours for peaks.
static size_t spot_cost(const struct harvest *harvest) {
    const struct pattern *pattern = harvest->search->pattern;
    return 50 +
           pattern_size(pattern) * (pattern->type <= SAMPLE_S8 ? 1 : 3) / (harvest->task ? 20 : 60);
}

// Only exact sums score the same by every route, and the screener's must fit a double.
static bool can_be_screened(const struct pattern *pattern) {
    double span = sample_traits[pattern->type].highest - sample_traits[pattern->type].lowest;
    return pattern->method.family == METHOD_PRODUCTS && !pattern->method.gain &&
           pattern->channel_count <= MAX_SCREENED_CHANNELS && pattern->energy > 0 &&
           GREATER(pattern->width, pattern->height) <= MAX_SCREENED_SIDE &&
           sums_are_exact(pattern->type) &&
           span * span * pattern->count * pattern->channel_count < 0x1p52;
}

static bool is_worth_screening(const struct harvest *harvest) {
    const struct search_task *task = harvest->search;
    const struct peaks_task *peaks = harvest->task;
    size_t positions = (size_t)task->positions.width * task->positions.height;
    if (task->map || positions < FEWEST_POSITIONS || task->pattern->count < FEWEST_SAMPLES ||
        task->scene->width == 1 || !can_be_screened(task->pattern))
        return false;
    // A transform spans the template's height, however few rows of positions it gives.
    if (!task->pattern->mask &&
        (size_t)task->positions.height * task->pattern->width <= MOST_DIRECT_TAPS)
        return false;
    if (!peaks)
        return true;
    // Later rounds are those of plateaus. With no threshold, all wanted peaks will be scored.
    bool is_first_round = isinf(peaks->filter.after.score) && !peaks->filter.kept_count;
    return is_first_round && (isfinite(peaks->filter.threshold) ||
                              16 * spot_cost(harvest) * peaks->wanted <= positions);
}

static bool is_near(uint32_t side, uint32_t other) {
    return 2 * GREATER(side, other) <= 3 * LESSER(side, other);
}

static bool are_related(const struct search_task *a, const struct search_task *b) {
    const struct pattern *p = a->pattern, *q = b->pattern;
    return a->scene == b->scene && a->positions.x == b->positions.x &&
           a->positions.y == b->positions.y && !p->mask == !q->mask &&
           p->method.centered == q->method.centered && is_near(p->width, q->width) &&
           is_near(p->height, q->height);
}

static void plan_family(const struct group *group, struct family *family, size_t count) {
    struct screen_plan *plan = &family->plan;
    plan->tasks = family->tasks;
    plan->count = count;
    plan->positions = plan->template = (struct size){0};
    for (size_t index = 0; index < count; index++) {
        const struct search_task *task = family->searches[index].harvest.search;
        family->tasks[index] = task;
        plan->positions.width = GREATER(plan->positions.width, task->positions.width);
        plan->positions.height = GREATER(plan->positions.height, task->positions.height);
        plan->template.width = GREATER(plan->template.width, task->pattern->width);
        plan->template.height = GREATER(plan->template.height, task->pattern->height);
    }
    group->screener->plan(plan);
}

static struct shortlist *make_lists(struct arena *arena, struct group *group,
                                    const struct family *family, struct rectangle tile) {
    struct shortlist *lists = ARENA_NEW(arena, struct shortlist, family->plan.count);
    for (size_t index = 0; lists && index < family->plan.count; index++) {
        const struct harvest *harvest = &family->searches[index].harvest;
        double worst = harvest->search->pattern->method.distance ? INFINITY : -INFINITY;
        size_t room =
            (size_t)tile.width * tile.height / spot_cost(harvest) / (harvest->task ? 3 : 8);
        room = LESSER(room, LESSER(MOST_SPOTS, MOST_SPOTS_IN_ALL / family->tile_count));
        room = GREATER(room, FEWEST_SPOTS);
        group->spots += room;
        lists[index] = (struct shortlist){
            arena_allocate(arena, room * sizeof(struct hit)), .room = (uint32_t)room,
            .threshold = harvest->task ? harvest->task->filter.threshold : -worst,
            .assured = worst};
    }
    return lists;
}

static void add_tiles(struct lane *lane, struct group *group, struct family *family) {
    struct screen_plan *plan = &family->plan;
    // An area of peaks is scored with its neighbours, and should then still be one tile.
    uint32_t rim = family->searches->harvest.task ? 2 : 0;
    family->first_tile = group->tiles.count;
    plan->prepared = arena_allocate(&lane->host, plan->count * plan->prepared_bytes);
    pieces_add(lane, &group->templates, family, (uint32_t)plan->count, 1, 1, 1);
    pieces_add(lane, &group->tiles, family, plan->positions.width, plan->positions.height,
               tile_step(plan->tile_width, plan->positions.width, rim),
               tile_step(plan->tile_height, plan->positions.height, rim));
    family->tile_count = group->tiles.count - family->first_tile;
    for (size_t index = family->first_tile; index < group->tiles.count; index++) {
        struct piece *tile = (struct piece *)group->tiles.items + index;
        tile->result = make_lists(&lane->host, group, family, tile->part);
    }
    group->prepared_bytes += plan->count * plan->prepared_bytes;
    group->scratch_bytes = GREATER(group->scratch_bytes, plan->scratch_bytes);
}

// Returns how many of the searches it has taken.
static size_t add_family(struct lane *lane, struct group *group, struct search *searches,
                         size_t count, unsigned threads) {
    const struct search_task *first = searches->harvest.search;
    size_t size = 0;
    while (size < LESSER(count, LARGEST_FAMILY) && is_worth_screening(&searches[size].harvest) &&
           are_related(first, searches[size].harvest.search))
        size++;
    struct family *family = size ? ARENA_NEW(&lane->host, struct family, 1) : NULL;
    if (!family)
        return 0;
    family->searches = searches;
    family->plan.typed = cpu_lane_of(lane)->kernels->typed[first->scene->type];
    family->plan.threads = threads;
    plan_family(group, family, size);
    while (size > 1 && size * family->plan.prepared_bytes > GROUP_BYTES)
        plan_family(group, family, size /= 2);
    struct family **entry = LIST_PUSH(&group->families, &lane->host, struct family *);
    if (!entry)
        return 0;
    *entry = family;
    add_tiles(lane, group, family);
    return size;
}

static void prepare_template(void *context, size_t index, unsigned seat) {
    const struct group *group = context;
    const struct piece *piece = (struct piece *)group->templates.items + index;
    const struct family *family = piece->task;
    if (lane_is_wanted(group->lane))
        group->screener->prepare(&family->plan, piece->part.x,
                                 group->scratch + seat * group->scratch_bytes);
}

static void screen_tile(void *context, size_t index, unsigned seat) {
    const struct group *group = context;
    const struct piece *piece = (struct piece *)group->tiles.items + index;
    const struct family *family = piece->task;
    if (lane_is_wanted(group->lane))
        group->screener->screen(&family->plan, piece->part,
                                group->scratch + seat * group->scratch_bytes, piece->result);
}

static void add_lead(struct lane *lane, struct list *leads, struct lead lead) {
    struct lead *entry = LIST_PUSH(leads, &lane->host, struct lead);
    if (entry)
        *entry = lead;
}

static int by_promise(const void *first, const void *second, void *distance) {
    struct hit a = ((const struct lead *)first)->bound, b = ((const struct lead *)second)->bound;
    return hit_beats(b, a, *(bool *)distance) - hit_beats(a, b, *(bool *)distance);
}

// A tile that has left out positions which may beat `ceiling` is only an area, with no spots.
static void list_leads(struct lane *lane, const struct family *family, const struct piece *tiles,
                       size_t member, double assured, struct hit ceiling) {
    struct search *search = &family->searches[member];
    const struct search_task *task = search->harvest.search;
    bool distance = task->pattern->method.distance;
    search->leads[SPOTS].count = search->leads[AREAS].count = 0;
    for (size_t tile = 0; tile < family->tile_count; tile++) {
        const struct shortlist *list = (struct shortlist *)tiles[tile].result + member;
        bool is_full = list->count == list->room;
        bool is_whole = is_full && hit_beats(*list->spots, ceiling, distance);
        if (is_full)
            add_lead(lane, &search->leads[AREAS],
                     (struct lead){tile_within(tiles[tile].part, task->positions),
                                   is_whole ? lead_of_all(task).bound : *list->spots});
        for (const struct hit *spot = list->spots; !is_whole && spot < list->spots + list->count;
             spot++) {
            if (score_reaches(spot->score, assured, distance) ||
                score_reaches(spot->score, list->threshold, distance))
                add_lead(lane, &search->leads[SPOTS],
                         (struct lead){{spot->x, spot->y, 1, 1}, *spot});
        }
    }
    for (struct list *leads = search->leads; leads < search->leads + LEAD_KINDS; leads++) {
        if (leads->count)
            qsort_r(leads->items, leads->count, sizeof(struct lead), by_promise, &distance);
    }
}

static void gather_leads(struct lane *lane, const struct family *family, const struct piece *tiles,
                         size_t member) {
    const struct search *search = &family->searches[member];
    const struct peaks_task *peaks = search->harvest.task;
    bool distance = search->harvest.search->pattern->method.distance;
    double assured = no_hit(distance).score;
    for (size_t tile = 0; tile < family->tile_count; tile++) {
        const struct shortlist *list = (struct shortlist *)tiles[tile].result + member;
        assured = score_reaches(list->assured, assured, distance) ? list->assured : assured;
    }
    list_leads(lane, family, tiles, member, assured, lead_of_all(search->harvest.search).bound);
    if (!peaks || !search->leads[AREAS].count)
        return;
    // The spots cannot raise the bar past the last one wanted, so areas above that will be scored.
    const struct list *spots = &search->leads[SPOTS];
    list_leads(lane, family, tiles, member, assured,
               spots->count < peaks->wanted
                   ? (struct hit){peaks->filter.threshold, UINT32_MAX, UINT32_MAX}
                   : ((struct lead *)spots->items)[peaks->wanted - 1].bound);
}

static bool run_group(struct lane *lane, struct group *group) {
    const struct cpu_lane *cpu = cpu_lane_of(lane);
    unsigned seats = (unsigned)LESSER(cpu->threads, group->tiles.count);
    struct arena mark = lane->host;
    if (!(group->scratch = arena_allocate(&lane->host, seats * group->scratch_bytes)))
        return false;
    parallel_for(cpu->helpers, group->templates.count, seats, prepare_template, group);
    parallel_for(cpu->helpers, group->tiles.count, seats, screen_tile, group);
    arena_rewind(&lane->host, &mark);
    for (size_t index = 0; index < group->families.count && lane_proceed(lane); index++) {
        const struct family *family = ((struct family **)group->families.items)[index];
        for (size_t member = 0; member < family->plan.count; member++)
            gather_leads(lane, family, (struct piece *)group->tiles.items + family->first_tile,
                         member);
    }
    return !lane->error.code;
}

size_t screen_searches(struct lane *lane, struct search *searches, size_t count) {
    const struct cpu_lane *cpu = cpu_lane_of(lane);
    struct group group = {lane, .screener = cpu->kernels->screener};
    unsigned threads = (unsigned)divide_up(cpu->threads, divide_up(count, LARGEST_FAMILY));
    size_t taken = 0;
    while (taken < count && group.prepared_bytes < GROUP_BYTES && group.spots < MOST_SPOTS_IN_ALL &&
           !lane->error.code) {
        size_t size = add_family(lane, &group, searches + taken, count - taken, threads);
        if (!size)
            add_lead(lane, &searches[taken].leads[AREAS],
                     lead_of_all(searches[taken].harvest.search));
        taken += GREATER(size, 1);
    }
    return !lane->error.code && run_group(lane, &group) ? taken : 0;
}
