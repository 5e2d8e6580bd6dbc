#include "api/outline.h"

#include <string.h>

struct omission {
    enum role role;
    struct slice text;
};

// As cJSON does.
static const char *skip_space(const char *next, const char *end) {
    while (next < end && (unsigned char)*next <= ' ')
        next++;
    return next;
}

// Finds the inside of the first whole string from `next` on, which is outside any.
static bool find_string(const char *next, const char *end, struct slice *text) {
    const char *opening = memchr(next, '"', (size_t)(end - next)), *closing = opening;
    while (closing && (closing = memchr(closing + 1, '"', (size_t)(end - closing - 1)))) {
        const char *escapes = closing;
        while (escapes[-1] == '\\')
            escapes--;
        *text = (struct slice){opening + 1, (size_t)(closing - opening - 1)};
        if ((closing - escapes) % 2 == 0)
            return true;
    }
    return false;
}

bool outline_plan(struct outline *outline, struct slice body, struct arena *arena) {
    const char *next = body.data, *end = body.data + body.size;
    enum role role = ROLE_COUNT;
    *outline = (struct outline){body, .size = body.size};
    for (struct slice text;
         outline->omissions.count <= MAX_JSON_VALUES && find_string(next, end, &text);) {
        next = skip_space(text.data + text.size + 1, end);
        if (next < end && *next == ':') {
            role = role_named(text);
        } else if (role < ROLE_COUNT) {
            struct omission *omission = LIST_PUSH(&outline->omissions, arena, struct omission);
            if (!omission)
                return false;
            *omission = (struct omission){role, text};
            outline->size -= text.size;
        }
    }
    return true;
}

void outline_write(const struct outline *outline, char *text) {
    const struct omission *omissions = outline->omissions.items;
    const char *next = outline->body.data, *end = next + outline->body.size;
    for (size_t index = 0; index < outline->omissions.count; index++) {
        struct slice omitted = omissions[index].text;
        text = mempcpy(text, next, (size_t)(omitted.data - next));
        next = omitted.data + omitted.size;
    }
    *(char *)mempcpy(text, next, (size_t)(end - next)) = '\0';
}

size_t outline_offset_in_body(const struct outline *outline, size_t offset) {
    const struct omission *omissions = outline->omissions.items;
    for (size_t index = 0; index < outline->omissions.count &&
                           omissions[index].text.data < outline->body.data + offset;
         index++)
        offset += omissions[index].text.size;
    return offset;
}

struct slice outline_next_omitted(const struct outline *outline, enum role role, size_t *place) {
    const struct omission *omissions = outline->omissions.items;
    while (*place < outline->omissions.count) {
        if (omissions[(*place)++].role == role)
            return omissions[*place - 1].text;
    }
    return (struct slice){"", 0};
}
