#include "server/multipart.h"

#include <ctype.h>
#include <string.h>

enum { SHORTEST_RUN = 8 << 10 };

static struct slice between(const char *start, const char *end) {
    return (struct slice){start, (size_t)(end - start)};
}

static struct slice trimmed(const char *start, const char *end) {
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return between(start, end);
}

static bool is_named(struct slice slice, const char *name) {
    return slice.size == strlen(name) && strncasecmp(slice.data, name, slice.size) == 0;
}

// Copies a quoted or bare value to `value`, and returns where it ends. A backslash escapes only a
// quote or itself, as some clients send Windows paths unescaped.
static const char *read_value(const char *next, const char *end, char *value, size_t *size) {
    next = trimmed(next, end).data;
    *size = 0;
    if (next == end || *next != '"') {
        const char *semicolon = memchr(next, ';', (size_t)(end - next));
        struct slice bare = trimmed(next, semicolon ? semicolon : end);
        memcpy(value, bare.data, *size = bare.size);
        return bare.data + bare.size;
    }
    for (next++; next < end && *next != '"'; next++) {
        next += *next == '\\' && end - next > 2 && (next[1] == '"' || next[1] == '\\');
        value[(*size)++] = *next;
    }
    return next;
}

// Finds `; name=value` in a header, and copies the value to `room`. Its data is NULL if it is
// absent.
static struct slice header_parameter(struct slice header, const char *name,
                                     char room[static MAX_HEADER_BYTES]) {
    const char *next = header.data, *end = next + LESSER(header.size, MAX_HEADER_BYTES);
    while (next < end && (next = memchr(next, ';', (size_t)(end - next)))) {
        const char *start = ++next;
        while (next < end && *next != '=' && *next != ';')
            next++;
        if (next == end || *next == ';')
            continue;
        struct slice found = trimmed(start, next), value = {room, 0};
        next = read_value(next + 1, end, room, &value.size);
        if (is_named(found, name))
            return value;
    }
    return (struct slice){0};
}

// Takes the headers off the front of `part`.
static bool read_headers(struct slice *part, struct slice *disposition, bool *is_base64) {
    const char *next = part->data, *end = part->data + part->size;
    while (next < end) {
        const char *line_end = memchr(next, '\n', (size_t)(end - next));
        line_end = line_end ? line_end : end;
        if (line_end - part->data > MAX_HEADER_BYTES)
            return false;
        struct slice line = trimmed(next, line_end);
        next = line_end + (line_end < end);
        if (!line.size)
            break;
        const char *colon = memchr(line.data, ':', line.size);
        if (!colon)
            continue;
        struct slice name = trimmed(line.data, colon), value = trimmed(colon + 1, line_end);
        if (is_named(name, "Content-Disposition"))
            *disposition = value;
        *is_base64 |= is_named(name, "Content-Transfer-Encoding") && is_named(value, "base64");
    }
    *part = between(next, end);
    return true;
}

static bool add_part(struct request *request, struct slice part, size_t number) {
    char name_room[MAX_HEADER_BYTES], file_room[MAX_HEADER_BYTES];
    struct slice disposition = {"", 0}, name = {0};
    bool is_base64 = false;
    if (read_headers(&part, &disposition, &is_base64))
        name = header_parameter(disposition, "name", name_room);
    if (!name.size)
        return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                    "Part %zu of the multipart body has no Content-Disposition header with a name.",
                    number);
    struct slice file = header_parameter(disposition, "filename", file_room);
    enum role role = role_named(name);
    // A browser sends the inputs of a form that were left empty.
    if (!part.size && !file.size)
        return true;
    if (role < ROLE_COUNT)
        return request_add_part(request, role, file, part, is_base64);
    // A file under another name is refused for its name, so its size is of no interest.
    bool is_picture = decode_recognizes((const uint8_t *)part.data, part.size) && file.size;
    return request_add_field(request, name, is_picture ? (struct slice){"(a file)", 8} : part);
}

// Bytes of a body in which no line begins with two dashes.
struct run {
    size_t start, end;
};

struct search {
    struct slice body, delimiter;
    const struct run *runs;
    size_t run_count; // Of those that are not yet behind.
};

SHARED bool scan_for_dashed_line(struct slice piece) {
    uint8_t found = 0;
    for (size_t index = 0; index < piece.size - 2; index++)
        found |= (piece.data[index] == '\n') & (piece.data[index + 1] == '-') &
                 (piece.data[index + 2] == '-');
    return found;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static bool scan_with_avx2(struct slice piece) {
    return scan_for_dashed_line(piece);
}
#endif

bool multipart_may_have_boundary(struct slice piece, size_t start, size_t size) {
    struct slice part = {piece.data + start, LESSER(size + 2, piece.size - start)};
    if (part.size < 3)
        return false;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        return scan_with_avx2(part);
#endif
    return scan_for_dashed_line(part);
}

bool multipart_add_run(struct list *runs, struct arena *arena, size_t start, size_t size) {
    if (size < SHORTEST_RUN)
        return true;
    struct run *run = LIST_PUSH(runs, arena, struct run);
    if (run)
        *run = (struct run){start, start + size};
    return run;
}

// As memmem, but it leaves out the inside of the runs. `from` never goes back.
static const char *find_text(struct search *search, const char *from) {
    struct slice body = search->body, text = search->delimiter;
    for (;; search->runs++, search->run_count--) {
        const char *stop =
            body.data + (search->run_count ? search->runs->start + text.size : body.size);
        const char *found =
            from < stop ? memmem(from, (size_t)(stop - from), text.data, text.size) : NULL;
        if (found || !search->run_count)
            return found;
        from = GREATER(from, body.data + search->runs->end - 1);
    }
}

// Finds "--boundary" at the start of a line, from `from` on, and followed by "--" or by the line's
// end. Returns where it starts, and sets `after` to the next line, or to NULL if this is the last.
static const char *find_delimiter(struct search *search, const char *from, const char **after) {
    const char *end = search->body.data + search->body.size, *found;
    for (; (found = find_text(search, from)); from = found + 1) {
        const char *next = found + search->delimiter.size;
        if (found > search->body.data && found[-1] != '\n')
            continue;
        *after = NULL;
        if (end - next >= 2 && next[0] == '-' && next[1] == '-')
            return found;
        while (next < end && (*next == ' ' || *next == '\t' || *next == '\r'))
            next++;
        if (next < end && *next == '\n') {
            *after = next + 1;
            return found;
        }
    }
    return NULL;
}

bool multipart_read(struct request *request, const char *content_type, struct slice body,
                    struct list runs) {
    char room[MAX_HEADER_BYTES + 2] = "--";
    struct slice type = {content_type, strlen(content_type)};
    struct slice delimiter = {room, header_parameter(type, "boundary", room + 2).size + 2};
    if (delimiter.size == 2 || delimiter.size > MAX_BOUNDARY + 2)
        return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                    "The Content-Type multipart/form-data has no usable boundary. Let the HTTP "
                    "client set that header itself.");
    struct search search = {body, delimiter, runs.items, runs.count};
    const char *start;
    if (!find_delimiter(&search, body.data, &start))
        return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                    "The body does not contain the boundary that its Content-Type names.");
    // An image may end in a carriage return, so the first line says whether breaks have one.
    bool has_returns = start && start[-2] == '\r';
    for (size_t number = 1; start; number++) {
        const char *next, *end = find_delimiter(&search, start, &next);
        if (!end)
            return FAIL(&request->error, ERROR_MALFORMED_REQUEST,
                        "The multipart body ends inside part %zu, with no closing boundary. The "
                        "upload may have been cut off.",
                        number);
        end -= end > start;
        end -= has_returns && end > start && end[-1] == '\r';
        if (!add_part(request, between(start, end), number))
            return false;
        start = next;
    }
    return true;
}
