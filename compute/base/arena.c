#include "compute/base/arena.h"

#include <stdlib.h>
#include <string.h>

struct arena_block {
    struct arena_block *previous;
    struct buffer buffer;
};

static uint8_t *add_block(struct arena *arena, size_t bytes) {
    struct arena_block *block = malloc(sizeof *block);
    if (block ? !pool_acquire(arena->pool, bytes, &block->buffer, arena->error)
              : !fail_no_memory(arena->error)) {
        free(block);
        return NULL;
    }
    block->previous = arena->blocks;
    arena->blocks = block;
    return block->buffer.data;
}

void *arena_allocate(struct arena *arena, size_t bytes) {
    bytes = round_up(GREATER(bytes, 1), 64);
    if (bytes > arena->left) {
        if (bytes > arena->block_bytes / 4)
            return add_block(arena, bytes);
        uint8_t *data = add_block(arena, arena->block_bytes);
        if (!data)
            return NULL;
        arena->next = data;
        arena->left = arena->block_bytes;
    }
    arena->left -= bytes;
    arena->next += bytes;
    return arena->next - bytes;
}

void *arena_zeroed(struct arena *arena, size_t count, size_t size) {
    void *data = arena_allocate(arena, count * size);
    return data ? memset(data, 0, count * size) : NULL;
}

void arena_rewind(struct arena *arena, const struct arena *mark) {
    while (arena->blocks != mark->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->previous;
        buffer_release(&block->buffer);
        free(block);
    }
    arena->next = mark->next;
    arena->left = mark->left;
}

void arena_clear(struct arena *arena) {
    arena_rewind(arena, &(struct arena){0});
}

void *list_push(struct list *list, struct arena *arena, size_t size) {
    if (list->count == list->capacity) {
        size_t capacity = GREATER(2 * list->capacity, 4);
        void *items = arena_allocate(arena, capacity * size);
        if (!items)
            return NULL;
        if (list->count)
            memcpy(items, list->items, list->count * size);
        list->items = items;
        list->capacity = capacity;
    }
    return memset((uint8_t *)list->items + list->count++ * size, 0, size);
}
