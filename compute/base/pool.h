// Reusable memory under a budget. Fresh pages, and above all pinned or device memory, are slow to
// get, so released blocks are kept for the next caller. Any thread may call any function.
#ifndef PIXGAUGE_POOL_H
#define PIXGAUGE_POOL_H

#include "compute/base/common.h"
#include "compute/base/error.h"

// Blocks below this size come from the heap if the source says so.
enum { POOL_SMALL_BYTES = 128 << 10 };

// Where a pool's blocks come from. `acquire` gives memory aligned to 64 bytes or more, or NULL.
struct memory_source {
    const char *name; // As it reads in a sentence: "GPU memory".
    void *(*acquire)(size_t bytes);
    void (*release)(void *data);
    bool small_from_heap;
};

extern const struct memory_source heap_memory;

struct pool;

// A block on loan. Zeroed, it is empty, and releasing it does nothing.
struct buffer {
    uint8_t *data;
    size_t capacity;
    struct pool *pool;
};

struct pool *pool_create(const struct memory_source *source, size_t budget);

// Every buffer must have been released.
void pool_destroy(struct pool *pool);

// Lends at least `bytes`, not cleared. Fails with too_large if the budget could never hold them,
// and with overloaded if it cannot now.
bool pool_acquire(struct pool *pool, size_t bytes, struct buffer *buffer, struct error *error);

// For a cache: lends only what leaves headroom, never waits, and is no part of the thread's work.
bool pool_acquire_spare(struct pool *pool, size_t bytes, struct buffer *buffer);

// The capacity of a loan of this many bytes.
size_t pool_capacity_for(size_t bytes);

void buffer_release(struct buffer *buffer);

// Counts memory that comes from elsewhere as a loan. It fails as pool_acquire does.
bool pool_charge(struct pool *pool, size_t bytes, struct error *error);
void pool_refund(struct pool *pool, size_t bytes);

// Between these two, the calling thread's loans belong to one piece of work, which already holds
// `held` bytes of `home`. A loan that could never fit beside the work's others is too_large. One
// that does not fit now is waited for, up to `patience` seconds in all.
void pool_begin_work(struct pool *home, size_t held, double patience);
void pool_end_work(void);

// The same for work that brings more in, such as decoding. While the pool lacks headroom such works
// go one at a time, or each would hold half of what it needs and wait for the others.
void pool_begin_intake(struct pool *home, size_t held, double patience);

// Whether `bytes` more would leave a quarter of the budget for finishing what has begun.
bool pool_has_headroom(const struct pool *pool, size_t bytes);

// `reclaim` is called when a loan does not fit. It releases a buffer that is only a cache, or
// returns false.
struct reclaimer {
    bool (*reclaim)(void *context);
    void *context;
    struct reclaimer *next; // The pool's.
};

// Add it while no other thread uses the pool, and keep it until the pool lends no more. The one
// added first is asked first.
void pool_add_reclaimer(struct pool *pool, struct reclaimer *reclaimer);

// Frees the kept blocks that nobody has used since the previous call.
void pool_trim(struct pool *pool);

size_t pool_bytes_on_loan(struct pool *pool);
size_t pool_budget(const struct pool *pool);

#endif
