#include "compute/base/pool.h"

#include <pthread.h>
#include <sanitizer/asan_interface.h>
#include <stdlib.h>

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
    size_t on_loan, kept;
    unsigned epoch;
    struct kept_block *classes[CLASS_COUNT]; // Each a stack, the warmest block on top.
};

static void *heap_acquire(size_t bytes) {
    return aligned_alloc(64, bytes);
}

const struct memory_source heap_memory = {"memory", heap_acquire, free, true};

static unsigned step_bits(size_t bytes) {
    return 61 - (unsigned)__builtin_clzll(bytes);
}

static size_t capacity_for(size_t bytes) {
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
        *pool = (struct pool){source, budget, .lock = PTHREAD_MUTEX_INITIALIZER};
    return pool;
}

void pool_destroy(struct pool *pool) {
    if (pool)
        shed(pool, 0, false);
    free(pool);
}

static void *acquire_fresh(struct pool *pool, size_t capacity, size_t room_to_keep) {
    if (from_heap(pool, capacity))
        return heap_acquire(capacity);
    shed(pool, room_to_keep, false);
    void *data = pool->source->acquire(capacity);
    if (data)
        return data;
    shed(pool, 0, false);
    return pool->source->acquire(capacity);
}

bool pool_acquire(struct pool *pool, size_t bytes, struct buffer *buffer, struct error *error) {
    if (bytes > pool->budget)
        return FAIL(error, ERROR_TOO_LARGE,
                    "This needs %zu bytes of %s at once, and the server has %zu in all. Send a "
                    "smaller image or ask for less.",
                    bytes, pool->source->name, pool->budget);
    size_t capacity = capacity_for(bytes);
    struct kept_block *block = NULL;

    pthread_mutex_lock(&pool->lock);
    bool fits = pool->on_loan + bytes <= pool->budget;
    if (fits) {
        pool->on_loan += capacity;
        block = *class_of(pool, capacity);
    }
    if (block) {
        *class_of(pool, capacity) = block->next;
        pool->kept -= capacity;
    }
    size_t room_to_keep = pool->budget - LESSER(pool->on_loan, pool->budget);
    pthread_mutex_unlock(&pool->lock);

    void *data = block ? block->data : fits ? acquire_fresh(pool, capacity, room_to_keep) : NULL;
    free(block);
    if (!data) {
        pthread_mutex_lock(&pool->lock);
        pool->on_loan -= fits ? capacity : 0;
        pthread_mutex_unlock(&pool->lock);
        return FAIL(error, ERROR_OVERLOADED,
                    "The server has no %s free for %zu more bytes. Try again shortly.",
                    pool->source->name, bytes);
    }
    if (pool->source == &heap_memory) {
        ASAN_UNPOISON_MEMORY_REGION(data, bytes);
        ASAN_POISON_MEMORY_REGION((uint8_t *)data + bytes, capacity - bytes);
    }
    *buffer = (struct buffer){data, capacity, pool};
    return true;
}

void buffer_release(struct buffer *buffer) {
    struct pool *pool = buffer->pool;
    if (!pool)
        return;
    bool small = from_heap(pool, buffer->capacity);
    struct kept_block *block = small ? NULL : malloc(sizeof *block);
    if (!block)
        (small ? free : pool->source->release)(buffer->data);
    else if (pool->source == &heap_memory)
        ASAN_POISON_MEMORY_REGION(buffer->data, buffer->capacity);

    pthread_mutex_lock(&pool->lock);
    pool->on_loan -= buffer->capacity;
    if (block) {
        struct kept_block **top = class_of(pool, buffer->capacity);
        *block = (struct kept_block){*top, buffer->data, buffer->capacity, pool->epoch};
        *top = block;
        pool->kept += buffer->capacity;
    }
    pthread_mutex_unlock(&pool->lock);
    *buffer = (struct buffer){0};
}

void pool_trim(struct pool *pool) {
    shed(pool, 0, true);
}

size_t pool_bytes_on_loan(struct pool *pool) {
    pthread_mutex_lock(&pool->lock);
    size_t bytes = pool->on_loan;
    pthread_mutex_unlock(&pool->lock);
    return bytes;
}
