#include "server/http.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "server/exchange.h"
#include "server/listener.h"

enum { SPARE_FILES = 256, FILES_PER_THREAD = 2 };

struct http {
    struct exchanges exchanges;
    struct MHD_Daemon *daemon;
    struct listener listener;
};

static unsigned connection_limit(unsigned threads) {
    struct rlimit files = {0};
    rlim_t spare = SPARE_FILES + FILES_PER_THREAD * threads;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = LESSER(files.rlim_max, 1 << 16);
    setrlimit(RLIMIT_NOFILE, &files);
    return (unsigned)(GREATER(files.rlim_cur, 2 * spare) - spare);
}

static bool start_daemon(struct http *http, struct service *service, struct error *error) {
    unsigned threads = (unsigned)GREATER(service->settings->threads, 2);
    service->connection_limit = connection_limit(threads);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_THREAD_POOL_SIZE, threads, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_BYTES, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, service->connection_limit, NULL},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t)exchange_connection, &http->exchanges},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t)exchange_begin, &http->exchanges},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)exchange_end, &http->exchanges},
        // The sweep lets idle connections go. This is for one that got no memory to be swept by.
        {MHD_OPTION_CONNECTION_TIMEOUT, 2 * IDLE_SECONDS, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags =
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET;
    http->daemon = MHD_start_daemon(flags, 0, NULL, NULL, exchange_continue, &http->exchanges,
                                    MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    return http->daemon || FAIL(error, ERROR_BACKEND_FAILURE, "Cannot start the HTTP threads: %s.",
                                strerror(errno));
}

struct http *http_start(struct service *service, struct error *error) {
    struct http *http = malloc(sizeof *http);
    if (!http) {
        fail_no_memory(error);
        return NULL;
    }
    *http = (struct http){.exchanges.clients = {service, .lock = PTHREAD_MUTEX_INITIALIZER}};
    if (start_daemon(http, service, error) &&
        listener_start(&http->listener, &service->settings->listen, http->daemon, error)) {
        log_message(service->log, "listening on %s with the %s backend (%s%s)", http->listener.url,
                    service_backend_name(service), service->devices.list[0]->device,
                    service->devices.count > 1 ? ", and more" : "");
        return http;
    }
    MHD_stop_daemon(http->daemon);
    free(http);
    return NULL;
}

size_t http_sweep(struct http *http, double now, const struct error *verdict) {
    return clients_sweep(&http->exchanges.clients, now, verdict);
}

void http_stop(struct http *http) {
    listener_stop(&http->listener);
    while (http->exchanges.resuming)
        sched_yield();
    MHD_stop_daemon(http->daemon);
    free(http);
}
