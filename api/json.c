#include "api/json.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// What a text may have to spare when it is begun, and when it is finished.
enum { SPARE_BYTES = 768 };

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

static bool count_text(struct writer *writer) {
    size_t fresh = writer->text.size - writer->counted;
    writer->counted = writer->text.size;
    return count_length(writer, fresh);
}

static bool grow(struct writer *writer, size_t bytes) {
    size_t capacity = GREATER(writer->text.size + bytes, writer->capacity / 2 * 3) + SPARE_BYTES;
    char *grown = count_text(writer) && hold(writer, capacity - writer->capacity)
                      ? realloc(writer->text.data, capacity)
                      : NULL;
    if (!grown)
        return fail_no_memory(&writer->error);
    writer->text.data = grown;
    writer->capacity = capacity;
    return true;
}

// The end of the text, with room for `bytes` more and for closing all that is open; or NULL.
static char *make_room(struct writer *writer, size_t bytes) {
    bytes += MAX_JSON_DEPTH + 1;
    bool has_room = writer->text.size + bytes <= writer->capacity;
    return !writer->error.code && (has_room || grow(writer, bytes))
               ? writer->text.data + writer->text.size
               : NULL;
}

static void advance(struct writer *writer, const char *end) {
    writer->text.size = (size_t)(end - writer->text.data);
}

static char *close_down_to(struct writer *writer, unsigned depth, char *end) {
    while (writer->depth > depth)
        *end++ = writer->closers[--writer->depth];
    return end;
}

// Writes what comes before a value of up to `bytes`, and returns where that goes, or NULL.
static char *begin_value(struct json parent, const char *key, size_t bytes) {
    size_t key_size = key ? strlen(key) : 0;
    char *end = make_room(parent.writer, MAX_JSON_DEPTH + key_size + 4 + bytes);
    if (!end)
        return NULL;
    end = close_down_to(parent.writer, parent.depth, end);
    if (parent.depth && end[-1] != '{' && end[-1] != '[')
        *end++ = ',';
    if (!key)
        return end;
    *end++ = '"';
    return mempcpy(mempcpy(end, key, key_size), "\":", 2);
}

static struct json open_inside(struct json parent, const char *key, const char brackets[2]) {
    struct writer *writer = parent.writer;
    char *end = begin_value(parent, key, 1);
    if (end) {
        *end++ = brackets[0];
        writer->closers[writer->depth++] = brackets[1];
        advance(writer, end);
    }
    return (struct json){writer, parent.depth + 1};
}

struct json json_begin(struct writer *writer) {
    return json_object((struct json){writer, 0}, NULL);
}

struct json json_object(struct json parent, const char *key) {
    return open_inside(parent, key, "{}");
}

struct json json_array(struct json parent, const char *key) {
    return open_inside(parent, key, "[]");
}

void json_quantity(struct json parent, const char *key, struct quantity value) {
    char *end = begin_value(parent, key, NUMBER_BYTES);
    if (end)
        advance(parent.writer, print_quantity(end, value));
}

void json_integer(struct json parent, const char *key, int128 value) {
    json_quantity(parent, key, integer_quantity(value));
}

void json_real(struct json parent, const char *key, double value) {
    json_quantity(parent, key, real_quantity(value));
}

static void add_word(struct json parent, const char *key, const char *word) {
    char *end = begin_value(parent, key, strlen(word));
    if (end)
        advance(parent.writer, stpcpy(end, word));
}

void json_bool(struct json parent, const char *key, bool value) {
    add_word(parent, key, value ? "true" : "false");
}

void json_null(struct json parent, const char *key) {
    add_word(parent, key, "null");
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

static char *print_escape(char *end, char character) {
    static const char meant[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
    const char *found = strchr(meant, character);
    return end + (found ? sprintf(end, "\\%c", letters[found - meant])
                        : sprintf(end, "\\u%04x", (unsigned)character));
}

void json_string(struct json parent, const char *key, const char *value) {
    char *end = begin_value(parent, key, strlen("\\u0000") * strlen(value) + 2);
    if (!end)
        return;
    *end++ = '"';
    for (size_t length; *value; value += GREATER(length, 1)) {
        length = sequence_length((const uint8_t *)value);
        if (length != 1)
            end = length ? mempcpy(end, value, length) : stpcpy(end, "\xef\xbf\xbd");
        else if (*value < ' ' || *value == '"' || *value == '\\')
            end = print_escape(end, *value);
        else
            *end++ = *value;
    }
    *end++ = '"';
    advance(parent.writer, end);
}

void json_long_array(struct json parent, const char *key, size_t count,
                     char *(*print)(char *text, size_t index, void *context), void *context) {
    enum { RUN = 4096, ELEMENT_BYTES = NUMBER_BYTES + 1 };
    struct writer *writer = json_array(parent, key).writer;
    size_t start = writer->text.size;
    for (size_t index = 0; index < count;) {
        size_t stop = LESSER(index + RUN, count), bytes = (stop - index) * ELEMENT_BYTES;
        if (exceeds_room(writer, writer->text.size - writer->counted + 2 * (count - index)))
            return;
        // After the first run, its size predicts the whole.
        if (index && writer->text.size + bytes > writer->capacity)
            bytes += ((writer->text.size - start) / index + 2) * (count - stop);
        char *end = make_room(writer, bytes);
        if (!end)
            return;
        for (; index < stop; index++) {
            end = print(end, index, context);
            *end++ = ',';
        }
        advance(writer, end - (index == count));
    }
}

static char *print_listed_real(char *text, size_t index, void *values) {
    return print_real(text, ((const double *)values)[index]);
}

void json_reals(struct json parent, const char *key, const double *values, size_t count) {
    json_long_array(parent, key, count, print_listed_real, (void *)values);
}

struct text json_finish(struct writer *writer) {
    struct text *text = &writer->text;
    if (!writer->error.code)
        advance(writer, close_down_to(writer, 0, text->data + text->size));
    if (writer->error.code || !count_text(writer)) {
        free(text->data);
        return (struct text){0};
    }
    text->data[text->size] = '\0';
    char *fitted =
        writer->capacity - text->size > SPARE_BYTES ? realloc(text->data, text->size + 1) : NULL;
    return (struct text){fitted ? fitted : text->data, text->size};
}
