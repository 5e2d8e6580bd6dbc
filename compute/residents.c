#include "compute/residents.h"

// A GPU's kernels load whole vectors, which can reach past the last sample.
enum { OVERREAD_BYTES = 256 };

// The lock is held, and is let go.
static void evict_and_unlock(struct residents *residents, struct resident *resident) {
    struct buffer copy = resident->copy;
    if (copy.data)
        TAILQ_REMOVE(&residents->by_age, resident, link);
    resident->copy = (struct buffer){0};
    pthread_mutex_unlock(&residents->lock);
    buffer_release(&copy);
}

static bool evict_oldest(void *context) {
    struct residents *residents = context;
    pthread_mutex_lock(&residents->lock);
    struct resident *oldest = TAILQ_FIRST(&residents->by_age);
    while (oldest && oldest->users)
        oldest = TAILQ_NEXT(oldest, link);
    if (oldest)
        evict_and_unlock(residents, oldest);
    else
        pthread_mutex_unlock(&residents->lock);
    return oldest;
}

void residents_open(struct residents *residents, struct pool *pool, unsigned device) {
    *residents = (struct residents){pool, device, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&residents->by_age);
    pool_set_reclaimer(pool, evict_oldest, residents);
}

// Copies leave the pool its headroom, and none takes so much that the work on it could not fit.
static struct buffer load(struct residents *residents, struct lane *lane,
                          const struct image *image) {
    struct buffer copy = {0};
    size_t bytes = (size_t)image->channel_step * image->channels;
    if (bytes > pool_budget(residents->pool) / 4)
        return copy;
    while (!pool_has_headroom(residents->pool, bytes)) {
        if (!evict_oldest(residents))
            return copy;
    }
    if (pool_acquire(residents->pool, bytes + OVERREAD_BYTES, &copy, &(struct error){0}) &&
        !lane->call->place(lane, copy.data, image->origin, bytes))
        buffer_release(&copy);
    return copy;
}

struct resident *residents_borrow(struct residents *residents, struct lane *lane,
                                  const struct image *image) {
    struct resident *resident = &image->residents[residents->device];
    pthread_mutex_lock(&residents->lock);
    if (resident->copy.data) {
        TAILQ_REMOVE(&residents->by_age, resident, link);
    } else if (!resident->is_loading) {
        resident->is_loading = true;
        pthread_mutex_unlock(&residents->lock);
        struct buffer copy = load(residents, lane, image);
        pthread_mutex_lock(&residents->lock);
        resident->copy = copy;
        resident->is_loading = false;
    }
    bool is_there = resident->copy.data;
    if (is_there)
        TAILQ_INSERT_TAIL(&residents->by_age, resident, link);
    resident->users += is_there;
    pthread_mutex_unlock(&residents->lock);
    return is_there ? resident : NULL;
}

void residents_give_back(struct residents *residents, struct resident *resident) {
    pthread_mutex_lock(&residents->lock);
    resident->users--;
    pthread_mutex_unlock(&residents->lock);
}

void residents_forget(struct residents *residents, const struct image *image) {
    pthread_mutex_lock(&residents->lock);
    evict_and_unlock(residents, &image->residents[residents->device]);
}
