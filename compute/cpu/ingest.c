// Making planes, masks and halved planes.
#include "compute/cpu/cpu.h"
#include "compute/cpu/lane.h"

// A piece's pixels stay in the second cache while one channel after another is taken from them.
enum { PIECE_BYTES = 128 << 10 };

// Tasks of one shape, as the channels of an image are.
struct bundle {
    const struct extract_task *tasks;
    size_t count;
};

static bool has_gaps(const struct extract_task *task) {
    return task->inside.width != task->width || task->inside.height != task->height;
}

static bool are_alike(const struct extract_task *a, const struct extract_task *b) {
    return a->width == b->width && a->height == b->height && a->x_step == b->x_step &&
           a->y_step == b->y_step && memcmp(&a->inside, &b->inside, sizeof a->inside) == 0;
}

static void extract_piece(const struct cpu_kernels *kernels, struct piece *piece) {
    const struct bundle *bundle = piece->task;
    for (size_t index = 0; index < bundle->count; index++)
        kernels->typed[bundle->tasks[index].type]->extract(&bundle->tasks[index], piece->part);
}

static struct cut cut_for(const struct extract_task *task) {
    struct size all = {task->inside.width, task->inside.height};
    // Rows that follow each other with no gaps count as one.
    if (!has_gaps(task) && !is_turned(task) && task->y_step == task->x_step * all.width)
        all = (struct size){all.width * all.height, 1};
    size_t step = (size_t)labs(is_turned(task) ? task->y_step : task->x_step);
    uint32_t pixels = (uint32_t)GREATER(PIECE_BYTES / GREATER(step, 1), 4096);
    if (is_turned(task))
        return (struct cut){
            all, {(uint32_t)round_up(pixels / MAX_TURNED_HEIGHT, 64), MAX_TURNED_HEIGHT}};
    uint32_t width = LESSER(all.width, MAX_EXTRACTED_WIDTH);
    return (struct cut){all, {width, pixels / width}};
}

void cpu_copy_to_planes(const struct image *image, uint8_t *planes, size_t plane_bytes) {
    struct extract_task tasks[MAX_CHANNELS];
    for (uint32_t channel = 0; channel < image->channels; channel++)
        tasks[channel] =
            (struct extract_task){{image->origin + image_channel_offset(image, channel)},
                                  .x_step = image->x_step,
                                  .y_step = image->y_step,
                                  .type = image->type,
                                  .inside = {0, 0, image->width, image->height},
                                  .width = image->width,
                                  .height = image->height,
                                  .samples = planes + channel * plane_bytes};
    struct cut cut = cut_for(tasks);
    const struct cpu_kernels *kernels = cpu_best_kernels();
    for (struct piece piece = {.task = &(struct bundle){tasks, image->channels}};
         cut_next(&cut, &piece.part);)
        extract_piece(kernels, &piece);
}

static bool extract(struct lane *lane, const struct extract_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t bytes = 0;
    struct bundle *bundle = NULL;
    for (const struct extract_task *task = tasks; task < tasks + count; task++) {
        size_t plane_bytes = (size_t)task->width * task->height * sample_traits[task->type].size;
        bytes += (task->luma ? 12 : 4) * plane_bytes;
        if (has_gaps(task))
            memset(task->samples, 0, plane_bytes);
        if (!bundle || bundle->count == MAX_CHANNELS || !are_alike(bundle->tasks, task)) {
            if (!(bundle = ARENA_NEW(&lane->host, struct bundle, 1)))
                return false;
            bundle->tasks = task;
            struct cut cut = cut_for(task);
            if (!pieces_add(lane, &pieces, bundle, cut.all.width, cut.all.height, cut.piece.width,
                            cut.piece.height))
                return false;
        }
        bundle->count++;
    }
    pieces_run(lane, &pieces, bytes, extract_piece);
    return true;
}

static void exclude_piece(const struct cpu_kernels *kernels, struct piece *piece) {
    const struct exclude_task *task = piece->task;
    uint32_t start = piece->part.x, count = piece->part.width;
    memset(task->mask + start, 255, count);
    for (uint32_t index = 0; index < task->exclusion_count; index++) {
        const struct exclusion *rule = &task->exclusions[index];
        kernels->typed[rule->type]->exclude(sample_at(rule->samples, rule->type, start), count,
                                            rule->value, task->mask + start);
    }
}

static bool exclude(struct lane *lane, const struct exclude_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t bytes = 0;
    for (const struct exclude_task *task = tasks; task < tasks + count; task++) {
        if (!pieces_add(lane, &pieces, (void *)task, task->size, 1, MAX_SPAN, 1))
            return false;
        bytes += (size_t)task->size * (task->exclusion_count + 1);
    }
    pieces_run(lane, &pieces, bytes, exclude_piece);
    return true;
}

static void halve_piece(const struct cpu_kernels *kernels, struct piece *piece) {
    const struct halve_task *task = piece->task;
    kernels->typed[task->type]->halve(task, piece->part);
}

static bool halve(struct lane *lane, const struct halve_task *tasks, size_t count) {
    struct list pieces = {0};
    size_t samples = 0;
    for (const struct halve_task *task = tasks; task < tasks + count; task++) {
        if (!pieces_add(lane, &pieces, (void *)task, half_of(task->width), half_of(task->height),
                        MAX_HALVED_WIDTH, 64))
            return false;
        samples += (size_t)task->width * task->height;
    }
    pieces_run(lane, &pieces, 4 * samples, halve_piece);
    return true;
}

void cpu_add_ingest(struct lane_functions *functions) {
    functions->extract = extract;
    functions->exclude = exclude;
    functions->halve = halve;
}
