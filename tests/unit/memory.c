// The pool and the arena.
#include <stdlib.h>

#include "compute/base/arena.h"
#include "tests/unit/harness/suite.h"

enum { MEBIBYTE = 1 << 20 };

// A source that counts its blocks, and has only so many.
static unsigned live_blocks, block_limit;

static void *acquire_counted(size_t bytes) {
    if (live_blocks == block_limit)
        return NULL;
    live_blocks++;
    return aligned_alloc(64, bytes);
}

static void release_counted(void *data) {
    live_blocks--;
    free(data);
}

static struct pool *counted_pool(size_t budget, unsigned limit) {
    static const struct memory_source source = {"memory", acquire_counted, release_counted, false};
    block_limit = limit;
    return pool_create(&source, budget);
}

static enum error_code acquire(struct pool *pool, size_t bytes, struct buffer *buffer) {
    struct error error = {0};
    bool acquired = pool_acquire(pool, bytes, buffer, &error);
    CU_ASSERT_EQUAL(acquired, !error.code);
    return error.code;
}

static void pool_keeps_its_budget(void) {
    struct pool *pool = counted_pool(4 * MEBIBYTE, 100);
    struct buffer first = {0}, second = {0};
    CU_ASSERT_EQUAL(acquire(pool, 4 * MEBIBYTE + 1, &first), ERROR_TOO_LARGE);
    CU_ASSERT_EQUAL(acquire(pool, 3 * MEBIBYTE, &first), ERROR_NONE);
    CU_ASSERT_EQUAL(acquire(pool, 2 * MEBIBYTE, &second), ERROR_OVERLOADED);
    CU_ASSERT_EQUAL(pool_bytes_on_loan(pool), first.capacity);
    buffer_release(&first);
    CU_ASSERT_EQUAL(acquire(pool, 2 * MEBIBYTE, &second), ERROR_NONE);
    CU_ASSERT_EQUAL(live_blocks, 1); // Keeping the first block too would pass the budget.
    buffer_release(&second);
    buffer_release(&second);
    CU_ASSERT_EQUAL(pool_bytes_on_loan(pool), 0);
    pool_destroy(pool);
    CU_ASSERT_EQUAL(live_blocks, 0);
}

static void pool_reuses_and_trims(void) {
    struct pool *pool = counted_pool(64 * MEBIBYTE, 100);
    struct buffer buffer = {0};
    for (int round = 0; round < 3; round++) {
        CU_ASSERT_EQUAL(acquire(pool, MEBIBYTE - round, &buffer), ERROR_NONE);
        buffer_release(&buffer);
        pool_trim(pool);
        CU_ASSERT_EQUAL(live_blocks, 1);
    }
    pool_trim(pool);
    CU_ASSERT_EQUAL(live_blocks, 0);
    pool_destroy(pool);
}

static void pool_survives_its_source(void) {
    struct pool *pool = counted_pool(64 * MEBIBYTE, 1);
    struct buffer first = {0}, second = {0};
    CU_ASSERT_EQUAL(acquire(pool, MEBIBYTE, &first), ERROR_NONE);
    CU_ASSERT_EQUAL(acquire(pool, 2 * MEBIBYTE, &second), ERROR_OVERLOADED);
    buffer_release(&first);
    CU_ASSERT_EQUAL(pool_bytes_on_loan(pool), 0);
    CU_ASSERT_EQUAL(acquire(pool, 2 * MEBIBYTE, &second), ERROR_NONE); // The kept block makes way.
    buffer_release(&second);
    pool_destroy(pool);
}

static bool holds_only(const uint8_t *bytes, size_t count, uint8_t value) {
    return !count || (*bytes == value && memcmp(bytes, bytes + 1, count - 1) == 0);
}

static void arena_allocations_are_apart(void) {
    enum { COUNT = 200 };
    struct error error = {0};
    struct arena arena = {pool_create(&heap_memory, 256 * MEBIBYTE), &error, .block_bytes = 65536};
    uint8_t *blocks[COUNT];
    size_t sizes[COUNT];
    for (size_t index = 0; index < COUNT; index++) {
        struct arena mark = arena;
        size_t on_loan = pool_bytes_on_loan(arena.pool);
        CU_ASSERT_PTR_NOT_NULL(arena_zeroed(&arena, random_size(300000), 1));
        arena_rewind(&arena, &mark);
        CU_ASSERT_EQUAL(pool_bytes_on_loan(arena.pool), on_loan);

        sizes[index] = random_size(300000) - 1;
        blocks[index] = arena_zeroed(&arena, sizes[index], 1);
        CU_ASSERT((uintptr_t)blocks[index] % 64 == 0 && holds_only(blocks[index], sizes[index], 0));
        memset(blocks[index], (int)index, sizes[index]);
    }
    for (size_t index = 0; index < COUNT; index++)
        CU_ASSERT(holds_only(blocks[index], sizes[index], (uint8_t)index));
    arena_clear(&arena);
    CU_ASSERT_EQUAL(pool_bytes_on_loan(arena.pool), 0);
    pool_destroy(arena.pool);
}

static void list_grows_to_the_budget(void) {
    struct error error = {0};
    struct arena arena = {pool_create(&heap_memory, MEBIBYTE), &error, .block_bytes = 4096};
    struct list list = {0};
    size_t wrong = 0;
    for (size_t *item; (item = LIST_PUSH(&list, &arena, size_t)); *item = list.count)
        wrong += *item != 0;
    for (size_t index = 0; index < list.count; index++)
        wrong += ((size_t *)list.items)[index] != index + 1;
    CU_ASSERT_EQUAL(wrong, 0);
    CU_ASSERT(list.count >= MEBIBYTE / 4 / sizeof(size_t));
    CU_ASSERT_EQUAL(error.code, ERROR_OVERLOADED);
    arena_clear(&arena);
    pool_destroy(arena.pool);
}

const struct test memory_tests[] = {
    {"pool_keeps_its_budget", pool_keeps_its_budget, 0},
    {"pool_reuses_and_trims", pool_reuses_and_trims, 0},
    {"pool_survives_its_source", pool_survives_its_source, 0},
    {"arena_allocations_are_apart", arena_allocations_are_apart, 5},
    {"list_grows_to_the_budget", list_grows_to_the_budget, 0},
    {0},
};
