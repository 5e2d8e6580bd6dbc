#include "compute/base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

// Each thread sleeps on a semaphore of its own. Signalling a shared condition variable can block in
// glibc until threads that were woken before have run, which on busy cores takes milliseconds.
struct member {
    struct thread_pool *pool;
    pthread_t thread;
    sem_t woken;
    struct member *next_idle;
};

struct thread_pool {
    pthread_mutex_t lock;
    struct errand *first, *last;
    struct member *idle; // A stack, so that the warmest thread goes first.
    bool stopping;
    unsigned thread_count, joined;
    struct member members[];
};

unsigned usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

static void append(struct thread_pool *pool, struct errand *errand) {
    errand->next = NULL;
    *(pool->first ? &pool->last->next : &pool->first) = errand;
    pool->last = errand;
}

// The lock is held, and let go in between.
static void sleep_until_woken(struct member *member) {
    struct thread_pool *pool = member->pool;
    member->next_idle = pool->idle;
    pool->idle = member;
    pthread_mutex_unlock(&pool->lock);
    while (sem_wait(&member->woken) != 0)
        continue;
    pthread_mutex_lock(&pool->lock);
}

static void unlock_and_wake(struct thread_pool *pool, size_t most) {
    struct member *member = pool->idle;
    size_t count = 0;
    for (; count < most && pool->idle; count++)
        pool->idle = pool->idle->next_idle;
    pthread_mutex_unlock(&pool->lock);
    for (struct member *next; count--; member = next) {
        next = member->next_idle;
        sem_post(&member->woken);
    }
}

static void *serve(void *argument) {
    struct member *member = argument;
    struct thread_pool *pool = member->pool;
    pthread_mutex_lock(&pool->lock);
    while (pool->first || !pool->stopping) {
        struct errand *errand = pool->first;
        if (!errand) {
            sleep_until_woken(member);
            continue;
        }
        struct errand turn = *errand;
        pool->first = errand->next;
        if (++errand->started < errand->count)
            append(pool, errand);
        pthread_mutex_unlock(&pool->lock);
        turn.run(turn.context, turn.started);
        pthread_mutex_lock(&pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

struct thread_pool *thread_pool_create(unsigned threads, const char *name) {
    struct thread_pool *pool = calloc(1, sizeof *pool + threads * sizeof *pool->members);
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    for (; pool->thread_count < threads; pool->thread_count++) {
        struct member *member = &pool->members[pool->thread_count];
        member->pool = pool;
        sem_init(&member->woken, 0, 0);
        if (pthread_create(&member->thread, NULL, serve, member) != 0) {
            thread_pool_destroy(pool);
            return NULL;
        }
        pthread_setname_np(member->thread, name);
    }
    return pool;
}

void thread_pool_finish(struct thread_pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    unlock_and_wake(pool, pool->thread_count);
    for (; pool->joined < pool->thread_count; pool->joined++)
        pthread_join(pool->members[pool->joined].thread, NULL);
}

void thread_pool_destroy(struct thread_pool *pool) {
    thread_pool_finish(pool);
    free(pool);
}

void thread_pool_submit(struct thread_pool *pool, struct errand *errand) {
    errand->started = 0;
    pthread_mutex_lock(&pool->lock);
    append(pool, errand);
    unlock_and_wake(pool, errand->count);
}

struct loop {
    struct thread_pool *pool;
    void (*run)(void *context, size_t index, unsigned seat);
    void *context;
    size_t count;
    atomic_size_t next;
    size_t helpers_done; // Under the pool's lock.
    pthread_cond_t helper_left;
};

static void work_through(struct loop *loop, unsigned seat) {
    for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        loop->run(loop->context, index, seat);
}

static void help(void *context, size_t helper) {
    struct loop *loop = context;
    struct thread_pool *pool = loop->pool;
    work_through(loop, (unsigned)helper + 1);
    pthread_mutex_lock(&pool->lock);
    loop->helpers_done++;
    pthread_cond_signal(&loop->helper_left);
    pthread_mutex_unlock(&pool->lock);
}

static void withdraw(struct thread_pool *pool, const struct errand *errand) {
    struct errand *rest = pool->first;
    pool->first = NULL;
    while (rest) {
        struct errand *next = rest->next;
        if (rest != errand)
            append(pool, rest);
        rest = next;
    }
}

void parallel_for(struct thread_pool *pool, size_t count, unsigned seats,
                  void (*run)(void *context, size_t index, unsigned seat), void *context) {
    struct loop loop = {pool, run, context, count, .helper_left = PTHREAD_COND_INITIALIZER};
    size_t workers = LESSER(count, seats);
    if (workers <= 1) {
        work_through(&loop, 0);
        return;
    }
    struct errand errand = {help, &loop, .count = workers - 1};
    thread_pool_submit(pool, &errand);
    work_through(&loop, 0);

    // Helpers that have not come by now would find nothing to do, so they are not waited for.
    pthread_mutex_lock(&pool->lock);
    withdraw(pool, &errand);
    while (loop.helpers_done < errand.started)
        pthread_cond_wait(&loop.helper_left, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_destroy(&loop.helper_left);
}
