#include "compute/residents.h"

#include <search.h>
#include <string.h>

// A GPU's kernels load whole vectors, which can reach past the last sample.
enum { OVERREAD_BYTES = 256 };

// A resident begins with its key, so these compare residents and keys alike.
static int compare_images(const void *first, const void *second) {
    const struct resident_key *a = first, *b = second;
    return (a->image > b->image) - (a->image < b->image);
}

static int compare_keys(const void *first, const void *second) {
    int order = compare_images(first, second);
    return order ? order : memcmp(first, second, sizeof(struct resident_key));
}

// The lock is held, and is let go. Returns whether there was a resident.
static bool remove_and_unlock(struct residents *residents, struct resident *resident) {
    struct buffer copy = {0}, home = {0};
    if (resident) {
        copy = resident->copy, home = resident->home;
        tdelete(resident, &residents->tree, compare_keys);
        residents->host_bytes[resident->key.kind] -= home.capacity;
        if (!resident->users)
            TAILQ_REMOVE(&residents->unused[resident->key.kind], resident, link);
    }
    pthread_mutex_unlock(&residents->lock);
    buffer_release(&copy);
    buffer_release(&home);
    return resident;
}

static bool free_device_memory(void *context) {
    struct residents *residents = context;
    struct resident *oldest = NULL;
    pthread_mutex_lock(&residents->lock);
    for (enum resident_kind kind = 0; kind < RESIDENT_KINDS; kind++) {
        struct resident *first = TAILQ_FIRST(&residents->unused[kind]);
        oldest = first && (!oldest || first->used_at < oldest->used_at) ? first : oldest;
    }
    return remove_and_unlock(residents, oldest);
}

// Pixels take little of the host for what they save, so patterns go first.
static bool free_host_memory(void *context) {
    struct residents *residents = context;
    pthread_mutex_lock(&residents->lock);
    struct resident *pattern = TAILQ_FIRST(&residents->unused[RESIDENT_PATTERN]);
    return remove_and_unlock(residents,
                             pattern ? pattern : TAILQ_FIRST(&residents->unused[RESIDENT_PIXELS]));
}

void residents_open(struct residents *residents, const struct backend *backend, size_t host_limit) {
    *residents = (struct residents){backend->device_pool,
                                    backend->host_pool,
                                    {free_device_memory, .context = residents},
                                    {free_host_memory, .context = residents},
                                    host_limit,
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    for (enum resident_kind kind = 0; kind < RESIDENT_KINDS; kind++)
        TAILQ_INIT(&residents->unused[kind]);
    pool_add_reclaimer(residents->device_pool, &residents->device_reclaimer);
    pool_add_reclaimer(residents->host_pool, &residents->host_reclaimer);
}

void residents_forget(struct residents *residents, uint64_t image) {
    struct resident *const *node;
    do {
        pthread_mutex_lock(&residents->lock);
        node = tfind(&(struct resident_key){.image = image}, &residents->tree, compare_images);
    } while (remove_and_unlock(residents, node ? *node : NULL));
}

// Room for one more in the list, which counts it once it is set.
static struct resident **next_entry(struct visitors *visitors) {
    struct resident **entry = LIST_PUSH(&visitors->list, visitors->arena, struct resident *);
    visitors->list.count -= entry != NULL;
    return entry;
}

const struct resident *visitors_find(struct visitors *visitors, const struct resident_key *key) {
    struct residents *residents = visitors->lane->residents;
    struct resident **entry = residents && key->image ? next_entry(visitors) : NULL;
    if (!entry)
        return NULL;
    pthread_mutex_lock(&residents->lock);
    struct resident *const *node = tfind(key, &residents->tree, compare_keys);
    *entry = node && (*node)->is_ready ? *node : NULL;
    if (*entry && !(*entry)->users++)
        TAILQ_REMOVE(&residents->unused[key->kind], *entry, link);
    pthread_mutex_unlock(&residents->lock);
    visitors->list.count += *entry != NULL;
    return *entry;
}

// Fails if another thread is making the same, or if those in use fill the kind's share of the host.
static bool enrol(struct residents *residents, struct resident *resident) {
    size_t *used = &residents->host_bytes[resident->key.kind];
    pthread_mutex_lock(&residents->lock);
    while (*used + resident->home.capacity > residents->host_limit) {
        if (!remove_and_unlock(residents, TAILQ_FIRST(&residents->unused[resident->key.kind])))
            return false;
        pthread_mutex_lock(&residents->lock);
    }
    struct resident *const *node = tsearch(resident, &residents->tree, compare_keys);
    bool is_new = node && *node == resident;
    *used += is_new ? resident->home.capacity : 0;
    pthread_mutex_unlock(&residents->lock);
    return is_new;
}

struct resident *visitors_create(struct visitors *visitors, const struct resident_key *key,
                                 size_t copy_bytes, size_t note_bytes) {
    struct residents *residents = visitors->lane->residents;
    // None takes so much that the work on it could not fit.
    if (!residents || !key->image || copy_bytes > pool_budget(residents->device_pool) / 4 ||
        note_bytes > residents->host_limit / 4)
        return NULL;
    struct resident **entry = next_entry(visitors);
    struct buffer home;
    if (!entry || !pool_acquire_spare(residents->host_pool, sizeof **entry + note_bytes, &home))
        return NULL;
    struct resident *resident = (struct resident *)home.data;
    *resident = (struct resident){*key, .home = home, .users = 1, .notes = resident + 1};
    if (!enrol(residents, resident)) {
        buffer_release(&home);
        return NULL;
    }
    while (
        !pool_acquire_spare(residents->device_pool, copy_bytes + OVERREAD_BYTES, &resident->copy)) {
        if (!free_device_memory(residents)) {
            pthread_mutex_lock(&residents->lock);
            remove_and_unlock(residents, resident);
            return NULL;
        }
    }
    visitors->list.count++;
    return *entry = resident;
}

bool visitors_publish(struct visitors *visitors, struct resident *resident, const void *copy,
                      size_t copy_bytes) {
    struct lane *lane = visitors->lane;
    bool is_placed = lane->call->place(lane, resident->copy.data, copy, copy_bytes);
    pthread_mutex_lock(&lane->residents->lock);
    resident->is_ready = is_placed;
    pthread_mutex_unlock(&lane->residents->lock);
    return is_placed;
}

void visitors_leave(struct visitors *visitors) {
    struct residents *residents = visitors->lane->residents;
    for (size_t index = 0; index < visitors->list.count; index++) {
        struct resident *resident = ((struct resident **)visitors->list.items)[index];
        pthread_mutex_lock(&residents->lock);
        resident->used_at = ++residents->clock;
        if (!--resident->users)
            TAILQ_INSERT_TAIL(&residents->unused[resident->key.kind], resident, link);
        remove_and_unlock(residents, resident->is_ready ? NULL : resident);
    }
    visitors->list = (struct list){0};
}
