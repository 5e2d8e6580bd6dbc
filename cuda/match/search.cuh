// Template search, for the functions that are built on it.
#ifndef PIXGAUGE_CUDA_MATCH_SEARCH_CUH
#define PIXGAUGE_CUDA_MATCH_SEARCH_CUH

#include "cuda/device.cuh"

inline size_t map_size(const search_task &task) {
    return (size_t)task.positions.width * task.positions.height;
}

struct MapRequest {
    double *scores;   // On the device, or null for no map.
    double threshold; // A score that does not reach this may be replaced by a worse one.
    rectangle reach;  // Starts empty, and grows to hold every tile that does.
};

// Finds each task's best hit. `maps` has an entry for each task, or is null.
bool search_into(cuda_lane *lane, search_task *tasks, size_t count, MapRequest *maps);

// The last of these rows, which are in order, that begins at or before this block.
template <class Row>
__device__ const Row *find_by_block(const Row *rows, uint32_t count) {
    for (; count > 1; count -= count / 2)
        rows += rows[count / 2].first_block <= blockIdx.x ? count / 2 : 0;
    return rows;
}

// In one piece, as it crosses the bus.
__device__ inline void store_hit(hit *address, hit value) {
    uint4 words;
    memcpy(&words, &value, sizeof words);
    *reinterpret_cast<uint4 *>(address) = words;
}

#endif
