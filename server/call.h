// One request that needs other threads, from its body to its reply. It moves forward only: it waits
// its turn, its body is read, the store is asked for its ids, and its images go through the
// pipeline.
//
// The owner and the work each hold a reference. So a call can be answered, as at its deadline,
// while a thread that cannot be interrupted still uses its memory.
#ifndef PIXGAUGE_SERVER_CALL_H
#define PIXGAUGE_SERVER_CALL_H

#include "server/body.h"
#include "server/service.h"
#include "server/summary.h"

struct call {
    // The owner fills these before it starts the call.
    struct request request;
    struct body body;
    struct ticket body_ticket;
    bool is_async;
    // For a call about one id, which has no endpoint. It runs on a thread of the store.
    struct reply (*serve)(struct service *service, const char *id, bool deletes);
    const char *id; // In the request's arena.
    bool deletes;

    // The owner's from the time of `answered`.
    struct reply reply;
    struct timing timing;
    size_t image_count;

    struct service *service;
    void (*answered)(void *owner);
    void *owner;
    struct flow flow;
    struct ticket turn;
    struct errand errand;
    void (*step)(struct call *call);
    struct reply withheld;  // Until a last step is done.
    struct job *job;        // Once it has become one.
    atomic_uint job_awaits; // How many are left of its turn and its listing.
    double started_at, queue_seconds;
    bool is_admitted;
    atomic_bool is_answered;
    atomic_uint references;
};

// Or NULL. `answered` is called once after call_start, on any thread.
struct call *call_create(struct service *service, const struct endpoint *endpoint,
                         void (*answered)(void *owner), void *owner);

// Counts the call against --max-requests until it ends, and starts its clock.
bool call_admit(struct call *call, struct error *error);

// Returns quickly, maybe with the call answered.
void call_start(struct call *call);

// Answers with the error and calls off the work, unless there is an answer already.
void call_stop(struct call *call, const struct error *error);

// Only until the call starts.
void call_drop_body(struct call *call);

// Ends the owner's use.
void call_release(struct call *call);

// For the threads that do the work.

// Runs `step` on one of the threads.
void call_continue(struct call *call, struct thread_pool *threads, void (*step)(struct call *call));

// As call_stop, but it also ends a job.
void call_fail(struct call *call, const struct error *error);

// Makes the call the job's, which gets a reference, puts it in the line of jobs and answers with
// the reply. Returns false if the call had been stopped.
bool call_detach(struct call *call, struct job *job, struct reply reply);

// Ends the work. The reply is dropped if the call has been stopped.
void call_finish(struct call *call, struct reply reply, struct timing timing);

#endif
