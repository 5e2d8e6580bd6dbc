// The reductions: planes are cut into spans, threads scan them, and the results merge in order.
#include "compute/cpu/lane.h"

// Every reduction's task begins with its plane.
static const struct plane *plane_of(const void *task) {
    return task;
}

static size_t plane_bytes(const struct plane *plane) {
    return (size_t)plane_size(plane) * sample_traits[plane->type].size;
}

static struct span span_of(const struct piece *piece) {
    return (struct span){plane_of(piece->task), piece->part.x, piece->part.width};
}

static const struct typed_kernels *typed_for(const struct cpu_kernels *kernels,
                                             const struct piece *piece) {
    return kernels->typed[plane_of(piece->task)->type];
}

// Runs `scan` on every span of every task, each with `result_size` bytes for its result.
static bool scan_spans(struct lane *lane, void *tasks, size_t count, size_t task_size,
                       uint32_t length, size_t result_size,
                       void (*scan)(const struct cpu_kernels *, struct piece *),
                       struct list *pieces) {
    size_t bytes = 0;
    for (size_t index = 0; index < count; index++) {
        void *task = (uint8_t *)tasks + index * task_size;
        if (!pieces_add(lane, pieces, task, plane_size(plane_of(task)), 1, length, 1))
            return false;
        bytes += plane_bytes(plane_of(task));
    }
    uint8_t *results = arena_allocate(&lane->host, pieces->count * result_size);
    if (!results)
        return false;
    for (size_t index = 0; index < pieces->count; index++)
        ((struct piece *)pieces->items)[index].result = results + index * result_size;
    pieces_run(lane, pieces, bytes, scan);
    return true;
}

#define FOR_EACH_PIECE(piece, list)                                                                \
    for (struct piece * (piece) = (list).items;                                                    \
         (piece) < (struct piece *)(list).items + (list).count; (piece)++)

static void scan_extremes(const struct cpu_kernels *kernels, struct piece *piece) {
    *(struct extremes *)piece->result = typed_for(kernels, piece)->extremes(span_of(piece));
}

// The locations of one extreme that one span is to list.
struct sighting {
    double value;
    uint32_t wanted;
    uint32_t *indexes;
};

static void locate(const struct cpu_kernels *kernels, struct piece *piece) {
    const struct sighting *sighting = piece->result;
    typed_for(kernels, piece)
        ->locate(span_of(piece), sighting->value, sighting->wanted, sighting->indexes);
}

// Shares the wanted locations out among the spans that hold them, which start at `piece`.
static const uint32_t *plan_sightings(struct lane *lane, const struct piece *piece, bool highest,
                                      struct list *sightings) {
    const struct extremes_task *task = piece->task;
    double value = highest ? task->result.max : task->result.min;
    uint32_t left = LESSER(task->wanted, highest ? task->result.max_count : task->result.min_count);
    uint32_t *indexes = arena_allocate(&lane->host, left * sizeof *indexes);
    for (uint32_t *next = indexes; indexes && left; piece++) {
        const struct extremes *own = piece->result;
        if (!own->count || (highest ? own->max : own->min) != value)
            continue;
        struct piece *entry = LIST_PUSH(sightings, &lane->host, struct piece);
        struct sighting *sighting = ARENA_NEW(&lane->host, struct sighting, 1);
        if (!entry || !sighting)
            return NULL;
        uint32_t wanted = LESSER(left, highest ? own->max_count : own->min_count);
        *sighting = (struct sighting){value, wanted, next};
        *entry = (struct piece){piece->task, piece->part, sighting};
        next += wanted;
        left -= wanted;
    }
    return indexes;
}

bool cpu_extremes(struct lane *lane, struct extremes_task *tasks, size_t count) {
    struct list pieces = {0}, sightings = {0};
    // Each span finds its extremes anew, which long ones do less often.
    if (!scan_spans(lane, tasks, count, sizeof *tasks, 4 * MAX_SPAN, sizeof(struct extremes),
                    scan_extremes, &pieces))
        return false;
    FOR_EACH_PIECE (piece, pieces) {
        struct extremes_task *task = piece->task;
        const struct extremes *own = piece->result;
        task->result = piece->part.x ? extremes_merge(task->result, *own) : *own;
    }
    FOR_EACH_PIECE (piece, pieces) {
        struct extremes_task *task = piece->task;
        if (piece->part.x)
            continue;
        task->min_at = plan_sightings(lane, piece, false, &sightings);
        task->max_at = plan_sightings(lane, piece, true, &sightings);
        struct bins_task counting = {task->plane, bin_rule_byte(), NULL};
        if (lane->error.code || (task->count_values && !cpu_bins(lane, &counting, 1)))
            return false;
        task->value_counts = counting.counts;
    }
    pieces_run(lane, &sightings, sightings.count * MAX_SPAN, locate);
    return true;
}

static void scan_moments(const struct cpu_kernels *kernels, struct piece *piece) {
    const struct moments_task *task = piece->task;
    *(struct moments *)piece->result =
        typed_for(kernels, piece)->moments(span_of(piece), task->scale);
}

bool cpu_moments(struct lane *lane, struct moments_task *tasks, size_t count) {
    struct list pieces = {0};
    if (!scan_spans(lane, tasks, count, sizeof *tasks, MAX_SPAN, sizeof(struct moments),
                    scan_moments, &pieces))
        return false;
    FOR_EACH_PIECE (piece, pieces) {
        struct moments_task *task = piece->task;
        const struct moments *own = piece->result;
        bool is_real = sample_traits[task->plane.type].is_real;
        task->result = piece->part.x ? moments_merge(task->result, *own, is_real) : *own;
    }
    return true;
}

static void scan_changes(const struct cpu_kernels *kernels, struct piece *piece) {
    *(struct changes *)piece->result =
        typed_for(kernels, piece)->changes(piece->task, span_of(piece));
}

bool cpu_changes(struct lane *lane, struct changes_task *tasks, size_t count) {
    struct list pieces = {0};
    if (!scan_spans(lane, tasks, count, sizeof *tasks, MAX_SPAN, sizeof(struct changes),
                    scan_changes, &pieces))
        return false;
    FOR_EACH_PIECE (piece, pieces) {
        struct changes_task *task = piece->task;
        const struct changes *own = piece->result;
        bool is_real = sample_traits[task->plane.type].is_real;
        task->result = piece->part.x ? changes_merge(task->result, *own, is_real) : *own;
    }
    return true;
}

static void scan_bins(const struct cpu_kernels *kernels, struct piece *piece) {
    const struct bins_task *task = piece->task;
    memset(piece->result, 0, task->rule.slots * sizeof(uint32_t));
    typed_for(kernels, piece)->bins(span_of(piece), &task->rule, piece->result);
}

bool cpu_bins(struct lane *lane, struct bins_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t samples = 0;
    for (struct bins_task *task = tasks; task < tasks + count; task++) {
        // Each span has its own counters, so it must be long enough to pay for them.
        uint32_t size = plane_size(&task->plane);
        uint32_t length = GREATER(4 * MAX_SPAN, 16 * task->rule.slots);
        length = GREATER(length, size / (4 * cpu_lane_of(lane)->threads) + 1);
        if (!pieces_add(lane, &pieces, task, size, 1, length, 1))
            return false;
        samples += size;
    }
    FOR_EACH_PIECE (piece, pieces) {
        const struct bins_task *task = piece->task;
        if (!(piece->result = arena_allocate(&lane->host, task->rule.slots * sizeof(uint32_t))))
            return false;
    }
    pieces_run(lane, &pieces, 8 * samples, scan_bins);
    FOR_EACH_PIECE (piece, pieces) {
        struct bins_task *task = piece->task;
        uint32_t *own = piece->result;
        if (!piece->part.x)
            task->counts = own;
        for (uint32_t slot = 0; piece->part.x && slot < task->rule.slots; slot++)
            task->counts[slot] += own[slot];
    }
    return true;
}

static void scan_lines(const struct cpu_kernels *kernels, struct piece *piece) {
    typed_for(kernels, piece)->lines(piece->task, piece->part, piece->result);
}

// The pieces at the start of the lines write the result itself, and the others merge into it.
static bool plan_lines(struct lane *lane, struct lines_task *task, struct list *pieces) {
    uint32_t width = task->plane.width, height = task->plane.height;
    uint32_t piece_width = LESSER(width, task->columns ? 2048 : MAX_SPAN);
    uint32_t piece_height = LESSER(MAX_SPAN, (task->columns ? 8 : 1) * MAX_SPAN / piece_width);
    struct line *lines =
        arena_allocate(&lane->host, (task->columns ? width : height) * sizeof *lines);
    size_t first = pieces->count;
    if (!lines || !pieces_add(lane, pieces, task, width, height, piece_width, piece_height))
        return false;
    task->lines = lines;
    for (size_t index = first; index < pieces->count; index++) {
        struct piece *piece = (struct piece *)pieces->items + index;
        struct rectangle part = piece->part;
        size_t length = task->columns ? part.width : part.height;
        piece->result = (task->columns ? part.y : part.x)
                            ? arena_allocate(&lane->host, length * sizeof *lines)
                            : lines + (task->columns ? part.x : part.y);
    }
    return !lane->error.code;
}

bool cpu_lines(struct lane *lane, struct lines_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t bytes = 0;
    for (struct lines_task *task = tasks; task < tasks + count; task++) {
        if (!plan_lines(lane, task, &pieces))
            return false;
        bytes += plane_bytes(&task->plane);
    }
    pieces_run(lane, &pieces, bytes, scan_lines);
    FOR_EACH_PIECE (piece, pieces) {
        const struct lines_task *task = piece->task;
        struct line *lines = task->lines + (task->columns ? piece->part.x : piece->part.y);
        const struct line *own = piece->result;
        uint32_t length = task->columns ? piece->part.width : piece->part.height;
        for (uint32_t index = 0; own != lines && index < length; index++)
            lines[index] = line_merge(lines[index], own[index], task->reduction,
                                      sample_traits[task->plane.type].is_real);
    }
    return true;
}
