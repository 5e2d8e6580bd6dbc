#include "server/store/redis_link.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>

enum { SILENCE_SECONDS = 3 };

static bool fail_unavailable(struct error *error, const char *cause) {
    return FAIL(error, ERROR_STORE_UNAVAILABLE,
                "The store cannot be used (%.200s). Try again shortly.", cause);
}

static const char *cause_of(const redisContext *context) {
    return context->err == REDIS_ERR_IO && errno == EAGAIN ? "it does not answer" : context->errstr;
}

// Frees the reply. The server's own words are left out, as they can quote a password.
static bool is_accepted(redisContext *context, redisReply *reply, const char *refusal,
                        struct error *error) {
    bool is_good = reply && reply->type != REDIS_REPLY_ERROR;
    if (!is_good)
        fail_unavailable(error, reply ? refusal : cause_of(context));
    freeReplyObject(reply);
    return is_good;
}

static redisContext *open_connection(const struct store_address *address, struct error *error) {
    struct timeval limit = {.tv_sec = SILENCE_SECONDS};
    redisContext *context = redisConnectWithTimeout(address->host, (int)address->port, limit);
    if (!context) {
        fail_no_memory(error);
        return NULL;
    }
    if (context->err || redisSetTimeout(context, limit) != REDIS_OK)
        fail_unavailable(error, context->errstr);
    else if (*address->password)
        is_accepted(context,
                    *address->user
                        ? redisCommand(context, "AUTH %s %s", address->user, address->password)
                        : redisCommand(context, "AUTH %s", address->password),
                    "it refuses the password", error);
    if (!error->code && address->database)
        is_accepted(context, redisCommand(context, "SELECT %u", address->database),
                    "it refuses the database's number", error);
    if (!error->code)
        return context;
    redisFree(context);
    return NULL;
}

static redisContext *take_idle(struct redis_link *link) {
    pthread_mutex_lock(&link->lock);
    redisContext *context = link->idle_count ? link->idle[--link->idle_count] : NULL;
    pthread_mutex_unlock(&link->lock);
    return context;
}

// Keeps the connection if there is no `outage`, and logs each change between the two.
static void conclude(struct redis_link *link, redisContext *context, const struct error *outage) {
    pthread_mutex_lock(&link->lock);
    if (!outage->code && link->idle_count < MAX_IDLE_CONNECTIONS) {
        link->idle[link->idle_count++] = context;
        context = NULL;
    }
    bool is_down = outage->code, changes = is_down != *link->is_down;
    if (is_down)
        link->outage = *outage;
    *link->is_down = is_down;
    pthread_mutex_unlock(&link->lock);
    redisFree(context);
    if (changes)
        log_message(link->log, "%s", is_down ? outage->detail : "The store is back.");
}

static redisReply *send_on(redisContext *context, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    redisReply *reply = redisvCommand(context, format, copy);
    va_end(copy);
    return reply;
}

static redisReply *send_command(struct redis_link *link, struct error *error, const char *format,
                                va_list arguments) {
    struct error outage = {0};
    redisContext *context = take_idle(link);
    redisReply *reply = context ? send_on(context, format, arguments) : NULL;
    // An idle connection may have been closed long ago, which says nothing of the server now.
    if (!context ||
        (!reply && (context->err == REDIS_ERR_EOF || errno == ECONNRESET || errno == EPIPE))) {
        redisFree(context);
        context = open_connection(link->address, &outage);
        reply = context ? send_on(context, format, arguments) : NULL;
    }
    if (context && !reply)
        fail_unavailable(&outage, cause_of(context));
    if (reply && reply->type == REDIS_REPLY_ERROR) {
        if (strstr(reply->str, "OOM "))
            error_set(
                error, ERROR_STORE_FULL,
                "The store has reached its maxmemory. Delete images, or give them a shorter ttl.");
        else // As from a server that is loading, or is no longer the primary.
            fail_unavailable(&outage, reply->str);
        freeReplyObject(reply);
        reply = NULL;
    }
    conclude(link, context, &outage);
    if (outage.code)
        error_set(error, outage.code, "%s", outage.detail);
    return reply;
}

redisReply *redis_command(struct redis_link *link, struct error *error, const char *format, ...) {
    if (*link->is_down) {
        pthread_mutex_lock(&link->lock);
        error_set(error, link->outage.code, "%s", link->outage.detail);
        pthread_mutex_unlock(&link->lock);
        return NULL;
    }
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = send_command(link, error, format, arguments);
    va_end(arguments);
    return reply;
}

static void send_unheeded(struct redis_link *link, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    freeReplyObject(send_command(link, &(struct error){0}, format, arguments));
    va_end(arguments);
}

// A write that changes nothing, as a read-only replica would answer a PING.
void redis_check(struct redis_link *link) {
    send_unheeded(link, "DEL pixgauge:check");
}

void redis_close(struct redis_link *link) {
    while (link->idle_count)
        redisFree(link->idle[--link->idle_count]);
}
