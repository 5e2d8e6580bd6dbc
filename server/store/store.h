// Where stored images and jobs are kept: in this process, or in a server that replicas share.
//
// Any thread may call a store's functions, but those of a remote one wait for the network. Ids are
// well formed. One that the store does not know fails with not_found.
#ifndef PIXGAUGE_SERVER_STORE_STORE_H
#define PIXGAUGE_SERVER_STORE_STORE_H

#include "api/request.h"
#include "compute/residents.h"
#include "server/log.h"
#include "server/store/shelf.h"

// An unfinished job whose replica has not reported on it for this long has lost that replica.
enum { LEASE_SECONDS = 10 };
// A full store still takes an outcome of this size, so that every job can end.
enum { SMALL_OUTCOME_BYTES = 2048 };

// Its samples are upright and in RGB order, plane after plane. It never changes once it is filled.
struct stored_image {
    struct record record;
    struct store *store;
    struct image image;
};

// From JOB_DONE on, a job has ended and never changes again.
enum job_status { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_FAILED, JOB_CANCELLED, JOB_STATUS_COUNT };

extern const char *const job_status_names[JOB_STATUS_COUNT + 1];

struct job_state {
    enum job_status status;
    double done;
    uint64_t total;
    struct slice outcome;  // JSON: the result if it is done, or the problem if it has failed.
    struct buffer storage; // Of an outcome that was read. The reader releases it.
};

struct store_functions {
    bool (*put_image)(struct store *store, struct stored_image *image, struct error *error);
    // A reference to the image, whose time starts again; or NULL.
    struct stored_image *(*use_image)(struct store *store, const char *id, struct error *error);
    // All but the samples. This is no use of the image.
    bool (*describe_image)(struct store *store, const char *id, struct image *image,
                           double *seconds_left, struct error *error);
    bool (*delete_image)(struct store *store, const char *id, struct error *error);

    // Creates or updates the job. If it has ended in the store, this only sets `has_ended`.
    bool (*put_job)(struct store *store, const char *id, const struct job_state *state,
                    bool *has_ended, struct error *error);
    // With `cancels`, a job that has not ended is cancelled first.
    bool (*get_job)(struct store *store, const char *id, bool cancels, struct job_state *state,
                    struct error *error);

    // One thread calls it several times a second. May be NULL.
    void (*tend)(struct store *store);
    void (*close)(struct store *store);
};

struct store {
    const struct store_functions *call;
    const char *name;
    bool is_remote;
    atomic_bool is_down;
    double job_ttl;
    struct shelf shelf;
    struct residents *residents; // For each device that has memory of its own.
    unsigned device_count;
    atomic_uint_least64_t last_serial;
};

// The store that the settings name, or NULL. `residents` must outlast it.
struct store *store_open(const struct settings *settings, struct pool *pool,
                         struct residents *residents, unsigned device_count, struct log *log,
                         struct error *error);
void store_close(struct store *store);

// An image of this shape with one reference, whose samples are yet to be filled; or NULL.
struct stored_image *stored_image_create(struct store *store, const char *id, double ttl,
                                         const struct image *shape, struct error *error);

// What it takes of the shelf.
size_t stored_image_bytes(const struct stored_image *stored);

// For the implementations.

struct store *memory_store_create(void);
struct store *redis_store_create(const struct store_address *address, struct log *log);

// As shelf_find.
struct stored_image *store_find_image(struct store *store, const char *id, bool renews,
                                      double *seconds_left);

// Returns whether it was on the shelf.
bool store_drop_image(struct store *store, const char *id);

// Copies the text into the state's own storage.
bool job_state_keep(struct job_state *state, struct pool *pool, struct slice outcome,
                    struct error *error);

bool fail_no_image(struct error *error, const char *id);
bool fail_no_job(struct error *error, const char *id);

#endif
