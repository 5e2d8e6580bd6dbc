// Reads parts of scenes back, by extracting them into host memory.
#include "cuda/lane.h"

static size_t part_bytes(const struct read_task *task) {
    return (size_t)task->part.width * task->part.height * sample_traits[task->scene->type].size;
}

static struct extract_task extraction_of(struct cuda_lane *lane, const struct read_task *task,
                                         uint32_t channel) {
    const struct scene *scene = task->scene;
    struct rectangle part = task->part;
    ptrdiff_t size = sample_traits[scene->type].size, pitch = size * scene->width;
    return (struct extract_task){
        .sources = {(const uint8_t *)scene->channels[channel] + part.y * pitch + part.x * size},
        .x_step = size,
        .y_step = pitch,
        .type = scene->type,
        .inside = {0, 0, part.width, part.height},
        .width = part.width,
        .height = part.height,
        .samples = lane_allocate_mapped(lane, part_bytes(task) + SLACK_BYTES),
    };
}

bool cuda_read(struct lane *base, struct read_task *tasks, size_t count) {
    struct cuda_lane *lane = cuda_lane_of(base);
    size_t total = 0;
    for (struct read_task *task = tasks; task < tasks + count; task++) {
        task->samples = arena_allocate(&base->host, part_bytes(task) * task->scene->channel_count);
        total += task->scene->channel_count;
    }
    struct lane_mark mark = lane_take_mark(lane);
    struct extract_task *extractions = ARENA_NEW(&base->host, struct extract_task, total);
    for (size_t index = 0, next = 0; extractions && index < count; index++) {
        for (uint32_t channel = 0; channel < tasks[index].scene->channel_count; channel++)
            extractions[next++] = extraction_of(lane, &tasks[index], channel);
    }
    if (!extractions || !cuda_extract(base, extractions, total) || !lane_wait(lane))
        return false;
    for (struct read_task *task = tasks; task < tasks + count; task++) {
        for (uint32_t channel = 0; channel < task->scene->channel_count; channel++)
            memcpy((uint8_t *)task->samples + channel * part_bytes(task), extractions++->samples,
                   part_bytes(task));
    }
    return lane_rewind(lane, &mark);
}
