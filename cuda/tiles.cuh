// The frame of the reductions. Planes of any size are cut into tiles, and one launch has a block
// for each tile. A warp reads a contiguous eighth of its tile, four vectors per lane at a time. The
// last block of a plane to finish merges the tiles' results, in order, so there is no second
// launch.
#ifndef PIXGAUGE_CUDA_TILES_CUH
#define PIXGAUGE_CUDA_TILES_CUH

#include <cub/block/block_reduce.cuh>

#include "cuda/device.cuh"

constexpr uint32_t LOADS = 4, STRIDE_BYTES = WARP * LOADS * 16,
                   SMALLEST_TILE = WARPS * STRIDE_BYTES;

// Real sums depend on where tiles end, so theirs have one size, whatever else is in the batch.
constexpr size_t REAL_TILE_BYTES = 128 << 10;

struct alignas(16) Tile {
    const void *samples;
    const uint8_t *mask;
    uint32_t start, end; // In the plane.
    uint32_t task;
    uint32_t slot, first_slot, slot_count; // Among the partial results: its own and its plane's.
    uint32_t window;                       // For histograms with more bins than a block holds.
};

struct Tiles : TypedTables<Tile> {
    uint32_t slots = 0;

    // Small enough to give every multiprocessor several tiles, and no larger than `most`.
    template <class Task>
    static size_t size_for(const cuda_lane *lane, const Task *tasks, size_t count, size_t most) {
        size_t bytes = 0;
        for (const Task *task = tasks; task < tasks + count; task++)
            bytes += (size_t)plane_size(&task->plane) * sample_traits[task->plane.type].size;
        return LESSER(round_up(divide_up(bytes, 4 * lane->gpu->multiprocessors), SMALLEST_TILE),
                      most);
    }

    void add(cuda_lane *lane, const plane &source, size_t task, size_t tile_bytes,
             uint32_t window = 0) {
        uint32_t size = plane_size(&source);
        uint32_t length = (uint32_t)(tile_bytes / sample_traits[source.type].size);
        uint32_t first = slots, count = (uint32_t)divide_up(size, length);
        for (uint32_t start = 0; start < size; start += length)
            of[source.type].add(lane,
                                {source.samples, source.mask, start, LESSER(start + length, size),
                                 (uint32_t)task, slots++, first, count, window});
    }
};

// What one warp has loaded in one step.
template <class T>
struct Stride {
    static constexpr uint32_t SAMPLES = STRIDE_BYTES / sizeof(T);

    Vector<T> vectors[LOADS];
    uint32_t start;

    // Where in the plane this lane's vector begins.
    __device__ uint32_t index_of(int vector) const {
        return start + (vector * WARP + lane_index()) * Vector<T>::SIZE;
    }

    __device__ void load(const void *samples, const uint8_t *mask, uint32_t from, uint32_t end) {
        start = from;
        // With no branch between them, the four loads are in flight together.
        if (!mask && from + SAMPLES <= end) {
#pragma unroll
            for (int vector = 0; vector < LOADS; vector++) {
                const T *first = static_cast<const T *>(samples) + index_of(vector);
                uint4 four = __ldg(reinterpret_cast<const uint4 *>(first));
                vectors[vector] = {{four.x, four.y, four.z, four.w}, Vector<T>::FULL};
            }
            return;
        }
#pragma unroll
        for (int vector = 0; vector < LOADS; vector++)
            vectors[vector].template load<true>(samples, mask, index_of(vector), end);
    }
};

// Calls `visit(stride)`, with all lanes of the warp, for its share of the tile in order, until that
// returns false.
template <class T, class Visit>
__device__ void scan_while(const Tile &tile, Visit visit) {
    constexpr uint32_t STEP = Stride<T>::SAMPLES;
    uint32_t share = (tile.end - tile.start + WARPS * STEP - 1) / (WARPS * STEP) * STEP;
    uint32_t start = tile.start + warp_index() * share, end = min(start + share, tile.end);
#pragma unroll 1
    for (; start < end; start += STEP) {
        Stride<T> stride;
        stride.load(tile.samples, tile.mask, start, end);
        if (!visit(stride))
            return;
    }
}

// Calls `visit(vector)` for each vector of this thread.
template <class T, class Visit>
__device__ void scan_vectors(const Tile &tile, Visit visit) {
    scan_while<T>(tile, [&](const Stride<T> &stride) {
#pragma unroll
        for (const Vector<T> &vector : stride.vectors)
            visit(vector);
        return true;
    });
}

// The result is thread 0's.
template <class Result, class Merge>
__device__ Result block_reduce(Result own, Merge merge) {
    using Reduce = cub::BlockReduce<Result, THREADS>;
    __shared__ typename Reduce::TempStorage storage;
    Result merged = Reduce(storage).Reduce(own, merge);
    __syncthreads();
    return merged;
}

// Reads what another block of this launch has written.
template <class Result>
__device__ Result load_published(const Result *address) {
    static_assert(sizeof(Result) % 8 == 0);
    unsigned long long words[sizeof(Result) / 8];
#pragma unroll
    for (size_t index = 0; index < sizeof(Result) / 8; index++)
        words[index] = __ldcg(reinterpret_cast<const unsigned long long *>(address) + index);
    Result result;
    memcpy(&result, words, sizeof result);
    return result;
}

template <class Result>
struct Merging {
    Result *partials; // One per slot.
    Result *results;  // One per task, in host memory.
    uint32_t *arrivals;

    static Merging create(cuda_lane *lane, const Tiles &tiles, size_t task_count) {
        return {allocate<Result>(lane, tiles.slots), allocate_mapped<Result>(lane, task_count),
                allocate_zeroed<uint32_t>(lane, task_count)};
    }

    // Takes thread 0's result for the tile. True in the block that arrives last of its plane's.
    __device__ bool arrive(const Tile &tile, const Result &own) const {
        bool is_last = false;
        if (threadIdx.x == 0) {
            partials[tile.slot] = own;
            __threadfence();
            is_last = atomicAdd(&arrivals[tile.task], 1) == tile.slot_count - 1;
            __threadfence();
        }
        return __syncthreads_or(is_last);
    }

    // Merges every thread's result into the plane's.
    template <class Merge>
    __device__ void finish(const Tile &tile, Result own, Merge merge) const {
        own = block_reduce(own, merge);
        if (tile.slot_count > 1) {
            if (!arrive(tile, own))
                return;
            own = {};
            for (uint32_t index = threadIdx.x; index < tile.slot_count; index += THREADS)
                own = merge(own, load_published(&partials[tile.first_slot + index]));
            own = block_reduce(own, merge);
        }
        if (threadIdx.x == 0)
            results[tile.task] = own;
    }

    // Waits for the results, and copies them into the tasks.
    template <class Task>
    bool deliver(cuda_lane *lane, Task *tasks, size_t count) const {
        if (!lane_wait(lane))
            return false;
        for (size_t index = 0; index < count; index++)
            tasks[index].result = results[index];
        return true;
    }
};

#endif
