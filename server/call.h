// One call to an operation, from its uploaded body to its reply. It moves forward only: a decode
// thread reads the body, decode threads decode the images and queue them, workers write each one's
// entry, and whichever thread writes the last one joins the reply.
#ifndef PIXGAUGE_SERVER_CALL_H
#define PIXGAUGE_SERVER_CALL_H

#include "server/body.h"
#include "server/service.h"

// In seconds. With several images, the wait and the work are those of the slowest.
struct timing {
    double decode, queue, compute;
};

struct call {
    // Set by the owner.
    struct service *service;
    struct request request; // Open, with the query string's fields.
    struct body body;
    const char *content_type;
    void (*done)(struct call *call); // The last use of the call by its threads.

    // Set by the time of `done`, when the request and the body have been released.
    struct reply reply;
    struct timing timing;

    struct errand errand;
    struct image_job *jobs;
    struct entry *entries;
    struct reply_room room;
    atomic_size_t unfinished;
    double started_at;
};

// Returns quickly. `done` may have been called by then.
void call_start(struct call *call);

// Releases the request and the body. It does no harm to do so twice.
void call_release_input(struct call *call);

#endif
