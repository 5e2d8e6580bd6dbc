// Many allocations with one lifetime, carved from a pool's blocks. For one thread at a time.
#ifndef PIXGAUGE_ARENA_H
#define PIXGAUGE_ARENA_H

#include "compute/base/pool.h"

// Set the first three members and zero the rest.
struct arena {
    struct pool *pool;
    struct error *error; // Receives the reason when an allocation fails.
    size_t block_bytes;
    struct arena_block *blocks;
    uint8_t *next;
    size_t left;
};

// Aligned to 64 bytes and not cleared, or NULL. The memory is never touched, so it may be a GPU's.
void *arena_allocate(struct arena *arena, size_t bytes);

// `count` zeroed objects in host memory, or NULL.
void *arena_zeroed(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type, count) ((type *)arena_zeroed(arena, count, sizeof(type)))

// Ends every allocation. The arena can be used again.
void arena_clear(struct arena *arena);

// Ends the allocations made since `mark` was copied from the arena.
void arena_rewind(struct arena *arena, const struct arena *mark);

// An array that grows inside a host arena. Growing moves it, so hold no pointer across a push.
struct list {
    void *items;
    size_t count, capacity;
};

// A new zeroed last item, or NULL.
void *list_push(struct list *list, struct arena *arena, size_t size);
#define LIST_PUSH(list, arena, type) ((type *)list_push(list, arena, sizeof(type)))

#endif
