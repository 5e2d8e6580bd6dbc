#include "server/service.h"

#include <stdlib.h>

#include "server/jobs.h"
#include "server/metrics.h"

enum { MAX_REPLY_BYTES = 1 << 30, MAX_PATIENCE_SECONDS = 2, REMOTE_STORE_THREADS = 16 };
// Of the memory, for what the host holds of each kind of resident.
enum { RESIDENTS_SHARE = 16 };

// Enough calls to keep every decoder busy and, on a GPU, to fill the batches.
static size_t calls_in_work(const struct service *service) {
    const struct devices *devices = &service->devices;
    return 16 + 4 * service->settings->threads +
           (devices->list[0]->device_pool ? devices->count * MAX_BATCH_IMAGES : 0);
}

bool service_open(struct service *service, struct error *error) {
    const struct settings *settings = service->settings;
    service->pool = service->devices.list[0]->host_pool;
    service->patience = fmin(settings->max_wait, MAX_PATIENCE_SECONDS);
    gate_open(&service->bodies, settings->memory / 2, service->pool);
    for (size_t index = 0; index < COUNT_OF(service->turns); index++)
        gate_open(&service->turns[index], calls_in_work(service), NULL);
    const struct devices *devices = &service->devices;
    gate_open(&service->job_turns, devices->count * devices->list[0]->lane_count / 2,
              service->pool);
    unsigned gpu_count = devices->list[0]->device_pool ? devices->count : 0;
    for (unsigned index = 0; index < gpu_count; index++)
        residents_open(&service->residents[index], devices->list[index],
                       settings->memory / RESIDENTS_SHARE / gpu_count);
    if (!access_open(&service->access, settings, error) ||
        !(service->store = store_open(settings, service->pool, service->residents, gpu_count,
                                      service->log, error)) ||
        !(service->scheduler = scheduler_start(devices, gpu_count ? service->residents : NULL,
                                               service->patience, error)))
        return false;
    service->decoders = thread_pool_create((unsigned)settings->threads, "decode");
    service->store_threads =
        thread_pool_create(service->store->is_remote ? REMOTE_STORE_THREADS : 2, "store");
    service->metrics = metrics_create();
    service->jobs = jobs_start(service);
    return (service->decoders && service->store_threads && service->metrics && service->jobs) ||
           fail_no_memory(error);
}

// A thread may still be waking another pool's after its last request is over, so all end before any
// pool is freed.
void service_close(struct service *service) {
    thread_pool_finish(service->store_threads);
    thread_pool_finish(service->decoders);
    scheduler_stop(service->scheduler);
    jobs_stop(service->jobs);
    thread_pool_destroy(service->store_threads);
    thread_pool_destroy(service->decoders);
    store_close(service->store);
    free(service->metrics);
}

bool service_check_open(struct service *service, struct error *error) {
    enum phase phase = service->phase;
    if (phase == PHASE_FAILED)
        return FAIL(error, ERROR_BACKEND_FAILURE,
                    "The %s backend has failed, and the server is exiting.",
                    service_backend_name(service));
    return phase != PHASE_STOPPING || FAIL(error, ERROR_OVERLOADED, "The server is stopping.");
}

static bool check_count(const struct service *service, size_t count, struct error *error) {
    return count < service->settings->max_requests ||
           FAIL(error, ERROR_OVERLOADED,
                "The server has %ju requests in progress, which is its limit. Try again shortly.",
                service->settings->max_requests);
}

bool service_check_room(struct service *service, struct error *error) {
    return check_count(service, service->admitted, error);
}

bool service_admit(struct service *service, struct error *error) {
    if (check_count(service, service->admitted++, error))
        return true;
    service_leave(service);
    return false;
}

void service_leave(struct service *service) {
    service->admitted--;
}

struct gate *service_turns(struct service *service, const struct endpoint *endpoint) {
    return &service->turns[endpoint_index(endpoint)];
}

size_t service_waiting(struct service *service) {
    size_t count = service->bodies.waiting;
    for (size_t index = 0; index < COUNT_OF(service->turns); index++)
        count += service->turns[index].waiting;
    return count;
}

bool service_sweep(struct service *service, double now, struct error *error) {
    gate_sweep(&service->bodies);
    gate_sweep(&service->job_turns);
    for (size_t index = 0; index < COUNT_OF(service->turns); index++)
        gate_sweep(&service->turns[index]);
    if (scheduler_sweep(service->scheduler, now) > service->settings->hang_timeout)
        return FAIL(error, ERROR_BACKEND_FAILURE,
                    "The GPU has hung: it has not answered for %g s. The server is exiting.",
                    service->settings->hang_timeout);
    for (unsigned index = 0; index < service->devices.count; index++) {
        struct backend *backend = service->devices.list[index];
        if (!backend->is_alive(backend))
            return FAIL(error, ERROR_BACKEND_FAILURE,
                        "The GPU has failed for good (%s). The server is exiting.",
                        backend->device);
    }
    return true;
}

// A reply is in memory twice while it is put together, beside the results that it is made from.
size_t service_reply_limit(const struct service *service) {
    return LESSER(service->settings->memory / 3, MAX_REPLY_BYTES);
}
