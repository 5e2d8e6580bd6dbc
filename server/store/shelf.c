#include "server/store/shelf.h"

#include <search.h>
#include <string.h>

#include "compute/base/clock.h"

enum { RECORDS_PER_SWEEP = 4096 };

// A record begins with its id, so this compares records and ids alike.
static int compare_ids(const void *first, const void *second) {
    return strcmp(first, second);
}

void record_release(struct record *record) {
    if (record && !--record->references)
        record->destroy(record);
}

static void take_off(struct shelf *shelf, struct record *record) {
    tdelete(record, &shelf->tree, compare_ids);
    TAILQ_REMOVE(&shelf->ring, record, link);
    shelf->count--;
}

// Goes round the ring for up to `*steps`, and removes the first record that `is_due`.
static bool remove_next(struct shelf *shelf, size_t *steps,
                        bool (*is_due)(struct record *record, double now)) {
    struct record *found = NULL;
    double now = clock_seconds();
    pthread_mutex_lock(&shelf->lock);
    for (struct record *record; *steps && !found && (record = TAILQ_FIRST(&shelf->ring));
         --*steps) {
        TAILQ_REMOVE(&shelf->ring, record, link);
        TAILQ_INSERT_TAIL(&shelf->ring, record, link);
        found = is_due(record, now) ? record : NULL;
    }
    if (found)
        take_off(shelf, found);
    pthread_mutex_unlock(&shelf->lock);
    record_release(found);
    return found;
}

static bool has_expired(struct record *record, double now) {
    return now > record->expires_at;
}

// A record that was used since the last round gets another.
static bool is_cold(struct record *record, double now) {
    bool was_used = record->was_used;
    record->was_used = false;
    return has_expired(record, now) || (!was_used && record->references == 1);
}

static bool make_room(void *context) {
    struct shelf *shelf = context;
    size_t steps = shelf->is_cache ? 2 * shelf->count : LESSER(shelf->count, RECORDS_PER_SWEEP);
    return remove_next(shelf, &steps, shelf->is_cache ? is_cold : has_expired);
}

void shelf_sweep(struct shelf *shelf) {
    for (size_t steps = LESSER(shelf->count, RECORDS_PER_SWEEP);
         remove_next(shelf, &steps, has_expired);)
        continue;
}

void shelf_open(struct shelf *shelf, struct pool *pool, size_t limit, bool is_cache) {
    *shelf = (struct shelf){
        pool, limit, is_cache, {make_room, .context = shelf}, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&shelf->ring);
    if (is_cache)
        pool_add_reclaimer(pool, &shelf->reclaimer);
}

void shelf_close(struct shelf *shelf) {
    while (!TAILQ_EMPTY(&shelf->ring))
        shelf_remove(shelf, TAILQ_FIRST(&shelf->ring));
}

bool shelf_reserve(struct shelf *shelf, size_t bytes, struct error *error) {
    if (bytes > shelf->limit)
        return FAIL(
            error, ERROR_TOO_LARGE,
            "Keeping this takes %zu bytes, and the store may hold %zu in all, which is half "
            "of the server's --memory.",
            bytes, shelf->limit);
    for (size_t used = shelf->used;; used = shelf->used) {
        if (used + bytes <= shelf->limit) {
            if (atomic_compare_exchange_weak(&shelf->used, &used, used + bytes))
                return true;
        } else if (!make_room(shelf)) {
            break;
        }
    }
    if (shelf->is_cache)
        return FAIL(error, ERROR_OVERLOADED,
                    "The stored images and jobs in use fill the %zu bytes that this server has for "
                    "them. Try again shortly, or name fewer images in one request.",
                    shelf->limit);
    return FAIL(error, ERROR_STORE_FULL,
                "The store has no room for %zu more bytes within its %zu. Delete images, give them "
                "a shorter ttl, or raise the server's --memory.",
                bytes, shelf->limit);
}

void shelf_unreserve(struct shelf *shelf, size_t bytes) {
    shelf->used -= bytes;
}

bool shelf_put(struct shelf *shelf, struct record *record, struct error *error) {
    pthread_mutex_lock(&shelf->lock);
    struct record *const *node = tsearch(record, &shelf->tree, compare_ids);
    if (node && *node == record) {
        record->references++;
        record->expires_at = clock_seconds() + record->ttl;
        TAILQ_INSERT_TAIL(&shelf->ring, record, link);
        shelf->count++;
    }
    pthread_mutex_unlock(&shelf->lock);
    return node || fail_no_memory(error);
}

static struct record *look_up(struct shelf *shelf, const char *id) {
    struct record *const *node = tfind(id, &shelf->tree, compare_ids);
    return node ? *node : NULL;
}

struct record *shelf_find(struct shelf *shelf, const char *id, void (*kind)(struct record *),
                          bool renews, double *seconds_left) {
    double now = clock_seconds();
    pthread_mutex_lock(&shelf->lock);
    struct record *record = look_up(shelf, id);
    if (record && (record->destroy != kind || (!shelf->is_cache && has_expired(record, now))))
        record = NULL;
    if (record) {
        record->references++;
        record->was_used = true;
        record->expires_at = renews ? now + record->ttl : record->expires_at;
        if (seconds_left)
            *seconds_left = record->expires_at - now;
    }
    pthread_mutex_unlock(&shelf->lock);
    return record;
}

void shelf_keep_for(struct shelf *shelf, struct record *record, double ttl) {
    pthread_mutex_lock(&shelf->lock);
    record->ttl = ttl;
    record->expires_at = clock_seconds() + ttl;
    pthread_mutex_unlock(&shelf->lock);
}

bool shelf_remove(struct shelf *shelf, struct record *record) {
    pthread_mutex_lock(&shelf->lock);
    bool is_there = look_up(shelf, record->id) == record;
    if (is_there)
        take_off(shelf, record);
    pthread_mutex_unlock(&shelf->lock);
    record_release(is_there ? record : NULL);
    return is_there;
}
