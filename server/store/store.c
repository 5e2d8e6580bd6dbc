#include "server/store/store.h"

#include <stdlib.h>
#include <string.h>

// Each plane begins where a GPU can read it as it stands.
enum { PLANE_ALIGNMENT = 128 };
// With the shelf's node and the heap's headers.
enum { RECORD_BYTES = sizeof(struct stored_image) + 128 };

const char *const job_status_names[] = {"queued", "running", "done", "failed", "cancelled", NULL};

struct store *store_open(const struct settings *settings, struct pool *pool,
                         struct residents *residents, unsigned device_count, struct log *log,
                         struct error *error) {
    struct store *store =
        settings->store.port ? redis_store_create(&settings->store, log) : memory_store_create();
    if (!store) {
        fail_no_memory(error);
        return NULL;
    }
    store->job_ttl = settings->job_ttl;
    store->residents = residents;
    store->device_count = device_count;
    shelf_open(&store->shelf, pool, settings->memory / 2, store->is_remote);
    return store;
}

void store_close(struct store *store) {
    if (!store)
        return;
    shelf_close(&store->shelf);
    store->call->close(store);
}

size_t stored_image_bytes(const struct stored_image *stored) {
    return stored->image.storage.capacity + RECORD_BYTES;
}

static void destroy_image(struct record *record) {
    struct stored_image *stored = (struct stored_image *)record;
    struct store *store = stored->store;
    for (unsigned device = 0; device < store->device_count; device++)
        residents_forget(&store->residents[device], stored->image.serial);
    shelf_unreserve(&store->shelf, stored_image_bytes(stored));
    pool_refund(store->shelf.pool, RECORD_BYTES);
    image_release(&stored->image);
    free(stored);
}

struct stored_image *stored_image_create(struct store *store, const char *id, double ttl,
                                         const struct image *shape, struct error *error) {
    struct pool *pool = store->shelf.pool;
    struct image image = *shape;
    image.x_step = sample_traits[image.type].size;
    image.y_step = image.x_step * image.width;
    image.channel_step = (ptrdiff_t)round_up((size_t)image.y_step * image.height, PLANE_ALIGNMENT);
    image.blue_first = false;
    image.storage = (struct buffer){0};
    size_t bytes = (size_t)image.channel_step * image.channels;
    size_t reserved = pool_capacity_for(bytes) + RECORD_BYTES;
    if (!shelf_reserve(&store->shelf, reserved, error))
        return NULL;
    struct stored_image *stored = malloc(sizeof *stored);
    if (!(stored || fail_no_memory(error)) || !pool_acquire(pool, bytes, &image.storage, error) ||
        !pool_charge(pool, RECORD_BYTES, error)) {
        image_release(&image);
        free(stored);
        shelf_unreserve(&store->shelf, reserved);
        return NULL;
    }
    image.origin = image.storage.data;
    image.serial = ++store->last_serial;
    *stored = (struct stored_image){
        {.destroy = destroy_image, .references = 1, .ttl = ttl}, store, image};
    memcpy(stored->record.id, id, ID_BYTES);
    return stored;
}

struct stored_image *store_find_image(struct store *store, const char *id, bool renews,
                                      double *seconds_left) {
    return (struct stored_image *)shelf_find(&store->shelf, id, destroy_image, renews,
                                             seconds_left);
}

bool store_drop_image(struct store *store, const char *id) {
    struct record *record = shelf_find(&store->shelf, id, destroy_image, false, NULL);
    bool was_there = record && shelf_remove(&store->shelf, record);
    record_release(record);
    return was_there;
}

bool job_state_keep(struct job_state *state, struct pool *pool, struct slice outcome,
                    struct error *error) {
    if (outcome.size && !pool_acquire(pool, outcome.size, &state->storage, error))
        return false;
    state->outcome.data =
        outcome.size ? memcpy(state->storage.data, outcome.data, outcome.size) : "";
    state->outcome.size = outcome.size;
    return true;
}

bool fail_no_image(struct error *error, const char *id) {
    return FAIL(error, ERROR_NOT_FOUND,
                "No image is stored as \"%.60s\". It may have expired or been deleted. Store it "
                "again with POST /v1/images.",
                id);
}

bool fail_no_job(struct error *error, const char *id) {
    return FAIL(error, ERROR_NOT_FOUND,
                "There is no job \"%.60s\". Its result may have expired. Send the request again.",
                id);
}
