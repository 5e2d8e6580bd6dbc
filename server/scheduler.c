#include "server/scheduler.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>

#include "compute/base/clock.h"
#include "compute/residents.h"

enum { MAX_QUEUE_BYTES = 256 << 20, QUEUE_SHARE = 16 };
enum pace { PACE_BRIEF, PACE_LONG, PACE_COUNT };

struct worker {
    struct watch watch;
    struct scheduler *scheduler;
    struct queue *queue;
    unsigned device;
    pthread_t thread;
    pthread_cond_t woken;
    struct error error;                   // From opening its lane.
    bool is_idle, is_busy, in_background; // Under the lock.
    struct item **items;                  // Those that its lane is working on.
    size_t count;
    atomic_bool showed_life;
    double seen_alive_at;
};

struct queue {
    TAILQ_HEAD(, strand) strands;
    struct worker *workers;
    unsigned worker_count, background_count;
    bool is_waking; // One worker at a time: if it leaves chores behind, it wakes the next.
    size_t bytes;
};

struct scheduler {
    struct devices devices;
    struct residents *residents;
    size_t queue_bytes;
    double patience;
    sem_t opened;
    pthread_mutex_t lock;
    pthread_cond_t room_is_free;
    struct queue queues[PACE_COUNT];
    struct strand brief_chores;
    unsigned busy_lanes[MAX_DEVICES];
    bool stopping;
    struct scheduler_counts counts;
    unsigned worker_count;
    struct worker workers[];
};

// A request of several images bounds its own pixels, and so never holds up the decoders.
static size_t queued_bytes(const struct chore *chore) {
    return chore->flow->chore_count == 1 ? chore->item.image->storage.capacity : 0;
}

static struct strand *next_strand(const struct queue *queue) {
    struct strand *strand = TAILQ_FIRST(&queue->strands);
    while (strand && strand->first->flow->is_background &&
           2 * queue->background_count >= queue->worker_count)
        strand = TAILQ_NEXT(strand, link);
    return strand;
}

// Unlocks the scheduler, and wakes a worker on the least busy device if there is work for it.
static void unlock_and_wake(struct scheduler *scheduler, struct queue *queue) {
    struct worker *chosen = NULL;
    unsigned count = queue->is_waking || !next_strand(queue) ? 0 : queue->worker_count;
    for (struct worker *worker = queue->workers; worker < queue->workers + count; worker++) {
        if (worker->is_idle && (!chosen || scheduler->busy_lanes[worker->device] <
                                               scheduler->busy_lanes[chosen->device]))
            chosen = worker;
    }
    if (chosen) {
        chosen->is_idle = false;
        queue->is_waking = true;
    }
    pthread_mutex_unlock(&scheduler->lock);
    if (chosen)
        pthread_cond_signal(&chosen->woken);
}

static enum pace pace_of(const struct scheduler *scheduler, const struct chore *chore) {
    const struct flow *flow = chore->flow;
    double effort = chore->effort * (double)flow->chore_count;
    return flow->is_background || effort > scheduler->devices.list[0]->brief_effort ? PACE_LONG
                                                                                    : PACE_BRIEF;
}

// Queues the first chores, as far as they have one pace, and returns the others.
static struct chore *submit_alike(struct scheduler *scheduler, struct chore *first) {
    struct flow *flow = first->flow;
    enum pace pace = pace_of(scheduler, first);
    struct queue *queue = &scheduler->queues[pace];
    struct strand *strand = pace == PACE_LONG ? &flow->strand : &scheduler->brief_chores;
    struct chore *last = first, *rest = first;
    size_t count = 0;
    double now = clock_seconds();
    for (; rest && pace_of(scheduler, rest) == pace; rest = rest->next, count++)
        (last = rest)->queued_at = now;
    last->next = NULL;
    pthread_mutex_lock(&scheduler->lock);
    if (!flow->has_begun && !flow->waiting_since)
        flow->waiting_since = now;
    while (queued_bytes(first) && queue->bytes > scheduler->queue_bytes && !flow->is_stopped &&
           !flow->is_background)
        pthread_cond_wait(&scheduler->room_is_free, &scheduler->lock);
    if (!strand->first)
        TAILQ_INSERT_TAIL(&queue->strands, strand, link);
    *(strand->first ? &strand->last->next : &strand->first) = first;
    strand->last = last;
    queue->bytes += queued_bytes(first);
    scheduler->counts.queued += count;
    unlock_and_wake(scheduler, queue);
    return rest;
}

void scheduler_submit(struct scheduler *scheduler, struct chore *chores) {
    while (chores)
        chores = submit_alike(scheduler, chores);
}

size_t scheduler_window(const struct scheduler *scheduler) {
    return scheduler->queue_bytes / 2;
}

static void count_out(struct scheduler *scheduler, struct queue *queue, struct chore *chore,
                      double now) {
    if (queue->bytes > scheduler->queue_bytes)
        pthread_cond_broadcast(&scheduler->room_is_free);
    queue->bytes -= queued_bytes(chore);
    scheduler->counts.queued--;
    chore->started_at = now;
    chore->flow->has_begun = true;
    chore->flow->waiting_since = 0;
}

// A GPU takes more at once of images that need no upload. Of 1080p JPEGs, 14 beat 21 on an H100.
static size_t batch_weight(const struct image *image, const struct backend *backend) {
    return image_bytes(image) / (image->jpeg ? 3 : image->serial && backend->device_pool ? 8 : 1);
}

// JPEG engines work in rounds, and one that is left without an image idles. So a round begins only
// if it would fit whole, and one that has begun may take the batch to thrice its limits.
static bool has_room(const struct backend *backend, const struct chore *chore, size_t count,
                     size_t bytes, double effort) {
    size_t round = chore->item.image->jpeg ? GREATER(backend->jpeg_engines, 1) : 1;
    size_t more = count % round ? 1 : round, stretch = count % round ? 3 : 1;
    return bytes + more * batch_weight(chore->item.image, backend) <=
               stretch * backend->batch_bytes &&
           effort + (double)more * chore->effort <= (double)stretch * backend->brief_effort;
}

static size_t fill_batch(struct worker *worker, struct strand *strand, struct item **items) {
    struct scheduler *scheduler = worker->scheduler;
    const struct backend *backend = scheduler->devices.list[worker->device];
    size_t count = 0, bytes = 0;
    double effort = 0, now = clock_seconds();
    worker->in_background = strand->first->flow->is_background;
    for (struct chore *chore; (chore = strand->first) && count < MAX_BATCH_IMAGES;) {
        if (count && !has_room(backend, chore, count, bytes, effort))
            break;
        bytes += batch_weight(chore->item.image, backend);
        effort += chore->effort;
        strand->first = chore->next;
        count_out(scheduler, worker->queue, chore, now);
        items[count++] = &chore->item;
    }
    TAILQ_REMOVE(&worker->queue->strands, strand, link);
    if (strand->first)
        TAILQ_INSERT_TAIL(&worker->queue->strands, strand, link);

    unsigned size_class = 0;
    while (count > 1U << size_class)
        size_class++;
    scheduler->counts.by_size[size_class]++;
    scheduler->counts.batches++;
    scheduler->counts.images += count;
    scheduler->counts.images_by_device[worker->device] += count;
    return count;
}

static void set_busy(struct worker *worker, bool is_busy) {
    unsigned change = (unsigned)is_busy - worker->is_busy;
    worker->scheduler->busy_lanes[worker->device] += change;
    worker->queue->background_count += worker->in_background ? change : 0;
    worker->is_busy = is_busy;
}

// Returns 0 when it is time to stop.
static size_t take_batch(struct worker *worker, struct item **items) {
    struct scheduler *scheduler = worker->scheduler;
    struct strand *strand;
    pthread_mutex_lock(&scheduler->lock);
    set_busy(worker, false);
    while (!(strand = next_strand(worker->queue)) && !scheduler->stopping) {
        for (worker->is_idle = true; worker->is_idle && !scheduler->stopping;)
            pthread_cond_wait(&worker->woken, &scheduler->lock);
        worker->queue->is_waking = false;
    }
    size_t count = strand ? fill_batch(worker, strand, items) : 0;
    set_busy(worker, count);
    unlock_and_wake(scheduler, worker->queue);
    return count;
}

static void show_life(struct worker *worker) {
    if (!worker->showed_life)
        worker->showed_life = true;
}

// A batch that lacks memory is split at once. Only an image by itself waits for more.
static void begin_items(struct watch *watch, struct item **items, size_t count) {
    struct worker *worker = (struct worker *)watch;
    const struct scheduler *scheduler = worker->scheduler;
    worker->items = items;
    worker->count = count;
    pool_begin_work(scheduler->devices.list[0]->host_pool,
                    count == 1 ? ((struct chore *)items[0])->held_bytes : 0,
                    count == 1 ? scheduler->patience : 0);
}

static bool is_wanted(struct watch *watch) {
    struct worker *worker = (struct worker *)watch;
    show_life(worker);
    for (size_t index = 0; index < worker->count; index++) {
        if (!((struct chore *)worker->items[index])->flow->is_stopped)
            return true;
    }
    return false;
}

static void report(struct watch *watch, double share) {
    const struct worker *worker = (struct worker *)watch;
    unsigned progress = (unsigned)(fmin(fmax(share, 0), 1) * (PROGRESS_STEPS - 1));
    for (size_t index = 0; index < worker->count; index++) {
        struct chore *chore = (struct chore *)worker->items[index];
        if (progress > chore->progress) {
            chore->flow->progress += progress - chore->progress;
            chore->progress = progress;
        }
    }
}

static void deliver(struct item *item, void *context) {
    struct worker *worker = context;
    struct chore *chore = (struct chore *)item;
    show_life(worker);
    if (worker->count > 1)
        pool_begin_work(worker->scheduler->devices.list[0]->host_pool, chore->held_bytes,
                        worker->scheduler->patience);
    chore->deliver(chore);
}

static struct lane *open_lane(struct worker *worker) {
    struct backend *backend = worker->scheduler->devices.list[worker->device];
    struct lane *lane = backend->open_lane(backend, &worker->error);
    if (!lane)
        return NULL;
    lane->watch = &worker->watch;
    if (worker->scheduler->residents)
        lane->residents = &worker->scheduler->residents[worker->device];
    if (worker->queue == &worker->scheduler->queues[PACE_BRIEF] && lane->call->prefer &&
        !lane->call->prefer(lane))
        worker->error = lane->error;
    return lane;
}

static void *work(void *argument) {
    struct worker *worker = argument;
    struct item *items[MAX_BATCH_IMAGES];
    struct lane *lane = open_lane(worker);
    sem_post(&worker->scheduler->opened);
    if (!lane)
        return NULL;
    for (size_t count; (count = take_batch(worker, items));)
        batch_measure(lane, items, count, deliver, worker);
    lane->call->close(lane);
    return NULL;
}

static bool start_worker(struct scheduler *scheduler, struct queue *queue, unsigned device,
                         struct error *error) {
    struct worker *worker = &scheduler->workers[scheduler->worker_count];
    *worker = (struct worker){{begin_items, is_wanted, report},
                              scheduler,
                              queue,
                              device,
                              .woken = PTHREAD_COND_INITIALIZER};
    if (pthread_create(&worker->thread, NULL, work, worker) != 0)
        return fail_no_memory(error);
    pthread_setname_np(worker->thread, "worker");
    scheduler->worker_count++;
    sem_wait(&scheduler->opened);
    return !worker->error.code || FAIL(error, worker->error.code, "%s", worker->error.detail);
}

struct scheduler *scheduler_start(const struct devices *devices, struct residents *residents,
                                  double patience, struct error *error) {
    unsigned lanes = devices->count * devices->list[0]->lane_count;
    struct scheduler *scheduler =
        malloc(sizeof *scheduler + PACE_COUNT * lanes * sizeof(struct worker));
    if (!scheduler) {
        fail_no_memory(error);
        return NULL;
    }
    size_t memory = pool_budget(devices->list[0]->host_pool);
    *scheduler = (struct scheduler){*devices,
                                    residents,
                                    LESSER(memory / QUEUE_SHARE, MAX_QUEUE_BYTES),
                                    patience,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .room_is_free = PTHREAD_COND_INITIALIZER};
    sem_init(&scheduler->opened, 0, 0);
    for (enum pace pace = 0; pace < PACE_COUNT; pace++) {
        struct queue *queue = &scheduler->queues[pace];
        *queue =
            (struct queue){.workers = scheduler->workers + pace * lanes, .worker_count = lanes};
        TAILQ_INIT(&queue->strands);
        for (unsigned index = 0; index < lanes; index++) {
            if (!start_worker(scheduler, queue, index % devices->count, error)) {
                scheduler_stop(scheduler);
                return NULL;
            }
        }
    }
    return scheduler;
}

void scheduler_stop(struct scheduler *scheduler) {
    if (!scheduler)
        return;
    pthread_mutex_lock(&scheduler->lock);
    scheduler->stopping = true;
    pthread_mutex_unlock(&scheduler->lock);
    for (unsigned index = 0; index < scheduler->worker_count; index++) {
        pthread_cond_signal(&scheduler->workers[index].woken);
        pthread_join(scheduler->workers[index].thread, NULL);
    }
    free(scheduler);
}

// Moves the chores of stopped flows to the front of `stopped`.
static void weed(struct scheduler *scheduler, struct queue *queue, struct strand *strand,
                 struct chore **stopped, double now) {
    for (struct chore **link = &strand->first, *chore; (chore = *link);) {
        if (!chore->flow->is_stopped) {
            strand->last = chore;
            link = &chore->next;
            continue;
        }
        *link = chore->next;
        chore->next = *stopped;
        *stopped = chore;
        count_out(scheduler, queue, chore, now);
    }
    if (!strand->first)
        TAILQ_REMOVE(&queue->strands, strand, link);
}

static double longest_silence(struct scheduler *scheduler, double now) {
    double longest = 0;
    for (unsigned index = 0; index < scheduler->worker_count; index++) {
        struct worker *worker = &scheduler->workers[index];
        if (atomic_exchange(&worker->showed_life, false) || !worker->is_busy ||
            !worker->seen_alive_at)
            worker->seen_alive_at = now;
        longest = fmax(longest, now - worker->seen_alive_at);
    }
    return scheduler->devices.list[0]->device_pool ? longest : 0;
}

double scheduler_sweep(struct scheduler *scheduler, double now) {
    struct chore *stopped = NULL;
    pthread_mutex_lock(&scheduler->lock);
    for (struct queue *queue = scheduler->queues; queue < scheduler->queues + PACE_COUNT; queue++) {
        for (struct strand *strand = TAILQ_FIRST(&queue->strands), *next; strand; strand = next) {
            next = TAILQ_NEXT(strand, link);
            weed(scheduler, queue, strand, &stopped, now);
        }
    }
    pthread_cond_broadcast(&scheduler->room_is_free);
    double silence = longest_silence(scheduler, now);
    pthread_mutex_unlock(&scheduler->lock);
    for (struct chore *next; stopped; stopped = next) {
        next = stopped->next;
        fail_called_off(&stopped->item.error);
        stopped->deliver(stopped);
    }
    return silence;
}

struct scheduler_counts scheduler_counts(struct scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    struct scheduler_counts counts = scheduler->counts;
    pthread_mutex_unlock(&scheduler->lock);
    return counts;
}
