// cJSON copies strings a byte at a time. So it is given an outline of a body, in which the strings
// of images are left empty, and those are read where they lie.
#ifndef PIXGAUGE_API_OUTLINE_H
#define PIXGAUGE_API_OUTLINE_H

#include "api/request.h"

struct outline {
    struct slice body;
    size_t size;
    struct list omissions;
};

// Finds what to omit, whether or not the body is valid. It fails only for lack of memory.
bool outline_plan(struct outline *outline, struct slice body, struct arena *arena);

// Writes `size` bytes and a NUL.
void outline_write(const struct outline *outline, char *text);

size_t outline_offset_in_body(const struct outline *outline, size_t offset);

// The inside of the role's next omitted string, with its escapes, or an empty one if there is none.
// `place` starts at 0. Nothing is omitted under a name that is written with escapes.
struct slice outline_next_omitted(const struct outline *outline, enum role role, size_t *place);

#endif
