// The thread pool.
#include "compute/base/threads.h"

#include <sched.h>
#include <stdatomic.h>

#include "tests/unit/harness/suite.h"

enum { MAX_SEATS = 6, MAX_INDEXES = 300 };

struct tally {
    struct thread_pool *pool;
    size_t count;
    unsigned seats;
    atomic_uint runs[MAX_INDEXES], seated[MAX_SEATS], clashes;
    bool was_complete; // When parallel_for returned.
};

static bool ran_once_each(const struct tally *tally) {
    for (size_t index = 0; index < MAX_INDEXES; index++) {
        if (tally->runs[index] != (index < tally->count))
            return false;
    }
    return true;
}

static void count_run(void *context, size_t index) {
    struct tally *tally = context;
    tally->runs[index]++;
}

static void count_seated_run(void *context, size_t index, unsigned seat) {
    struct tally *tally = context;
    if (seat >= tally->seats || tally->seated[seat]++) {
        tally->clashes++;
        return;
    }
    if (index % 64 == 0)
        sched_yield();
    count_run(tally, index);
    tally->seated[seat]--;
}

static void run_loop(void *context, size_t index) {
    struct tally *tally = (struct tally *)context + index;
    parallel_for(tally->pool, tally->count, tally->seats, count_seated_run, tally);
    tally->was_complete = ran_once_each(tally);
}

static void errands_finish_before_the_pool(void) {
    enum { ERRANDS = 8 };
    struct thread_pool *pool = thread_pool_create(random_between(1, 4), "test");
    struct tally *tallies = NEW(struct tally, ERRANDS);
    struct errand errands[ERRANDS];
    for (size_t index = 0; index < ERRANDS; index++) {
        tallies[index].count = random_size(MAX_INDEXES);
        errands[index] = (struct errand){count_run, &tallies[index], .count = tallies[index].count};
        thread_pool_submit(pool, &errands[index]);
    }
    thread_pool_destroy(pool);
    for (size_t index = 0; index < ERRANDS; index++)
        CU_ASSERT(ran_once_each(&tallies[index]));
}

// Several callers share the helpers, of which there may be none.
static void loops_share_helpers(void) {
    enum { LOOPS = 6 };
    struct thread_pool *helpers = thread_pool_create(random_below(5), "helper");
    struct thread_pool *callers = thread_pool_create(3, "caller");
    struct tally *tallies = NEW(struct tally, LOOPS);
    for (struct tally *tally = tallies; tally < tallies + LOOPS; tally++) {
        tally->pool = helpers;
        tally->count = random_size(MAX_INDEXES) - 1;
        tally->seats = random_between(1, MAX_SEATS);
    }
    struct errand errand = {run_loop, tallies, .count = LOOPS};
    thread_pool_submit(callers, &errand);
    thread_pool_destroy(callers);
    thread_pool_destroy(helpers);
    for (struct tally *tally = tallies; tally < tallies + LOOPS; tally++)
        CU_ASSERT(tally->was_complete && ran_once_each(tally) && !tally->clashes);
}

const struct test thread_tests[] = {
    {"errands_finish_before_the_pool", errands_finish_before_the_pool, 20},
    {"loops_share_helpers", loops_share_helpers, 40},
    {0},
};
