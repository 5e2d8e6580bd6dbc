// The extremes are found first. Then only the spans that hold wanted locations are read again.
#include "compute/cpu/reduce.h"

static void scan_extremes(const struct cpu_kernels *kernels, struct piece *piece) {
    *(struct span_extremes *)piece->result = typed_for(kernels, piece)->extremes(span_of(piece));
}

// The locations of one extreme that one span is to list.
struct sighting {
    double value;
    uint32_t wanted;
    uint32_t *indexes;
};

struct sightings {
    struct list pieces;
    size_t bytes;
};

static void locate(const struct cpu_kernels *kernels, struct piece *piece) {
    const struct sighting *sighting = piece->result;
    typed_for(kernels, piece)
        ->locate(span_of(piece), sighting->value, sighting->wanted, sighting->indexes);
}

// Shares the wanted locations out among the spans that hold them, which start at `piece`.
static const uint32_t *plan_sightings(struct lane *lane, const struct piece *piece, bool highest,
                                      struct sightings *sightings) {
    const struct extremes_task *task = piece->task;
    double value = highest ? task->result.max : task->result.min;
    uint32_t left = LESSER(task->wanted, highest ? task->result.max_count : task->result.min_count);
    uint32_t *indexes = arena_allocate(&lane->host, left * sizeof *indexes);
    for (uint32_t *next = indexes; indexes && left; piece++) {
        const struct span_extremes *found = piece->result;
        const struct extremes *own = &found->extremes;
        if (!own->count || (highest ? own->max : own->min) != value)
            continue;
        struct piece *entry = LIST_PUSH(&sightings->pieces, &lane->host, struct piece);
        struct sighting *sighting = ARENA_NEW(&lane->host, struct sighting, 1);
        if (!entry || !sighting)
            return NULL;
        uint32_t wanted = LESSER(left, highest ? own->max_count : own->min_count);
        uint32_t before = highest ? found->before_max : found->before_min;
        *sighting = (struct sighting){value, wanted, next};
        *entry = (struct piece){
            piece->task, {piece->part.x + before, 0, piece->part.width - before, 1}, sighting};
        sightings->bytes += (wanted > 1 ? entry->part.width : 0) + 64 * (size_t)wanted;
        next += wanted;
        left -= wanted;
    }
    return indexes;
}

static bool count_values(struct lane *lane, struct extremes_task *tasks, size_t count) {
    struct list list = {0};
    for (struct extremes_task *task = tasks; task < tasks + count; task++) {
        task->value_counts = NULL;
        if (!task->count_values)
            continue;
        struct bins_task *counting = LIST_PUSH(&list, &lane->host, struct bins_task);
        if (!counting)
            return false;
        *counting = (struct bins_task){task->plane, bin_rule_byte(), NULL};
    }
    struct bins_task *next = list.items;
    if (next && !cpu_bins(lane, next, list.count))
        return false;
    for (struct extremes_task *task = tasks; next && task < tasks + count; task++) {
        if (task->count_values)
            task->value_counts = next++->counts;
    }
    return true;
}

bool cpu_extremes(struct lane *lane, struct extremes_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t bytes = 0;
    for (struct extremes_task *task = tasks; task < tasks + count; task++) {
        task->result = (struct extremes){0};
        bytes += plane_bytes(&task->plane) * (is_real(&task->plane) || task->plane.mask ? 2 : 1);
        // Each span finds its extremes anew, which long ones do less often.
        if (!add_long_spans(lane, &pieces, task, 4 * MAX_SPAN))
            return false;
    }
    if (!pieces_scan(lane, &pieces, sizeof(struct span_extremes), bytes, scan_extremes))
        return false;
    FOR_EACH_PIECE (piece, pieces) {
        struct extremes_task *task = piece->task;
        task->result =
            extremes_merge(task->result, ((struct span_extremes *)piece->result)->extremes);
    }
    struct sightings sightings = {0};
    FOR_EACH_PIECE (piece, pieces) {
        struct extremes_task *task = piece->task;
        if (piece->part.x)
            continue;
        task->min_at = plan_sightings(lane, piece, false, &sightings);
        task->max_at = plan_sightings(lane, piece, true, &sightings);
    }
    if (lane->error.code)
        return false;
    pieces_run(lane, &sightings.pieces, sightings.bytes, locate);
    return count_values(lane, tasks, count);
}
