#include "compute/cpu/cpu.h"
#include "cuda/backend.h"
#include "server/daemon.h"

static bool open_gpus(struct service *service, bool *absent, struct error *error) {
#ifdef PIXGAUGE_CUDA
    const struct settings *settings = service->settings;
    struct devices *devices = &service->devices;
    struct device_list wanted = settings->devices;
    // With none visible, opening the first tells why.
    for (unsigned visible = wanted.count ? 0 : GREATER(cuda_device_count(), 1);
         wanted.count < LESSER(visible, MAX_DEVICES); wanted.count++)
        wanted.indexes[wanted.count] = wanted.count;
    for (; devices->count < wanted.count; devices->count++) {
        struct cuda_settings gpu = {
            settings->memory, settings->device_memory, wanted.indexes[devices->count],
            .host_pool = devices->count ? devices->list[0]->host_pool : NULL};
        for (unsigned index = 0; index < wanted.count; index++)
            gpu.sharers += wanted.indexes[index] == gpu.device;
        if (!(devices->list[devices->count] = cuda_backend_open(&gpu, absent, error)))
            return false;
    }
    return true;
#else
    (void)service;
    *absent = true;
    return FAIL(error, ERROR_BACKEND_FAILURE, "This program was built without CUDA.");
#endif
}

static bool open_devices(struct service *service, struct error *error) {
    const struct settings *settings = service->settings;
    if (settings->backend != BACKEND_CPU) {
        bool absent = false;
        if (open_gpus(service, &absent, error) || !absent || settings->backend == BACKEND_CUDA)
            return !error->code;
        log_message(service->log, "%s Using the CPU backend.", error->detail);
        error->code = ERROR_NONE;
    }
    struct cpu_settings cpu = {(unsigned)settings->threads, settings->memory, settings->cpu_isa};
    service->devices.list[0] = cpu_backend_open(&cpu, error);
    service->devices.count = !error->code;
    return !error->code;
}

int main(int argc, char **argv) {
    return daemon_main(argc, argv, open_devices);
}
