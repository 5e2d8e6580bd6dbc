// A search is screened in floats, and only where that leaves a chance is it scored exactly.
#include "compute/cpu/search.h"

// The spots of an area that is still needed will be found in it again.
static void choose_areas(struct search *search) {
    struct list *list = &search->leads[AREAS];
    struct lead *areas = list->items;
    struct rectangle all = search->harvest.search->positions;
    size_t kept = 0, positions = 0;
    for (size_t index = 0; index < list->count; index++) {
        if (!harvest_needs(&search->harvest, areas[index]))
            continue;
        positions += (size_t)areas[index].part.width * areas[index].part.height;
        areas[kept++] = areas[index];
    }
    // Tiles that were cut for the screening fit the exact transforms badly.
    if (kept && 3 * positions > 2 * (size_t)all.width * all.height) {
        *areas = lead_of_all(search->harvest.search);
        kept = 1;
    }
    list->count = kept;
    for (size_t index = 0; index < kept; index++)
        harvest_forget(&search->harvest, &areas[index]);
}

static bool run_searches(struct lane *lane, struct search *searches, size_t count) {
    for (size_t index = 0; index < count; index++) {
        struct search_task *task = searches[index].harvest.search;
        task->best = no_hit(task->pattern->method.distance);
    }
    while (count && !lane->error.code) {
        struct arena mark = lane->host;
        size_t taken = screen_searches(lane, searches, count);
        if (!taken || !score_leads(lane, searches, taken, SPOTS))
            return false;
        for (size_t index = 0; index < taken; index++)
            choose_areas(&searches[index]);
        score_leads(lane, searches, taken, AREAS);
        arena_rewind(&lane->host, &mark);
        searches += taken;
        count -= taken;
    }
    return !lane->error.code;
}

static bool find_best(struct lane *lane, struct search_task *tasks, size_t count) {
    struct search *searches = ARENA_NEW(&lane->host, struct search, count);
    for (size_t index = 0; searches && index < count; index++) {
        struct search_task *task = &tasks[index];
        size_t bytes = (size_t)task->positions.width * task->positions.height * sizeof(double);
        task->map = task->wants_map ? arena_allocate(&lane->host, bytes) : NULL;
        searches[index].harvest = (struct harvest){task, NULL, PTHREAD_MUTEX_INITIALIZER};
    }
    return searches && run_searches(lane, searches, count);
}

static bool find_peaks(struct lane *lane, struct peaks_task *tasks, size_t count) {
    struct search *searches = ARENA_NEW(&lane->host, struct search, count);
    for (size_t index = 0; searches && index < count; index++) {
        struct peaks_task *task = &tasks[index];
        task->search.map = NULL;
        task->count = 0;
        task->peaks = arena_allocate(&lane->host, task->wanted * sizeof *task->peaks);
        searches[index].harvest = (struct harvest){&task->search, task, PTHREAD_MUTEX_INITIALIZER};
    }
    return searches && run_searches(lane, searches, count);
}

void cpu_add_searches(struct lane_functions *functions) {
    functions->search = find_best;
    functions->peaks = find_peaks;
}
