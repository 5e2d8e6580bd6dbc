#include "server/scheduler.h"

#include <pthread.h>
#include <stdlib.h>

#include "compute/base/clock.h"

enum { MAX_BATCH_IMAGES = 256, MAX_QUEUE_BYTES = 256 << 20, QUEUE_SHARE = 8 };

struct worker {
    struct scheduler *scheduler;
    struct lane *lane;
    pthread_t thread;
};

struct scheduler {
    size_t batch_bytes, queue_bytes;
    pthread_mutex_t lock;
    pthread_cond_t work_waits, room_is_free;
    struct job *first, *last;
    size_t queued_bytes; // Of decoded pixels.
    bool stopping;
    struct scheduler_counts counts;
    unsigned worker_count;
    struct worker workers[];
};

void scheduler_submit(struct scheduler *scheduler, struct job *job) {
    job->queued_at = clock_seconds();
    job->next = NULL;
    size_t decoded_bytes = job->item.image->storage.capacity;
    pthread_mutex_lock(&scheduler->lock);
    while (decoded_bytes && scheduler->queued_bytes > scheduler->queue_bytes)
        pthread_cond_wait(&scheduler->room_is_free, &scheduler->lock);
    bool was_empty = !scheduler->first;
    *(was_empty ? &scheduler->first : &scheduler->last->next) = job;
    scheduler->last = job;
    scheduler->queued_bytes += decoded_bytes;
    pthread_mutex_unlock(&scheduler->lock);
    // A worker that leaves jobs behind wakes the next, so one wake-up for a queue is enough.
    if (was_empty)
        pthread_cond_signal(&scheduler->work_waits);
}

// Returns 0 when it is time to stop.
static size_t take_batch(struct scheduler *scheduler, struct item **items) {
    size_t count = 0, bytes = 0, decoded_bytes = 0;
    pthread_mutex_lock(&scheduler->lock);
    while (!scheduler->first && !scheduler->stopping)
        pthread_cond_wait(&scheduler->work_waits, &scheduler->lock);
    double now = clock_seconds();
    for (struct job *job; (job = scheduler->first) && count < MAX_BATCH_IMAGES;) {
        size_t size = image_bytes(job->item.image);
        if (count && bytes + size > scheduler->batch_bytes)
            break;
        scheduler->first = job->next;
        job->started_at = now;
        items[count++] = &job->item;
        bytes += size;
        decoded_bytes += job->item.image->storage.capacity;
    }
    if (scheduler->queued_bytes > scheduler->queue_bytes)
        pthread_cond_broadcast(&scheduler->room_is_free);
    scheduler->queued_bytes -= decoded_bytes;
    scheduler->counts.batches += count > 0;
    scheduler->counts.images += count;
    bool more = scheduler->first;
    pthread_mutex_unlock(&scheduler->lock);
    if (more)
        pthread_cond_signal(&scheduler->work_waits);
    return count;
}

static void deliver(struct item *item, void *context) {
    struct job *job = (struct job *)item;
    (void)context;
    job->deliver(job);
}

static void *work(void *argument) {
    const struct worker *worker = argument;
    struct item *items[MAX_BATCH_IMAGES];
    for (size_t count; (count = take_batch(worker->scheduler, items));)
        batch_measure(worker->lane, items, count, deliver, NULL);
    return NULL;
}

static bool start_worker(struct scheduler *scheduler, struct backend *backend,
                         struct error *error) {
    struct worker *worker = &scheduler->workers[scheduler->worker_count];
    *worker = (struct worker){scheduler, .lane = backend->open_lane(backend, error)};
    if (!worker->lane)
        return false;
    if (pthread_create(&worker->thread, NULL, work, worker) != 0) {
        worker->lane->call->close(worker->lane);
        return fail_no_memory(error);
    }
    pthread_setname_np(worker->thread, "worker");
    scheduler->worker_count++;
    return true;
}

struct scheduler *scheduler_start(struct backend *backend, size_t memory, struct error *error) {
    struct scheduler *scheduler =
        calloc(1, sizeof *scheduler + backend->lane_count * sizeof(struct worker));
    if (!scheduler) {
        fail_no_memory(error);
        return NULL;
    }
    scheduler->queue_bytes = LESSER(memory / QUEUE_SHARE, MAX_QUEUE_BYTES);
    scheduler->batch_bytes = backend->batch_bytes;
    pthread_mutex_init(&scheduler->lock, NULL);
    pthread_cond_init(&scheduler->work_waits, NULL);
    pthread_cond_init(&scheduler->room_is_free, NULL);
    while (scheduler->worker_count < backend->lane_count) {
        if (!start_worker(scheduler, backend, error)) {
            scheduler_stop(scheduler);
            return NULL;
        }
    }
    return scheduler;
}

void scheduler_stop(struct scheduler *scheduler) {
    if (!scheduler)
        return;
    pthread_mutex_lock(&scheduler->lock);
    scheduler->stopping = true;
    pthread_cond_broadcast(&scheduler->work_waits);
    pthread_mutex_unlock(&scheduler->lock);
    for (unsigned index = 0; index < scheduler->worker_count; index++) {
        pthread_join(scheduler->workers[index].thread, NULL);
        scheduler->workers[index].lane->call->close(scheduler->workers[index].lane);
    }
    free(scheduler);
}

struct scheduler_counts scheduler_counts(struct scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    struct scheduler_counts counts = scheduler->counts;
    pthread_mutex_unlock(&scheduler->lock);
    return counts;
}
