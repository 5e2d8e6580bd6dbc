// The reductions that only scan and merge, and the list of all.
#include "compute/cpu/reduce.h"

bool pieces_scan(struct lane *lane, const struct list *pieces, size_t size, size_t bytes,
                 void (*scan)(const struct cpu_kernels *kernels, struct piece *piece)) {
    uint8_t *results = arena_allocate(&lane->host, pieces->count * size);
    if (!results)
        return false;
    for (size_t index = 0; index < pieces->count; index++)
        ((struct piece *)pieces->items)[index].result = results + index * size;
    pieces_run(lane, pieces, bytes, scan);
    return true;
}

// The cuts depend on the plane alone, and so real sums do.
static bool add_spans(struct lane *lane, struct list *pieces, void *task) {
    return pieces_add(lane, pieces, task, plane_size(plane_of(task)), 1, MAX_SPAN, 1);
}

static bool merge_moments(struct lane *lane, const struct list *pieces, size_t bytes,
                          void (*scan)(const struct cpu_kernels *kernels, struct piece *piece)) {
    if (!pieces_scan(lane, pieces, sizeof(struct moments), bytes, scan))
        return false;
    FOR_EACH_PIECE (piece, *pieces) {
        struct moments_task *task = piece->task;
        const struct moments *own = piece->result;
        task->result = piece->part.x || piece->part.y
                           ? moments_merge(task->result, *own, is_real(&task->plane))
                           : *own;
    }
    return true;
}

static void scan_moments(const struct cpu_kernels *kernels, struct piece *piece) {
    const struct moments_task *task = piece->task;
    *(struct moments *)piece->result =
        typed_for(kernels, piece)->moments(span_of(piece), task->scale);
}

static bool moments(struct lane *lane, struct moments_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t bytes = 0;
    for (struct moments_task *task = tasks; task < tasks + count; task++) {
        if (!add_spans(lane, &pieces, task))
            return false;
        bytes += plane_bytes(&task->plane) * (is_real(&task->plane) ? 4 : task->plane.mask ? 2 : 1);
    }
    return merge_moments(lane, &pieces, bytes, scan_moments);
}

static void scan_laplacians(const struct cpu_kernels *kernels, struct piece *piece) {
    *(struct moments *)piece->result =
        typed_for(kernels, piece)->laplacians(piece->task, piece->part);
}

static bool laplacians(struct lane *lane, struct moments_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t bytes = 0;
    for (struct moments_task *task = tasks; task < tasks + count; task++) {
        uint32_t width = task->plane.width - 2, piece_width = LESSER(width, MAX_LAPLACIAN_WIDTH);
        if (!pieces_add(lane, &pieces, task, width, task->plane.height - 2, piece_width,
                        MAX_SPAN / (piece_width + 2)))
            return false;
        bytes += 6 * plane_bytes(&task->plane);
    }
    return merge_moments(lane, &pieces, bytes, scan_laplacians);
}

static void scan_changes(const struct cpu_kernels *kernels, struct piece *piece) {
    *(struct changes *)piece->result =
        typed_for(kernels, piece)->changes(piece->task, span_of(piece));
}

static bool changes(struct lane *lane, struct changes_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t bytes = 0;
    for (struct changes_task *task = tasks; task < tasks + count; task++) {
        if (!add_spans(lane, &pieces, task))
            return false;
        bytes += 3 * plane_bytes(&task->plane);
    }
    if (!pieces_scan(lane, &pieces, sizeof(struct changes), bytes, scan_changes))
        return false;
    FOR_EACH_PIECE (piece, pieces) {
        struct changes_task *task = piece->task;
        const struct changes *own = piece->result;
        task->result =
            piece->part.x ? changes_merge(task->result, *own, is_real(&task->plane)) : *own;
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
    size_t bytes = 0;
    for (struct bins_task *task = tasks; task < tasks + count; task++) {
        // Each span has its own counters, so it must be long enough to pay for them.
        if (!add_long_spans(lane, &pieces, task, GREATER(2 * MAX_SPAN, 3 * task->rule.slots)))
            return false;
        bytes += 12 * plane_bytes(&task->plane);
    }
    FOR_EACH_PIECE (piece, pieces) {
        const struct bins_task *task = piece->task;
        if (!(piece->result = arena_allocate(&lane->host, task->rule.slots * sizeof(uint32_t))))
            return false;
    }
    pieces_run(lane, &pieces, bytes, scan_bins);
    FOR_EACH_PIECE (piece, pieces) {
        struct bins_task *task = piece->task;
        uint32_t *own = piece->result, slots = piece->part.x ? task->rule.slots : 0;
        if (!piece->part.x)
            task->counts = own;
        for (uint32_t slot = 0; slot < slots; slot++)
            task->counts[slot] += own[slot];
    }
    return true;
}

void cpu_add_reductions(struct lane_functions *functions) {
    functions->extremes = cpu_extremes;
    functions->moments = moments;
    functions->bins = cpu_bins;
    functions->lines = cpu_lines;
    functions->changes = changes;
    functions->laplacians = laplacians;
}
