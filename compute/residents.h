// Keeps the pixels of long-lived images on one device, so that using them again needs no upload.
// It is only a cache: when the device's pool needs room, the least recently used copies go. Any
// thread may call these functions.
#ifndef PIXGAUGE_RESIDENTS_H
#define PIXGAUGE_RESIDENTS_H

#include <pthread.h>
#include <sys/queue.h>

#include "compute/backend.h"

// One image's place on one device. Zeroed, it is empty.
struct resident {
    struct buffer copy;
    unsigned users;
    bool is_loading;
    TAILQ_ENTRY(resident) link;
};

struct residents {
    struct pool *pool;
    unsigned device; // The index into an image's `residents`.
    pthread_mutex_t lock;
    TAILQ_HEAD(, resident) by_age;
};

// It becomes the pool's reclaimer, and must not move.
void residents_open(struct residents *residents, struct pool *pool, unsigned device);

// The image's place, whose copy stays until it is given back; or NULL if it must be uploaded as any
// other. The image's samples begin at its origin and lie plane after plane.
struct resident *residents_borrow(struct residents *residents, struct lane *lane,
                                  const struct image *image);
void residents_give_back(struct residents *residents, struct resident *resident);

// Before an image ends.
void residents_forget(struct residents *residents, const struct image *image);

#endif
