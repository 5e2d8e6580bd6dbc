#include "api/json.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

enum { NODE_BYTES = sizeof(cJSON) + 80 }; // With its text, in the tree and once printed.

static bool exceeds_room(struct writer *writer, size_t bytes) {
    const struct reply_room *room = writer->room;
    if (room && room->used + bytes > room->limit)
        error_set(&writer->error, ERROR_TOO_LARGE,
                  "The reply would be longer than the limit of %zu bytes. Send fewer images in one "
                  "request, or ask for less of each.",
                  room->limit);
    return writer->error.code;
}

static bool count_length(struct writer *writer, size_t bytes) {
    if (writer->room)
        writer->room->used += bytes;
    return !exceeds_room(writer, 0);
}

static bool hold(struct writer *writer, size_t bytes) {
    writer->needed += bytes;
    if (writer->room && !writer->has_lock && writer->needed > writer->room->limit / 8) {
        pthread_mutex_lock(&writer->room->lock);
        writer->has_lock = true;
        exceeds_room(writer, 0);
    }
    if (writer->room && !writer->error.code && writer->needed > writer->held + UNCHARGED_BYTES &&
        pool_charge(writer->room->pool, writer->needed - writer->held, &writer->error))
        writer->held = writer->needed;
    return !writer->error.code;
}

bool writer_charge(struct writer *writer, size_t bytes) {
    return count_length(writer, bytes) && hold(writer, bytes);
}

void writer_close(struct writer *writer, struct text text) {
    struct reply_room *room = writer->room;
    size_t kept = room->used > UNCHARGED_BYTES ? malloc_usable_size(text.data) : 0;
    if (kept <= writer->held)
        pool_refund(room->pool, writer->held - kept);
    else if (!pool_charge(room->pool, kept - writer->held, &writer->error))
        kept = writer->held;
    room->held += kept;
    if (writer->has_lock)
        pthread_mutex_unlock(&room->lock);
}

static cJSON *add(struct writer *writer, cJSON *parent, const char *key, cJSON *node) {
    if (hold(writer, NODE_BYTES) &&
        (key ? cJSON_AddItemToObjectCS(parent, key, node) : cJSON_AddItemToArray(parent, node)))
        return node;
    cJSON_Delete(node);
    fail_no_memory(&writer->error);
    return NULL;
}

cJSON *json_object(struct writer *writer, cJSON *parent, const char *key) {
    return add(writer, parent, key, cJSON_CreateObject());
}

cJSON *json_array(struct writer *writer, cJSON *parent, const char *key) {
    return add(writer, parent, key, cJSON_CreateArray());
}

void json_quantity(struct writer *writer, cJSON *parent, const char *key, struct quantity value) {
    char text[NUMBER_BYTES + 1];
    *print_quantity(text, value) = '\0';
    add(writer, parent, key, cJSON_CreateRaw(text));
}

void json_integer(struct writer *writer, cJSON *parent, const char *key, int128 value) {
    json_quantity(writer, parent, key, integer_quantity(value));
}

void json_real(struct writer *writer, cJSON *parent, const char *key, double value) {
    json_quantity(writer, parent, key, real_quantity(value));
}

void json_bool(struct writer *writer, cJSON *parent, const char *key, bool value) {
    add(writer, parent, key, cJSON_CreateBool(value));
}

void json_null(struct writer *writer, cJSON *parent, const char *key) {
    add(writer, parent, key, cJSON_CreateNull());
}

// Gives `text`, which is from malloc, to a new node without the copy that cJSON would make.
static void adopt(struct writer *writer, cJSON *parent, const char *key, int type, char *text) {
    cJSON *node = text ? cJSON_CreateNull() : NULL;
    if (node) {
        node->type = type;
        node->valuestring = text;
    } else {
        free(text);
    }
    add(writer, parent, key, node);
}

// The length of the UTF-8 sequence at `bytes`, or 0 if it is not one.
static size_t sequence_length(const uint8_t *bytes) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*bytes < 0x80)
        return 1;
    size_t length = *bytes >= 0xf8   ? 0
                    : *bytes >= 0xf0 ? 4
                    : *bytes >= 0xe0 ? 3
                    : *bytes >= 0xc0 ? 2
                                     : 0;
    uint32_t point = *bytes & 0x7fU >> length;
    for (size_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[index] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < least[length] || point > 0x10ffff || surrogate ? 0 : length;
}

void json_string(struct writer *writer, cJSON *parent, const char *key, const char *value) {
    char *clean = malloc(3 * strlen(value) + 1), *end = clean;
    while (clean && *value) {
        size_t length = sequence_length((const uint8_t *)value);
        end = length ? mempcpy(end, value, length) : mempcpy(end, "\xef\xbf\xbd", 3);
        value += GREATER(length, 1);
    }
    if (clean)
        *end = '\0';
    hold(writer, 4 * (size_t)(end - clean));
    adopt(writer, parent, key, cJSON_String, clean);
}

void json_long_array(struct writer *writer, cJSON *parent, const char *key, size_t count,
                     char *(*print)(char *text, size_t index, void *context), void *context) {
    enum { RUN = 4096, ELEMENT_BYTES = NUMBER_BYTES + 1 };
    char *text = NULL;
    size_t size = 1, capacity = 0, index = 0;
    do {
        size_t stop = LESSER(index + RUN, count),
               needed = size + (stop - index) * ELEMENT_BYTES + 2;
        if (exceeds_room(writer, size + 2 * (count - index))) {
            free(text);
            return;
        }
        if (!text || needed > capacity) {
            // After the first run, its size predicts the whole.
            size_t larger = needed + (index ? (size / index + 2) * (count - stop) : 0);
            char *grown = hold(writer, larger - capacity) ? realloc(text, larger) : NULL;
            capacity = larger;
            if (!grown) {
                free(text);
                fail_no_memory(&writer->error);
                return;
            }
            text = grown;
        }
        char *end = text + size;
        for (; index < stop; index++) {
            end = print(end, index, context);
            *end++ = ',';
        }
        size = (size_t)(end - text);
    } while (index < count);
    text[0] = '[';
    memcpy(text + size - (count > 0), "]", 2);
    writer->charged += size;
    count_length(writer, size);
    adopt(writer, parent, key, cJSON_Raw, text);
}

static char *print_listed_real(char *text, size_t index, void *values) {
    return print_real(text, ((const double *)values)[index]);
}

void json_reals(struct writer *writer, cJSON *parent, const char *key, const double *values,
                size_t count) {
    json_long_array(writer, parent, key, count, print_listed_real, (void *)values);
}

struct text json_finish(struct writer *writer, cJSON *root) {
    // Sized for the long arrays, cJSON's buffer seldom has to grow.
    int guess = (int)writer->charged + 1024;
    struct text text = {
        hold(writer, (size_t)guess) ? cJSON_PrintBuffered(root, guess, false) : NULL, 0};
    cJSON_Delete(root);
    text.size = text.data ? strlen(text.data) : 0;
    if (text.data ? count_length(writer, text.size - LESSER(writer->charged, text.size))
                  : fail_no_memory(&writer->error))
        return text;
    free(text.data);
    return (struct text){0};
}
