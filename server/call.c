#include "server/call.h"

#include "compute/base/clock.h"

struct image_job {
    struct job job;
    struct call *call;
    double finished_at;
};

void call_release_input(struct call *call) {
    request_close(&call->request);
    buffer_release(&call->body.buffer);
}

static void finish(struct call *call, struct reply reply) {
    call->reply = reply;
    call_release_input(call);
    call->done(call);
}

static void add_timing(struct call *call, const struct image_job *image) {
    struct timing *timing = &call->timing;
    timing->decode = fmax(timing->decode, image->job.queued_at - call->started_at);
    timing->queue = fmax(timing->queue, image->job.started_at - image->job.queued_at);
    timing->compute = fmax(timing->compute, image->finished_at - image->job.started_at);
}

static void write_entry(struct job *job) {
    struct image_job *image = (struct image_job *)job;
    struct call *call = image->call;
    size_t index = (size_t)(image - call->jobs), count = call->request.parts[ROLE_IMAGE].count;
    struct part *part = request_part(&call->request, ROLE_IMAGE, index);
    entry_write(&call->entries[index], &call->request, part, &job->item, &call->room);
    part_release(part);
    image->finished_at = clock_seconds();
    if (--call->unfinished)
        return;
    struct reply reply = reply_join(call->entries, count);
    image->finished_at = clock_seconds();
    for (index = 0; index < count; index++)
        add_timing(call, &call->jobs[index]);
    finish(call, reply);
}

static void decode_image_part(void *context, size_t index) {
    struct call *call = context;
    struct part *part = request_part(&call->request, ROLE_IMAGE, index);
    struct job *job = &call->jobs[index].job;
    call->jobs[index].call = call;
    request_decode(&call->request, ROLE_IMAGE, index);
    if (part->error.code) {
        job->item.error = part->error;
        job->queued_at = job->started_at = clock_seconds();
        write_entry(job);
        return;
    }
    job->item = (struct item){.query = &call->request.query, .image = &part->image};
    job->deliver = write_entry;
    scheduler_submit(call->service->scheduler, job);
}

static void decode_side_part(void *request, size_t index, unsigned seat) {
    (void)seat;
    request_decode_side(request, index);
}

static bool prepare(struct call *call) {
    struct request *request = &call->request;
    if (request->error.code || !body_read(&call->body, call->content_type, request) ||
        !request_resolve(request))
        return false;
    parallel_for(call->service->decoders, request_side_count(request),
                 (unsigned)call->service->settings->threads, decode_side_part, request);
    size_t count = request->parts[ROLE_IMAGE].count;
    call->jobs = ARENA_NEW(&request->arena, struct image_job, count);
    call->entries = ARENA_NEW(&request->arena, struct entry, count);
    call->unfinished = count;
    call->room.limit = service_reply_limit(call->service);
    return request_check_sides(request);
}

static void begin(void *context, size_t index) {
    struct call *call = context;
    (void)index;
    if (!prepare(call)) {
        call->timing.decode = clock_seconds() - call->started_at;
        finish(call, reply_problem(&call->request.error));
    } else if (call->unfinished == 1) {
        decode_image_part(call, 0);
    } else {
        call->errand = (struct errand){decode_image_part, call, .count = call->unfinished};
        thread_pool_submit(call->service->decoders, &call->errand);
    }
}

void call_start(struct call *call) {
    call->started_at = clock_seconds();
    // Raw rows with no gaps are measured where they lie, which is not worth a change of threads.
    if (body_is_raw_image(call->content_type, &call->request) &&
        !request_field(&call->request, "stride")) {
        begin(call, 0);
        return;
    }
    call->errand = (struct errand){begin, call, .count = 1};
    thread_pool_submit(call->service->decoders, &call->errand);
}
