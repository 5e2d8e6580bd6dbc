// Builds replies with cJSON. A failure sticks in the writer and makes later calls do nothing, so
// code that writes a reply needs no checks of its own.
#ifndef PIXGAUGE_API_JSON_H
#define PIXGAUGE_API_JSON_H

#include <cjson/cJSON.h>
#include <pthread.h>
#include <stdatomic.h>

#include "api/number.h"
#include "compute/base/pool.h"
#include "compute/ops/quantity.h"

// Most replies stay below this, and never take the pool's lock.
enum { UNCHARGED_BYTES = 16 << 10 };

// The size limit and the memory of one reply, whose parts several threads may be writing.
struct reply_room {
    size_t limit;
    struct pool *pool;
    pthread_mutex_t lock; // Huge parts are written in turn, or they would starve each other.
    atomic_size_t used;
    atomic_size_t held; // Charged to the pool for the parts that are finished.
};

struct writer {
    struct reply_room *room; // Or NULL for a short reply, which is not counted.
    struct error error;
    size_t charged;      // The long arrays, which count against the limit as they are made.
    size_t needed, held; // The memory that it uses, and what the pool has been charged for that.
    bool has_lock;
};

// Bytes from malloc.
struct text {
    char *data;
    size_t size;
};

// Counts `bytes` against the limit and the pool, and says whether the writer can go on.
bool writer_charge(struct writer *writer, size_t bytes);

// Ends a writer that has a room, and leaves the room charged for `text` alone.
void writer_close(struct writer *writer, struct text text);

// Each of these adds to `parent`: to an object under `key`, which must outlive it, or with a NULL
// key to an array.
cJSON *json_object(struct writer *writer, cJSON *parent, const char *key);
cJSON *json_array(struct writer *writer, cJSON *parent, const char *key);
void json_integer(struct writer *writer, cJSON *parent, const char *key, int128 value);
void json_real(struct writer *writer, cJSON *parent, const char *key, double value);
void json_quantity(struct writer *writer, cJSON *parent, const char *key, struct quantity value);
void json_bool(struct writer *writer, cJSON *parent, const char *key, bool value);
void json_null(struct writer *writer, cJSON *parent, const char *key);
void json_reals(struct writer *writer, cJSON *parent, const char *key, const double *values,
                size_t count);

// Bytes that are not UTF-8 become U+FFFD.
void json_string(struct writer *writer, cJSON *parent, const char *key, const char *value);

// An array that is printed at once. `print` writes one element of up to NUMBER_BYTES, and is called
// with ascending indexes.
void json_long_array(struct writer *writer, cJSON *parent, const char *key, size_t count,
                     char *(*print)(char *text, size_t index, void *context), void *context);

// Inline, as copying a quantity that has just been made stalls the processor.
static inline char *print_quantity(char *text, struct quantity value) {
    return value.is_real ? print_real(text, value.real) : print_integer(text, value.integer);
}

// Prints and frees `root`. The text is empty if the writer has failed.
struct text json_finish(struct writer *writer, cJSON *root);

#endif
