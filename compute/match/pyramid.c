// Hunts from coarse to fine. A few of the poses are scored everywhere in a shrunken scene. The best
// of their peaks are leads, which each finer level follows up in a few positions and nearby poses.
// At full size the sightings that would be hits climb until nothing near them is better.
#include <stdlib.h>

#include "compute/base/heap.h"
#include "compute/match/ladder.h"
#include "compute/match/podium.h"

// A probe covers this many positions to each side of where the object is expected.
enum { REACH = 2, LONGEST_SWEEP = 128 };
enum { MOST_CLIMBS = 12, FEWEST_CLIMBERS = 4, SWEEPERS = 2 };

// How many of a level's leads are followed. A probe at full size costs four times the next.
struct quota {
    size_t fewest, most, per_hit;
};

static struct quota quota_at(unsigned level) {
    return level > 1 ? (struct quota){32, 256, 4} : (struct quota){6, 48, 2};
}

struct lead {
    struct sighting sighting;
    bool is_peak;   // Its neighbours were all in its probe.
    bool is_spread; // The poses around it have been asked for.
};

// The middle of a probe.
struct visit {
    uint32_t level, reach, pose, x, y;
};

struct descent {
    struct ladder ladder;
    unsigned level, climbs; // The level is that of the probes that are out.
    struct list leads, visits;
    struct cell_index visited;
    struct podium podium;
};

static int compare_leads(const void *a, const void *b, void *distance) {
    return sighting_beats(b, a, *(bool *)distance) - sighting_beats(a, b, *(bool *)distance);
}

// Sorts best first, and joins leads that are the same.
static void sort_leads(struct list *list, bool distance) {
    struct lead *leads = list->items;
    size_t count = 0;
    if (list->count)
        qsort_r(leads, list->count, sizeof *leads, compare_leads, &distance);
    for (size_t index = 0; index < list->count; index++) {
        struct lead *last = &leads[count - (count > 0)], next = leads[index];
        if (count && last->sighting.pose == next.sighting.pose &&
            last->sighting.x == next.sighting.x && last->sighting.y == next.sighting.y) {
            last->is_peak |= next.is_peak;
            last->is_spread |= next.is_spread;
        } else {
            leads[count++] = next;
        }
    }
    list->count = count;
}

static struct rectangle all_positions(const struct hunt *hunt, uint32_t pose, unsigned level) {
    const struct scene *scene = &hunt->stage->scenes[level];
    struct size box = hunt_box_at(hunt, pose, level);
    if (!level)
        return stage_positions(hunt->stage, box);
    return (struct rectangle){0, 0, scene->width - box.width + 1, scene->height - box.height + 1};
}

static bool was_visited(struct descent *descent, struct visit visit, uint32_t slack) {
    const struct visit *visits = descent->visits.items;
    for (uint32_t number =
             *cell_head(&descent->visited, visit.x / 16 + 5 * visit.pose, visit.y / 16);
         number; number = cell_next(&descent->visited, number)) {
        const struct visit *old = &visits[number - 1];
        if (old->level == visit.level && old->reach == visit.reach && old->pose == visit.pose &&
            old->x - visit.x + slack <= 2 * slack && old->y - visit.y + slack <= 2 * slack)
            return true;
    }
    return false;
}

static uint32_t nearest_within(double wanted, uint32_t first, uint32_t count) {
    return (uint32_t)GREATER(first, LESSER(wanted + 0.5, first + count - 1));
}

// Probes the pose around this centre, unless a probe has been within `slack` of it.
static bool look_around(struct hunt *hunt, uint32_t pose, struct point center, uint32_t reach,
                        uint32_t slack) {
    struct descent *descent = hunt->progress;
    if (!stage_fits(hunt->stage, hunt->poses[pose].box))
        return true;
    struct size box = hunt_box_at(hunt, pose, descent->level);
    struct rectangle all = all_positions(hunt, pose, descent->level);
    struct visit visit = {descent->level, reach, pose,
                          nearest_within(center.x - (box.width - 1) / 2.0, all.x, all.width),
                          nearest_within(center.y - (box.height - 1) / 2.0, all.y, all.height)};
    if (was_visited(descent, visit, slack))
        return true;
    struct visit *entry = LIST_PUSH(&descent->visits, &hunt->party->arena, struct visit);
    if (!entry ||
        !cell_add(&descent->visited, &hunt->party->arena, visit.x / 16 + 5 * pose, visit.y / 16))
        return false;
    *entry = visit;
    uint32_t x = GREATER(visit.x, all.x + reach) - reach,
             y = GREATER(visit.y, all.y + reach) - reach;
    struct rectangle positions = {x, y, LESSER(visit.x + reach + 1, all.x + all.width) - x,
                                  LESSER(visit.y + reach + 1, all.y + all.height) - y};
    return hunt_ask(hunt, PROBE_BEST, pose, descent->level, positions);
}

// Where a sighting of this level has its centre at the level that is being probed.
static struct point center_of(const struct hunt *hunt, struct sighting sighting, unsigned level) {
    const struct descent *descent = hunt->progress;
    struct size box = hunt_box_at(hunt, sighting.pose, level);
    double factor = level > descent->level ? 2 : 1;
    return (struct point){(sighting.x + box.width / 2.0) * factor - 0.5,
                          (sighting.y + box.height / 2.0) * factor - 0.5};
}

static bool follow(struct hunt *hunt, struct sighting sighting, unsigned level) {
    struct descent *descent = hunt->progress;
    struct point center = center_of(hunt, sighting, level);
    uint32_t count =
        ladder_neighbours(&descent->ladder, sighting.pose, descent->level + 1, descent->level);
    for (uint32_t index = 0; index < count; index++) {
        if (!look_around(hunt, descent->ladder.neighbours[index], center, REACH, 1))
            return false;
    }
    return true;
}

// Along an edge the coarse scores are a ridge, whose peaks say little about where it is best. So a
// wide area is searched at full size. Its centre is on a grid, for repeats to be recognised.
static bool sweep(struct hunt *hunt, struct sighting sighting) {
    struct descent *descent = hunt->progress;
    struct size size = hunt->poses[sighting.pose].scaled;
    uint32_t reach = LESSER(GREATER(size.width, size.height), LONGEST_SWEEP);
    struct point center = center_of(hunt, sighting, 0);
    double cell = reach / 2.0;
    center = (struct point){round(center.x / cell) * cell, round(center.y / cell) * cell};
    uint32_t count = ladder_neighbours(&descent->ladder, sighting.pose, descent->ladder.top, 0);
    for (uint32_t index = 0; index < count; index++) {
        if (!look_around(hunt, descent->ladder.neighbours[index], center, reach, 0))
            return false;
    }
    return true;
}

static int compare_poses(const void *a, const void *b) {
    uint32_t first = ((const struct probe *)a)->pose, second = ((const struct probe *)b)->pose;
    return (first > second) - (first < second);
}

// The poses of one scale share a canvas.
static bool order_probes(struct hunt *hunt) {
    if (hunt->options->scales.count > 1 && hunt->probes.count)
        qsort(hunt->probes.items, hunt->probes.count, sizeof(struct probe), compare_poses);
    return true;
}

// An object leaves a lead in each of the poses around its own.
static size_t most_leads(const struct hunt *hunt, unsigned level) {
    struct quota quota = quota_at(level);
    return quota.most + quota.per_hit * hits_sought(hunt->options) * LESSER(hunt->pose_count, 3);
}

// The worst score at this level that could still become the best, or a hit.
static double lowest_hope(const struct hunt *hunt, double best, unsigned level) {
    const struct descent *descent = hunt->progress;
    const struct match_options *options = hunt->options;
    struct method method = options->method;
    if (!method.normalized || !method.centered ||
        (options->max_hits > 1 && !options->has_threshold))
        return method.distance ? INFINITY : -INFINITY;
    double bar = options->has_threshold ? GREATER(-1, LESSER(best, options->threshold)) : best;
    return cos(fmin(acos(bar) + descent->ladder.blunders[level], M_PI));
}

static bool step_down(struct hunt *hunt) {
    struct descent *descent = hunt->progress;
    const struct lead *leads = descent->leads.items;
    unsigned level = descent->level--;
    size_t count = LESSER(descent->leads.count, most_leads(hunt, level));
    double hope = lowest_hope(hunt, leads->sighting.score, level);
    size_t fewest = quota_at(level).fewest;
    for (size_t index = 0; index < count; index++) {
        if (index >= fewest &&
            !score_reaches(leads[index].sighting.score, hope, hunt_seeks_low(hunt)))
            break;
        if (!follow(hunt, leads[index].sighting, level))
            return false;
    }
    descent->leads.count = 0;
    return order_probes(hunt);
}

// Picks the hits among the leads, and asks for what could better them. A lead that is not known to
// be a peak gives way to the best around it.
static bool climb(struct hunt *hunt) {
    struct descent *descent = hunt->progress;
    const struct match_options *options = hunt->options;
    struct lead *leads = descent->leads.items;
    bool is_last = ++descent->climbs > MOST_CLIMBS;
    size_t left = 0, hits = 0;
    podium_reset(&descent->podium, hunt);
    for (size_t index = 0; index < descent->leads.count; index++) {
        struct lead lead = leads[index];
        bool is_hit =
            hits < hits_sought(options) &&
            (!options->has_threshold ||
             score_reaches(lead.sighting.score, options->threshold, hunt_seeks_low(hunt)));
        if ((is_hit || hunt->hits.count < FEWEST_CLIMBERS) &&
            !podium_is_crowded(&descent->podium, lead.sighting)) {
            if (!is_last && !lead.is_peak) {
                if (!look_around(hunt, lead.sighting.pose, center_of(hunt, lead.sighting, 0), REACH,
                                 0))
                    return false;
                continue;
            }
            if (!podium_keep(&descent->podium, lead.sighting) ||
                (!is_last && !lead.is_spread && !follow(hunt, lead.sighting, 0)))
                return false;
            if (!is_last && descent->ladder.is_edge && hunt->hits.count <= SWEEPERS &&
                !sweep(hunt, lead.sighting))
                return false;
            lead.is_spread = true;
            hits += is_hit;
        }
        leads[left++] = lead;
    }
    descent->leads.count = left;
    hunt->hits.count = hits;
    hunt->has_best = left && !hunt->probes.count;
    hunt->best = leads->sighting;
    return left || hunt->probes.count ? order_probes(hunt) : exhaustive_start(hunt);
}

static bool has_neighbours(uint32_t at, uint32_t first, uint32_t count, uint32_t all_first,
                           uint32_t all_count) {
    return (at > first || at == all_first) &&
           (at + 1 < first + count || at + 1 == all_first + all_count);
}

static bool take_best(struct hunt *hunt, const struct probe *probe) {
    struct descent *descent = hunt->progress;
    struct lead *lead = LIST_PUSH(&descent->leads, &hunt->party->arena, struct lead);
    struct rectangle own = probe->positions, all = all_positions(hunt, probe->pose, probe->level);
    if (lead)
        *lead = (struct lead){
            probe->best,
            .is_peak = has_neighbours(probe->best.x, own.x, own.width, all.x, all.width) &&
                       has_neighbours(probe->best.y, own.y, own.height, all.y, all.height)};
    return lead;
}

// Keeps the best peaks of all poses in a heap that has the worst first.
static bool is_worse(const void *a, const void *b, bool distance) {
    return sighting_beats(b, a, distance);
}

static bool take_peaks(struct hunt *hunt, const struct probe *probe) {
    struct list *leads = &((struct descent *)hunt->progress)->leads;
    struct heap_order order = {sizeof(struct lead), is_worse, hunt_seeks_low(hunt)};
    size_t most = most_leads(hunt, probe->level);
    for (uint32_t index = 0; index < probe->count; index++) {
        struct lead lead = {.sighting = probe->peaks[index]};
        if (leads->count < most) {
            if (!LIST_PUSH(leads, &hunt->party->arena, struct lead))
                return false;
            heap_add(order, leads->items, leads->count - 1, &lead);
        } else if (sighting_beats(&lead, leads->items, order.reversed)) {
            heap_replace_first(order, leads->items, leads->count, &lead);
        }
    }
    return true;
}

static bool advance(struct hunt *hunt) {
    struct descent *descent = hunt->progress;
    const struct probe *probes = hunt->probes.items;
    for (const struct probe *probe = probes; probe < probes + hunt->probes.count; probe++) {
        if (probe->is_answered &&
            !(probe->kind == PROBE_PEAKS ? take_peaks : take_best)(hunt, probe))
            return false;
    }
    hunt->probes.count = 0;
    sort_leads(&descent->leads, hunt_seeks_low(hunt));
    if (descent->leads.count && !descent->level)
        return climb(hunt);
    if (descent->leads.count && !step_down(hunt))
        return false;
    return hunt->probes.count || exhaustive_start(hunt);
}

bool pyramid_start(struct hunt *hunt) {
    struct descent *descent = ARENA_NEW(&hunt->party->arena, struct descent, 1);
    if (!descent || !ladder_build(hunt, &descent->ladder))
        return false;
    unsigned level = descent->level = descent->ladder.top;
    if (!level)
        return exhaustive_start(hunt);
    hunt->progress = descent;
    hunt->advance = advance;
    if (!stage_shrink(hunt->party->lane, hunt->stage, level))
        return false;
    for (uint32_t pose = 0; pose < hunt->pose_count; pose++) {
        if (ladder_has(&descent->ladder, pose, level) &&
            stage_fits(hunt->stage, hunt->poses[pose].box) &&
            !hunt_ask(hunt, PROBE_PEAKS, pose, level, all_positions(hunt, pose, level)))
            return false;
    }
    struct probe *probes = hunt->probes.items;
    size_t count = hunt->probes.count;
    for (size_t index = 0; index < count; index++)
        probes[index].wanted =
            (uint32_t)LESSER(most_leads(hunt, level) / LESSER(count, 3), MAX_PEAKS_WANTED);
    return count || exhaustive_start(hunt);
}
