// Scores every pose everywhere. Each pose gives its best peaks, and those are merged best first.
// When a pose that may have more runs out, it is scored again, and the backend leaves out what has
// been seen or is suppressed by then. So a plateau costs a few rounds, not memory for all its
// peaks.
#include "compute/base/heap.h"
#include "compute/match/podium.h"

// What the poses of a party may have waiting together, unless that leaves each too few.
enum { PARTY_PEAKS = 1 << 21, FEWEST_PEAKS = 64 };

struct supply {
    uint32_t waiting, wanted; // `wanted` is 0 once the pose has given all it has.
};

struct merger {
    struct list heap;
    struct supply *supplies;
    struct podium podium;
};

static struct heap_order best_first(const struct hunt *hunt) {
    return (struct heap_order){sizeof(struct sighting), sighting_beats, hunt_seeks_low(hunt)};
}

static struct probe *ask(struct hunt *hunt, uint32_t pose, size_t wanted) {
    const struct match_options *options = hunt->options;
    struct probe *probe = hunt_ask(hunt, hunt->progress ? PROBE_PEAKS : PROBE_BEST, pose, 0,
                                   stage_positions(hunt->stage, hunt->poses[pose].box));
    if (!probe || !hunt->progress)
        return probe;
    wanted = LESSER(wanted, LESSER(PARTY_PEAKS / hunt->party->pose_count, MAX_PEAKS_WANTED));
    probe->wanted = (uint32_t)GREATER(wanted, FEWEST_PEAKS);
    if (options->has_threshold)
        probe->filter.threshold = options->threshold;
    return probe;
}

static bool ask_again(struct hunt *hunt, struct sighting last) {
    const struct merger *merger = hunt->progress;
    struct probe *probe = ask(hunt, last.pose, 16 * (size_t)merger->supplies[last.pose].wanted);
    if (!probe)
        return false;
    struct peak_filter *filter = &probe->filter;
    filter->after =
        (struct hit){last.score, last.x - probe->positions.x, last.y - probe->positions.y};
    filter->max_overlap = hunt->options->max_overlap;
    filter->kept = merger->podium.boxes.items;
    filter->kept_count = filter->max_overlap < 1 ? (uint32_t)merger->podium.boxes.count : 0;
    return true;
}

static bool take_peaks(struct hunt *hunt, const struct probe *probe) {
    struct merger *merger = hunt->progress;
    struct list *heap = &merger->heap;
    merger->supplies[probe->pose] =
        (struct supply){probe->count, probe->count == probe->wanted ? probe->wanted : 0};
    for (uint32_t index = 0; index < probe->count; index++) {
        if (!LIST_PUSH(heap, &hunt->party->arena, struct sighting))
            return false;
        heap_add(best_first(hunt), heap->items, heap->count - 1, &probe->peaks[index]);
    }
    return true;
}

static bool merge(struct hunt *hunt) {
    struct merger *merger = hunt->progress;
    struct sighting *heap = merger->heap.items;
    while (merger->heap.count) {
        struct sighting next = *heap;
        size_t left = --merger->heap.count;
        heap_replace_first(best_first(hunt), heap, left, &heap[left]);
        if (!podium_is_crowded(&merger->podium, next) && !podium_keep(&merger->podium, next))
            return false;
        if (hunt->hits.count == hits_sought(hunt->options))
            break;
        struct supply *supply = &merger->supplies[next.pose];
        if (!--supply->waiting && supply->wanted)
            return ask_again(hunt, next);
    }
    return true;
}

static bool advance(struct hunt *hunt) {
    const struct probe *probes = hunt->probes.items;
    for (const struct probe *probe = probes; probe < probes + hunt->probes.count; probe++) {
        if (!probe->is_answered)
            continue;
        if (isinf(probe->filter.after.score) &&
            (!hunt->has_best || sighting_beats(&probe->best, &hunt->best, hunt_seeks_low(hunt))))
            hunt->best = probe->best;
        hunt->has_best = true;
        hunt->result->map = probe->map;
        hunt->result->map_width = probe->positions.width;
        hunt->result->map_height = probe->positions.height;
        if (hunt->progress && !take_peaks(hunt, probe))
            return false;
    }
    hunt->probes.count = 0;
    return !hunt->progress || merge(hunt);
}

bool exhaustive_start(struct hunt *hunt) {
    const struct match_options *options = hunt->options;
    struct arena *arena = &hunt->party->arena;
    hunt->advance = advance;
    hunt->progress = NULL;
    if (options->max_hits && !options->wants_map) {
        struct merger *merger = hunt->progress = ARENA_NEW(arena, struct merger, 1);
        if (!merger || !(merger->supplies = ARENA_NEW(arena, struct supply, hunt->pose_count)))
            return false;
        podium_reset(&merger->podium, hunt);
    }
    // Most peaks lie beside a better one, so many more are needed than are kept.
    size_t wanted = 32 * (size_t)hits_sought(options) / LESSER(hunt->pose_count, 8);
    for (uint32_t pose = 0; pose < hunt->pose_count; pose++) {
        if (stage_fits(hunt->stage, hunt->poses[pose].box) && !ask(hunt, pose, wanted))
            return false;
    }
    return true;
}
