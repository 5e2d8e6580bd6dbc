#include "cuda/lane.h"

#include <stdlib.h>

#include "cuda/jpeg.h"

enum { HOST_BLOCK_BYTES = 64 << 10, PINNED_BLOCK_BYTES = 1 << 20, STAGING_BYTES = 256 << 10 };

enum { SLEEPING_BYTES = 3 << 20 };

// A transfer of its own costs about as much as copying this many bytes.
enum { TRANSFER_BYTES = 16 << 10 };

// Small uploads are gathered in these and cross the bus together.
struct staging {
    struct staging *previous;
    uint8_t *host, *device;
    size_t capacity, used, sent;
};

bool lane_check(struct cuda_lane *lane, cudaError_t status) {
    if (status == cudaSuccess)
        return !lane->lane.error.code;
    // An error that synchronising reports again has ruined the context, for every lane.
    cudaGetLastError();
    if (cudaStreamSynchronize(lane->stream) != cudaSuccess)
        __atomic_store_n(&lane->gpu->is_dead, true, __ATOMIC_RELAXED);
    return FAIL(&lane->lane.error, ERROR_BACKEND_FAILURE, "The GPU failed: %s (%s).",
                cudaGetErrorString(status), cudaGetErrorName(status));
}

void *lane_allocate(struct cuda_lane *lane, size_t bytes) {
    // In multiples of 128, so that a warp's 16-byte loads cover whole cache lines.
    size_t padded = round_up(bytes + SLACK_BYTES, 128);
    return lane->lane.error.code ? NULL : arena_allocate(&lane->device, padded);
}

void *lane_allocate_zeroed(struct cuda_lane *lane, size_t bytes) {
    void *device = NULL;
    if (bytes < POOL_SMALL_BYTES) {
        void *host = lane_stage(lane, bytes, &device);
        return host && memset(host, 0, bytes) ? device : NULL;
    }
    device = lane_allocate(lane, bytes);
    return device && lane_check(lane, cudaMemsetAsync(device, 0, bytes, lane->stream)) ? device
                                                                                       : NULL;
}

void *lane_allocate_mapped(struct cuda_lane *lane, size_t bytes) {
    return lane->lane.error.code ? NULL : arena_allocate(&lane->pinned, bytes);
}

void *lane_stage(struct cuda_lane *lane, size_t bytes, void **device) {
    struct staging *block = lane->staging;
    bytes = round_up(GREATER(bytes, 1), 128);
    if (!block || block->used + bytes > block->capacity) {
        size_t capacity = GREATER(bytes, STAGING_BYTES);
        if (!(block = ARENA_NEW(&lane->pinned, struct staging, 1)))
            return NULL;
        *block = (struct staging){lane->staging, arena_allocate(&lane->pinned, capacity),
                                  lane_allocate(lane, capacity), .capacity = capacity};
        lane->staging = block;
    }
    if (lane->lane.error.code)
        return NULL;
    *device = block->device + block->used;
    block->used += bytes;
    return block->host + block->used - bytes;
}

void *lane_copy(struct cuda_lane *lane, const void *host, size_t bytes) {
    void *device = NULL, *staged = lane_stage(lane, bytes, &device);
    if (staged && bytes)
        memcpy(staged, host, bytes);
    return device;
}

bool lane_begin(struct cuda_lane *lane) {
    for (struct staging *block = lane->staging; block; block = block->previous) {
        if (block->sent < block->used && !lane->lane.error.code)
            lane_check(lane, cudaMemcpyAsync(block->device + block->sent, block->host + block->sent,
                                             block->used - block->sent, cudaMemcpyHostToDevice,
                                             lane->stream));
        block->sent = block->used;
    }
    if (lane->staging)
        lane->staging->previous = NULL;
    if (lane->probe && !lane->lane.error.code)
        lane->probe(lane->probe_context, lane->stream, true);
    return !lane->lane.error.code;
}

bool lane_end(struct cuda_lane *lane) {
    if (lane->probe)
        lane->probe(lane->probe_context, lane->stream, false);
    return lane_check(lane, cudaGetLastError());
}

void *lane_download(struct cuda_lane *lane, const void *device, size_t bytes) {
    void *host = lane_allocate_mapped(lane, bytes);
    if (host && bytes)
        lane_check(lane,
                   cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, lane->stream));
    return host;
}

// Polling answers soonest, but during a long upload the core is better spent on the next ones.
bool lane_wait(struct cuda_lane *lane) {
    if (lane->bytes_in_flight >= SLEEPING_BYTES &&
        lane_check(lane, cudaEventRecord(lane->alarm, lane->stream)))
        lane_check(lane, cudaEventSynchronize(lane->alarm));
    lane->bytes_in_flight = 0;
    return lane_check(lane, cudaStreamSynchronize(lane->stream));
}

struct lane_mark lane_take_mark(struct cuda_lane *lane) {
    return (struct lane_mark){lane->lane.host, lane->device, lane->pinned, lane->staging,
                              lane->staging ? lane->staging->used : 0};
}

bool lane_rewind(struct cuda_lane *lane, const struct lane_mark *mark) {
    if (lane->lane.error.code)
        return false;
    arena_rewind(&lane->lane.host, &mark->host);
    arena_rewind(&lane->device, &mark->device);
    arena_rewind(&lane->pinned, &mark->pinned);
    lane->staging = mark->staging;
    if (lane->staging) {
        lane->staging->used = mark->staged;
        lane->staging->sent = LESSER(lane->staging->sent, mark->staged);
    }
    return true;
}

static void *allocate(struct lane *lane, size_t bytes) {
    return lane_allocate(cuda_lane_of(lane), bytes);
}

// The host pool's small blocks are not pinned, but a small image may be part of a large body.
static bool is_worth_a_transfer(const void *host, size_t bytes) {
    struct cudaPointerAttributes memory;
    return bytes >= POOL_SMALL_BYTES ||
           (bytes >= TRANSFER_BYTES && cudaPointerGetAttributes(&memory, host) == cudaSuccess &&
            memory.type == cudaMemoryTypeHost);
}

static const void *upload(struct lane *base, const void *host, size_t bytes) {
    struct cuda_lane *lane = cuda_lane_of(base);
    if (!is_worth_a_transfer(host, bytes))
        return lane_copy(lane, host, bytes);
    void *device = lane_allocate(lane, bytes);
    lane->bytes_in_flight += bytes;
    return device && lane_check(lane, cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice,
                                                      lane->stream))
               ? device
               : NULL;
}

static bool place(struct lane *base, void *device, const void *host, size_t bytes) {
    struct cuda_lane *lane = cuda_lane_of(base);
    lane_check(lane, cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, lane->stream));
    return lane_wait(lane);
}

// Blocks of a preferred stream's kernels start before those of other kernels that still wait.
static bool prefer(struct lane *base) {
    struct cuda_lane *lane = cuda_lane_of(base);
    int lowest = 0, highest = 0;
    cudaStream_t stream = NULL;
    if (!lane_check(lane, cudaDeviceGetStreamPriorityRange(&lowest, &highest)) ||
        !lane_check(lane, cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, highest)))
        return false;
    cudaStreamDestroy(lane->stream);
    lane->stream = stream;
    return true;
}

static bool finish(struct lane *lane) {
    return lane_wait(cuda_lane_of(lane));
}

static void reset(struct lane *base) {
    struct cuda_lane *lane = cuda_lane_of(base);
    lane_wait(lane);
    arena_clear(&lane->device);
    arena_clear(&lane->pinned);
    arena_clear(&base->host);
    lane->staging = NULL;
    base->error.code = ERROR_NONE;
}

static void close_lane(struct lane *lane) {
    reset(lane);
    cudaStreamDestroy(cuda_lane_of(lane)->stream);
    cudaEventDestroy(cuda_lane_of(lane)->alarm);
    free(lane);
}

static const struct lane_functions functions = {
    .allocate = allocate,
    .upload = upload,
    .place = place,
    .lay_out = cuda_lay_out,
    .jpegs = cuda_jpegs,
    .extract = cuda_extract,
    .exclude = cuda_exclude,
    .halve = cuda_halve,
    .extremes = cuda_extremes,
    .moments = cuda_moments,
    .bins = cuda_bins,
    .lines = cuda_lines,
    .changes = cuda_changes,
    .laplacians = cuda_laplacians,
    .search = cuda_search,
    .peaks = cuda_peaks,
    .windows = cuda_windows,
    .read = cuda_read,
    .prefer = prefer,
    .finish = finish,
    .reset = reset,
    .close = close_lane,
};

struct lane *lane_open(struct backend *backend, struct error *error) {
    struct cuda_backend *gpu = (struct cuda_backend *)backend;
    struct cuda_lane *lane = malloc(sizeof *lane);
    if (!lane) {
        fail_no_memory(error);
        return NULL;
    }
    struct error *own = &lane->lane.error;
    *lane = (struct cuda_lane){
        .lane.call = &functions,
        .lane.host = {backend->host_pool, own, .block_bytes = HOST_BLOCK_BYTES},
        .lane.plane_alignment = 16,
        .gpu = gpu,
        .device = {backend->device_pool, own, .block_bytes = gpu->device_block_bytes},
        .pinned = {backend->host_pool, own, .block_bytes = PINNED_BLOCK_BYTES},
    };
    if (lane_check(lane, cuda_use_device(gpu->device)) &&
        lane_check(lane, cudaStreamCreateWithFlags(&lane->stream, cudaStreamNonBlocking)) &&
        lane_check(lane, cudaEventCreateWithFlags(&lane->alarm,
                                                  cudaEventBlockingSync | cudaEventDisableTiming)))
        return &lane->lane;
    if (lane->stream)
        cudaStreamDestroy(lane->stream);
    *error = *own;
    free(lane);
    return NULL;
}
