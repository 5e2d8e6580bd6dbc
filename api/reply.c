#include "api/reply.h"

#include <stdlib.h>
#include <string.h>

#include "api/problem.h"
#include "api/times.h"
#include "compute/base/clock.h"

void tally_failure(struct tally *tally, const struct error *error) {
    if (!tally->failed++)
        tally->first_failure = *error;
}

static void describe_image(struct json object, const struct image *image) {
    json_string(object, "format", image->format);
    json_integer(object, "width", image->width);
    json_integer(object, "height", image->height);
    json_integer(object, "channels", image->channels);
    json_string(object, "dtype", sample_traits[image->type].name);
    if (image->orientation > 1)
        json_integer(object, "orientation", image->orientation);
    if (image->pages > 1)
        json_integer(object, "pages", image->pages);
}

void describe_stored(struct json object, const char *id, const struct image *image,
                     double seconds_left) {
    struct timespec now;
    char expiry[TIME_BYTES];
    clock_gettime(CLOCK_REALTIME, &now);
    *print_time(expiry, clock_moment((double)now.tv_sec + (double)now.tv_nsec * 1e-9 +
                                     seconds_left)) = '\0';
    json_string(object, "id", id);
    describe_image(json_object(object, "image"), image);
    json_string(object, "expires_at", expiry);
}

static struct answer answer_for(const struct item *item, size_t step, struct writer *writer,
                                struct tally *tally) {
    tally->succeeded++;
    return (struct answer){item->query->steps[step].options, item->results[step], item, writer,
                           tally};
}

static struct text write_json(const struct request *request, const struct part *part,
                              const struct item *item, struct writer *writer, struct tally *tally) {
    struct json root = json_begin(writer);
    json_string(root, "name", part->name);
    if (request->endpoint->stores && !item->error.code) {
        tally->succeeded++;
        describe_stored(root, part->id, &part->image, part->seconds_left);
    } else if (item->image) {
        describe_image(json_object(root, "image"), item->image);
    }
    if (item->error.code) {
        tally_failure(tally, &item->error);
        problem_write(json_object(root, "error"), &item->error);
    }
    for (size_t step = 0; !item->error.code && step < request->query.step_count; step++) {
        struct answer answer = answer_for(item, step, writer, tally);
        request->steps[step]->write(&answer, json_array(root, request->steps[step]->name));
    }
    return json_finish(writer);
}

void entry_write(struct entry *entry, const struct request *request, const struct part *part,
                 const struct item *item, struct reply_room *room) {
    struct writer writer = {.room = room};
    if (request->renders && !item->error.code) {
        struct answer answer = answer_for(item, 0, &writer, &entry->tally);
        entry->text = request->endpoint->render(&answer, &entry->content_type);
    } else {
        entry->text = write_json(request, part, item, &writer, &entry->tally);
    }
    writer_close(&writer, entry->text);
    entry->is_fatal = writer.error.code;
    if (entry->is_fatal)
        entry->tally.first_failure = writer.error;
}

bool reply_allocate(struct reply *reply, struct pool *pool, size_t size, struct error *error) {
    *reply = (struct reply){200, "application/json", {NULL, size}, .pool = pool};
    if (size > UNCHARGED_BYTES && !pool_charge(pool, size, error))
        return false;
    reply->held = size > UNCHARGED_BYTES ? size : 0;
    if ((reply->body.data = malloc(size)))
        return true;
    reply_release(reply);
    return fail_no_memory(error);
}

void reply_release(struct reply *reply) {
    free(reply->body.data);
    pool_refund(reply->pool, reply->held);
    *reply = (struct reply){0};
}

struct reply reply_problem(const struct error *error) {
    struct writer writer = {0};
    problem_write(json_begin(&writer), error);
    return (struct reply){problem_status(error->code), "application/problem+json",
                          json_finish(&writer), .code = error->code};
}

struct reply reply_no_memory(void) {
    struct error error = {0};
    fail_no_memory(&error);
    return reply_problem(&error);
}

struct reply reply_json(struct writer *writer) {
    struct text body = json_finish(writer);
    return body.data ? (struct reply){200, "application/json", .body = body}
                     : reply_problem(&writer->error);
}

// The entries are JSON already, and may be long, so they are copied once and not parsed.
static struct reply join_results(const struct entry *entries, size_t count, size_t failed,
                                 struct reply_room *room) {
    size_t size = 32 + NUMBER_BYTES;
    for (size_t index = 0; index < count; index++)
        size += entries[index].text.size + 1;
    struct error error = {0};
    struct reply reply;
    if (!reply_allocate(&reply, room->pool, size, &error))
        return reply_problem(&error);
    char *body = reply.body.data;
    char *end = stpcpy(body, "{\"results\":[");
    for (size_t index = 0; index < count; index++)
        end = mempcpy(stpcpy(end, index ? "," : ""), entries[index].text.data,
                      entries[index].text.size);
    end = stpcpy(print_unsigned(stpcpy(end, "],\"failed\":"), failed), "}\n");
    reply.body.size = (size_t)(end - body);
    return reply;
}

struct reply reply_join(struct entry *entries, size_t count, struct reply_room *room) {
    const struct entry *fatal = NULL;
    size_t succeeded = 0, failed = 0;
    for (const struct entry *entry = entries; entry < entries + count; entry++) {
        succeeded += entry->tally.succeeded;
        failed += entry->tally.failed;
        fatal = !fatal && entry->is_fatal ? entry : fatal;
    }
    if (!fatal && succeeded && entries->content_type)
        return (struct reply){200, entries->content_type, entries->text, .pool = room->pool,
                              .held = room->held};
    struct reply reply = fatal || !succeeded
                             ? reply_problem(&(fatal ? fatal : entries)->tally.first_failure)
                             : join_results(entries, count, failed, room);
    for (size_t index = 0; index < count; index++)
        free(entries[index].text.data);
    pool_refund(room->pool, room->held);
    return reply;
}
