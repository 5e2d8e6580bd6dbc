#include "compute/cpu/lane.h"

// Waking a thread takes about as long as scanning this much.
enum { BYTES_PER_THREAD = 2 << 20 };

bool cut_next(const struct cut *cut, struct rectangle *part) {
    part->x += part->width;
    if (part->x == cut->all.width) {
        part->x = 0;
        part->y += part->height;
    }
    part->width = LESSER(cut->piece.width, cut->all.width - part->x);
    part->height = LESSER(cut->piece.height, cut->all.height - part->y);
    return part->width && part->height;
}

bool pieces_add(struct lane *lane, struct list *pieces, void *task, uint32_t width, uint32_t height,
                uint32_t piece_width, uint32_t piece_height) {
    struct cut cut = {{width, height}, {piece_width, piece_height}};
    for (struct rectangle part = {0}; cut_next(&cut, &part);) {
        struct piece *piece = LIST_PUSH(pieces, &lane->host, struct piece);
        if (!piece)
            return false;
        piece->task = task;
        piece->part = part;
    }
    return true;
}

struct piece_loop {
    const struct cpu_kernels *kernels;
    struct piece *pieces;
    void (*run)(const struct cpu_kernels *kernels, struct piece *piece);
};

static void run_piece(void *context, size_t index, unsigned seat) {
    const struct piece_loop *loop = context;
    (void)seat;
    loop->run(loop->kernels, &loop->pieces[index]);
}

void pieces_run(struct lane *lane, const struct list *pieces, size_t bytes,
                void (*run)(const struct cpu_kernels *kernels, struct piece *piece)) {
    const struct cpu_lane *cpu = cpu_lane_of(lane);
    struct piece_loop loop = {cpu->kernels, pieces->items, run};
    unsigned seats = (unsigned)LESSER(cpu->threads, divide_up(bytes, BYTES_PER_THREAD));
    parallel_for(cpu->helpers, pieces->count, seats, run_piece, &loop);
}
