// The queue of decoded images, and the workers that take them. Each worker owns one lane of the
// backend. An idle worker takes all that is waiting, up to a batch, so nothing waits to be batched.
// Any thread may call these functions.
#ifndef PIXGAUGE_SERVER_SCHEDULER_H
#define PIXGAUGE_SERVER_SCHEDULER_H

#include "compute/batch.h"

// The submitter owns it and sets `item` and `deliver`.
struct job {
    struct item item;
    void (*deliver)(struct job *job); // Called once, on a worker, while the results last.
    double queued_at, started_at;
    struct job *next;
};

struct scheduler_counts {
    uint64_t batches, images;
};

struct scheduler;

// Queued pixels take only a share of `memory`, so that a long batch does not starve its own work.
struct scheduler *scheduler_start(struct backend *backend, size_t memory, struct error *error);

// Finishes what is queued first.
void scheduler_stop(struct scheduler *scheduler);

// Waits while the queue is full, which keeps decoding from running far ahead of the backend. An
// image with no storage of its own costs the queue nothing, and never waits.
void scheduler_submit(struct scheduler *scheduler, struct job *job);

struct scheduler_counts scheduler_counts(struct scheduler *scheduler);

#endif
