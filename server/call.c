#include "server/call.h"

#include <stdlib.h>

#include "compute/base/clock.h"
#include "server/images.h"
#include "server/jobs.h"
#include "server/pipeline.h"

// Reading a body up to this size takes less than a change of threads.
enum { SHORT_BODY_BYTES = 2048 };

struct call *call_create(struct service *service, const struct endpoint *endpoint,
                         void (*answered)(void *owner), void *owner) {
    struct call *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    *call = (struct call){.body = {service->pool, service->settings->max_body,
                                   .is_for_gpu = service->devices.list[0]->device_pool},
                          .service = service,
                          .answered = answered,
                          .owner = owner,
                          .references = 1};
    request_open(&call->request, endpoint, service->pool, service->settings->max_pixels);
    call->request.can_leave_jpeg = service->devices.list[0]->jpeg_engines > 0;
    return call;
}

bool call_admit(struct call *call, struct error *error) {
    call->started_at = clock_seconds();
    return call->is_admitted = service_admit(call->service, error);
}

void call_drop_body(struct call *call) {
    buffer_release(&call->body.buffer);
    gate_leave(&call->body_ticket);
}

static void release_input(struct call *call) {
    images_release(&call->request);
    request_close(&call->request);
    call_drop_body(call);
}

void call_release(struct call *call) {
    if (--call->references)
        return;
    release_input(call);
    reply_release(&call->reply);
    job_free(call->job);
    if (call->is_admitted)
        service_leave(call->service);
    free(call);
}

// Whoever gets true here gives the answer.
static bool claim_answer(struct call *call) {
    return !atomic_exchange(&call->is_answered, true);
}

static void answer(struct call *call, struct reply reply, struct timing timing) {
    call->reply = reply;
    call->timing = timing;
    call->answered(call->owner);
}

void call_stop(struct call *call, const struct error *error) {
    if (!claim_answer(call))
        return;
    struct timing timing = {0};
    *(call->flow.waiting_since ? &timing.queue : &timing.compute) =
        clock_seconds() - call->started_at;
    call->flow.is_stopped = true;
    answer(call, reply_problem(error), timing);
}

void call_fail(struct call *call, const struct error *error) {
    if (call->job)
        job_end(call->job, reply_problem(error));
    else
        call_stop(call, error);
}

void call_finish(struct call *call, struct reply reply, struct timing timing) {
    size_t image_count = call->request.parts[ROLE_IMAGE].count;
    release_input(call);
    timing.queue += call->queue_seconds;
    if (call->job) {
        job_end(call->job, reply);
    } else if (claim_answer(call)) {
        call->image_count = image_count;
        answer(call, reply, timing);
    } else {
        reply_release(&reply);
    }
    gate_leave(&call->turn);
    call_release(call);
}

static void run_step(void *context, size_t unused) {
    struct call *call = context;
    (void)unused;
    call->queue_seconds += clock_seconds() - call->flow.waiting_since;
    call->flow.waiting_since = 0;
    call->step(call);
}

static void submit_step(struct call *call, struct thread_pool *threads) {
    call->errand = (struct errand){run_step, call, .count = 1};
    thread_pool_submit(threads, &call->errand);
}

void call_continue(struct call *call, struct thread_pool *threads,
                   void (*step)(struct call *call)) {
    call->step = step;
    call->flow.waiting_since = clock_seconds();
    submit_step(call, threads);
}

static void take_turn(void *holder) {
    struct call *call = holder;
    submit_step(call, call->service->decoders);
}

// Returns true if it is the call's turn now. Otherwise `when_due` is called when it is.
static bool join_line(struct call *call, struct gate *gate, void (*step)(struct call *call),
                      void (*when_due)(void *call)) {
    call->step = step;
    call->flow.waiting_since = clock_seconds();
    call->turn = (struct ticket){1, &call->flow.is_stopped, when_due, .holder = call};
    return gate_enter(gate, &call->turn);
}

// Runs the step on a decode thread when it is the call's turn; or here, if that is now and the step
// is quick.
static void await_turn(struct call *call, void (*step)(struct call *call), bool is_quick) {
    if (!join_line(call, service_turns(call->service, call->request.endpoint), step, take_turn))
        return;
    if (is_quick)
        run_step(call, 0);
    else
        take_turn(call);
}

// Raw rows with no gaps are measured where they lie.
static bool is_plain_raw(const struct call *call) {
    return body_is_raw_image(&call->body, &call->request) &&
           !request_field(&call->request, "stride");
}

static void begin_work(struct call *call) {
    if (call->job)
        job_begin(call->job);
    pipeline_start(call);
}

static void ready_job(void *holder) {
    if (!--((struct call *)holder)->job_awaits)
        take_turn(holder);
}

bool call_detach(struct call *call, struct job *job, struct reply reply) {
    call->references++;
    call->job = job;
    call->flow.is_background = true;
    call->is_admitted = false;
    service_leave(call->service);
    gate_leave(&call->body_ticket);
    if (!claim_answer(call)) {
        reply_release(&reply);
        return false;
    }
    // It joins the line before its client can send the next job, but starts only once it is listed.
    call->job_awaits = 2;
    if (join_line(call, &call->service->job_turns, begin_work, ready_job))
        ready_job(call);
    call->image_count = call->request.parts[ROLE_IMAGE].count;
    answer(call, reply, (struct timing){.queue = call->queue_seconds});
    return true;
}

static void go_to_work(struct call *call) {
    const struct request *request = &call->request;
    if (call->turn.gate)
        begin_work(call);
    else
        await_turn(call, begin_work,
                   !request->endpoint->stores && (!request->upload_count || is_plain_raw(call)));
}

static void consult_store(struct call *call) {
    pool_begin_work(call->service->pool, 0, call->service->patience);
    bool is_found = images_find(call);
    pool_end_work();
    if (is_found && !call->is_async)
        go_to_work(call);
    else if (is_found && jobs_accept(call->service->jobs, call))
        ready_job(call);
    else
        pipeline_refuse(call);
}

static void read_body(struct call *call) {
    struct service *service = call->service;
    struct request *request = &call->request;
    pool_begin_work(service->pool, call->body.buffer.capacity,
                    call->turn.gate ? service->patience : 0);
    bool is_valid =
        !call->flow.is_stopped && body_read(&call->body, request) && request_resolve(request);
    pool_end_work();
    if (!is_valid) {
        pipeline_refuse(call);
    } else if (call->is_async || (request->id_count && service->store->is_remote)) {
        // It gives up its turn meanwhile, or a silent store would hold up those that need none.
        gate_leave(&call->turn);
        call_continue(call, service->store_threads, consult_store);
    } else {
        consult_store(call);
    }
}

static void serve_id(struct call *call) {
    pool_begin_work(call->service->pool, 0, call->service->patience);
    struct reply reply = call->flow.is_stopped
                             ? (struct reply){0}
                             : call->serve(call->service, call->id, call->deletes);
    pool_end_work();
    call_finish(call, reply, (struct timing){0});
}

void call_start(struct call *call) {
    call->references++;
    if (call->serve)
        call_continue(call, call->service->store_threads, serve_id);
    else if (call->body.size <= SHORT_BODY_BYTES || is_plain_raw(call))
        read_body(call);
    else
        await_turn(call, read_body, false);
}
