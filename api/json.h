// Prints replies straight into their text: a tree of cJSON nodes takes longer to build than a small
// image takes to measure. A failure sticks in the writer and makes later calls do nothing, so code
// that writes a reply needs no checks of its own.
#ifndef PIXGAUGE_API_JSON_H
#define PIXGAUGE_API_JSON_H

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

// Bytes from malloc.
struct text {
    char *data;
    size_t size;
};

enum { MAX_JSON_DEPTH = 8 };

// Set `room` and zero the rest.
struct writer {
    struct reply_room *room; // Or NULL for a short reply, which is not counted.
    struct error error;
    struct text text;
    size_t capacity, counted; // Of the text: its room, and what the reply's limit knows of.
    char closers[MAX_JSON_DEPTH];
    unsigned depth;
    size_t needed, held; // The memory that it uses, and what the pool has been charged for that.
    bool has_lock;
};

// An object or array that is being written. It ends when anything is added to one around it.
struct json {
    struct writer *writer;
    unsigned depth;
};

// Counts `bytes` against the limit and the pool, and says whether the writer can go on.
bool writer_charge(struct writer *writer, size_t bytes);

// Ends a writer that has a room, and leaves the room charged for `text` alone.
void writer_close(struct writer *writer, struct text text);

// The outermost object. Call json_finish afterwards.
struct json json_begin(struct writer *writer);

// Each of these adds to `parent`: to an object under `key`, which needs no escapes, or with a NULL
// key to an array.
struct json json_object(struct json parent, const char *key);
struct json json_array(struct json parent, const char *key);
void json_integer(struct json parent, const char *key, int128 value);
void json_real(struct json parent, const char *key, double value);
void json_quantity(struct json parent, const char *key, struct quantity value);
void json_bool(struct json parent, const char *key, bool value);
void json_null(struct json parent, const char *key);
void json_reals(struct json parent, const char *key, const double *values, size_t count);

// Bytes that are not UTF-8 become U+FFFD.
void json_string(struct json parent, const char *key, const char *value);

// An array that is printed at once. `print` writes one element of up to NUMBER_BYTES, and is called
// with ascending indexes.
void json_long_array(struct json parent, const char *key, size_t count,
                     char *(*print)(char *text, size_t index, void *context), void *context);

// Inline, as copying a quantity that has just been made stalls the processor.
static inline char *print_quantity(char *text, struct quantity value) {
    return value.is_real ? print_real(text, value.real) : print_integer(text, value.integer);
}

// The caller owns the text, which is empty if the writer has failed.
struct text json_finish(struct writer *writer);

#endif
