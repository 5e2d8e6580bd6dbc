#include "cuda/backend.h"

#include <stdio.h>
#include <stdlib.h>

#include "cuda/jpeg.h"
#include "cuda/lane.h"

// Enough for one lane to upload, one to compute and others to write their replies.
enum { LANE_COUNT = 4, BATCH_BYTES = 32 << 20, DEVICE_BLOCK_BYTES = 16 << 20 };

// The runtime would give a thread that has chosen no device a context on device 0, which need not
// be ours. So any thread that merely allocates or frees uses the device that was opened first.
static int first_device = -1;
static _Thread_local bool has_device;

cudaError_t cuda_use_device(int device) {
    has_device = true;
    return cudaSetDevice(device);
}

static void use_any_device(void) {
    if (!has_device)
        cuda_use_device(first_device);
}

static void *allocated(cudaError_t status, void *const *data) {
    cudaGetLastError(); // Running out is the pool's to report, and must not fail the next launch.
    return status == cudaSuccess ? *data : NULL;
}

static void *acquire_pinned(size_t bytes) {
    void *data = NULL;
    use_any_device();
    return allocated(cudaHostAlloc(&data, bytes, cudaHostAllocPortable), &data);
}

static void *acquire_device(size_t bytes) {
    void *data = NULL;
    return allocated(cudaMalloc(&data, bytes), &data);
}

static void release_pinned(void *data) {
    use_any_device();
    cudaFreeHost(data);
}

static void release_device(void *data) {
    use_any_device();
    cudaFree(data);
}

static const struct memory_source pinned_memory = {"memory", acquire_pinned, release_pinned, true};
static const struct memory_source device_memory = {"GPU memory", acquire_device, release_device,
                                                   false};

static void trim(struct backend *backend) {
    if (((struct cuda_backend *)backend)->owns_host_pool)
        pool_trim(backend->host_pool);
    pool_trim(backend->device_pool);
}

static bool is_alive(struct backend *backend) {
    return !__atomic_load_n(&((struct cuda_backend *)backend)->is_dead, __ATOMIC_RELAXED);
}

static void close_backend(struct backend *backend) {
    jpeg_close((struct cuda_backend *)backend);
    if (((struct cuda_backend *)backend)->owns_host_pool)
        pool_destroy(backend->host_pool);
    pool_destroy(backend->device_pool);
    free(backend);
}

// Half of a multiprocessor's where that is plenty, less what kernels and the driver take for
// granted.
static size_t shared_bytes_of(const struct cudaDeviceProp *properties) {
    size_t half = properties->sharedMemPerMultiprocessor / 2;
    return (half >= 80 << 10 ? half : properties->sharedMemPerBlockOptin) - 3072;
}

unsigned cuda_device_count(void) {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess ? (unsigned)count : 0;
}

static bool find_device(int device, struct cudaDeviceProp *properties, size_t *free_bytes,
                        bool *absent, struct error *error) {
    int driver = 0, count = 0;
    size_t total_bytes;
    cudaDriverGetVersion(&driver);
    cudaError_t status = cudaGetDeviceCount(&count);
    *absent = !driver || status == cudaErrorNoDevice || status == cudaErrorStubLibrary;
    if (*absent)
        return FAIL(error, ERROR_BACKEND_FAILURE, "There is no NVIDIA %s.",
                    status == cudaErrorNoDevice ? "device" : "driver");
    if (status == cudaSuccess && device >= count)
        return FAIL(error, ERROR_BACKEND_FAILURE,
                    "There is no GPU %d: %d can be seen, counted from 0. Check --devices.", device,
                    count);
    if (status == cudaSuccess)
        status = cuda_use_device(device);
    // A waiting worker gives its core to the decoders, yet wakes sooner than from a sleep.
    if (status == cudaSuccess)
        status = cudaSetDeviceFlags(cudaDeviceScheduleYield);
    if (status == cudaSuccess)
        status = cudaGetDeviceProperties(properties, device);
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
    int device = (int)settings->device;
    if (!find_device(device, &properties, &free_bytes, absent, error))
        return NULL;
    first_device = first_device < 0 ? device : first_device;
    struct cuda_backend *gpu = malloc(sizeof *gpu);
    if (!gpu) {
        fail_no_memory(error);
        return NULL;
    }
    size_t budget = settings->device_memory ? settings->device_memory
                                            : free_bytes / 10 * 8 / GREATER(settings->sharers, 1);
    *gpu = (struct cuda_backend){
        .backend = {.name = "cuda",
                    .lane_count = LANE_COUNT,
                    .batch_bytes = BATCH_BYTES,
                    .host_pool = settings->host_pool
                                     ? settings->host_pool
                                     : pool_create(&pinned_memory, settings->host_memory),
                    .device_pool = pool_create(&device_memory, budget),
                    .brief_effort = 2e11,
                    .open_lane = lane_open,
                    .trim = trim,
                    .is_alive = is_alive,
                    .close = close_backend},
        .device = device,
        .owns_host_pool = !settings->host_pool,
        .device_block_bytes = LESSER(DEVICE_BLOCK_BYTES, budget / 16),
        .multiprocessors = (unsigned)properties.multiProcessorCount,
        .shared_bytes = shared_bytes_of(&properties),
        .overlaps_launches = cuda_kernel_generation() >= 90,
    };
    snprintf(gpu->backend.device, sizeof gpu->backend.device, "%.100s", properties.name);
    jpeg_open(gpu);
    if (gpu->backend.host_pool && gpu->backend.device_pool)
        return &gpu->backend;
    close_backend(&gpu->backend);
    fail_no_memory(error);
    return NULL;
}
