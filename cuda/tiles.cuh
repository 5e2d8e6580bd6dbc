// The frame of the reductions. Planes of any size are cut into tiles, and one launch has a block
// for each tile. A warp reads a span, which is an eighth of its tile, four vectors per lane at a
// time. With `Merging`, the last block of a plane to finish merges the tiles' results, in order.
#ifndef PIXGAUGE_CUDA_TILES_CUH
#define PIXGAUGE_CUDA_TILES_CUH

#include "cuda/device.cuh"

constexpr uint32_t STRIDE_BYTES = WARP * LOADS * 16, SMALLEST_TILE = WARPS * STRIDE_BYTES,
                   LARGEST_TILE = 16 * SMALLEST_TILE;

// Real sums depend on where tiles end, so theirs have one size, whatever else is in the batch.
constexpr size_t REAL_TILE_BYTES = LARGEST_TILE;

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

    void stage(cuda_lane *lane) {
        for (Table<Tile> &table : of) {
            table.sort_by([](const Tile &tile) { return tile.end - tile.start; });
            table.stage(lane);
        }
    }

    // Gives every multiprocessor several tiles, and more if the planes differ, to even out their
    // work.
    template <class Task>
    static size_t size_for(const cuda_lane *lane, const Task *tasks, size_t count,
                           size_t if_mixed = 4) {
        size_t bytes = 0, largest = 0;
        for (const Task *task = tasks; task < tasks + count; task++) {
            size_t own = (size_t)plane_size(&task->plane) * sample_traits[task->plane.type].size;
            bytes += own;
            largest = GREATER(largest, own);
        }
        size_t tiles = (bytes == count * largest ? 3 : if_mixed) * lane->gpu->multiprocessors;
        return LESSER(round_up(divide_up(bytes, tiles), SMALLEST_TILE), LARGEST_TILE);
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
    bool is_full; // Whether every lane has all its samples.

    // Where in the plane this lane's vector begins.
    __device__ uint32_t index_of(int vector) const {
        return start + (vector * WARP + lane_index()) * Vector<T>::SIZE;
    }

    __device__ static void prefetch_from(const void *samples, uint32_t from, uint32_t end) {
        uint32_t index = from + lane_index() * (SAMPLES / WARP);
        if (index < end)
            prefetch(static_cast<const T *>(samples) + index);
    }

    __device__ void load(const void *samples, const uint8_t *mask, uint32_t from, uint32_t end) {
        start = from;
        // With no branch between them, the four loads are in flight together.
        is_full = !mask && from + SAMPLES <= end;
        if (is_full) {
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
            vectors[vector].load_words_at(samples, index_of(vector), end);
#pragma unroll
        for (int vector = 0; vector < LOADS; vector++)
            vectors[vector].template select<true>(mask, index_of(vector), end);
    }
};

// A warp's share of a tile.
template <class T>
struct Span {
    static constexpr uint32_t STEP = Stride<T>::SAMPLES;
    uint32_t start, end;

    __device__ Span(const Tile &tile, uint32_t index) {
        uint32_t length = (tile.end - tile.start + WARPS * STEP - 1) / (WARPS * STEP) * STEP;
        start = tile.start + index * length;
        end = min(start + length, tile.end);
    }
};

// Calls `visit(stride)`, with all lanes of the warp, for each stride of its span in order.
template <class T, class Visit>
__device__ void scan_strides(const Tile &tile, Visit visit) {
    const Span<T> span(tile, warp_index());
#pragma unroll 1
    for (uint32_t start = span.start; start < span.end; start += span.STEP) {
        Stride<T> stride;
        stride.load(tile.samples, tile.mask, start, span.end);
        visit(stride);
    }
}

// Calls `visit(vector)` for each vector of this thread.
template <class T, class Visit>
__device__ void scan_vectors(const Tile &tile, Visit visit) {
    scan_strides<T>(tile, [&](const Stride<T> &stride) {
#pragma unroll
        for (const Vector<T> &vector : stride.vectors)
            visit(vector);
    });
}

// A copy of a result, made by calling `get(index, word)` for each of its words.
template <class Result, class Get>
__device__ Result copy_by_words(Result result, Get get) {
    uint32_t words[sizeof result / 4];
    memcpy(words, &result, sizeof result);
#pragma unroll
    for (size_t index = 0; index < sizeof result / 4; index++)
        words[index] = get(index, words[index]);
    memcpy(&result, words, sizeof result);
    return result;
}

// Merges the results of the first `count` lanes into lane 0's. The other lanes' must be empty.
template <class Result, class Merge>
__device__ Result merge_lanes(Result own, uint32_t count, Merge merge) {
#pragma unroll 1
    for (uint32_t apart = 1; apart < count; apart *= 2)
        own = merge(own, copy_by_words(own, [&](size_t, uint32_t word) {
                        return __shfl_xor_sync(ALL_LANES, word, apart);
                    }));
    return own;
}

// Merges the results of each warp's lane 0 into thread 0's.
template <class Result, class Merge>
__device__ Result merge_warps(Result own, Merge merge) {
    __shared__ Result warps[WARPS];
    if (lane_index() == 0)
        warps[warp_index()] = own;
    __syncthreads();
    return warp_index() ? own : merge_lanes(warps[lane_index() % WARPS], WARPS, merge);
}

// Reads what another block of this launch has written.
template <class Result>
__device__ Result load_published(const Result *address) {
    uint4 vectors[sizeof(Result) / 16];
    static_assert(sizeof vectors == sizeof(Result));
#pragma unroll
    for (size_t index = 0; index < COUNT_OF(vectors); index++)
        vectors[index] = __ldcg(reinterpret_cast<const uint4 *>(address) + index);
    Result result;
    memcpy(&result, vectors, sizeof result);
    return result;
}

template <class Result>
struct Merging {
    Result *partials;       // One per slot.
    Output<Result> results; // One per task.
    uint32_t *arrivals;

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

    // Merges the results of each warp's lane 0 into the plane's.
    template <class Merge>
    __device__ void finish(const Tile &tile, Result own, Merge merge) const {
        own = merge_warps(own, merge);
        if (tile.slot_count > 1) {
            if (!arrive(tile, own))
                return;
            own = {};
            for (uint32_t index = threadIdx.x; index < tile.slot_count; index += THREADS)
                own = merge(own, load_published(&partials[tile.first_slot + index]));
            own = merge_lanes(own, min(tile.slot_count, WARP), merge);
            if (tile.slot_count > WARP)
                own = merge_warps(own, merge);
        }
        if (threadIdx.x == 0)
            results[tile.task] = own;
    }
};

// Runs the kernel that `kernel_for(T{})` gives on each type's tiles, and fills in the tasks'
// results.
template <class Job, class Task, class KernelFor>
bool reduce_tiles(cuda_lane *lane, Tiles &tiles, Table<Job> &jobs, Task *tasks, size_t count,
                  KernelFor kernel_for) {
    using Result = decltype(tasks->result);
    tiles.stage(lane);
    jobs.stage(lane);
    Merging<Result> merging = {
        allocate<Result>(lane, tiles.slots), {lane, count}, allocate_zeroed<uint32_t>(lane, count)};
    if (!lane_begin(lane))
        return false;
    tiles.each([&](auto zero, const Table<Tile> &table) {
        kernel_for(zero)<<<table.size(), THREADS, 0, lane->stream>>>(table.device, jobs.device,
                                                                     merging);
    });
    lane_end(lane);
    const Result *results = merging.results.fetch(lane);
    if (!lane_wait(lane))
        return false;
    for (size_t index = 0; index < count; index++)
        tasks[index].result = results[index];
    return true;
}

#endif
