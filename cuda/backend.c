#include "cuda/backend.h"

#include <stdio.h>
#include <stdlib.h>

#include "cuda/jpeg.h"
#include "cuda/lane.h"

// Enough for one lane to upload, one to compute and others to write their replies.
enum { LANE_COUNT = 4, BATCH_BYTES = 32 << 20, DEVICE_BLOCK_BYTES = 16 << 20 };

static void *allocated(cudaError_t status, void *const *data) {
    cudaGetLastError(); // Running out is the pool's to report, and must not fail the next launch.
    return status == cudaSuccess ? *data : NULL;
}

static void *acquire_pinned(size_t bytes) {
    void *data = NULL;
    return allocated(cudaHostAlloc(&data, bytes, cudaHostAllocPortable), &data);
}

static void *acquire_device(size_t bytes) {
    void *data = NULL;
    return allocated(cudaMalloc(&data, bytes), &data);
}

static void release_pinned(void *data) {
    cudaFreeHost(data);
}

static void release_device(void *data) {
    cudaFree(data);
}

static const struct memory_source pinned_memory = {"memory", acquire_pinned, release_pinned, true};
static const struct memory_source device_memory = {"GPU memory", acquire_device, release_device,
                                                   false};

static void trim(struct backend *backend) {
    pool_trim(backend->host_pool);
    pool_trim(((struct cuda_backend *)backend)->device_pool);
}

static bool is_alive(struct backend *backend) {
    return !__atomic_load_n(&((struct cuda_backend *)backend)->is_dead, __ATOMIC_RELAXED);
}

static void close_backend(struct backend *backend) {
    jpeg_close((struct cuda_backend *)backend);
    pool_destroy(backend->host_pool);
    pool_destroy(((struct cuda_backend *)backend)->device_pool);
    free(backend);
}

static size_t shared_bytes_of(const struct cudaDeviceProp *properties) {
    return GREATER(properties->sharedMemPerMultiprocessor / 2, 48 << 10) - 2048;
}

static bool find_device(struct cudaDeviceProp *properties, size_t *free_bytes, bool *absent,
                        struct error *error) {
    int driver = 0, count = 0;
    size_t total_bytes;
    cudaDriverGetVersion(&driver);
    cudaError_t status = cudaGetDeviceCount(&count);
    *absent = !driver || status == cudaErrorNoDevice || status == cudaErrorStubLibrary;
    if (*absent)
        return FAIL(error, ERROR_BACKEND_FAILURE, "There is no NVIDIA %s.",
                    status == cudaErrorNoDevice ? "device" : "driver");
    // A waiting worker gives its core to the decoders, yet wakes sooner than from a sleep.
    if (status == cudaSuccess)
        status = cudaSetDeviceFlags(cudaDeviceScheduleYield);
    if (status == cudaSuccess)
        status = cudaGetDeviceProperties(properties, 0);
    if (status == cudaSuccess)
        status = cudaMemGetInfo(free_bytes, &total_bytes);
    if (status == cudaSuccess)
        status = cuda_prepare_kernels(shared_bytes_of(properties));
    return status == cudaSuccess ||
           FAIL(error, ERROR_BACKEND_FAILURE,
                "The GPU cannot be used: %s (the driver has CUDA %d.%d, and this program needs "
                "%d). Mend that, or start with --backend cpu.",
                cudaGetErrorString(status), driver / 1000, driver % 1000 / 10,
                CUDART_VERSION / 1000);
}

struct backend *cuda_backend_open(const struct cuda_settings *settings, bool *absent,
                                  struct error *error) {
    struct cudaDeviceProp properties = {0};
    size_t free_bytes = 0;
    if (!find_device(&properties, &free_bytes, absent, error))
        return NULL;
    struct cuda_backend *gpu = malloc(sizeof *gpu);
    if (!gpu) {
        fail_no_memory(error);
        return NULL;
    }
    size_t budget = settings->device_memory ? settings->device_memory : free_bytes / 10 * 8;
    *gpu = (struct cuda_backend){
        .backend = {.name = "cuda",
                    .lane_count = LANE_COUNT,
                    .batch_bytes = BATCH_BYTES,
                    .host_pool = pool_create(&pinned_memory, settings->host_memory),
                    .open_lane = lane_open,
                    .trim = trim,
                    .is_alive = is_alive,
                    .close = close_backend},
        .device_pool = pool_create(&device_memory, budget),
        .device_block_bytes = LESSER(DEVICE_BLOCK_BYTES, budget / 16),
        .multiprocessors = (unsigned)properties.multiProcessorCount,
        .shared_bytes = shared_bytes_of(&properties),
    };
    snprintf(gpu->backend.device, sizeof gpu->backend.device, "%.100s", properties.name);
    jpeg_open(gpu);
    if (gpu->backend.host_pool && gpu->device_pool)
        return &gpu->backend;
    close_backend(&gpu->backend);
    fail_no_memory(error);
    return NULL;
}
