// Rows and columns. The pieces at the start of the lines write the result itself, and the others
// merge into it.
#include "compute/cpu/reduce.h"

static void merge_lines(const struct lines_task *task, struct line *lines, const struct line *more,
                        size_t count) {
    for (size_t index = 0; index < count; index++)
        lines[index] =
            line_merge(lines[index], more[index], task->reduction, is_real(&task->plane));
}

// A narrow plane leaves most of a vector idle, so several of its rows are taken as one.
static void scan_lines(const struct cpu_kernels *kernels, struct piece *piece) {
    enum { FOLDED_WIDTH = 512, FEWEST_FOLDED_ROWS = 16 };
    const struct lines_task *task = piece->task;
    const struct typed_kernels *typed = typed_for(kernels, piece);
    struct rectangle part = piece->part;
    uint32_t fold = task->columns ? FOLDED_WIDTH / task->plane.width : 0;
    uint32_t rows =
        fold > 1 && part.height > FEWEST_FOLDED_ROWS * fold ? (part.height - 1) / fold : 0;
    part.height -= rows * fold;
    typed->lines(task, part, piece->result);
    if (!rows)
        return;
    size_t start = (size_t)(part.y + part.height) * part.width;
    struct lines_task folded = *task;
    folded.plane = (struct plane){sample_at(task->plane.samples, task->plane.type, start),
                                  task->plane.mask ? task->plane.mask + start : NULL,
                                  part.width * fold, rows, .type = task->plane.type};
    struct line lines[FOLDED_WIDTH];
    typed->lines(&folded, (struct rectangle){0, 0, folded.plane.width, rows}, lines);
    for (size_t index = 0; index < fold; index++)
        merge_lines(task, piece->result, lines + index * part.width, part.width);
}

static bool plan_lines(struct lane *lane, struct lines_task *task, struct list *pieces) {
    uint32_t width = task->plane.width, height = task->plane.height;
    uint32_t piece_width = LESSER(width, task->columns ? MAX_COLUMNS : MAX_SPAN);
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
    enum { BYTES_PER_LINE = 128 };
    struct list pieces = {0};
    size_t bytes = 0;
    for (struct lines_task *task = tasks; task < tasks + count; task++) {
        if (!plan_lines(lane, task, &pieces))
            return false;
        bytes += 2 * plane_bytes(&task->plane) +
                 (size_t)BYTES_PER_LINE * (task->columns ? task->plane.width : task->plane.height);
    }
    pieces_run(lane, &pieces, bytes, scan_lines);
    FOR_EACH_PIECE (piece, pieces) {
        const struct lines_task *task = piece->task;
        struct line *lines = task->lines + (task->columns ? piece->part.x : piece->part.y);
        if (piece->result != lines)
            merge_lines(task, lines, piece->result,
                        task->columns ? piece->part.width : piece->part.height);
    }
    return true;
}
