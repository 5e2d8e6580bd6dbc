#include "compute/cpu/harvest.h"

// The kept boxes that a tile's boxes can touch.
struct crowd {
    struct rectangle *boxes;
    uint32_t count, latest;
};

// Offers a peak, if one is given, and returns what the next must beat.
static struct hit offer(struct harvest *harvest, const struct hit *peak) {
    struct peaks_task *task = harvest->task;
    bool distance = task->search.pattern->method.distance;
    struct heap_order order = worst_first(distance);
    pthread_mutex_lock(&harvest->lock);
    if (peak && task->count < task->wanted)
        heap_add(order, task->peaks, task->count++, peak);
    else if (peak && hit_beats(*peak, *task->peaks, distance))
        heap_replace_first(order, task->peaks, task->count, peak);
    struct hit bar = {task->filter.threshold, UINT32_MAX, UINT32_MAX};
    bar = task->count == task->wanted ? *task->peaks : bar;
    pthread_mutex_unlock(&harvest->lock);
    return bar;
}

bool harvest_needs(struct harvest *harvest, struct lead lead) {
    bool distance = harvest->search->pattern->method.distance;
    pthread_mutex_lock(&harvest->lock);
    bool may_be_best = hit_beats(lead.bound, harvest->search->best, distance);
    pthread_mutex_unlock(&harvest->lock);
    if (!harvest->task)
        return may_be_best;
    struct hit bar = offer(harvest, NULL);
    if (bar.y != UINT32_MAX && bar.score == harvest->task->filter.after.score)
        return lead.part.y <= bar.y && !harvest_is_past(harvest, lead.part);
    return may_be_best || hit_beats(lead.bound, bar, distance);
}

static bool holds(struct rectangle part, uint32_t x, uint32_t y) {
    return x - part.x < part.width && y - part.y < part.height;
}

void harvest_forget(struct harvest *harvest, struct lead *lead) {
    struct peaks_task *task = harvest->task;
    if (!task)
        return;
    bool distance = task->search.pattern->method.distance;
    uint32_t count = task->count;
    task->count = 0;
    for (uint32_t index = 0; index < count; index++) {
        struct hit peak = task->peaks[index];
        if (!holds(lead->part, peak.x, peak.y))
            heap_add(worst_first(distance), task->peaks, task->count++, &peak);
        else if (hit_beats(peak, lead->bound, distance))
            lead->bound = peak;
    }
}

static struct rectangle box_at(const struct search_task *search, uint32_t x, uint32_t y) {
    return (struct rectangle){search->positions.x + x, search->positions.y + y,
                              search->pattern->width, search->pattern->height};
}

static void gather_crowd(const struct peaks_task *task, struct rectangle own, struct crowd *crowd) {
    struct rectangle reach = box_at(&task->search, own.x, own.y);
    reach.width += own.width - 1;
    reach.height += own.height - 1;
    for (uint32_t index = 0; index < task->filter.kept_count; index++) {
        if (boxes_crowd(reach, task->filter.kept[index], 0))
            crowd->boxes[crowd->count++] = task->filter.kept[index];
    }
}

// Neighbouring peaks mostly crowd the same box, so that one is tried first.
static bool is_crowded(struct crowd *crowd, struct rectangle box, double max_overlap) {
    for (uint32_t tried = 0; tried < crowd->count; tried++) {
        if (boxes_crowd(box, crowd->boxes[crowd->latest], max_overlap))
            return true;
        crowd->latest = crowd->latest + 1 < crowd->count ? crowd->latest + 1 : 0;
    }
    return false;
}

// Where scores are estimates, two tiles can each rate the other's side of a tie higher. So a
// neighbour of another tile's must be better by more than an estimate can be off.
static bool is_peak(const struct scored_tile *tile, const struct pattern *pattern, struct hit hit) {
    struct rectangle area = tile->area, own = tile->own;
    bool distance = pattern->method.distance;
    double doubt = sums_are_exact(pattern->type) ? 0 : 1e-7 * fabs(hit.score);
    double generous = distance ? hit.score - doubt : hit.score + doubt;
    for (uint32_t y = hit.y - (hit.y > area.y); y < LESSER(hit.y + 2, area.y + area.height); y++) {
        for (uint32_t x = hit.x - (hit.x > area.x); x < LESSER(hit.x + 2, area.x + area.width);
             x++) {
            if (!score_reaches(holds(own, x, y) ? hit.score : generous, *tile_score(tile, x, y),
                               distance))
                return false;
        }
    }
    return true;
}

// The first score from `x` on that reaches the bar, or `count`.
static uint32_t next_reaching(const double *scores, uint32_t x, uint32_t count, double bar,
                              bool distance) {
    while (distance && x < count && scores[x] > bar)
        x++;
    while (!distance && x < count && scores[x] < bar)
        x++;
    return x;
}

enum { SIFTED = 32 };

// Lists those of up to SIFTED positions from `x` on that reach the bar, and that none of the four
// nearest of the tile's own beats. Branches here would be taken at random.
static uint32_t sift(const struct scored_tile *tile, uint32_t x, uint32_t y, double bar,
                     bool distance, uint32_t places[SIFTED]) {
    struct rectangle own = tile->own;
    const double *row = tile_score(tile, own.x, y);
    const double *above = y > own.y ? row - tile->pitch : row;
    const double *below = y + 1 < own.y + own.height ? row + tile->pitch : row;
    uint32_t count = 0;
    for (uint32_t end = LESSER(x + SIFTED, own.width); x < end; x++) {
        double left = row[x - (x > 0)], right = row[x + (x + 1 < own.width)];
        double needed =
            distance ? LESSER(LESSER(LESSER(left, right), LESSER(above[x], below[x])), bar)
                     : GREATER(GREATER(GREATER(left, right), GREATER(above[x], below[x])), bar);
        places[count] = x;
        count += score_reaches(row[x], needed, distance);
    }
    return count;
}

void harvest_tile(struct harvest *harvest, const struct scored_tile *tile, struct hit best,
                  struct rectangle *nearby) {
    const struct peaks_task *task = harvest->task;
    const struct pattern *pattern = harvest->search->pattern;
    bool distance = pattern->method.distance;
    pthread_mutex_lock(&harvest->lock);
    if (hit_beats(best, harvest->search->best, distance))
        harvest->search->best = best;
    pthread_mutex_unlock(&harvest->lock);
    if (!task)
        return;
    struct rectangle own = tile->own;
    struct hit bar = offer(harvest, NULL);
    if (!hit_beats(best, bar, distance))
        return;
    struct crowd crowd = {nearby, 0, 0};
    gather_crowd(task, own, &crowd);
    for (uint32_t y = own.y; y < own.y + own.height; y++) {
        const double *scores = tile_score(tile, own.x, y);
        for (uint32_t x = 0;
             (x = next_reaching(scores, x, own.width, bar.score, distance)) < own.width;
             x += SIFTED) {
            uint32_t places[SIFTED] = {0}, count = sift(tile, x, y, bar.score, distance, places);
            for (uint32_t index = 0; index < count; index++) {
                struct hit hit = {scores[places[index]], own.x + places[index], y};
                if (hit_beats(hit, bar, distance) &&
                    peak_is_in_range(&task->filter, hit, distance) && is_peak(tile, pattern, hit) &&
                    !is_crowded(&crowd, box_at(&task->search, hit.x, y), task->filter.max_overlap))
                    bar = offer(harvest, &hit);
            }
        }
    }
}
