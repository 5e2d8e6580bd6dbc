// Minimum and maximum with their counts, in one pass; then their locations, in row order.
//
// A warp counts samples only in the strides that reach its extremes so far, and leaves its result.
// The block that merges a plane also sums, for each tile, the extremes in the tiles before it. That
// tells the second kernel where each warp's locations go, so only warps that hold wanted ones read
// their samples again.
#include <cub/block/block_scan.cuh>

#include "cuda/byte_counts.cuh"
#include "cuda/tiles.cuh"

namespace {

struct Job {
    uint32_t wanted;
    uint32_t first_location; // In the output: the minima's, and then the maxima's.
    uint32_t first_count;    // In the value counts, if there are any.
};

// For the minimum and the maximum: how many more locations are wanted when a tile begins, or 0 if
// it has none of them.
struct Quota {
    uint32_t left[2];
};

struct Buffers {
    const Job *jobs;
    Merging<extremes> merging;
    extremes *wholes, *warps; // The results again, for the device; and those of each warp.
    Quota *quotas;
    uint32_t *locations, *value_counts;
};

// A bit for each sample that equals `target`.
template <class T>
__device__ uint32_t find_equal(const Vector<T> &vector, Value<T> target) {
    uint32_t bits = 0;
    if constexpr (sizeof(T) == 1) {
#pragma unroll
        for (int word = 0; word < 4; word++)
            bits |= bits_of_flags(equal_flags(vector.words[word], (uint8_t)target * 0x01010101U))
                    << 4 * word;
    } else {
#pragma unroll
        for (int index = 0; index < Vector<T>::SIZE; index++)
            bits |= vector[index] == target ? 1U << index : 0;
    }
    return bits & vector.selected;
}

template <class T>
__device__ uint32_t count_equal(const Stride<T> &stride, Value<T> target) {
    uint32_t count = 0;
#pragma unroll
    for (const Vector<T> &vector : stride.vectors) {
        if (!vector.is_packed()) {
            count += __popc(find_equal(vector, target));
            continue;
        }
        uint32_t flags = 0;
#pragma unroll
        for (uint32_t word : vector.words)
            flags = flags >> 1 | equal_flags(word, (uint8_t)target * 0x01010101U);
        count += __popc(flags);
    }
    return count;
}

template <class T>
struct WarpExtremes {
    Value<T> low = highest<T>, high = lowest<T>; // The same in every lane.
    uint32_t count = 0, low_count = 0, high_count = 0;

    __device__ void add(const Stride<T> &stride) {
        Value<T> least = highest<T>, greatest = lowest<T>;
        ByteRange bytes;
#pragma unroll
        for (const Vector<T> &vector : stride.vectors) {
            if (vector.is_packed()) {
                count += 16;
#pragma unroll
                for (uint32_t word : vector.words)
                    bytes.add(word ^ BYTE_BIAS<T>);
            } else {
                vector.each_unpacked([&](Value<T> value, int) {
                    count++;
                    least = min(least, value);
                    greatest = max(greatest, value);
                });
            }
        }
        if constexpr (sizeof(T) == 1) {
            least = min(least, bytes.least() + lowest<T>);
            greatest = max(greatest, bytes.greatest() + lowest<T>);
        }
        if (__any_sync(ALL_LANES, least < low))
            low = warp_min(least), low_count = 0;
        if (__any_sync(ALL_LANES, greatest > high))
            high = warp_max(greatest), high_count = 0;
        if (least == low)
            low_count += count_equal(stride, low);
        if (greatest == high)
            high_count += count_equal(stride, high);
    }

    __device__ extremes result() const {
        return {(double)low, (double)high, warp_sum(count), warp_sum(low_count),
                warp_sum(high_count)};
    }
};

__device__ uint32_t count_at(const extremes &part, const extremes &whole, int side) {
    if (side)
        return part.max == whole.max ? part.max_count : 0;
    return part.min == whole.min ? part.min_count : 0;
}

__device__ void merge_plane(const Tile &tile, const Buffers &buffers) {
    using Scan = cub::BlockScan<uint64_t, THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage storage;
    __shared__ extremes whole;
    const extremes *partials = buffers.merging.partials + tile.first_slot;
    uint32_t wanted = buffers.jobs[tile.task].wanted;
    uint32_t share = (tile.slot_count + THREADS - 1) / THREADS;
    uint32_t start = threadIdx.x * share, end = min(start + share, tile.slot_count);

    extremes own = {};
    for (uint32_t index = start; index < end; index++)
        own = extremes_merge(own, load_published(partials + index));
    extremes merged =
        block_reduce(own, [](extremes a, extremes b) { return extremes_merge(a, b); });
    if (threadIdx.x == 0)
        buffers.merging.results[tile.task] = buffers.wholes[tile.task] = whole = merged;
    __syncthreads();

    uint64_t before;
    Scan(storage).ExclusiveSum((uint64_t)count_at(own, whole, 1) << 32 | count_at(own, whole, 0),
                               before);
    for (uint32_t index = start; index < end; index++) {
        extremes part = share == 1 ? own : load_published(partials + index);
        Quota quota;
        for (int side = 0; side < 2; side++) {
            uint32_t count = count_at(part, whole, side), seen = (uint32_t)(before >> 32 * side);
            quota.left[side] = count && seen < wanted ? wanted - seen : 0;
            before += (uint64_t)count << 32 * side;
        }
        buffers.quotas[tile.first_slot + index] = quota;
    }
}

template <class T, bool COUNT_VALUES>
__global__ void __launch_bounds__(THREADS, 4) find_extremes(const Tile *tiles, Buffers buffers) {
    __shared__ std::conditional_t<COUNT_VALUES, ByteCounts, char> values;
    __shared__ extremes warps[WARPS];
    const Tile tile = tiles[blockIdx.x];
    if constexpr (COUNT_VALUES)
        values.clear();

    WarpExtremes<T> running;
    scan_while<T>(tile, [&](const Stride<T> &stride) {
        if constexpr (COUNT_VALUES) {
#pragma unroll
            for (const Vector<T> &vector : stride.vectors)
                values.add(vector);
        }
        running.add(stride);
        return true;
    });
    extremes own = running.result();
    if (lane_index() == 0)
        buffers.warps[tile.slot * WARPS + warp_index()] = warps[warp_index()] = own;
    if constexpr (COUNT_VALUES)
        values.flush(buffers.value_counts + buffers.jobs[tile.task].first_count);
    __syncthreads();
    for (uint32_t warp = 1; threadIdx.x == 0 && warp < WARPS; warp++)
        own = extremes_merge(own, warps[warp]);

    if (tile.slot_count > 1) {
        if (buffers.merging.arrive(tile, own))
            merge_plane(tile, buffers);
    } else if (threadIdx.x == 0) {
        uint32_t wanted = own.count ? buffers.jobs[tile.task].wanted : 0;
        buffers.merging.results[tile.task] = buffers.wholes[tile.task] = own;
        buffers.quotas[tile.slot] = {{wanted, wanted}};
    }
}

// Lists up to `room` of the samples that equal `target`, and returns how many.
template <class T>
__device__ uint32_t list_matches(const Stride<T> &stride, Value<T> target, uint32_t *locations,
                                 uint32_t room) {
    // Sixteen bits hold one vector's count for the whole warp, so one scan serves all four.
    uint32_t bits[LOADS];
    uint64_t counts = 0;
#pragma unroll
    for (int vector = 0; vector < LOADS; vector++) {
        bits[vector] = find_equal(stride.vectors[vector], target);
        counts |= (uint64_t)__popc(bits[vector]) << 16 * vector;
    }
    if (!__any_sync(ALL_LANES, counts != 0))
        return 0;
    uint64_t through = counts;
#pragma unroll
    for (uint32_t distance = 1; distance < WARP; distance *= 2) {
        uint64_t earlier = __shfl_up_sync(ALL_LANES, through, distance);
        through += lane_index() >= distance ? earlier : 0;
    }
    uint64_t totals = __shfl_sync(ALL_LANES, through, WARP - 1) * 0x0001000100010001;
    uint64_t places = through - counts + (totals << 16);
#pragma unroll
    for (int vector = 0; vector < LOADS; vector++) {
        uint32_t place = (uint16_t)(places >> 16 * vector);
        for (uint32_t left = bits[vector]; left && place < room; left &= left - 1)
            locations[place++] = stride.index_of(vector) + __ffs(left) - 1;
    }
    return min((uint32_t)(totals >> 48), room);
}

template <class T>
__global__ void __launch_bounds__(THREADS) locate_extremes(const Tile *tiles, Buffers buffers) {
    const Tile tile = tiles[blockIdx.x];
    const Quota quota = buffers.quotas[tile.slot];
    if (!quota.left[0] && !quota.left[1])
        return;
    const Job job = buffers.jobs[tile.task];
    const extremes whole = buffers.wholes[tile.task];
    const extremes other = buffers.warps[tile.slot * WARPS + lane_index() % WARPS];

    uint32_t *next[2], room[2];
#pragma unroll
    for (int side = 0; side < 2; side++) {
        uint32_t count = count_at(other, whole, side);
        uint32_t before = min(warp_sum(lane_index() < warp_index() ? count : 0), quota.left[side]);
        room[side] = min(__shfl_sync(ALL_LANES, count, warp_index()), quota.left[side] - before);
        next[side] = buffers.locations + job.first_location + (side + 1) * job.wanted -
                     quota.left[side] + before;
    }
    if (!room[0] && !room[1])
        return;
    scan_while<T>(tile, [&](const Stride<T> &stride) {
#pragma unroll
        for (int side = 0; side < 2; side++) {
            if (!room[side])
                continue;
            Value<T> target = (Value<T>)(side ? whole.max : whole.min);
            uint32_t listed = list_matches(stride, target, next[side], room[side]);
            next[side] += listed;
            room[side] -= listed;
        }
        return room[0] || room[1];
    });
}

} // namespace

bool cuda_extremes(lane *base, extremes_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    size_t tile_bytes = Tiles::size_for(lane, tasks, count, 128 << 10), locations = 0, counts = 0;
    Table<Job> jobs;
    Tiles plain, counting;
    for (size_t index = 0; index < count; index++) {
        const extremes_task &task = tasks[index];
        jobs.add(lane, {task.wanted, (uint32_t)locations, (uint32_t)counts});
        locations += 2 * (size_t)task.wanted;
        counts += task.count_values ? 256 : 0;
        (task.count_values ? counting : plain).add(lane, task.plane, index, tile_bytes);
        plain.slots = counting.slots = GREATER(plain.slots, counting.slots);
    }
    if (locations > UINT32_MAX)
        return FAIL(&base->error, ERROR_TOO_LARGE, "These are too many locations for one batch.");
    jobs.stage(lane);
    plain.stage(lane);
    counting.stage(lane);
    Buffers buffers = {jobs.device,
                       Merging<extremes>::create(lane, plain, count),
                       allocate<extremes>(lane, count),
                       allocate<extremes>(lane, plain.slots * WARPS),
                       allocate<Quota>(lane, plain.slots),
                       allocate<uint32_t>(lane, locations),
                       allocate_zeroed<uint32_t>(lane, counts)};
    if (!lane_begin(lane))
        return false;
    for (Tiles *tiles : {&plain, &counting}) {
        tiles->each([&](auto zero, const Table<Tile> &table) {
            using T = decltype(zero);
            auto find =
                tiles == &plain ? find_extremes<T, false> : find_extremes<T, sizeof(T) == 1>;
            find<<<table.size(), THREADS, 0, lane->stream>>>(table.device, buffers);
            if (locations)
                locate_extremes<T>
                    <<<table.size(), THREADS, 0, lane->stream>>>(table.device, buffers);
        });
    }
    lane_end(lane);
    const uint32_t *indexes = download(lane, buffers.locations, locations);
    const uint32_t *value_counts = download(lane, buffers.value_counts, counts);
    if (!buffers.merging.deliver(lane, tasks, count))
        return false;
    for (size_t index = 0; index < count; index++) {
        extremes_task &task = tasks[index];
        task.result = task.result.count ? task.result : extremes{};
        task.min_at = indexes + jobs[index].first_location;
        task.max_at = task.min_at + task.wanted;
        task.value_counts = task.count_values ? value_counts + jobs[index].first_count : nullptr;
    }
    return true;
}
