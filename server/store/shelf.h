// Records in this process's memory, by id, each until its time is up, within a share of the memory
// budget. It is the whole of the memory store, and a cache before a shared one. Any thread may call
// these functions.
#ifndef PIXGAUGE_SERVER_STORE_SHELF_H
#define PIXGAUGE_SERVER_STORE_SHELF_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "api/id.h"
#include "compute/base/pool.h"

// The first member of what is shelved. It lasts until its last reference is released.
struct record {
    char id[ID_BYTES];
    void (*destroy)(struct record *record); // Also tells records of different kinds apart.
    atomic_uint references;
    double ttl;
    double expires_at; // This and the rest are under the shelf's lock.
    bool was_used;
    TAILQ_ENTRY(record) link;
};

struct shelf {
    struct pool *pool;
    size_t limit;
    bool is_cache; // Records may go before their time.
    struct reclaimer reclaimer;
    pthread_mutex_t lock;
    atomic_size_t used, count;
    void *tree;
    TAILQ_HEAD(, record) ring; // Sweeping and evicting go round it.
};

// The shelf must not move afterwards. A cache gives way to the pool's other loans.
void shelf_open(struct shelf *shelf, struct pool *pool, size_t limit, bool is_cache);
void shelf_close(struct shelf *shelf);

// Counts memory that the pool has lent against the shelf's limit too.
bool shelf_reserve(struct shelf *shelf, size_t bytes, struct error *error);
void shelf_unreserve(struct shelf *shelf, size_t bytes);

// Takes a reference of its own. Does nothing if a record has this id already.
bool shelf_put(struct shelf *shelf, struct record *record, struct error *error);

// A new reference to the record of this id and kind, or NULL. With `renews`, its time starts again.
struct record *shelf_find(struct shelf *shelf, const char *id, void (*kind)(struct record *),
                          bool renews, double *seconds_left);

// Starts the record's time again, and makes it this long.
void shelf_keep_for(struct shelf *shelf, struct record *record, double ttl);

// Returns whether the record was still there.
bool shelf_remove(struct shelf *shelf, struct record *record);

// Removes expired records. A call looks at only so many, so make several a second.
void shelf_sweep(struct shelf *shelf);

void record_release(struct record *record);

#endif
