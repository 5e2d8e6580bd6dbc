#include "server/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "api/problem.h"
#include "compute/base/clock.h"
#include "server/headers.h"
#include "server/metrics.h"
#include "server/routes.h"

enum {
    // A refused body up to this size is still read, or clients that are busy sending it would see a
    // broken pipe and not the reason.
    DRAIN_BYTES = 1 << 30,
    // A body up to this size never waits behind larger ones. The limit on clients bounds them.
    SMALL_BODY_BYTES = 64 << 10,
};

enum exchange_step { STEP_HEADERS, STEP_ROOM, STEP_BODY, STEP_ANSWER };

struct exchange {
    struct client client;
    struct exchanges *exchanges;
    struct service *service;
    struct MHD_Connection *connection;
    char peer[64];

    // From here on, of the request in progress.
    enum exchange_step step;
    const struct route *route;
    struct call *call;
    struct error error; // A refusal that comes before the call starts.
    uint64_t length;
    bool is_preflight;
    struct reply reply; // Being sent.
    struct summary summary;
};

void exchange_connection(void *exchanges, struct MHD_Connection *connection, void **state,
                         enum MHD_ConnectionNotificationCode change) {
    struct exchange *exchange = *state;
    if (change == MHD_CONNECTION_NOTIFY_CLOSED) {
        if (exchange)
            client_close(&exchange->client);
        free(exchange);
        return;
    }
    if (!(*state = exchange = calloc(1, sizeof *exchange)))
        return;
    exchange->exchanges = exchanges;
    exchange->service = exchange->exchanges->clients.service;
    exchange->connection = connection;
    const struct sockaddr *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    if (peer->sa_family == AF_UNIX ||
        getnameinfo(peer, sizeof(struct sockaddr_storage), exchange->peer, sizeof exchange->peer,
                    NULL, 0, NI_NUMERICHOST) != 0)
        strcpy(exchange->peer, "local");
    client_open(&exchange->client, &exchange->exchanges->clients,
                MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
}

void *exchange_begin(void *exchanges, const char *target, struct MHD_Connection *connection) {
    struct exchange *exchange =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    (void)exchanges, (void)target;
    if (!exchange)
        return NULL;
    memset(&exchange->step, 0, sizeof *exchange - offsetof(struct exchange, step));
    exchange->summary.peer = exchange->peer;
    exchange->summary.topic = route_topic(NULL, NULL);
    client_begin(&exchange->client);
    return exchange;
}

static enum MHD_Result respond(struct exchange *exchange, struct reply reply) {
    struct summary *summary = &exchange->summary;
    exchange->reply = reply;
    summary->status = reply.status;
    summary->code = reply.code;
    summary->sent = reply.body.size;
    if (!client_move(&exchange->client, CLIENT_READING, NULL))
        return MHD_NO;
    exchange->client.bytes = reply.body.size;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply.body.size, reply.body.data, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    headers_add(response, &reply, service_backend_name(exchange->service), summary);
    headers_add_origin(response, exchange->connection, &exchange->service->access,
                       exchange->is_preflight);
    if (reply.status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", exchange->route->methods);
    if (!client_may_stay(&exchange->client))
        MHD_add_response_header(response, "Connection", "close");
    enum MHD_Result result = MHD_queue_response(exchange->connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct exchange *exchange) {
    return respond(exchange, reply_problem(&exchange->error));
}

static void resume(void *owner) {
    const struct exchange *exchange = owner;
    struct exchanges *exchanges = exchange->exchanges;
    exchanges->resuming++;
    MHD_resume_connection(exchange->connection);
    exchanges->resuming--;
}

static enum MHD_Result add_argument(void *request, enum MHD_ValueKind kind, const char *name,
                                    size_t name_size, const char *value, size_t value_size) {
    (void)kind;
    if (!name_size && !value_size)
        return MHD_YES;
    return request_add_field(request, (struct slice){name, name_size},
                             (struct slice){value ? value : "", value_size})
               ? MHD_YES
               : MHD_NO;
}

static bool open_call(struct exchange *exchange, const struct endpoint *endpoint, const char *path,
                      const char *method) {
    struct service *service = exchange->service;
    struct error *error = &exchange->error;
    if ((!exchange->client.is_accepted && !service_check_open(service, error)) ||
        !headers_check_encoding(exchange->connection, error))
        return false;
    struct call *call = exchange->call = call_create(service, endpoint, resume, exchange);
    if (!call)
        return fail_no_memory(error);
    struct request *request = &call->request;
    const char *type = header(exchange->connection, "Content-Type");
    call->body.content_type = type ? copy_trimmed(&request->arena, type, strlen(type)) : NULL;
    call->is_async = endpoint && !endpoint->stores && headers_prefer_async(exchange->connection);
    if ((call->serve = exchange->route->serve)) {
        const char *id = path + strlen(exchange->route->path);
        call->id = copy_trimmed(&request->arena, id, strlen(id));
        call->deletes = strcmp(method, "DELETE") == 0;
    }
    MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, add_argument, request);
    if (request->error.code)
        *error = request->error;
    return !error->code && body_check_size(&call->body, exchange->length, error) &&
           service_check_room(service, error);
}

static bool refuse_body(struct exchange *exchange, uint64_t size) {
    return FAIL(&exchange->error, ERROR_OVERLOADED,
                "The server has no memory free for a body of %ju bytes. Try again shortly.", size);
}

// A reply now closes the connection, so one is given only to spare an upload.
static enum MHD_Result expect_body(struct exchange *exchange) {
    struct call *call = exchange->call;
    if (exchange->step == STEP_ROOM && !call->body_ticket.gate)
        refuse_body(exchange, exchange->length);
    if (call &&
        (exchange->error.code || !body_reserve(&call->body, exchange->length, &exchange->error)))
        call_drop_body(call);
    if ((exchange->step == STEP_ROOM || (call && call->body_ticket.gate)) &&
        !client_move(&exchange->client, CLIENT_SENDING, call))
        return MHD_NO;
    exchange->step = STEP_BODY;
    bool can_spare_upload = header(exchange->connection, "Expect") ||
                            exchange->length > DRAIN_BYTES ||
                            (!exchange->client.is_active && exchange->length > SMALL_BODY_BYTES);
    return exchange->error.code && can_spare_upload ? refuse(exchange) : MHD_YES;
}

static enum MHD_Result wait_for_room(struct exchange *exchange) {
    struct gate *gate = &exchange->service->bodies;
    struct ticket *ticket = &exchange->call->body_ticket;
    *ticket = (struct ticket){exchange->length, &exchange->client.is_turned_away, resume,
                              .holder = exchange};
    if (!gate->waiting && gate_widen(gate, ticket, exchange->length))
        return expect_body(exchange);
    if (!client_move(&exchange->client, CLIENT_HELD, NULL))
        return MHD_NO;
    exchange->step = STEP_ROOM;
    MHD_suspend_connection(exchange->connection);
    if (gate_enter(gate, ticket))
        resume(exchange);
    return MHD_YES;
}

static enum MHD_Result read_headers(struct exchange *exchange, const char *path, const char *method,
                                    const char *version) {
    struct MHD_Connection *connection = exchange->connection;
    const struct access *access = &exchange->service->access;
    struct summary *summary = &exchange->summary;
    struct error *error = &exchange->error;
    const struct endpoint *endpoint = NULL;
    const char *length = header(connection, "Content-Length");
    exchange->length = length ? strtoull(length, NULL, 10) : 0;
    const struct route *route = exchange->route = route_find(path, &endpoint);
    exchange->is_preflight = headers_are_preflight(connection, method, access);
    exchange->client.takes_interim_replies = strcmp(version, MHD_HTTP_VERSION_1_0) != 0;
    summary->topic = route_topic(exchange->route, endpoint);
    headers_find_id(connection, summary->id);
    memccpy(summary->method, method, '\0', sizeof summary->method - 1);
    // An id is as good as a key to what it names, so it stays out of the log.
    memccpy(summary->path, route && route->serve ? route->path : path, '\0',
            sizeof summary->path - 1);

    // The probes must tell the truth however many clients there are.
    bool is_public = route && route->is_public;
    client_activate(&exchange->client, is_public ? &(struct error){0} : error);
    if (!error->code && !exchange->is_preflight &&
        (is_public || access_check_key(access, header(connection, "Authorization"), error)) &&
        route_check(route, path, method, error) && route && (endpoint || route->serve) &&
        open_call(exchange, endpoint, path, method) && exchange->length > SMALL_BODY_BYTES)
        return wait_for_room(exchange);
    return expect_body(exchange);
}

// A chunked body asks for room as it grows.
static bool make_room(struct exchange *exchange, uint64_t size) {
    struct call *call = exchange->call;
    if (size <= GREATER(call->body.room, SMALL_BODY_BYTES))
        return true;
    if (!body_check_size(&call->body, size, &exchange->error))
        return false;
    bool is_first = !call->body_ticket.gate;
    if (!gate_widen(&exchange->service->bodies, &call->body_ticket,
                    body_room_for(&call->body, size)))
        return refuse_body(exchange, size);
    if (is_first)
        client_move(&exchange->client, CLIENT_SENDING, call);
    return true;
}

static enum MHD_Result receive(struct exchange *exchange, const char *bytes, size_t size) {
    struct call *call = exchange->call;
    uint64_t received = exchange->summary.received += size;
    exchange->client.bytes = received;
    if (call && !exchange->error.code && make_room(exchange, received) &&
        body_append(&call->body, &call->request, (struct slice){bytes, size}, &exchange->error))
        return MHD_YES;
    if (call)
        call_drop_body(call);
    return received - (call ? call->body.size : 0) > DRAIN_BYTES ? MHD_NO : MHD_YES;
}

static enum MHD_Result conclude(struct exchange *exchange, const char *path) {
    struct call *call = exchange->call;
    if (exchange->error.code)
        return refuse(exchange);
    if (exchange->is_preflight)
        return respond(exchange, (struct reply){.status = MHD_HTTP_NO_CONTENT});
    if (!call)
        return respond(exchange, route_answer(exchange->route, path, exchange->service));
    if (!call_admit(call, &exchange->error))
        return refuse(exchange);
    exchange->summary.upload_seconds = call->started_at - exchange->client.began_at;
    exchange->step = STEP_ANSWER;
    // From the move on, another thread may answer the call.
    MHD_suspend_connection(exchange->connection);
    if (client_move(&exchange->client, CLIENT_WAITING, call))
        call_start(call);
    else
        resume(exchange);
    return MHD_YES;
}

static enum MHD_Result pass_answer(struct exchange *exchange) {
    struct call *call = exchange->call;
    if (!call->is_answered)
        return MHD_NO;
    struct reply reply = call->reply;
    call->reply = (struct reply){0};
    exchange->summary.is_timed = true;
    exchange->summary.timing = call->timing;
    exchange->summary.images = call->image_count;
    return respond(exchange, reply);
}

enum MHD_Result exchange_continue(void *exchanges, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *bytes, size_t *size, void **state) {
    struct exchange *exchange = *state;
    size_t received = *size;
    (void)exchanges, (void)connection;
    *size = 0;
    if (!exchange || exchange->summary.status)
        return MHD_NO;
    switch (exchange->step) {
    case STEP_HEADERS:
        return read_headers(exchange, path, method, version);
    case STEP_ROOM:
        return expect_body(exchange);
    case STEP_BODY:
        return received ? receive(exchange, bytes, received) : conclude(exchange, path);
    default:
        return pass_answer(exchange);
    }
}

static void settle_status(struct exchange *exchange, enum MHD_RequestTerminationCode reason) {
    struct summary *summary = &exchange->summary;
    unsigned verdict = exchange->client.verdict;
    if (!verdict && summary->status && reason == MHD_REQUEST_TERMINATED_COMPLETED_OK)
        return;
    // With no verdict and no headers, libmicrohttpd has refused the request by itself.
    bool is_malformed = exchange->step == STEP_HEADERS &&
                        reason != MHD_REQUEST_TERMINATED_CLIENT_ABORT &&
                        reason != MHD_REQUEST_TERMINATED_READ_ERROR;
    summary->status = verdict ? verdict : is_malformed ? MHD_HTTP_BAD_REQUEST : STATUS_CLIENT_LEFT;
    summary->code = problem_with_status(summary->status);
    summary->sent = 0;
}

void exchange_end(void *exchanges, struct MHD_Connection *connection, void **state,
                  enum MHD_RequestTerminationCode reason) {
    struct exchange *exchange = *state;
    (void)exchanges, (void)connection;
    if (!exchange)
        return;
    *state = NULL;
    client_move(&exchange->client, CLIENT_IDLE, NULL);
    if (exchange->call)
        call_release(exchange->call);
    reply_release(&exchange->reply);
    settle_status(exchange, reason);
    exchange->summary.seconds = clock_seconds() - exchange->client.began_at;
    metrics_count(exchange->service->metrics, &exchange->summary);
    log_request(exchange->service->log, &exchange->summary);
}
