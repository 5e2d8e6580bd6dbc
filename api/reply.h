// A reply is written one image at a time, on any threads, and joined at the end.
#ifndef PIXGAUGE_API_REPLY_H
#define PIXGAUGE_API_REPLY_H

#include "api/endpoint.h"

struct reply {
    unsigned status;
    const char *content_type;
    struct text body;     // Empty if there is none, or no memory for an error's.
    enum error_code code; // If it is a problem.
    struct pool *pool;
    size_t held;                  // What the pool is charged for the body.
    char location[16 + ID_BYTES]; // Or empty.
};

// A JSON reply with status 200, whose body is yet to be filled.
bool reply_allocate(struct reply *reply, struct pool *pool, size_t size, struct error *error);

void reply_release(struct reply *reply);

// One image's share of a reply.
struct entry {
    struct text text;
    const char *content_type; // Of a rendered file.
    struct tally tally;
    bool is_fatal; // Its failure is the whole request's, as when the reply is too long.
};

// `item` has the image's results or its error, and no image if that could not be decoded.
void entry_write(struct entry *entry, const struct request *request, const struct part *part,
                 const struct item *item, struct reply_room *room);

// Frees the entries' texts, and empties the room.
struct reply reply_join(struct entry *entries, size_t count, struct reply_room *room);

// Adds the members that tell of a stored image.
void describe_stored(struct json object, const char *id, const struct image *image,
                     double seconds_left);

struct reply reply_problem(const struct error *error);
struct reply reply_no_memory(void);

// Finishes the writer.
struct reply reply_json(struct writer *writer);

#endif
