// A lane of the CUDA backend: one stream, and the memory of the work on it.
//
// Each backend function stages its tables, launches between lane_begin and lane_end, and then
// downloads and waits. A failure sticks in the lane's error, and the functions here then do
// nothing.
#ifndef PIXGAUGE_CUDA_LANE_H
#define PIXGAUGE_CUDA_LANE_H

#include <cuda_runtime_api.h>
#include <math.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "compute/backend.h"
#include "compute/rules/score.h"

// Kernels load whole vectors, so this much past the end of any allocation can be read.
enum { SLACK_BYTES = 128 };

struct cuda_backend {
    struct backend backend;
    int device;
    bool owns_host_pool;
    size_t device_block_bytes;
    unsigned multiprocessors;
    size_t shared_bytes;    // What a block of a search may use.
    bool overlaps_launches; // Whether a kernel can start early and wait for the one before it.
    struct jpeg_decoder *jpeg;
    bool is_dead; // Read and written atomically.
};

struct cuda_lane {
    struct lane lane;
    struct cuda_backend *gpu;
    cudaStream_t stream;
    cudaEvent_t alarm;      // To sleep on.
    size_t bytes_in_flight; // Of the large uploads since the last wait.
    struct arena device, pinned;
    struct staging *staging;

    // Lets a benchmark put its own events around the kernels. May be NULL.
    void (*probe)(void *context, cudaStream_t stream, bool begin);
    void *probe_context;
};

static inline struct cuda_lane *cuda_lane_of(struct lane *lane) {
    return (struct cuda_lane *)lane;
}

// Makes it the calling thread's device.
cudaError_t cuda_use_device(int device);

struct lane *lane_open(struct backend *backend, struct error *error);

// Whether the lane is still good after `status`.
bool lane_check(struct cuda_lane *lane, cudaError_t status);

void *lane_allocate(struct cuda_lane *lane, size_t bytes);
void *lane_allocate_zeroed(struct cuda_lane *lane, size_t bytes);

// Host memory that kernels write to directly, which spares few and small results a download.
void *lane_allocate_mapped(struct cuda_lane *lane, size_t bytes);

// Host memory to fill before the next lane_begin, which copies it to `*device`.
void *lane_stage(struct cuda_lane *lane, size_t bytes, void **device);

// A device copy of the bytes as they are now.
void *lane_copy(struct cuda_lane *lane, const void *host, size_t bytes);

bool lane_begin(struct cuda_lane *lane);
bool lane_end(struct cuda_lane *lane);

// A host copy, which is complete after lane_wait.
void *lane_download(struct cuda_lane *lane, const void *device, size_t bytes);
bool lane_wait(struct cuda_lane *lane);

// Lets a function that is called in a loop give back its scratch memory.
struct lane_mark {
    struct arena host, device, pinned;
    struct staging *staging;
    size_t staged;
};

struct lane_mark lane_take_mark(struct cuda_lane *lane);

// Ends what was allocated since the mark, unless the lane has failed. Call it after lane_wait.
bool lane_rewind(struct cuda_lane *lane, const struct lane_mark *mark);

// Allows the current device's kernels this much shared memory. Fails if it cannot run them.
cudaError_t cuda_prepare_kernels(size_t shared_bytes);

// The generation that the current device's kernels were compiled for, as in 90 for Hopper.
int cuda_kernel_generation(void);

bool cuda_extract(struct lane *lane, const struct extract_task *tasks, size_t count);
bool cuda_exclude(struct lane *lane, const struct exclude_task *tasks, size_t count);
bool cuda_halve(struct lane *lane, const struct halve_task *tasks, size_t count);
bool cuda_extremes(struct lane *lane, struct extremes_task *tasks, size_t count);
bool cuda_moments(struct lane *lane, struct moments_task *tasks, size_t count);
bool cuda_bins(struct lane *lane, struct bins_task *tasks, size_t count);
bool cuda_lines(struct lane *lane, struct lines_task *tasks, size_t count);
bool cuda_changes(struct lane *lane, struct changes_task *tasks, size_t count);
bool cuda_laplacians(struct lane *lane, struct moments_task *tasks, size_t count);
size_t cuda_lay_out(const struct pattern *source, void *bytes);
bool cuda_search(struct lane *lane, struct search_task *tasks, size_t count);
bool cuda_peaks(struct lane *lane, struct peaks_task *tasks, size_t count);
bool cuda_read(struct lane *lane, struct read_task *tasks, size_t count);
bool cuda_windows(struct lane *lane, struct window_task *tasks, size_t count);

#ifdef __cplusplus
}
#endif

#endif
