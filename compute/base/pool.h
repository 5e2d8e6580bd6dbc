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

void buffer_release(struct buffer *buffer);

// Frees the kept blocks that nobody has used since the previous call.
void pool_trim(struct pool *pool);

size_t pool_bytes_on_loan(struct pool *pool);

#endif
