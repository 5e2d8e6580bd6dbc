#include "server/images.h"

#include "api/problem.h"
#include "compute/cpu/cpu.h"

static void adopt(struct part *part, struct stored_image *stored) {
    part_release(part);
    part->record = stored;
    part->image = stored->image;
    part->image.storage = (struct buffer){0};
}

// `held` is what the request's earlier images take.
static bool fail_request(struct request *request, const struct error *cause,
                         const struct shelf *shelf, size_t held) {
    if (cause->code == ERROR_OVERLOADED && held >= shelf->used && held > shelf->limit / 4)
        return FAIL(&request->error, ERROR_TOO_LARGE,
                    "The stored images of one request must fit in %zu bytes together. Name fewer.",
                    shelf->limit);
    return FAIL(&request->error, cause->code, "%s", cause->detail);
}

bool images_find(struct call *call) {
    struct store *store = call->service->store;
    struct request *request = &call->request;
    size_t held = 0;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        for (size_t index = 0; index < request->parts[role].count; index++) {
            struct part *part = request_part(request, role, index);
            if (!part->is_id || call->flow.is_stopped)
                continue;
            struct stored_image *stored =
                id_is_well_formed(part->name) || fail_no_image(&part->error, part->name)
                    ? store->call->use_image(store, part->name, &part->error)
                    : NULL;
            if (problem_is_servers(part->error.code))
                return fail_request(request, &part->error, &store->shelf, held);
            if (stored) {
                held += stored_image_bytes(stored);
                adopt(part, stored);
            }
        }
    }
    return !call->flow.is_stopped;
}

void images_release(struct request *request) {
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        for (size_t index = 0; index < request->parts[role].count; index++)
            record_release(request_part(request, role, index)->record);
    }
}

void images_prepare(struct store *store, const struct request *request, struct part *part) {
    const struct image *image = &part->image;
    struct stored_image *stored =
        id_create(part->id, &part->error)
            ? stored_image_create(store, part->id, request->ttl, image, &part->error)
            : NULL;
    if (!stored)
        return;
    cpu_copy_to_planes(image, stored->image.storage.data, (size_t)stored->image.channel_step);
    adopt(part, stored);
}

void images_put(struct store *store, struct part *part) {
    struct stored_image *stored = part->record;
    part->record = NULL;
    if (store->call->put_image(store, stored, &part->error))
        part->seconds_left = stored->record.ttl;
    record_release(&stored->record);
}

// The client will never learn the ids.
static void take_back(struct call *call) {
    struct store *store = call->service->store;
    for (size_t index = 0; index < call->request.parts[ROLE_IMAGE].count; index++) {
        const struct part *part = request_part(&call->request, ROLE_IMAGE, index);
        if (part->seconds_left > 0)
            store->call->delete_image(store, part->id, &(struct error){0});
    }
    call_finish(call, call->withheld, (struct timing){0});
}

void images_finish_storing(struct call *call, struct reply reply, struct timing timing) {
    if (call->flow.is_stopped || reply.code) {
        call->withheld = reply;
        call_continue(call, call->service->store_threads, take_back);
        return;
    }
    reply.status = 201;
    if (call->request.parts[ROLE_IMAGE].count == 1)
        snprintf(reply.location, sizeof reply.location, "/v1/images/%s",
                 request_part(&call->request, ROLE_IMAGE, 0)->id);
    call_finish(call, reply, timing);
}

struct reply images_answer(struct service *service, const char *id, bool deletes) {
    struct store *store = service->store;
    struct writer writer = {0};
    struct image image;
    double seconds_left;
    if (!(id_is_well_formed(id) || fail_no_image(&writer.error, id)) ||
        !(deletes ? store->call->delete_image(store, id, &writer.error)
                  : store->call->describe_image(store, id, &image, &seconds_left, &writer.error)))
        return reply_problem(&writer.error);
    if (deletes)
        return (struct reply){.status = 204};
    struct json root = json_begin(&writer);
    describe_stored(root, id, &image, seconds_left);
    return reply_json(&writer);
}
