// The queues of decoded images, and the workers that take them. Each worker owns one lane of one
// device. An idle worker takes all that is waiting, up to a batch, so nothing waits to be batched.
//
// Brief work and long work have separate queues and workers, so that neither waits for the other.
// Brief work of any requests is batched together. Long requests take turns, a batch at a time.
// Any thread may call these functions.
#ifndef PIXGAUGE_SERVER_SCHEDULER_H
#define PIXGAUGE_SERVER_SCHEDULER_H

#include <stdatomic.h>
#include <sys/queue.h>

#include "compute/batch.h"
#include "server/devices.h"

enum { BATCH_SIZE_CLASSES = 9, MAX_BATCH_IMAGES = 1 << (BATCH_SIZE_CLASSES - 1) };
enum { PROGRESS_STEPS = 1000 }; // In one image.

// Queued chores that leave in the order of their coming.
struct strand {
    struct chore *first, *last;
    TAILQ_ENTRY(strand) link;
};

// What the chores of one request share. The submitter owns it, and sets the first two members.
struct flow {
    size_t chore_count;
    bool is_background;     // Nobody waits on a connection, so it gets only some of the lanes.
    atomic_bool is_stopped; // Its chores are delivered soon, maybe with an error.
    _Atomic double waiting_since; // 0 unless it stands in a line with none of its work begun.
    atomic_size_t progress;       // In PROGRESS_STEPS.
    bool has_begun;
    struct strand strand;
};

// One image to measure. The submitter owns it, and sets the first five members.
struct chore {
    struct item item;
    struct flow *flow;
    double effort;                        // In 8-bit multiply-adds.
    size_t held_bytes;                    // The host memory without which it cannot be done.
    void (*deliver)(struct chore *chore); // Called once, while the results last.
    double queued_at, started_at;
    unsigned progress; // Its part of the flow's so far.
    struct chore *next;
};

struct scheduler_counts {
    uint64_t batches, images, queued;
    uint64_t by_size[BATCH_SIZE_CLASSES]; // Batches of up to 1, 2, 4... images.
    uint64_t images_by_device[MAX_DEVICES];
};

struct scheduler;

// `residents` has an entry for each device, or is NULL. Work waits up to `patience` seconds for
// memory.
struct scheduler *scheduler_start(const struct devices *devices, struct residents *residents,
                                  double patience, struct error *error);

// Finishes what is queued first.
void scheduler_stop(struct scheduler *scheduler);

// Takes a list of chores of one flow, linked by `next`.
// The only image of a request waits here while the queue is full of pixels, which keeps decoding
// from running far ahead of the backend. An image with no storage of its own never waits.
void scheduler_submit(struct scheduler *scheduler, struct chore *chores);

// The decoded pixels that a request of several images should have queued at most.
size_t scheduler_window(const struct scheduler *scheduler);

// Delivers the queued chores of stopped flows. Returns the longest time for which a worker on a GPU
// has been busy with no sign of life. One thread calls it, several times a second.
double scheduler_sweep(struct scheduler *scheduler, double now);

struct scheduler_counts scheduler_counts(struct scheduler *scheduler);

#endif
