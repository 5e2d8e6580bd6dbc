#include "compute/batch.h"

#include "compute/planes.h"
#include "compute/survey.h"

struct planned_task {
    const struct operation *operation; // NULL once it has run.
    struct task task;
};

static bool find_region(struct item *item) {
    const struct image *image = item->image;
    struct rectangle roi = item->query->selection.roi;
    item->region = roi.width ? roi : (struct rectangle){0, 0, image->width, image->height};
    if ((uint64_t)roi.x + roi.width <= image->width &&
        (uint64_t)roi.y + roi.height <= image->height)
        return true;
    return FAIL(&item->error, ERROR_ROI_OUTSIDE_IMAGE,
                "roi=%u,%u,%u,%u (x, y, width, height) does not lie inside the %ux%u image.", roi.x,
                roi.y, roi.width, roi.height, image->width, image->height);
}

static void plan_item(struct batch *batch, struct item *item, struct list *plan) {
    struct arena *arena = &batch->lane->host;
    *item = (struct item){.query = item->query, .image = item->image};
    if (!find_region(item))
        return;
    for (size_t index = 0; index < item->query->step_count; index++) {
        const struct step *step = &item->query->steps[index];
        struct planned_task *planned = LIST_PUSH(plan, arena, struct planned_task);
        void *result = arena_zeroed(arena, 1, step->operation->result_size);
        if (!planned || !result)
            return;
        *planned = (struct planned_task){step->operation, {item, step->options, result}};
        item->results[index] = result;
        if (!step->operation->plan(batch, &planned->task))
            return;
    }
}

static bool run_operations(struct lane *lane, struct planned_task *plan, size_t count) {
    struct task *tasks = ARENA_NEW(&lane->host, struct task, count);
    for (size_t first = 0; first < count && !lane->error.code; first++) {
        const struct operation *operation = plan[first].operation;
        size_t gathered = 0;
        for (size_t index = first; operation && index < count; index++) {
            if (plan[index].operation != operation)
                continue;
            plan[index].operation = NULL;
            if (!plan[index].task.item->error.code)
                tasks[gathered++] = plan[index].task;
        }
        if (gathered)
            operation->run(lane, tasks, gathered);
    }
    return !lane->error.code;
}

static bool attempt(struct lane *lane, struct item **items, size_t count) {
    struct batch batch = {lane, .visitors = {lane, .arena = &lane->host}};
    struct list plan = {0};
    if (lane->watch)
        lane->watch->begin(lane->watch, items, count);
    for (size_t index = 0; index < count && lane_proceed(lane); index++)
        plan_item(&batch, items[index], &plan);
    bool is_done = !lane->error.code && planes_ingest(&batch) && survey_run(&batch) &&
                   run_operations(lane, plan.items, plan.count);
    // Even after a failure, the device must be done with its copies before they can be evicted.
    if (lane->call->finish && !lane->call->finish(lane))
        is_done = false;
    visitors_leave(&batch.visitors);
    return is_done;
}

void batch_measure(struct lane *lane, struct item **items, size_t count,
                   void (*deliver)(struct item *item, void *context), void *context) {
    size_t size = count;
    while (count) {
        size = LESSER(size, count);
        if (attempt(lane, items, size)) {
            for (size_t index = 0; index < size; index++)
                deliver(items[index], context);
            lane->call->reset(lane);
        } else {
            // The lane is reset first, as it may still be reading pixels that delivery frees.
            items[0]->error = lane->error;
            lane->call->reset(lane);
            if (size > 1) {
                size /= 2;
                continue;
            }
            deliver(items[0], context);
        }
        items += size;
        count -= size;
    }
}
