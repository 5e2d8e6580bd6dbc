#include "server/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "server/call.h"
#include "server/headers.h"
#include "server/listener.h"
#include "server/routes.h"
#include "server/uploads.h"

enum {
    // libmicrohttpd clears this much after each request, and reads bodies in halves of it.
    CONNECTION_BYTES = 128 << 10,
    // A refused body up to this size is still read, or clients that are busy sending it would see a
    // broken pipe and not the reason.
    DRAIN_BYTES = 1 << 30,
    IDLE_SECONDS = 75, // Longer than the 60 of common load balancers.
    SPARE_FILES = 256,
};

struct http {
    struct service *service;
    struct MHD_Daemon *daemon;
    struct listener listener;
    struct uploads uploads;
    atomic_size_t resuming; // Threads that still use the daemon, though their request may be over.
};

struct exchange {
    struct call call; // The request's error is the exchange's.
    struct http *http;
    struct MHD_Connection *connection;
    struct upload upload;
    const struct route *route;
    uint64_t drained;
    bool admitted;
};

static enum MHD_Result respond(struct exchange *exchange, struct reply reply) {
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply.body.size, reply.body.data, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        free(reply.body.data);
        return MHD_NO;
    }
    const struct call *call = &exchange->call;
    headers_add(response, exchange->connection, &reply, call->service->backend->name,
                exchange->admitted ? &call->timing : NULL);
    if (reply.status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", route_methods(exchange->route));
    enum MHD_Result result = MHD_queue_response(exchange->connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct exchange *exchange) {
    return respond(exchange, reply_problem(&exchange->call.request.error));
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

static void resume(struct call *call) {
    const struct exchange *exchange = (struct exchange *)call;
    struct http *http = exchange->http;
    http->resuming++;
    MHD_resume_connection(exchange->connection);
    http->resuming--;
}

// The headers are in. A reply now closes the connection, so one is given only to spare an upload.
static enum MHD_Result begin(struct exchange *exchange, const char *path, const char *method) {
    struct MHD_Connection *connection = exchange->connection;
    struct call *call = &exchange->call;
    const struct settings *settings = call->service->settings;
    struct pool *pool = call->service->backend->host_pool;
    struct request *request = &call->request;
    const char *length_text = header(connection, "Content-Length");
    uint64_t length = length_text ? strtoull(length_text, NULL, 10) : 0;

    request_open(request, NULL, pool, settings->max_pixels);
    call->body = (struct body){pool, .limit = settings->max_body};
    call->content_type = header(connection, "Content-Type");
    call->done = resume;
    exchange->route = route_find(path, &request->endpoint);
    if ((route_is_public(exchange->route) ||
         headers_authorize(connection, settings->api_key, &request->error)) &&
        route_check(exchange->route, path, method, &request->error) && request->endpoint &&
        headers_check_encoding(connection, &request->error) &&
        body_reserve(&call->body, length, &request->error))
        MHD_get_connection_values_n(connection, MHD_GET_ARGUMENT_KIND, add_argument, request);

    uploads_add(&exchange->http->uploads, &exchange->upload,
                MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    bool can_spare_upload = header(connection, "Expect") || length > DRAIN_BYTES;
    return request->error.code && can_spare_upload ? refuse(exchange) : MHD_YES;
}

static enum MHD_Result receive(struct exchange *exchange, const char *bytes, size_t size) {
    struct call *call = &exchange->call;
    struct error *error = &call->request.error;
    if (call->request.endpoint && !error->code && body_append(&call->body, bytes, size, error))
        return MHD_YES;
    buffer_release(&call->body.buffer);
    exchange->drained += size;
    return exchange->drained > DRAIN_BYTES ? MHD_NO : MHD_YES;
}

// The body is in, or the connection has been resumed with the call's reply.
static enum MHD_Result conclude(struct exchange *exchange) {
    struct call *call = &exchange->call;
    uploads_remove(&exchange->http->uploads, &exchange->upload);
    if (exchange->admitted) {
        struct reply reply = call->reply;
        call->reply.body = (struct text){0};
        return respond(exchange, reply);
    }
    if (call->request.error.code)
        return refuse(exchange);
    if (!call->request.endpoint)
        return respond(exchange, route_answer(exchange->route, call->service));
    exchange->admitted = service_admit(call->service, &call->request.error);
    if (!exchange->admitted)
        return refuse(exchange);
    MHD_suspend_connection(exchange->connection);
    call_start(call);
    return MHD_YES;
}

static enum MHD_Result handle(void *http, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *bytes,
                              size_t *size, void **state) {
    struct exchange *exchange = *state;
    (void)version;
    if (!exchange) {
        if (!(*state = exchange = calloc(1, sizeof *exchange)))
            return MHD_NO;
        exchange->connection = connection;
        exchange->http = http;
        exchange->call.service = exchange->http->service;
        return begin(exchange, path, method);
    }
    size_t received = *size;
    *size = 0;
    return received ? receive(exchange, bytes, received) : conclude(exchange);
}

static void end_exchange(void *unused, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode reason) {
    struct exchange *exchange = *state;
    (void)unused, (void)connection, (void)reason;
    if (!exchange)
        return;
    uploads_remove(&exchange->http->uploads, &exchange->upload);
    call_release_input(&exchange->call);
    free(exchange->call.reply.body.data);
    if (exchange->admitted)
        service_leave(exchange->call.service);
    free(exchange);
    *state = NULL;
}

static unsigned connection_limit(void) {
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = LESSER(files.rlim_max, 1 << 16);
    setrlimit(RLIMIT_NOFILE, &files);
    return (unsigned)(GREATER(files.rlim_cur, 2 * SPARE_FILES) - SPARE_FILES);
}

static bool start_daemon(struct http *http, struct error *error) {
    const struct settings *settings = http->service->settings;
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_THREAD_POOL_SIZE, (intptr_t)GREATER(settings->threads, 2), NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, connection_limit(), NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)end_exchange, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET;
    http->daemon = MHD_start_daemon(flags, 0, NULL, NULL, handle, http, MHD_OPTION_ARRAY, options,
                                    MHD_OPTION_END);
    return http->daemon || FAIL(error, ERROR_BACKEND_FAILURE, "Cannot start the HTTP threads: %s.",
                                strerror(errno));
}

struct http *http_start(struct service *service, unsigned *port, struct error *error) {
    struct http *http = malloc(sizeof *http);
    if (!http) {
        fail_no_memory(error);
        return NULL;
    }
    *http = (struct http){service, .uploads.lock = PTHREAD_MUTEX_INITIALIZER};
    if (start_daemon(http, error) &&
        listener_start(&http->listener, &service->settings->listen, http->daemon, error)) {
        *port = http->listener.port;
        return http;
    }
    MHD_stop_daemon(http->daemon);
    free(http);
    return NULL;
}

void http_sweep(struct http *http) {
    uploads_sweep(&http->uploads);
}

void http_stop(struct http *http) {
    listener_stop(&http->listener);
    while (http->resuming)
        sched_yield();
    MHD_stop_daemon(http->daemon);
    free(http);
}
