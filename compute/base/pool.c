#include "compute/base/pool.h"

#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "compute/base/clock.h"

// Sizes are rounded up to one of four steps per doubling, so at most a fifth of a block is waste.
enum { SMALLEST_BYTES = 256, CLASS_COUNT = 4 * 64 };

// The link lives outside the block, as the host cannot write to device memory.
struct kept_block {
    struct kept_block *next;
    void *data;
    size_t capacity;
    unsigned epoch;
};

struct pool {
    const struct memory_source *source;
    size_t budget;
    pthread_mutex_t lock;
    pthread_cond_t loan_ended;
    struct reclaimer *reclaimers;
    atomic_size_t on_loan; // Changed under the lock.
    size_t kept;
    unsigned intakes; // Those that have had their first large loan.
    unsigned epoch;
    struct kept_block *classes[CLASS_COUNT]; // Each a stack, the warmest block on top.
};

// The calling thread's work. With no home, there is none.
static _Thread_local struct work {
    struct pool *home;
    size_t at_home, elsewhere;
    double patience;
    bool is_intake, is_counted;
} work;

void pool_end_work(void) {
    if (work.is_counted) {
        pthread_mutex_lock(&work.home->lock);
        work.home->intakes--;
        pthread_cond_broadcast(&work.home->loan_ended);
        pthread_mutex_unlock(&work.home->lock);
    }
    work = (struct work){0};
}

void pool_begin_work(struct pool *home, size_t held, double patience) {
    pool_end_work();
    work = (struct work){home, held, .patience = patience};
}

void pool_begin_intake(struct pool *home, size_t held, double patience) {
    pool_begin_work(home, held, patience);
    work.is_intake = true;
}

bool pool_has_headroom(const struct pool *pool, size_t bytes) {
    return pool->on_loan + bytes <= pool->budget / 4 * 3;
}

static size_t *held_by_work(const struct pool *pool) {
    return pool == work.home ? &work.at_home : &work.elsewhere;
}

// Faulting in a large block's small pages takes longer than any work on it. The system is free to
// ignore the advice.
static void *heap_acquire(size_t bytes) {
    enum { HUGE_PAGE_BYTES = 2 << 20 };
    uint8_t *data = aligned_alloc(64, bytes);
    size_t lead = -(uintptr_t)data % HUGE_PAGE_BYTES;
    if (data && bytes >= 2 * HUGE_PAGE_BYTES)
        madvise(data + lead, (bytes - lead) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    return data;
}

const struct memory_source heap_memory = {"memory", heap_acquire, free, true};

static unsigned step_bits(size_t bytes) {
    return 61 - (unsigned)__builtin_clzll(bytes);
}

size_t pool_capacity_for(size_t bytes) {
    return bytes <= SMALLEST_BYTES ? SMALLEST_BYTES : round_up(bytes, 1ULL << step_bits(bytes));
}

static struct kept_block **class_of(struct pool *pool, size_t capacity) {
    unsigned bits = step_bits(capacity);
    return &pool->classes[4 * bits + (capacity >> bits) % 4];
}

static bool from_heap(const struct pool *pool, size_t capacity) {
    return capacity < POOL_SMALL_BYTES && pool->source->small_from_heap;
}

// Frees kept blocks, the largest first, until at most `target` bytes are kept.
static void shed(struct pool *pool, size_t target, bool only_stale) {
    struct kept_block *doomed = NULL;
    pthread_mutex_lock(&pool->lock);
    for (int index = CLASS_COUNT - 1; index >= 0; index--) {
        struct kept_block **link = &pool->classes[index];
        while (*link && pool->kept > target) {
            struct kept_block *block = *link;
            if (only_stale && block->epoch == pool->epoch) {
                link = &block->next;
                continue;
            }
            *link = block->next;
            pool->kept -= block->capacity;
            block->next = doomed;
            doomed = block;
        }
    }
    pool->epoch += only_stale;
    pthread_mutex_unlock(&pool->lock);

    while (doomed) {
        struct kept_block *block = doomed;
        doomed = block->next;
        pool->source->release(block->data);
        free(block);
    }
}

struct pool *pool_create(const struct memory_source *source, size_t budget) {
    struct pool *pool = malloc(sizeof *pool);
    if (pool)
        *pool = (struct pool){source, budget, .lock = PTHREAD_MUTEX_INITIALIZER,
                              .loan_ended = PTHREAD_COND_INITIALIZER};
    return pool;
}

void pool_destroy(struct pool *pool) {
    if (pool)
        shed(pool, 0, false);
    free(pool);
}

void pool_add_reclaimer(struct pool *pool, struct reclaimer *reclaimer) {
    struct reclaimer **end = &pool->reclaimers;
    while (*end)
        end = &(*end)->next;
    *end = reclaimer;
}

static bool reclaim(struct pool *pool) {
    const struct reclaimer *next = pool->reclaimers;
    while (next && !next->reclaim(next->context))
        next = next->next;
    return next;
}

static bool refuse(const struct pool *pool, size_t bytes, struct error *error) {
    return FAIL(error, ERROR_OVERLOADED,
                "The server has no %s free for %zu more bytes. Try again shortly.",
                pool->source->name, bytes);
}

// In these two the lock is held, and let go in between.
static void yield_to_other_intakes(struct pool *pool, size_t bytes) {
    struct timespec until = clock_moment(clock_seconds() + work.patience);
    while (pool->intakes && !pool_has_headroom(pool, 2 * bytes) &&
           pthread_cond_clockwait(&pool->loan_ended, &pool->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    pool->intakes++;
    work.is_counted = true;
}

static bool wait_for_room(struct pool *pool, size_t bytes) {
    while (pool->on_loan + bytes > pool->budget) {
        pthread_mutex_unlock(&pool->lock);
        bool reclaimed = reclaim(pool);
        pthread_mutex_lock(&pool->lock);
        if (reclaimed || pool->on_loan + bytes <= pool->budget)
            continue;
        if (work.patience <= 0)
            return false;
        double start = clock_seconds();
        struct timespec until = clock_moment(start + work.patience);
        pthread_cond_clockwait(&pool->loan_ended, &pool->lock, CLOCK_MONOTONIC, &until);
        work.patience -= clock_seconds() - start;
    }
    return true;
}

// Books `capacity` if `bytes` fit. `block` is NULL, or receives a kept block if there is one.
static bool open_loan(struct pool *pool, size_t bytes, size_t capacity, struct kept_block **block,
                      struct error *error) {
    size_t *held = held_by_work(pool);
    if (bytes > pool->budget || *held > pool->budget - bytes)
        return FAIL(error, ERROR_TOO_LARGE,
                    "This needs %zu bytes of %s at once, and the server has %zu in all. Send a "
                    "smaller image or ask for less.",
                    bytes + *held, pool->source->name, pool->budget);
    pthread_mutex_lock(&pool->lock);
    if (work.is_intake && !work.is_counted && pool == work.home && bytes >= POOL_SMALL_BYTES)
        yield_to_other_intakes(pool, bytes);
    bool fits = wait_for_room(pool, bytes);
    pool->on_loan += fits ? capacity : 0;
    if (fits && block && (*block = *class_of(pool, capacity))) {
        *class_of(pool, capacity) = (*block)->next;
        pool->kept -= capacity;
    }
    size_t room_to_keep = pool->budget - LESSER(pool->on_loan, pool->budget);
    bool keeps_too_much = pool->kept > room_to_keep;
    pthread_mutex_unlock(&pool->lock);
    if (keeps_too_much)
        shed(pool, room_to_keep, false);
    *held += fits && work.home ? capacity : 0;
    return fits || refuse(pool, bytes, error);
}

// `block` is NULL, or is kept for the next loan.
static void close_loan(struct pool *pool, size_t capacity, struct kept_block *block) {
    size_t *held = held_by_work(pool);
    *held -= LESSER(*held, capacity);
    pthread_mutex_lock(&pool->lock);
    pool->on_loan -= capacity;
    if (block) {
        struct kept_block **top = class_of(pool, capacity);
        block->next = *top;
        block->epoch = pool->epoch;
        *top = block;
        pool->kept += capacity;
    }
    pthread_cond_broadcast(&pool->loan_ended);
    pthread_mutex_unlock(&pool->lock);
}

bool pool_charge(struct pool *pool, size_t bytes, struct error *error) {
    return open_loan(pool, bytes, bytes, NULL, error);
}

void pool_refund(struct pool *pool, size_t bytes) {
    if (bytes)
        close_loan(pool, bytes, NULL);
}

// The source can run out before the budget does, as when another program shares the GPU.
static void *acquire_fresh(struct pool *pool, size_t capacity) {
    if (from_heap(pool, capacity))
        return heap_acquire(capacity);
    void *data = pool->source->acquire(capacity);
    for (bool is_first = true; !data && (is_first || reclaim(pool)); is_first = false) {
        shed(pool, 0, false);
        data = pool->source->acquire(capacity);
    }
    return data;
}

bool pool_acquire(struct pool *pool, size_t bytes, struct buffer *buffer, struct error *error) {
    size_t capacity = pool_capacity_for(bytes);
    struct kept_block *block = NULL;
    if (!open_loan(pool, bytes, capacity, &block, error))
        return false;
    void *data = block ? block->data : acquire_fresh(pool, capacity);
    free(block);
    if (!data) {
        close_loan(pool, capacity, NULL);
        return refuse(pool, bytes, error);
    }
    if (pool->source == &heap_memory) {
        ASAN_UNPOISON_MEMORY_REGION(data, bytes);
        ASAN_POISON_MEMORY_REGION((uint8_t *)data + bytes, capacity - bytes);
    }
    *buffer = (struct buffer){data, capacity, pool};
    return true;
}

bool pool_acquire_spare(struct pool *pool, size_t bytes, struct buffer *buffer) {
    struct work own = work;
    work = (struct work){0};
    bool is_lent =
        pool_has_headroom(pool, bytes) && pool_acquire(pool, bytes, buffer, &(struct error){0});
    work = own;
    return is_lent;
}

void buffer_release(struct buffer *buffer) {
    struct pool *pool = buffer->pool;
    if (!pool)
        return;
    bool small = from_heap(pool, buffer->capacity);
    struct kept_block *block = small ? NULL : malloc(sizeof *block);
    if (block)
        *block = (struct kept_block){.data = buffer->data, .capacity = buffer->capacity};
    else
        (small ? free : pool->source->release)(buffer->data);
    if (block && pool->source == &heap_memory)
        ASAN_POISON_MEMORY_REGION(buffer->data, buffer->capacity);
    close_loan(pool, buffer->capacity, block);
    *buffer = (struct buffer){0};
}

void pool_trim(struct pool *pool) {
    shed(pool, 0, true);
}

size_t pool_bytes_on_loan(struct pool *pool) {
    return pool->on_loan;
}

size_t pool_budget(const struct pool *pool) {
    return pool->budget;
}
