#include "server/pipeline.h"

#include "api/effort.h"
#include "api/problem.h"
#include "compute/base/clock.h"
#include "server/images.h"

enum { MAX_IMAGES_AHEAD = 4 * MAX_BATCH_IMAGES, LIGHT_BYTES = 64 << 10 };

struct passage {
    struct chore chore;
    struct pipeline *pipeline;
    struct errand errand;
    struct passage *next; // In a list of those to decode.
    size_t bytes;         // Of its pixels, once they are counted.
    double finished_at;
};

// It lives in the request's arena.
struct pipeline {
    struct call *call;
    struct passage *passages;
    struct entry *entries;
    struct reply_room room;
    size_t count, held_bytes;
    atomic_size_t unfinished;

    pthread_mutex_t lock;
    size_t launched, decoding, decoded, decoded_bytes;
    size_t decoder_limit; // With 0, one image at a time goes all the way.
    struct passage *postponed;
};

static double begun_at(const struct call *call) {
    return call->started_at + call->queue_seconds;
}

void pipeline_refuse(struct call *call) {
    const struct error *error = &call->request.error;
    call_finish(call, error->code ? reply_problem(error) : (struct reply){0},
                (struct timing){.decode = clock_seconds() - begun_at(call)});
}

static void decode_passages(void *context, size_t unused);

static struct part *part_of(const struct passage *passage) {
    const struct pipeline *pipeline = passage->pipeline;
    return request_part(&pipeline->call->request, ROLE_IMAGE,
                        (size_t)(passage - pipeline->passages));
}

// Such an image is ready sooner than a thread can be woken, so one thread goes from each to the
// next. Raw samples are copied only to align them, which bytes never need.
static bool is_light(const struct passage *passage) {
    const struct request *request = &passage->pipeline->call->request;
    const struct part *part = part_of(passage);
    const struct raw_layout *raw = &request->decoding.raw;
    return part->is_id || (raw->width && !request->endpoint->stores && !part->is_base64 &&
                           (sample_traits[raw->type].size == 1 || part->bytes.size <= LIGHT_BYTES));
}

static bool has_room_for(const struct pipeline *pipeline, const struct passage *passage) {
    const struct service *service = pipeline->call->service;
    if (!pipeline->decoding && !pipeline->decoded)
        return true;
    size_t decoders =
        is_light(passage) ? LESSER(pipeline->decoder_limit, 1) : pipeline->decoder_limit;
    return pipeline->decoding < decoders && pipeline->decoded < MAX_IMAGES_AHEAD &&
           pipeline->decoded_bytes < scheduler_window(service->scheduler) &&
           pool_has_headroom(service->pool, 0);
}

// Takes the images that may be decoded now, as a list. The lock is held, once any has been taken.
static struct passage *take_next(struct pipeline *pipeline) {
    struct passage *taken = NULL, **end = &taken;
    while (pipeline->postponed || pipeline->launched < pipeline->count) {
        struct passage *passage =
            pipeline->postponed ? pipeline->postponed : &pipeline->passages[pipeline->launched];
        passage->pipeline = pipeline;
        if (!has_room_for(pipeline, passage))
            break;
        if (pipeline->postponed)
            pipeline->postponed = passage->next;
        else
            pipeline->launched++;
        pipeline->decoding++;
        passage->next = NULL;
        *end = passage;
        end = &passage->next;
    }
    return taken;
}

// After this, the call lasts only as long as the caller has an unfinished image of its own.
static void launch(struct passage *list) {
    for (struct passage *next; list; list = next) {
        next = list->next;
        list->errand = (struct errand){decode_passages, list, .count = 1};
        thread_pool_submit(list->pipeline->call->service->decoders, &list->errand);
    }
}

static void join(struct pipeline *pipeline, struct passage *last) {
    struct call *call = pipeline->call;
    struct reply reply = reply_join(pipeline->entries, pipeline->count, &pipeline->room);
    struct timing timing = {0};
    last->finished_at = clock_seconds();
    for (size_t index = 0; index < pipeline->count; index++) {
        const struct passage *passage = &pipeline->passages[index];
        const struct chore *chore = &passage->chore;
        timing.decode = fmax(timing.decode, chore->queued_at - begun_at(call));
        timing.queue = fmax(timing.queue, chore->started_at - chore->queued_at);
        timing.compute = fmax(timing.compute, passage->finished_at - chore->started_at);
    }
    pthread_mutex_destroy(&pipeline->lock);
    (call->request.endpoint->stores ? images_finish_storing : call_finish)(call, reply, timing);
}

static void write_entry(struct chore *chore) {
    struct passage *passage = (struct passage *)chore;
    struct pipeline *pipeline = passage->pipeline;
    struct call *call = pipeline->call;
    struct part *part = part_of(passage);
    struct entry *entry = &pipeline->entries[passage - pipeline->passages];
    // The server's own trouble is no fact about one image, so it fails the request. But images that
    // have been stored stay so.
    if (problem_is_servers(chore->item.error.code) && !call->request.endpoint->stores)
        call_fail(call, &chore->item.error);
    if (call->flow.is_stopped)
        fail_called_off(&chore->item.error);
    entry_write(entry, &call->request, part, &chore->item, &pipeline->room);
    if (entry->is_fatal)
        call_fail(call, &entry->tally.first_failure);
    part_release(part);
    call->flow.progress += call->flow.is_stopped ? 0 : PROGRESS_STEPS - chore->progress;
    passage->finished_at = clock_seconds();

    pthread_mutex_lock(&pipeline->lock);
    pipeline->decoded--;
    pipeline->decoded_bytes -= passage->bytes;
    // It waits for room for a batch, or it would wake a thread for each image that leaves.
    bool has_room = pipeline->decoded <= MAX_IMAGES_AHEAD - MAX_BATCH_IMAGES;
    struct passage *taken = has_room ? take_next(pipeline) : NULL;
    pthread_mutex_unlock(&pipeline->lock);
    launch(taken);
    if (!--pipeline->unfinished)
        join(pipeline, passage);
}

// Returns false if the image is to be decoded again. That is when it found no memory while others
// of the call held some, and from then on they are decoded one at a time. The lock is held.
static bool count_decoded(struct passage *passage, struct part *part) {
    struct pipeline *pipeline = passage->pipeline;
    pipeline->decoding--;
    bool is_postponed = part->error.code == ERROR_OVERLOADED &&
                        (pipeline->decoding || pipeline->decoded || pipeline->decoder_limit > 1) &&
                        pipeline->count > 1;
    if (is_postponed) {
        part->error.code = ERROR_NONE;
        image_release(&part->image);
        pipeline->decoder_limit = 0;
        passage->next = pipeline->postponed;
        pipeline->postponed = passage;
    } else {
        pipeline->decoded++;
        passage->bytes =
            part->record && !part->is_id ? image_bytes(&part->image) : part_held_bytes(part);
        pipeline->decoded_bytes += passage->bytes;
    }
    return !is_postponed;
}

// For an image that does not go to the backend.
static void settle(struct passage *passage, const struct part *part) {
    struct chore *chore = &passage->chore;
    chore->item.error = part->error;
    chore->item.image = part->error.code ? NULL : &part->image;
    chore->queued_at = chore->started_at = clock_seconds();
    write_entry(chore);
}

static void put_in_store(void *context, size_t unused) {
    struct passage *passage = context;
    (void)unused;
    images_put(passage->pipeline->call->service->store, part_of(passage));
    settle(passage, part_of(passage));
}

// Chores that one thread has made. They go to the scheduler together, so that they make one batch.
struct convoy {
    struct chore *first, *last;
    size_t count;
};

static void pass_on(struct passage *passage, const struct part *part, struct convoy *convoy) {
    struct pipeline *pipeline = passage->pipeline;
    struct call *call = pipeline->call;
    struct chore *chore = &passage->chore;
    if (part->error.code) {
        settle(passage, part);
        return;
    }
    if (call->request.endpoint->stores) {
        passage->errand = (struct errand){put_in_store, passage, .count = 1};
        thread_pool_submit(call->service->store_threads, &passage->errand);
        return;
    }
    *chore = (struct chore){{.query = &call->request.query, .image = &part->image},
                            &call->flow,
                            effort_for(&call->request, &part->image),
                            pipeline->held_bytes + passage->bytes,
                            .deliver = write_entry};
    *(convoy->count++ ? &convoy->last->next : &convoy->first) = chore;
    convoy->last = chore;
}

// Returns the next image for this thread, or NULL.
static struct passage *decode_passage(struct passage *passage, struct convoy *convoy) {
    struct pipeline *pipeline = passage->pipeline;
    struct call *call = pipeline->call;
    struct service *service = call->service;
    struct part *part = part_of(passage);
    pool_begin_intake(service->pool, pipeline->held_bytes, service->patience);
    if (call->flow.is_stopped)
        fail_called_off(&part->error);
    else
        request_decode(&call->request, ROLE_IMAGE, (size_t)(passage - pipeline->passages));
    if (!part->error.code && call->request.endpoint->stores)
        images_prepare(service->store, &call->request, part);

    pthread_mutex_lock(&pipeline->lock);
    bool is_decoded = count_decoded(passage, part);
    struct passage *taken = take_next(pipeline);
    pthread_mutex_unlock(&pipeline->lock);
    struct passage *own = taken && is_light(taken) ? taken : NULL;
    launch(own ? own->next : taken);
    if (is_decoded)
        pass_on(passage, part, convoy);
    if (!own || convoy->count == MAX_BATCH_IMAGES) {
        scheduler_submit(service->scheduler, convoy->first);
        *convoy = (struct convoy){0};
    }
    pool_end_work();
    return own;
}

static void decode_passages(void *context, size_t unused) {
    (void)unused;
    struct convoy convoy = {0};
    for (struct passage *passage = context; passage;)
        passage = decode_passage(passage, &convoy);
}

struct sides {
    struct call *call;
    atomic_size_t held_bytes;
};

static void decode_side(void *context, size_t index, unsigned seat) {
    struct sides *sides = context;
    struct call *call = sides->call;
    (void)seat;
    if (call->flow.is_stopped)
        return;
    pool_begin_intake(call->service->pool, sides->held_bytes, call->service->patience);
    const struct part *part = request_decode_side(&call->request, index);
    pool_end_work();
    sides->held_bytes += part_held_bytes(part);
    if (problem_is_servers(part->error.code))
        call_fail(call, &part->error);
}

void pipeline_start(struct call *call) {
    struct request *request = &call->request;
    const struct service *service = call->service;
    struct sides sides = {call, call->body.buffer.capacity + request->json_bytes};
    parallel_for(service->decoders, request_side_count(request),
                 (unsigned)LESSER(service->settings->threads, request->upload_count), decode_side,
                 &sides);
    size_t count = call->flow.chore_count = request->parts[ROLE_IMAGE].count;
    struct pipeline *pipeline = ARENA_NEW(&request->arena, struct pipeline, 1);
    struct passage *passages = ARENA_NEW(&request->arena, struct passage, count);
    struct entry *entries = ARENA_NEW(&request->arena, struct entry, count);
    if (call->flow.is_stopped || !request_check_sides(request)) {
        pipeline_refuse(call);
        return;
    }
    *pipeline = (struct pipeline){
        call,
        passages,
        entries,
        {service_reply_limit(service), service->pool, .lock = PTHREAD_MUTEX_INITIALIZER},
        count,
        sides.held_bytes,
        count,
        PTHREAD_MUTEX_INITIALIZER,
        .decoder_limit = service->settings->threads};
    // Images whose results may be huge go one at a time, or those results would crowd out the
    // reply.
    if (most_result_bytes(request) > service->settings->memory / 16)
        pipeline->decoder_limit = 0;
    struct passage *taken = take_next(pipeline);
    if (count == 1 || is_light(taken)) {
        launch(taken->next);
        decode_passages(taken, 0);
    } else {
        launch(taken);
    }
}
