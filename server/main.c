#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "compute/base/clock.h"
#include "compute/cpu/cpu.h"
#include "cuda/backend.h"
#include "server/http.h"

enum { TRIM_SECONDS = 10, DRAIN_SECONDS = 30, EXIT_USAGE = 2 };
enum { HEAP_BLOCK_BYTES = 4 << 20 };

static struct backend *open_cuda(const struct settings *settings, bool *absent,
                                 struct error *error) {
#ifdef PIXGAUGE_CUDA
    return cuda_backend_open(&(struct cuda_settings){.host_memory = settings->memory}, absent,
                             error);
#else
    (void)settings;
    *absent = true;
    error_set(error, ERROR_BACKEND_FAILURE, "This program was built without CUDA.");
    return NULL;
#endif
}

static struct backend *open_backend(const struct settings *settings, struct error *error) {
    if (settings->backend != BACKEND_CPU) {
        bool absent = false;
        struct backend *backend = open_cuda(settings, &absent, error);
        if (backend || !absent || settings->backend == BACKEND_CUDA)
            return backend;
        fprintf(stderr, "pixgauge: %s Using the CPU backend.\n", error->detail);
        error->code = ERROR_NONE;
    }
    struct cpu_settings cpu = {(unsigned)settings->threads, settings->memory, settings->cpu_isa};
    return cpu_backend_open(&cpu, error);
}

// Returns on a signal to stop, or with an error when the backend has died.
static bool supervise(struct backend *backend, struct http *http, const sigset_t *stop_signals,
                      struct error *error) {
    for (unsigned seconds = 1; backend->is_alive(backend); seconds++) {
        if (sigtimedwait(stop_signals, NULL, &(struct timespec){.tv_sec = 1}) > 0)
            return true;
        http_sweep(http);
        if (seconds % TRIM_SECONDS == 0) {
            backend->trim(backend);
            malloc_trim(0);
        }
    }
    return FAIL(error, ERROR_BACKEND_FAILURE, "The %s backend has failed for good.", backend->name);
}

static bool drain(struct service *service) {
    service->stopping = true;
    for (double limit = clock_seconds() + DRAIN_SECONDS; service->admitted; usleep(1000)) {
        if (clock_seconds() > limit)
            return false;
    }
    return true;
}

static void serve(struct service *service, const sigset_t *stop_signals, struct error *error) {
    unsigned port = 0;
    struct http *http = http_start(service, &port, error);
    if (!http)
        return;
    fprintf(stderr, "pixgauge: listening on http://%s:%u with the %s backend (%s)\n",
            service->settings->listen.host, port, service->backend->name, service->backend->device);
    supervise(service->backend, http, stop_signals, error);
    if (!drain(service)) {
        // libmicrohttpd cannot be stopped with a connection suspended.
        fprintf(stderr, "pixgauge: exiting with requests unfinished after %d s\n", DRAIN_SECONDS);
        _exit(EXIT_FAILURE);
    }
    http_stop(http);
}

static void run(const struct settings *settings, struct error *error) {
    // Blocked before any thread starts, so that only this one takes them.
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    // By default the heap gives a long reply's pages back at once, and faults them in for the next.
    mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * HEAP_BLOCK_BYTES);

    struct service service = {.settings = settings, .backend = open_backend(settings, error)};
    if (!service.backend)
        return;
    service.scheduler = scheduler_start(service.backend, settings->memory, error);
    service.decoders = thread_pool_create((unsigned)settings->threads, "decode");
    if (service.scheduler && (service.decoders || fail_no_memory(error)))
        serve(&service, &stop_signals, error);
    thread_pool_destroy(service.decoders);
    scheduler_stop(service.scheduler);
    service.backend->close(service.backend);
}

int main(int argc, char **argv) {
    struct settings settings;
    struct error error = {0};
    bool understood = settings_read(&settings, argc, argv, &error);
    if (understood && settings.help)
        settings_print_help(stdout);
    else if (understood && settings.version)
        puts("pixgauge " PIXGAUGE_VERSION);
    else if (understood)
        run(&settings, &error);
    if (!error.code)
        return EXIT_SUCCESS;
    fprintf(stderr, "pixgauge: %s\n", error.detail);
    return understood ? EXIT_FAILURE : EXIT_USAGE;
}
