#include "server/clients.h"

#include <poll.h>
#include <string.h>

#include "api/problem.h"
#include "compute/base/clock.h"

enum {
    UNCHARGED_CLIENTS = 256,    // Their buffers are outside the budget, so that a small one works.
    BYTES_PER_SECOND = 1 << 20, // The least speed that earns a transfer more time.
    // The head start of an upload that holds memory which others are waiting for.
    CROWDED_SECONDS = 3,
    // While the service stops, an upload that is silent for this long is not waited for.
    STOPPING_SILENCE_SECONDS = 2,
    IDLE_CHECK_SECONDS = 1,
};

void client_open(struct client *client, struct clients *clients, int socket) {
    *client = (struct client){clients, socket, .lock = PTHREAD_MUTEX_INITIALIZER,
                              .since = clock_seconds()};
    clients->service->connections++;
    pthread_mutex_lock(&clients->lock);
    LIST_INSERT_HEAD(&clients->list, client, link);
    pthread_mutex_unlock(&clients->lock);
}

void client_close(struct client *client) {
    struct clients *clients = client->clients;
    pthread_mutex_lock(&clients->lock);
    LIST_REMOVE(client, link);
    pthread_mutex_unlock(&clients->lock);
    pthread_mutex_destroy(&client->lock);
    clients->service->connections--;
    clients->active -= client->is_active;
    pool_refund(clients->service->pool, client->is_charged ? CONNECTION_BYTES : 0);
}

void client_begin(struct client *client) {
    client->bytes = 0;
    client->verdict = 0;
    client->is_turned_away = false;
    pthread_mutex_lock(&client->lock);
    client->state = client->state == CLIENT_DROPPED ? CLIENT_DROPPED : CLIENT_SENDING;
    client->began_at = client->since = client->heard_at = clock_seconds();
    client->is_accepted = client->clients->service->phase < PHASE_STOPPING;
    client->was_prodded = client->holds_room = false;
    pthread_mutex_unlock(&client->lock);
}

size_t clients_active_limit(const struct service *service) {
    return UNCHARGED_CLIENTS + service->settings->memory / 4 / CONNECTION_BYTES;
}

bool client_activate(struct client *client, struct error *error) {
    struct clients *clients = client->clients;
    if (client->is_active)
        return true;
    size_t others = clients->active++, limit = clients_active_limit(clients->service);
    if (others >= limit)
        error_set(error, ERROR_OVERLOADED,
                  "The server is talking to %zu clients, which is all that its memory allows. Try "
                  "again shortly.",
                  limit);
    else if (others >= UNCHARGED_CLIENTS)
        client->is_charged = pool_charge(clients->service->pool, CONNECTION_BYTES, error);
    client->is_active = others < UNCHARGED_CLIENTS || client->is_charged;
    clients->active -= !client->is_active;
    return client->is_active;
}

// Idle connections leave the last eighth of the buffers to those that have something to send.
bool client_may_stay(const struct client *client) {
    const struct service *service = client->clients->service;
    return client->is_active && service->phase == PHASE_SERVING &&
           client->clients->active <= clients_active_limit(service) / 8 * 7;
}

static double earned_seconds(const struct client *client) {
    return (double)client->bytes / BYTES_PER_SECOND;
}

bool client_move(struct client *client, enum client_state state, struct call *call) {
    double now = clock_seconds();
    pthread_mutex_lock(&client->lock);
    bool is_alive = client->state != CLIENT_DROPPED;
    if (is_alive) {
        client->state = state;
        client->since = client->heard_at = now;
        client->call = state == CLIENT_WAITING ? call : NULL;
        client->holds_room = call && state == CLIENT_SENDING && call->body_ticket.gate;
        client->deadline = client->began_at + client->clients->service->settings->timeout +
                           fmin(earned_seconds(client), now - client->began_at);
    }
    pthread_mutex_unlock(&client->lock);
    return is_alive;
}

static void drop(struct client *client) {
    client->state = CLIENT_DROPPED;
    shutdown(client->socket, SHUT_RDWR);
}

static void send_now(const struct client *client, const char *text) {
    send(client->socket, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL);
}

// libmicrohttpd cannot reply in the middle of an upload, so this goes straight to the socket.
static void interrupt(struct client *client, const struct error *error) {
    struct reply reply = reply_problem(error);
    char text[2048];
    snprintf(text, sizeof text,
             "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: %s\r\nContent-Length: %zu\r\n"
             "Pixgauge-Backend: %s\r\n%s\r\n%s",
             reply.status, problem_title(error->code), reply.content_type, reply.body.size,
             service_backend_name(client->clients->service),
             error->code == ERROR_OVERLOADED ? "Retry-After: 1\r\n" : "",
             reply.body.size ? reply.body.data : "");
    client->verdict = reply.status;
    reply_release(&reply);
    send_now(client, text);
    drop(client);
}

static int hangups(const struct client *client) {
    struct pollfd watched = {client->socket, .events = POLLRDHUP};
    return poll(&watched, 1, 0) > 0 ? watched.revents : 0;
}

// Shutting a side that the client has closed loses nothing, and raises a new event for
// libmicrohttpd.
static void notice_close(const struct client *client) {
    if (hangups(client))
        shutdown(client->socket, SHUT_RD);
}

// It may have sent a part of a request line.
static void sweep_idler(struct client *client, double now) {
    if (now > client->since + IDLE_SECONDS) {
        drop(client);
    } else if (now > client->heard_at + IDLE_CHECK_SECONDS) {
        client->heard_at = now;
        notice_close(client);
    }
}

static void sweep_sender(struct client *client, double now, const struct error *verdict) {
    struct service *service = client->clients->service;
    struct error error = verdict ? *verdict : (struct error){0};
    uint64_t bytes = client->bytes;
    client->heard_at = bytes == client->bytes_heard ? client->heard_at : now;
    client->bytes_heard = bytes;
    if (now > client->began_at + service->settings->timeout + earned_seconds(client))
        error_set(&error, ERROR_DEADLINE_EXCEEDED,
                  "After %.1f s only %ju bytes of the body have come. A request has %g s, and a "
                  "second more for each MiB.",
                  now - client->began_at, bytes, service->settings->timeout);
    if (client->holds_room && service->bodies.waiting &&
        now > client->since + CROWDED_SECONDS + earned_seconds(client))
        error_set(
            &error, ERROR_OVERLOADED,
            "This upload is slower than 1 MiB a second, and others need its memory. Try again "
            "shortly.");
    if (now > client->heard_at + STOPPING_SILENCE_SECONDS)
        service_check_open(service, &error);
    if (error.code)
        interrupt(client, &error);
    else
        notice_close(client);
}

// A client that has closed its side may still be reading. An interim reply tells: if it has gone,
// its system answers with a reset.
static bool has_left(struct client *client) {
    int events = hangups(client);
    if (events != POLLRDHUP || !client->takes_interim_replies)
        return events;
    if (!client->was_prodded)
        send_now(client, "HTTP/1.1 100 Continue\r\n\r\n");
    client->was_prodded = true;
    return false;
}

static void sweep_waiter(struct client *client, double now, const struct error *verdict) {
    const struct settings *settings = client->clients->service->settings;
    struct error error = verdict ? *verdict : (struct error){0};
    double waiting_since = client->call->flow.waiting_since;
    if (client->call->is_answered)
        return;
    if (waiting_since && now > waiting_since + settings->max_wait)
        error_set(&error, ERROR_OVERLOADED,
                  "The server is too busy to begin this within %g s. Try again shortly.",
                  settings->max_wait);
    if (now > client->deadline)
        error_set(
            &error, ERROR_DEADLINE_EXCEEDED,
            "The request was not done within %g s. Ask for less at a time, or send the header "
            "\"Prefer: respond-async\".",
            settings->timeout);
    // Most calls are over within a sweep, and are spared the system call.
    if (!error.code && now > client->since + 0.05 && has_left(client)) {
        client->verdict = STATUS_CLIENT_LEFT;
        error_set(&error, ERROR_MALFORMED_REQUEST,
                  "The client closed its side of the connection before the reply.");
    }
    if (error.code)
        call_stop(client->call, &error);
}

static void sweep(struct client *client, double now, const struct error *verdict) {
    const struct settings *settings = client->clients->service->settings;
    switch (client->state) {
    case CLIENT_IDLE:
        sweep_idler(client, now);
        break;
    case CLIENT_SENDING:
        sweep_sender(client, now, verdict);
        break;
    case CLIENT_HELD:
        if (verdict || now > client->since + fmin(settings->max_wait, settings->timeout / 2) ||
            hangups(client) & ~POLLRDHUP)
            client->is_turned_away = true;
        break;
    case CLIENT_WAITING:
        sweep_waiter(client, now, verdict);
        break;
    case CLIENT_READING:
        if (now > client->since + settings->timeout + earned_seconds(client))
            drop(client);
        break;
    case CLIENT_DROPPED:
        break;
    }
}

size_t clients_sweep(struct clients *clients, double now, const struct error *verdict) {
    size_t unfinished = 0;
    pthread_mutex_lock(&clients->lock);
    for (struct client *client = LIST_FIRST(&clients->list); client;
         client = LIST_NEXT(client, link)) {
        pthread_mutex_lock(&client->lock);
        sweep(client, now, client->is_accepted ? verdict : NULL);
        unfinished += client->is_accepted && client->state != CLIENT_IDLE;
        pthread_mutex_unlock(&client->lock);
    }
    pthread_mutex_unlock(&clients->lock);
    return unfinished;
}
