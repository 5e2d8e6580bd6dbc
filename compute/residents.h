// Keeps what was made of long-lived images on one device, so that using them again needs no upload:
// their pixels, and the patterns prepared from them. It is only a cache: when a pool needs room,
// the least recently used go. Any thread may call these functions.
#ifndef PIXGAUGE_RESIDENTS_H
#define PIXGAUGE_RESIDENTS_H

#include <pthread.h>
#include <sys/queue.h>

#include "compute/backend.h"

enum resident_kind { RESIDENT_PATTERN, RESIDENT_PIXELS, RESIDENT_KINDS };

struct resident_key {
    uint64_t image; // Its serial.
    uint64_t kind;
    uint64_t recipe[5]; // Whatever else decides what is made.
};

struct resident {
    struct resident_key key;
    struct buffer copy; // On the device.
    struct buffer home; // On the host. It holds this struct, and the notes.
    unsigned users;
    bool is_ready;
    uint64_t used_at;
    TAILQ_ENTRY(resident) link;
    void *notes; // Its maker's.
};

struct residents {
    struct pool *device_pool, *host_pool;
    struct reclaimer device_reclaimer, host_reclaimer;
    size_t host_limit; // For each kind.
    pthread_mutex_t lock;
    void *tree;
    uint64_t clock;
    size_t host_bytes[RESIDENT_KINDS];
    TAILQ_HEAD(, resident) unused[RESIDENT_KINDS]; // The oldest first.
};

// They must not move afterwards.
void residents_open(struct residents *residents, const struct backend *backend, size_t host_limit);

// Before the image of this serial ends.
void residents_forget(struct residents *residents, uint64_t image);

// The residents that one thread is using, none of which can go. Set the first two members.
struct visitors {
    struct lane *lane;
    struct arena *arena; // For the list.
    struct list list;
};

// These two give NULL if the caller has to do without, or after an error in the lane.

const struct resident *visitors_find(struct visitors *visitors, const struct resident_key *key);

// Others find the new resident once its notes are written and it is published.
struct resident *visitors_create(struct visitors *visitors, const struct resident_key *key,
                                 size_t copy_bytes, size_t note_bytes);
bool visitors_publish(struct visitors *visitors, struct resident *resident, const void *copy,
                      size_t copy_bytes);

// Lets them all go. The device must be done with them.
void visitors_leave(struct visitors *visitors);

#endif
