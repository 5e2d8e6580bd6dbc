// Renders the poses that probes ask for, and runs them on the backend in slices of bounded memory.
#include "compute/match/hunt.h"

#include <stdlib.h>

#include "compute/match/keep.h"
#include "compute/match/prepare.h"

enum {
    SLICE_BYTES = 32 << 20,
    SLICE_PROBES = 4096,
    SLICE_PEAKS = 1 << 20,
    SLICE_POSITIONS = 1 << 28
};

// Stands for a pose that cannot be scored.
static const struct pattern unusable;

struct inquiry {
    struct probe *probe;
    struct search_task search;
};

struct slice {
    struct list entries;
    size_t peaks;
    double work;
};

struct probe *hunt_ask(struct hunt *hunt, enum probe_kind kind, uint32_t pose, uint32_t level,
                       struct rectangle positions) {
    double worst = hunt_seeks_low(hunt) ? INFINITY : -INFINITY;
    struct probe *probe = LIST_PUSH(&hunt->probes, &hunt->party->arena, struct probe);
    if (probe)
        *probe = (struct probe){kind, pose, level, positions,
                                .filter = {.threshold = worst, .after.score = -worst}};
    return probe;
}

const struct canvas *hunt_canvas(const struct hunt *hunt, struct size size, unsigned level) {
    struct party *party = hunt->party;
    struct canvas *canvas = &party->canvas;
    if (party->canvas_owner != hunt || canvas->size.width != size.width ||
        canvas->size.height != size.height || canvas->level > level) {
        arena_clear(&party->easel);
        party->canvas_owner = hunt;
        if (!canvas_scale(&party->easel, &hunt->template, size, canvas))
            return NULL;
    }
    while (canvas->level < level) {
        if (!canvas_blur(&party->easel, canvas))
            return NULL;
    }
    return canvas;
}

struct size hunt_box_at(const struct hunt *hunt, uint32_t pose, unsigned level) {
    if (!level)
        return hunt->poses[pose].box;
    const struct scene *scene = &hunt->stage->scenes[level];
    struct size box = pose_coarse_box(&hunt->poses[pose], level);
    return (struct size){LESSER(box.width, scene->width), LESSER(box.height, scene->height)};
}

static const struct pattern *render(struct hunt *hunt, uint32_t index, unsigned level) {
    struct party *party = hunt->party;
    const struct pose *pose = &hunt->poses[index];
    struct size box = hunt_box_at(hunt, index, level);
    party->pattern_bytes +=
        (size_t)box.width * box.height *
        (hunt->template.channel_count * sample_traits[hunt->template.type].size + 1);
    struct resident_key key = pose_key(hunt->key, pose, level, box);
    const struct pattern *kept = pattern_find(&party->kept, &key);
    if (kept)
        return kept;
    const struct canvas *canvas = hunt_canvas(hunt, pose->scaled, level);
    struct pattern *pattern = ARENA_NEW(&party->patterns, struct pattern, 1);
    if (!canvas || !pattern)
        return NULL;
    pattern->type = hunt->template.type;
    struct error error = {0};
    if (canvas_turn(&party->patterns, canvas, pose, box, pattern) &&
        pattern_prepare(&party->patterns, hunt->template.method, pattern, &error))
        return pattern_keep(&party->kept, &key, pattern);
    if (error.code && !level)
        error_set(&hunt->pose_error, error.code,
                  "At scale %g and angle %g, where it is %ux%u: %.280s", pose->scale, pose->angle,
                  box.width, box.height, error.detail);
    return error.code ? &unusable : NULL;
}

static const struct pattern *pattern_for(struct hunt *hunt, const struct probe *probe) {
    const struct pose *pose = &hunt->poses[probe->pose];
    if (!probe->level && pose->sine == 0 && pose->cosine == 1 &&
        pose->scaled.width == hunt->template.width && pose->scaled.height == hunt->template.height)
        return &hunt->template;
    const struct pattern ***rendered = &hunt->rendered[probe->level];
    if (!*rendered &&
        !(*rendered = ARENA_NEW(&hunt->party->patterns, const struct pattern *, hunt->pose_count)))
        return NULL;
    if (!(*rendered)[probe->pose])
        (*rendered)[probe->pose] = render(hunt, probe->pose, probe->level);
    return (*rendered)[probe->pose];
}

void party_forget_patterns(struct party *party) {
    visitors_leave(&party->kept);
    arena_clear(&party->patterns);
    party->pattern_bytes = 0;
    for (size_t index = 0; index < party->hunt_count; index++)
        memset(party->hunts[index]->rendered, 0, sizeof party->hunts[index]->rendered);
}

// Brings together what can share the backend's tiles and uploads.
static int compare_entries(const void *first, const void *second) {
    const struct inquiry *a = first, *b = second;
    const struct pattern *p = a->search.pattern, *q = b->search.pattern;
    if (a->probe->kind != b->probe->kind)
        return a->probe->kind < b->probe->kind ? -1 : 1;
    if (a->search.scene != b->search.scene)
        return (uintptr_t)a->search.scene < (uintptr_t)b->search.scene ? -1 : 1;
    if (p->width != q->width || p->height != q->height)
        return (p->width != q->width ? p->width < q->width : p->height < q->height) ? -1 : 1;
    if (!p->mask != !q->mask)
        return p->mask ? 1 : -1;
    return ((uintptr_t)p > (uintptr_t)q) - ((uintptr_t)p < (uintptr_t)q);
}

static struct sighting sighting_of(const struct probe *probe, struct hit hit) {
    return (struct sighting){hit.score, probe->pose, probe->positions.x + hit.x,
                             probe->positions.y + hit.y};
}

static bool run_best(struct party *party, const struct inquiry *entries, size_t count) {
    struct lane *lane = party->lane;
    struct search_task *tasks = ARENA_NEW(&lane->host, struct search_task, count);
    for (size_t index = 0; tasks && index < count; index++)
        tasks[index] = entries[index].search;
    if (!tasks || !lane->call->search(lane, tasks, count))
        return false;
    for (size_t index = 0; index < count; index++) {
        entries[index].probe->best = sighting_of(entries[index].probe, tasks[index].best);
        entries[index].probe->map = tasks[index].map;
    }
    return true;
}

static bool run_peaks(struct party *party, const struct inquiry *entries, size_t count) {
    struct lane *lane = party->lane;
    struct peaks_task *tasks = ARENA_NEW(&lane->host, struct peaks_task, count);
    for (size_t index = 0; tasks && index < count; index++)
        tasks[index] = (struct peaks_task){entries[index].search, entries[index].probe->filter,
                                           .wanted = entries[index].probe->wanted};
    if (!tasks || !lane->call->peaks(lane, tasks, count))
        return false;
    for (size_t index = 0; index < count; index++) {
        struct probe *probe = entries[index].probe;
        probe->best = sighting_of(probe, tasks[index].search.best);
        probe->count = tasks[index].count;
        probe->peaks = arena_allocate(&party->answers, probe->count * sizeof *probe->peaks);
        if (!probe->peaks)
            return false;
        for (uint32_t peak = 0; peak < probe->count; peak++)
            probe->peaks[peak] = sighting_of(probe, tasks[index].peaks[peak]);
    }
    return true;
}

static bool run_differences(struct party *party, const struct inquiry *entries, size_t count) {
    struct lane *lane = party->lane;
    struct window_task *tasks = ARENA_NEW(&lane->host, struct window_task, count);
    for (size_t index = 0; tasks && index < count; index++) {
        const struct search_task *search = &entries[index].search;
        tasks[index] = (struct window_task){search->scene, search->pattern, search->positions.x,
                                            search->positions.y, 0};
    }
    if (!tasks || !lane->call->windows(lane, tasks, count))
        return false;
    for (size_t index = 0; index < count; index++) {
        const struct pattern *pattern = tasks[index].pattern;
        entries[index].probe->difference =
            tasks[index].absolute_difference / ((double)pattern->count * pattern->channel_count);
    }
    return true;
}

static bool run_slice(struct party *party, struct slice *slice) {
    static bool (*const runs[PROBE_KINDS])(struct party *, const struct inquiry *,
                                           size_t) = {run_best, run_peaks, run_differences};
    struct inquiry *entries = slice->entries.items;
    size_t count = slice->entries.count;
    if (count)
        qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t first = 0, end = 0; first < count; first = end) {
        enum probe_kind kind = entries[first].probe->kind;
        bool has_map = false;
        for (; end < count && entries[end].probe->kind == kind; end++)
            has_map |= entries[end].search.wants_map;
        struct arena mark = party->lane->host;
        if (!runs[kind](party, entries + first, end - first))
            return false;
        if (!has_map)
            arena_rewind(&party->lane->host, &mark);
    }
    if (party->pattern_bytes >= SLICE_BYTES)
        party_forget_patterns(party);
    slice->entries.count = slice->peaks = 0;
    slice->work = 0;
    return lane_proceed(party->lane);
}

static bool add_probe(struct slice *slice, struct hunt *hunt, struct probe *probe) {
    const struct pattern *pattern = pattern_for(hunt, probe);
    if (!pattern || pattern == &unusable)
        return pattern;
    struct inquiry *entry = LIST_PUSH(&slice->entries, &hunt->party->answers, struct inquiry);
    if (!entry)
        return false;
    *entry = (struct inquiry){probe,
                              {&hunt->stage->scenes[probe->level], pattern, probe->positions,
                               .wants_map = hunt->options->wants_map}};
    probe->is_answered = true;
    slice->peaks += probe->wanted;
    slice->work += (double)probe->positions.width * probe->positions.height;
    return true;
}

bool party_probe(struct party *party) {
    struct slice slice = {0};
    size_t total = 0, done = 0;
    arena_clear(&party->answers);
    for (size_t index = 0; index < party->hunt_count; index++)
        total += party->hunts[index]->probes.count;
    for (size_t index = 0; index < party->hunt_count; index++) {
        struct hunt *hunt = party->hunts[index];
        for (size_t next = 0; next < hunt->probes.count; next++) {
            if (!add_probe(&slice, hunt, (struct probe *)hunt->probes.items + next))
                return false;
            if (++done < total && party->pattern_bytes < SLICE_BYTES &&
                slice.entries.count < SLICE_PROBES && slice.peaks < SLICE_PEAKS &&
                slice.work < SLICE_POSITIONS)
                continue;
            if (!run_slice(party, &slice))
                return false;
            if (!party->rounds)
                lane_report(party->lane,
                            party->share_before + party->share * (double)done / (double)total);
        }
    }
    party->rounds++;
    return true;
}
