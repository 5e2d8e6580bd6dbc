#include "server/metrics.h"

#include <stdlib.h>

#include "server/heap.h"
#include "server/jobs.h"
#include "server/routes.h"

// Threads count in different shards, so that they do not pass cache lines around.
enum { SHARD_COUNT = 16 };

static const unsigned statuses[] = {200, 201, 202, 204, 400, 401, 404, 405,
                                    413, 415, 422, 499, 500, 503, 504, 507};
static const char *const stages[] = {"upload", "queue", "decode", "compute"};
static const double bounds[] = {0.0001, 0.00025, 0.0005, 0.001, 0.0025,  0.005, 0.01,
                                0.025,  0.05,    0.1,    0.25,  0.5,     1,     2.5,
                                5,      10,      30,     60,    INFINITY};

struct histogram {
    _Atomic uint64_t counts[COUNT_OF(bounds)], microseconds;
};

struct shard {
    _Atomic uint64_t requests[MAX_TOPICS][COUNT_OF(statuses)];
    struct histogram durations[MAX_TOPICS], stages[COUNT_OF(stages)];
};

struct metrics {
    atomic_uint threads;
    struct shard shards[SHARD_COUNT];
};

struct metrics *metrics_create(void) {
    return calloc(1, sizeof(struct metrics));
}

static void observe(struct histogram *histogram, double seconds) {
    size_t bucket = 0;
    while (seconds > bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->microseconds += (uint64_t)llround(fmax(seconds, 0) * 1e6);
}

void metrics_count(struct metrics *metrics, const struct summary *summary) {
    static _Thread_local unsigned thread;
    if (!thread)
        thread = ++metrics->threads;
    struct shard *shard = &metrics->shards[thread % SHARD_COUNT];
    size_t status = 0;
    while (status + 1 < COUNT_OF(statuses) && statuses[status] < summary->status)
        status++;
    shard->requests[summary->topic][status]++;
    observe(&shard->durations[summary->topic], summary->seconds);
    const struct timing *timing = &summary->timing;
    double seconds[] = {summary->upload_seconds, timing->queue, timing->decode, timing->compute};
    for (size_t stage = 0; summary->is_timed && stage < COUNT_OF(stages); stage++)
        observe(&shard->stages[stage], seconds[stage]);
}

// `counter` is in the first shard.
static uint64_t total(const _Atomic uint64_t *counter) {
    uint64_t sum = 0;
    for (size_t shard = 0; shard < SHARD_COUNT; shard++)
        sum += *(const _Atomic uint64_t *)((const char *)counter + shard * sizeof(struct shard));
    return sum;
}

static void declare(FILE *page, const char *name, const char *type, const char *help) {
    fprintf(page, "# HELP pixgauge_%s %s\n# TYPE pixgauge_%s %s\n", name, help, name, type);
}

static void print_single(FILE *page, const char *name, const char *type, const char *help,
                         uint64_t value) {
    declare(page, name, type, help);
    fprintf(page, "pixgauge_%s %ju\n", name, value);
}

static void print_histogram(FILE *page, const char *name, const char *label, const char *value,
                            const struct histogram *histogram) {
    uint64_t count = 0;
    for (size_t bucket = 0; bucket < COUNT_OF(bounds); bucket++) {
        count += total(&histogram->counts[bucket]);
        fprintf(page, "pixgauge_%s_bucket{%s=\"%s\",le=\"", name, label, value);
        if (isinf(bounds[bucket]))
            fprintf(page, "+Inf\"} %ju\n", count);
        else
            fprintf(page, "%g\"} %ju\n", bounds[bucket], count);
    }
    fprintf(page, "pixgauge_%s_sum{%s=\"%s\"} %.6f\npixgauge_%s_count{%s=\"%s\"} %ju\n", name,
            label, value, (double)total(&histogram->microseconds) / 1e6, name, label, value, count);
}

static void print_requests(FILE *page, const struct shard *first) {
    bool is_used[MAX_TOPICS] = {false};
    declare(page, "requests_total", "counter", "Requests, by HTTP status; 499 if the client left.");
    for (unsigned topic = 0; topic_name(topic); topic++) {
        for (size_t status = 0; status < COUNT_OF(statuses); status++) {
            uint64_t count = total(&first->requests[topic][status]);
            if (count)
                fprintf(page, "pixgauge_requests_total{operation=\"%s\",code=\"%u\"} %ju\n",
                        topic_name(topic), statuses[status], count);
            is_used[topic] |= count > 0;
        }
    }
    declare(page, "request_duration_seconds", "histogram",
            "From the request line to the last byte.");
    for (unsigned topic = 0; topic_name(topic); topic++) {
        if (is_used[topic])
            print_histogram(page, "request_duration_seconds", "operation", topic_name(topic),
                            &first->durations[topic]);
    }
    declare(page, "stage_duration_seconds", "histogram", "A request's time in each stage.");
    for (size_t stage = 0; stage < COUNT_OF(stages); stage++)
        print_histogram(page, "stage_duration_seconds", "stage", stages[stage],
                        &first->stages[stage]);
}

static void print_work(FILE *page, struct service *service) {
    struct scheduler_counts counts = scheduler_counts(service->scheduler);
    uint64_t batches = 0;
    declare(page, "batch_images", "histogram", "Images in each batch.");
    for (unsigned size = 0; size < BATCH_SIZE_CLASSES; size++)
        fprintf(page, "pixgauge_batch_images_bucket{le=\"%u\"} %ju\n", 1U << size,
                batches += counts.by_size[size]);
    fprintf(page,
            "pixgauge_batch_images_bucket{le=\"+Inf\"} %ju\npixgauge_batch_images_sum %ju\n"
            "pixgauge_batch_images_count %ju\n",
            batches, counts.images, batches);
    declare(page, "images_total", "counter", "Images measured, by place in the list of devices.");
    for (unsigned device = 0; device < service->devices.count; device++)
        fprintf(page, "pixgauge_images_total{device=\"%u\"} %ju\n", device,
                counts.images_by_device[device]);
    print_single(page, "queue_depth", "gauge",
                 "Requests that wait for memory or their turn, and images that wait for a lane.",
                 counts.queued + service_waiting(service));
    print_single(page, "requests_in_progress", "gauge",
                 "Requests that count against --max-requests.", service->admitted);
    print_single(page, "jobs", "gauge", "This replica's unfinished jobs.",
                 jobs_count(service->jobs));
    print_single(page, "store_up", "gauge", "1 while the store answers.", !service->store->is_down);
    print_single(page, "store_records", "gauge", "Stored images and jobs in this replica's memory.",
                 service->store->shelf.count);
    print_single(page, "connections", "gauge", "Open connections.", service->connections);
}

static void print_memory(FILE *page, struct service *service, bool limits) {
    const char *name = limits ? "memory_limit_bytes" : "memory_bytes";
    declare(page, name, "gauge",
            limits ? "Each budget." : "The part of each budget that is in use.");
    fprintf(page, "pixgauge_%s{pool=\"host\"} %zu\n", name,
            limits ? pool_budget(service->pool) : pool_bytes_on_loan(service->pool));
    fprintf(page, "pixgauge_%s{pool=\"store\"} %zu\n", name,
            limits ? service->store->shelf.limit : service->store->shelf.used);
    for (unsigned device = 0; device < service->devices.count; device++) {
        struct pool *pool = service->devices.list[device]->device_pool;
        if (pool)
            fprintf(page, "pixgauge_%s{pool=\"device%u\"} %zu\n", name, device,
                    limits ? pool_budget(pool) : pool_bytes_on_loan(pool));
    }
}

struct reply metrics_page(struct service *service) {
    struct reply reply = {200, .content_type = "text/plain; version=0.0.4; charset=utf-8"};
    FILE *page = open_memstream(&reply.body.data, &reply.body.size);
    if (page) {
        declare(page, "build_info", "gauge", "Always 1.");
        fprintf(page, "pixgauge_build_info{version=\"" PIXGAUGE_VERSION "\",backend=\"%s\"} 1\n",
                service_backend_name(service));
        print_requests(page, service->metrics->shards);
        print_work(page, service);
        print_memory(page, service, false);
        print_memory(page, service, true);
        print_single(page, "resident_memory_bytes", "gauge", "All that the process has in RAM.",
                     resident_bytes());
        print_single(page, "log_lines_dropped_total", "counter",
                     "Lines lost because the log was not read fast enough.",
                     log_dropped_lines(service->log));
        bool is_whole = !ferror(page);
        if (fclose(page) == 0 && is_whole)
            return reply;
    }
    reply_release(&reply);
    return reply_no_memory();
}
