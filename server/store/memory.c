// The store that is this process's shelf.
#include <stdlib.h>
#include <string.h>

#include "server/store/store.h"

struct memory_store {
    struct store store;
    pthread_mutex_t lock; // For the jobs' states.
};

struct stored_job {
    struct record record;
    struct shelf *shelf;
    size_t reserved;
    struct job_state state;
};

static bool put_image(struct store *store, struct stored_image *image, struct error *error) {
    return shelf_put(&store->shelf, &image->record, error);
}

static struct stored_image *use_image(struct store *store, const char *id, struct error *error) {
    struct stored_image *stored = store_find_image(store, id, true, NULL);
    if (!stored)
        fail_no_image(error, id);
    return stored;
}

static bool describe_image(struct store *store, const char *id, struct image *image,
                           double *seconds_left, struct error *error) {
    struct stored_image *stored = store_find_image(store, id, false, seconds_left);
    if (!stored)
        return fail_no_image(error, id);
    *image = stored->image;
    record_release(&stored->record);
    return true;
}

static bool delete_image(struct store *store, const char *id, struct error *error) {
    return store_drop_image(store, id) || fail_no_image(error, id);
}

static void destroy_job(struct record *record) {
    struct stored_job *job = (struct stored_job *)record;
    shelf_unreserve(job->shelf, job->reserved);
    pool_refund(job->shelf->pool, sizeof *job);
    buffer_release(&job->state.storage);
    free(job);
}

static struct stored_job *find_job(struct store *store, const char *id) {
    return (struct stored_job *)shelf_find(&store->shelf, id, destroy_job, false, NULL);
}

static struct stored_job *create_job(struct store *store, const char *id, struct error *error) {
    size_t reserved = sizeof(struct stored_job) + SMALL_OUTCOME_BYTES;
    if (!shelf_reserve(&store->shelf, reserved, error))
        return NULL;
    struct stored_job *job = malloc(sizeof *job);
    if (!(job || fail_no_memory(error)) || !pool_charge(store->shelf.pool, sizeof *job, error)) {
        free(job);
        shelf_unreserve(&store->shelf, reserved);
        return NULL;
    }
    *job = (struct stored_job){{.destroy = destroy_job, .references = 1, .ttl = LEASE_SECONDS},
                               &store->shelf,
                               .reserved = reserved};
    memcpy(job->record.id, id, ID_BYTES);
    if (shelf_put(&store->shelf, &job->record, error))
        return job;
    record_release(&job->record);
    return NULL;
}

static bool update_job(struct store *store, struct stored_job *job, const struct job_state *state,
                       bool *has_ended, struct error *error) {
    struct job_state copy = {state->status, state->done, .total = state->total};
    size_t size = state->outcome.size;
    size_t extra = size > SMALL_OUTCOME_BYTES ? pool_capacity_for(size) : 0;
    if (!shelf_reserve(&store->shelf, extra, error))
        return false;
    bool is_kept = job_state_keep(&copy, store->shelf.pool, state->outcome, error);
    pthread_mutex_lock(&((struct memory_store *)store)->lock);
    *has_ended = job->state.status >= JOB_DONE;
    bool changes = is_kept && !*has_ended;
    if (changes) {
        job->state = copy;
        job->reserved += extra;
        shelf_keep_for(&store->shelf, &job->record,
                       store->job_ttl + (state->status < JOB_DONE ? LEASE_SECONDS : 0));
    }
    pthread_mutex_unlock(&((struct memory_store *)store)->lock);
    if (!changes) {
        shelf_unreserve(&store->shelf, extra);
        buffer_release(&copy.storage);
    }
    return is_kept;
}

static bool put_job(struct store *store, const char *id, const struct job_state *state,
                    bool *has_ended, struct error *error) {
    struct stored_job *job = find_job(store, id);
    if (!job && !(job = create_job(store, id, error)))
        return false;
    bool is_put = update_job(store, job, state, has_ended, error);
    record_release(&job->record);
    return is_put;
}

static bool get_job(struct store *store, const char *id, bool cancels, struct job_state *state,
                    struct error *error) {
    struct stored_job *job = find_job(store, id);
    if (!job)
        return fail_no_job(error, id);
    pthread_mutex_lock(&((struct memory_store *)store)->lock);
    if (cancels && job->state.status < JOB_DONE)
        job->state.status = JOB_CANCELLED;
    struct job_state found = job->state;
    pthread_mutex_unlock(&((struct memory_store *)store)->lock);
    *state = (struct job_state){found.status, found.done, .total = found.total};
    bool is_read = job_state_keep(state, store->shelf.pool, found.outcome, error);
    record_release(&job->record);
    return is_read;
}

static void close_store(struct store *store) {
    free(store);
}

static const struct store_functions functions = {
    put_image, use_image, describe_image, delete_image, put_job, get_job, .close = close_store,
};

struct store *memory_store_create(void) {
    struct memory_store *memory = malloc(sizeof *memory);
    if (memory)
        *memory = (struct memory_store){{&functions, .name = "memory"}, PTHREAD_MUTEX_INITIALIZER};
    return (struct store *)memory;
}
