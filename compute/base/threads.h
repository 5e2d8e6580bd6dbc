// A fixed set of threads that run errands in the order given. Any thread may submit.
#ifndef PIXGAUGE_THREADS_H
#define PIXGAUGE_THREADS_H

#include "compute/base/common.h"

struct thread_pool;

// Calls `run(context, index)` once for each index below `count`, on as many threads as are free.
// Errands take turns index by index, so a long one does not hold up those behind it. The submitter
// owns the errand, and may free it as soon as the last index has begun to run.
struct errand {
    void (*run)(void *context, size_t index);
    void *context;
    size_t count;
    size_t started; // This and `next` are the pool's.
    struct errand *next;
};

// The cores that this process may run on.
unsigned usable_cores(void);

struct thread_pool *thread_pool_create(unsigned threads, const char *name);

// Runs what was submitted to its end, and ends the threads.
void thread_pool_finish(struct thread_pool *pool);

// Finishes it first.
void thread_pool_destroy(struct thread_pool *pool);

// `errand->count` must be 1 or more.
void thread_pool_submit(struct thread_pool *pool, struct errand *errand);

// Calls `run(context, index, seat)` for each index below `count` and returns when all are done.
// The caller works too, helped by at most `seats - 1` threads. Calls that run at the same time
// have different values of `seat`, all below `seats`, so that it can index scratch memory.
void parallel_for(struct thread_pool *pool, size_t count, unsigned seats,
                  void (*run)(void *context, size_t index, unsigned seat), void *context);

#endif
