// Calls that go on after they have been answered with 202. A thread of its own, the keeper, tells
// the store of their progress and outcomes, and learns there that one has been cancelled. It also
// tends the store. Any thread may call these functions.
#ifndef PIXGAUGE_SERVER_JOBS_H
#define PIXGAUGE_SERVER_JOBS_H

#include "server/call.h"

// Or NULL.
struct jobs *jobs_start(struct service *service);

// No job may be left.
void jobs_stop(struct jobs *jobs);

// Those whose work or reporting has not ended.
size_t jobs_count(const struct jobs *jobs);

// Fails every job, and any that come later.
void jobs_fail_all(struct jobs *jobs, const struct error *error);

// Records the call as a job and answers it. On a thread of the store. If this returns false, the
// call has been stopped or has an error in its request.
bool jobs_accept(struct jobs *jobs, struct call *call);

// GET or DELETE /v1/jobs/ID. On a thread of the store.
struct reply jobs_answer(struct service *service, const char *id, bool cancels);

// For the job's call.

void job_begin(struct job *job);

// The first reply is the outcome, and calls off any work that is left. Later ones are dropped.
void job_end(struct job *job, struct reply reply);

void job_free(struct job *job);

#endif
