#include "server/call.h"

#include <stdlib.h>

#include "compute/base/clock.h"
#include "server/pipeline.h"

struct call *call_create(struct service *service, const struct endpoint *endpoint,
                         void (*answered)(void *owner), void *owner) {
    struct call *call = malloc(sizeof *call);
    if (!call)
        return NULL;
    *call = (struct call){.body = {service->pool, .limit = service->settings->max_body},
                          .service = service,
                          .answered = answered,
                          .owner = owner,
                          .references = 1};
    request_open(&call->request, endpoint, service->pool, service->settings->max_pixels);
    call->request.can_leave_jpeg = service->devices.list[0]->decodes_jpeg;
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
    request_close(&call->request);
    call_drop_body(call);
}

void call_release(struct call *call) {
    if (--call->references)
        return;
    release_input(call);
    reply_release(&call->reply);
    if (call->is_admitted)
        service_leave(call->service);
    free(call);
}

void call_stop(struct call *call, const struct error *error) {
    if (atomic_exchange(&call->is_answered, true))
        return;
    double seconds = clock_seconds() - call->started_at;
    *(call->flow.waiting_since ? &call->timing.queue : &call->timing.compute) = seconds;
    call->flow.is_stopped = true;
    call->reply = reply_problem(error);
    call->answered(call->owner);
}

void call_finish(struct call *call, struct reply reply, struct timing timing) {
    size_t image_count = call->request.parts[ROLE_IMAGE].count;
    release_input(call);
    if (atomic_exchange(&call->is_answered, true)) {
        reply_release(&reply);
    } else {
        call->reply = reply;
        call->timing = timing;
        call->timing.queue += call->queue_seconds;
        call->image_count = image_count;
        call->answered(call->owner);
    }
    gate_leave(&call->turn);
    call_release(call);
}

void call_continue(struct call *call, struct thread_pool *threads,
                   void (*step)(void *call, size_t unused)) {
    call->errand = (struct errand){step, call, .count = 1};
    thread_pool_submit(threads, &call->errand);
}

static void read_body(struct call *call, bool may_block) {
    struct request *request = &call->request;
    call->flow.waiting_since = 0;
    call->queue_seconds = clock_seconds() - call->started_at;
    pool_begin_work(call->service->pool, call->body.buffer.capacity,
                    may_block ? call->service->patience : 0);
    bool is_valid = !call->flow.is_stopped && body_read(&call->body, call->content_type, request) &&
                    request_resolve(request);
    pool_end_work();
    if (is_valid)
        pipeline_start(call);
    else
        pipeline_refuse(call);
}

static void read_body_on_decoder(void *call, size_t unused) {
    (void)unused;
    read_body(call, true);
}

static void take_turn(void *holder) {
    struct call *call = holder;
    call_continue(call, call->service->decoders, read_body_on_decoder);
}

// Raw rows with no gaps are measured where they lie, which is not worth a change of threads.
static bool needs_no_decoder(const struct call *call) {
    return body_is_raw_image(call->content_type, &call->request) &&
           !request_field(&call->request, "stride");
}

void call_start(struct call *call) {
    call->references++;
    call->flow.waiting_since = call->started_at;
    call->turn = (struct ticket){1, &call->flow.is_stopped, take_turn, .holder = call};
    if (!gate_enter(service_turns(call->service, call->request.endpoint), &call->turn))
        return;
    if (needs_no_decoder(call))
        read_body(call, false);
    else
        take_turn(call);
}
