#include "server/daemon.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "compute/base/clock.h"
#include "server/heap.h"
#include "server/http.h"
#include "server/jobs.h"
#include "server/probe.h"

enum { SWEEP_NANOSECONDS = 50000000, TRIM_SECONDS = 10, EXIT_USAGE = 2 };
// How long failed requests have to read their error, and probes to learn of a dead device.
enum { FAREWELL_SECONDS = 2 };

struct supervisor {
    struct service *service;
    struct http *http;
    struct error verdict;   // Once set, every unfinished request ends with it.
    double phase_ends_at;   // For any phase but serving.
    struct errand trimming; // On another thread, as freeing can wait for a hung device.
    atomic_bool is_trimming;
    double trimmed_at;
    size_t idle_bytes; // Resident before the first request.
};

static void trim(void *context, size_t unused) {
    struct supervisor *supervisor = context;
    const struct devices *devices = &supervisor->service->devices;
    (void)unused;
    for (unsigned index = 0; index < devices->count; index++)
        devices->list[index]->trim(devices->list[index]);
    heap_keep_within(0);
    supervisor->is_trimming = false;
}

static void enter(struct supervisor *supervisor, enum phase phase, double until) {
    supervisor->service->phase = phase;
    supervisor->phase_ends_at = until;
}

// A second signal cuts the present phase short.
static void change_phase(struct supervisor *supervisor, double now, bool is_signalled) {
    struct service *service = supervisor->service;
    const struct settings *settings = service->settings;
    if (service->phase == PHASE_SERVING && is_signalled) {
        log_message(service->log, "stopping");
        enter(supervisor, PHASE_LEAVING, now + settings->drain_delay);
        is_signalled = false;
    }
    if (service->phase == PHASE_SERVING || supervisor->verdict.code ||
        (now < supervisor->phase_ends_at && !is_signalled))
        return;
    if (service->phase == PHASE_LEAVING) {
        enter(supervisor, PHASE_STOPPING, now + settings->timeout);
        // Nobody could read their results.
        if (!service->store->is_remote)
            jobs_fail_all(service->jobs,
                          &(struct error){ERROR_OVERLOADED, "The server is stopping."});
        return;
    }
    log_message(service->log, "failing the requests that are still unfinished");
    error_set(&supervisor->verdict, ERROR_OVERLOADED,
              "The server is stopping, and could not finish this in time. Send it again.");
    enter(supervisor, PHASE_STOPPING, now + FAREWELL_SECONDS);
}

// Returns true when all work has ended after a signal, and false if some never will.
static bool supervise(struct supervisor *supervisor, const sigset_t *stop_signals) {
    struct service *service = supervisor->service;
    for (;;) {
        bool is_signalled =
            sigtimedwait(stop_signals, NULL, &(struct timespec){.tv_nsec = SWEEP_NANOSECONDS}) > 0;
        double now = clock_seconds();
        change_phase(supervisor, now, is_signalled);
        const struct error *verdict = supervisor->verdict.code ? &supervisor->verdict : NULL;
        bool is_busy = http_sweep(supervisor->http, now, verdict) > 0;
        if (verdict)
            jobs_fail_all(service->jobs, verdict);
        struct error failure = {0};
        if (!service_sweep(service, now, &failure) && service->phase != PHASE_FAILED) {
            log_message(service->log, "%s", failure.detail);
            supervisor->verdict = failure;
            enter(supervisor, PHASE_FAILED, now + FAREWELL_SECONDS);
        }
        if (service->phase == PHASE_STOPPING && !is_busy && !service->admitted &&
            !jobs_count(service->jobs) && !supervisor->is_trimming)
            return true;
        if (verdict && now > supervisor->phase_ends_at)
            return false;
        heap_keep_within(supervisor->idle_bytes + service->settings->memory);
        if (now > supervisor->trimmed_at + TRIM_SECONDS && !supervisor->is_trimming) {
            supervisor->trimmed_at = now;
            supervisor->is_trimming = true;
            supervisor->trimming = (struct errand){trim, supervisor, .count = 1};
            thread_pool_submit(service->decoders, &supervisor->trimming);
        }
    }
}

static void serve(struct service *service, const sigset_t *stop_signals, struct error *error) {
    struct supervisor supervisor = {service, http_start(service, error),
                                    .trimmed_at = clock_seconds(), .idle_bytes = resident_bytes()};
    if (!supervisor.http)
        return;
    if (!supervise(&supervisor, stop_signals)) {
        // Every request has had its answer, but threads that cannot be stopped still use memory.
        log_flush(service->log);
        _exit(service->phase == PHASE_FAILED ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    http_stop(supervisor.http);
}

static int run(const struct settings *settings,
               bool (*open_devices)(struct service *service, struct error *error)) {
    // Blocked before any thread starts, so that only this one takes them.
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    heap_tune();

    struct error error = {0};
    struct service service = {settings, .log = log_open(settings->log)};
    if (!service.log) {
        perror("pixgauge");
        return EXIT_FAILURE;
    }
    if (open_devices(&service, &error) && service_open(&service, &error))
        serve(&service, &stop_signals, &error);
    service_close(&service);
    for (struct devices *devices = &service.devices; devices->count--;)
        devices->list[devices->count]->close(devices->list[devices->count]);
    if (error.code)
        log_message(service.log, "%s", error.detail);
    log_close(service.log);
    return !error.code                             ? EXIT_SUCCESS
           : error.code == ERROR_INVALID_PARAMETER ? EXIT_USAGE
                                                   : EXIT_FAILURE;
}

int daemon_main(int argc, char **argv,
                bool (*open_devices)(struct service *service, struct error *error)) {
    struct settings settings;
    struct error error = {0};
    bool understood = settings_read(&settings, argc, argv, &error);
    if (understood && settings.help)
        settings_print_help(stdout);
    else if (understood && settings.version)
        puts("pixgauge " PIXGAUGE_VERSION);
    else if (understood && settings.probes)
        probe_health(&settings.listen, &error);
    else if (understood)
        return run(&settings, open_devices);
    if (!error.code)
        return EXIT_SUCCESS;
    fprintf(stderr, "pixgauge: %s\n", error.detail);
    return understood ? EXIT_FAILURE : EXIT_USAGE;
}
