// The daemon on pretended GPUs: the CPU's kernels behind device memory with a budget. Pixels that
// begin with "FAULT:" and a word make the device misbehave when they are uploaded.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compute/cpu/cpu.h"
#include "server/daemon.h"
#include "tests/faults/controls.h"

enum { DEVICE_BYTES = 1 << 30 };

struct device {
    struct backend backend;
    struct backend *cpu;
    bool owns_cpu;
    atomic_bool is_dead;
};

// A lane stays on the thread that opened it.
static _Thread_local struct {
    struct device *device;
    const struct lane_functions *cpu;
    struct lane_functions functions;
    struct arena memory;
} own;

static bool asks_for(const void *host, size_t bytes, const char *fault) {
    return bytes >= strlen(fault) && memcmp(host, fault, strlen(fault)) == 0;
}

static void misbehave(struct lane *lane, const void *host, size_t bytes) {
    if (asks_for(host, bytes, "FAULT:die"))
        own.device->is_dead = true;
    if (own.device->is_dead || asks_for(host, bytes, "FAULT:fail"))
        error_set(&lane->error, ERROR_BACKEND_FAILURE, "The GPU failed, as it was told to.");
    bool hangs = asks_for(host, bytes, "FAULT:hang");
    if (!hangs && !asks_for(host, bytes, "FAULT:hold"))
        return;
    lane_report(lane, 0.5);
    controls->held++;
    while (!controls->is_released && (hangs || lane_proceed(lane)))
        usleep(1000);
    controls->held--;
}

static void *allocate(struct lane *lane, size_t bytes) {
    return lane->error.code ? NULL : arena_allocate(&own.memory, bytes);
}

static void count_upload(size_t bytes) {
    atomic_fetch_add_explicit(&controls->uploaded, (int64_t)bytes, memory_order_relaxed);
}

static bool place(struct lane *lane, void *device, const void *host, size_t bytes) {
    misbehave(lane, host, bytes);
    count_upload(bytes);
    memcpy(device, host, bytes);
    return !lane->error.code;
}

static const void *upload(struct lane *lane, const void *host, size_t bytes) {
    void *copy = allocate(lane, bytes);
    return copy && place(lane, copy, host, bytes) ? copy : NULL;
}

static size_t lay_out(const struct pattern *pattern, void *bytes) {
    size_t size =
        pattern_size(pattern) * pattern->channel_count * sample_traits[pattern->type].size;
    if (bytes)
        memcpy(bytes, pattern->samples, size);
    return size;
}

// A pattern is either uploaded, or whole on the device.
static bool search(struct lane *lane, struct search_task *tasks, size_t count) {
    for (const struct search_task *task = tasks; task < tasks + count; task++) {
        const struct pattern *pattern = task->pattern;
        size_t bytes = lay_out(pattern, NULL);
        if (!pattern->laid_out)
            count_upload(bytes);
        else if (memcmp(pattern->laid_out, pattern->samples, bytes) != 0)
            abort();
    }
    return own.cpu->search(lane, tasks, count);
}

static void reset(struct lane *lane) {
    arena_clear(&own.memory);
    own.cpu->reset(lane);
}

static struct lane *open_lane(struct backend *backend, struct error *error) {
    own.device = (struct device *)backend;
    struct lane *lane = own.device->cpu->open_lane(own.device->cpu, error);
    if (!lane)
        return NULL;
    own.cpu = lane->call;
    own.memory = (struct arena){backend->device_pool, &lane->error, .block_bytes = 64 << 10};
    own.functions = *lane->call;
    own.functions.allocate = allocate;
    own.functions.upload = upload;
    own.functions.place = place;
    own.functions.lay_out = lay_out;
    own.functions.search = search;
    own.functions.reset = reset;
    lane->call = &own.functions;
    return lane;
}

static void trim(struct backend *backend) {
    pool_trim(backend->host_pool);
    pool_trim(backend->device_pool);
}

static bool is_alive(struct backend *backend) {
    return !((struct device *)backend)->is_dead;
}

// A loan that was never ended is a leak, though no heap checker may see it.
static void close_device(struct backend *backend) {
    struct device *device = (struct device *)backend;
    if (pool_bytes_on_loan(backend->device_pool) || pool_bytes_on_loan(backend->host_pool))
        abort();
    pool_destroy(backend->device_pool);
    if (device->owns_cpu)
        device->cpu->close(device->cpu);
}

static bool open_devices(struct service *service, struct error *error) {
    static struct device list[MAX_DEVICES];
    static struct memory_source device_memory;
    const struct settings *settings = service->settings;
    struct backend *cpu = cpu_backend_open(
        &(struct cpu_settings){(unsigned)settings->threads, settings->memory, NULL}, error);
    device_memory = (struct memory_source){"GPU memory", heap_memory.acquire, free, false};
    for (unsigned index = 0; cpu && index < GREATER(settings->devices.count, 1); index++) {
        list[index] = (struct device){*cpu, cpu, .owns_cpu = !index};
        struct backend *backend = &list[index].backend;
        backend->lane_count = 2;
        backend->batch_bytes = 64 << 20;
        backend->device_pool = pool_create(
            &device_memory, settings->device_memory ? settings->device_memory : DEVICE_BYTES);
        backend->open_lane = open_lane;
        backend->trim = trim;
        backend->is_alive = is_alive;
        backend->close = close_device;
        service->devices.list[service->devices.count++] = backend;
    }
    return cpu;
}

int main(int argc, char **argv) {
    controls_open();
    return daemon_main(argc, argv, open_devices);
}
