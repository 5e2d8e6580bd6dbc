// Minimum and maximum with their counts, in one pass; then their locations, in row order.
//
// The first kernel leaves a summary of each tile, with the strides that hold its extremes, and each
// plane's extremes. In the second, a block whose tile holds an extreme counts those before it from
// the summaries. That tells it where its locations go, and only if they are wanted does it read
// those strides again. A plane of one tile needs no second kernel.
#include "cuda/byte_counts.cuh"
#include "cuda/listing.cuh"

namespace {

enum Side { LOW, HIGH, SIDES };

struct Job {
    uint32_t wanted;
    uint32_t first_location; // In the output: the minima's, and then the maxima's.
    uint32_t first_count;    // In the value counts, if there are any.
};

template <class T>
struct alignas(16) Summary {
    Value<T> value[SIDES] = {highest<T>, lowest<T>};
    uint32_t count[SIDES] = {}, samples = 0;
    uint16_t strides[SIDES] = {}; // In a span: a bit for each that holds the extreme.
    static_assert(LARGEST_TILE <= 16 * SMALLEST_TILE);

    __device__ void add(const Summary &other) {
        Value<T> merged[SIDES] = {min(value[LOW], other.value[LOW]),
                                  max(value[HIGH], other.value[HIGH])};
#pragma unroll
        for (int side = 0; side < SIDES; side++) {
            count[side] = count_at(side, merged[side]) + other.count_at(side, merged[side]);
            value[side] = merged[side];
        }
        samples += other.samples;
    }

    __device__ Summary of_warp() const {
        Value<T> low = warp_min(value[LOW]), high = warp_max(value[HIGH]);
        return {{low, high},
                {warp_sum(count_at(LOW, low)), warp_sum(count_at(HIGH, high))},
                warp_sum(samples),
                {strides[LOW], strides[HIGH]}};
    }

    __device__ uint32_t count_at(int side, Value<T> extreme) const {
        return value[side] == extreme ? count[side] : 0;
    }

    // Of a span: its strides that hold the tile's minimum, and 16 bits higher, its maximum.
    __device__ uint32_t marks(const Summary &tile) const {
        return (value[LOW] == tile.value[LOW] ? strides[LOW] : 0) |
               (value[HIGH] == tile.value[HIGH] ? (uint32_t)strides[HIGH] << 16 : 0);
    }

    __device__ extremes result() const {
        return {(double)value[LOW], (double)value[HIGH], samples, count[LOW], count[HIGH]};
    }

    // The further out a value lies, the higher its key.
    __device__ unsigned long long key(int side) const {
        uint64_t ascending = sample_key(type_of<T>, (double)value[side]);
        return side == LOW ? ~ascending : ascending;
    }
};

using AnySummary = Summary<double>;

struct Buffers {
    const Job *jobs;
    AnySummary *tile_summaries;
    uint32_t *span_marks;     // For each span of each tile.
    unsigned long long *keys; // Of each plane's two extremes.
    Output<extremes> results;
    Output<uint32_t> locations;
    uint32_t *value_counts;

    template <class T>
    __device__ Summary<T> &of_tile(uint32_t slot) const {
        return *reinterpret_cast<Summary<T> *>(tile_summaries + slot);
    }
};

// A lane's samples of one stride, of any kind.
template <class T>
struct AnySamples {
    const Stride<T> &stride;
    Value<T> value[SIDES] = {highest<T>, lowest<T>};
    uint32_t size = 0;

    __device__ AnySamples(const Stride<T> &loaded) : stride(loaded) {
        ByteRange bytes;
#pragma unroll
        for (const Vector<T> &vector : stride.vectors) {
            if constexpr (sizeof(T) == 1) {
                size += __popc(vector.selected);
                vector.each_word([&](int index, uint32_t keep) {
                    bytes.add(vector.words[index] ^ BYTE_BIAS<T>, keep);
                });
            } else {
                vector.each([&](Value<T> sample, int) {
                    size++;
                    value[LOW] = min(value[LOW], sample);
                    value[HIGH] = max(value[HIGH], sample);
                });
            }
        }
        if constexpr (sizeof(T) == 1) {
            value[LOW] = min(value[LOW], bytes.least() + lowest<T>);
            value[HIGH] = max(value[HIGH], bytes.greatest() + lowest<T>);
        }
    }

    __device__ uint32_t count(int side) const {
        uint32_t total = 0;
#pragma unroll
        for (const Vector<T> &vector : stride.vectors)
            total += __popc(vector.find_equal(value[side]));
        return total;
    }
};

// The same where all are selected, and several fit in a word.
template <class T>
struct PackedSamples {
    static constexpr uint32_t size = LOADS * Vector<T>::SIZE;
    uint32_t words[LOADS * 4];
    int32_t value[SIDES];

    __device__ PackedSamples(const Stride<T> &stride) {
        constexpr uint32_t BIAS = sizeof(T) == 1 ? BYTE_BIAS<T> : BYTE_BIAS<T> & 0x80008000;
#pragma unroll
        for (int index = 0; index < LOADS * 4; index++)
            words[index] = stride.vectors[index / 4].words[index % 4] ^ BIAS;
        if constexpr (sizeof(T) == 1) {
            ByteRange range;
#pragma unroll
            for (uint32_t word : words)
                range.add(word);
            value[LOW] = range.least(), value[HIGH] = range.greatest();
        } else {
            uint32_t low = ~0U, high = 0;
#pragma unroll
            for (int index = 0; index < LOADS * 4; index += 2) {
                low = __vimin3_u16x2(low, words[index], words[index + 1]);
                high = __vimax3_u16x2(high, words[index], words[index + 1]);
            }
            value[LOW] = min(low >> 16, low & 0xffff), value[HIGH] = max(high >> 16, high & 0xffff);
        }
        value[LOW] += lowest<T>, value[HIGH] += lowest<T>;
    }

    __device__ uint32_t count(int side) const {
        uint32_t extreme = value[side] - lowest<T>, sum = 0;
        if constexpr (sizeof(T) == 2) {
#pragma unroll
            for (uint32_t word : words)
                sum += __vminu2(word ^ extreme * 0x10001, 0x10001);
            return size - (sum >> 16) - (sum & 0xffff);
        }
        // One step inwards from an extreme is further from its copies, and nearer to all else.
        uint32_t inner = side == LOW ? extreme + 1 : extreme - 1, distance = 0;
#pragma unroll
        for (uint32_t word : words) {
            sum = __dp4a(word, 0x01010101U, sum);
            distance = add_byte_gaps(distance, word, inner * 0x01010101);
        }
        uint32_t extreme_distance = side == LOW ? sum - size * extreme : size * extreme - sum;
        return extreme_distance ? (distance - extreme_distance + size) / 2 : size;
    }
};

// The summary's values are the same in every lane, and its counts are the lane's own.
template <class T, class Samples>
__device__ void add_stride(Summary<T> &summary, const Samples &samples, uint32_t index) {
    summary.samples += samples.size;
#pragma unroll
    for (int side = 0; side < SIDES; side++) {
        Value<T> own = samples.value[side], &running = summary.value[side];
        if (__any_sync(ALL_LANES, side == LOW ? own < running : own > running)) {
            running = side == LOW ? warp_min(own) : warp_max(own);
            summary.count[side] = 0;
            summary.strides[side] = 0;
        }
        if (__any_sync(ALL_LANES, own == running)) {
            uint32_t count = samples.count(side);
            summary.count[side] += own == running ? count : 0;
            summary.strides[side] |= 1U << index;
        }
    }
}

// All warps list the tile together, as a few locations in neighbouring rows would take one warp
// microseconds. `wanted` are the locations that are still wanted when the tile begins.
template <class T>
__device__ void list_tile(const Tile &tile, const Buffers &buffers, const Job &job,
                          const Summary<T> &whole, uint32_t marks,
                          const uint32_t (&wanted)[SIDES]) {
    __shared__ uint32_t totals[2][WARPS]; // Of each side in 16 bits, for alternate rounds.
    uint32_t listed[SIDES] = {job.wanted - wanted[LOW], job.wanted - wanted[HIGH]};
    auto start_of = [&](uint32_t card) {
        return Span<T>(tile, card / 4 / 16).start + card / 4 % 16 * Span<T>::STEP;
    };
    Deck deck(marks);
    // Where the extremes are dense, the first stride or two will do.
    float share = __fdividef(job.wanted, max(min(whole.count[LOW], whole.count[HIGH]), 1));
    uint32_t warps =
        (uint32_t)fminf(share * ((tile.end - tile.start) / Span<T>::STEP + 1) + 1.5f, WARPS);
    for (uint32_t round = 0, sides;
         (sides = (listed[LOW] < job.wanted) | (listed[HIGH] < job.wanted) << 1); round++) {
        Deck::Deal deal = deck.deal(sides, round ? WARPS : warps);
        Stride<T> stride;
        Matches matches[SIDES];
        if (deal.own) {
            stride.load(tile.samples, tile.mask, start_of(deal.own), tile.end);
            if (deal.next && warps == WARPS)
                Stride<T>::prefetch_from(tile.samples, start_of(deal.next), tile.end);
#pragma unroll
            for (int side = 0; side < SIDES; side++) {
                if (deal.own >> side & 1)
                    matches[side].find(stride, whole.value[side]);
            }
        }
        if (lane_index() == 0)
            totals[round % 2][warp_index()] = matches[LOW].total | matches[HIGH].total << 16;
        __syncthreads();
        uint32_t other = lane_index() < WARPS ? totals[round % 2][lane_index()] : 0;
        uint32_t before = warp_sum(lane_index() < warp_index() ? other : 0), all = warp_sum(other);
#pragma unroll
        for (int side = 0; side < SIDES; side++) {
            if (deal.own >> side & 1)
                matches[side].list(stride,
                                   buffers.locations.items + job.first_location + side * job.wanted,
                                   listed[side] + (uint16_t)(before >> 16 * side), job.wanted);
            listed[side] += (uint16_t)(all >> 16 * side);
        }
        if (deal.is_last)
            return;
    }
}

template <class T, bool COUNT_VALUES>
__global__ void __launch_bounds__(THREADS, 4) find_extremes(const Tile *tiles, Buffers buffers) {
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    __shared__ std::conditional_t<COUNT_VALUES, ByteCounts, char> values;
    const Tile tile = tiles[blockIdx.x];
    const Job job = buffers.jobs[tile.task];
    if constexpr (COUNT_VALUES)
        values.clear();

    Summary<T> own;
    uint32_t index = 0;
    scan_strides<T>(tile, [&](const Stride<T> &stride) {
        if constexpr (COUNT_VALUES) {
#pragma unroll
            for (const Vector<T> &vector : stride.vectors)
                values.add(vector);
        }
        if constexpr (sizeof(T) <= 2) {
            if (stride.is_full)
                return add_stride(own, PackedSamples<T>(stride), index++);
        }
        add_stride(own, AnySamples<T>(stride), index++);
    });
    own = own.of_warp();
    if constexpr (COUNT_VALUES)
        values.flush(buffers.value_counts + job.first_count);

    __shared__ uint4 room[WARPS * sizeof own / 16];
    Summary<T> *spans = reinterpret_cast<Summary<T> *>(room);
    if (lane_index() == 0)
        spans[warp_index()] = own;
    __syncthreads();
    if (warp_index() && tile.slot_count > 1)
        return;
    own = (lane_index() < WARPS ? spans[lane_index()] : Summary<T>{}).of_warp();
    uint32_t marks = spans[lane_index() % WARPS].marks(own);
    if (tile.slot_count == 1) {
        if (threadIdx.x == 0)
            buffers.results[tile.task] = own.result();
        return list_tile(tile, buffers, job, own, marks, {job.wanted, job.wanted});
    }
    if (lane_index() < WARPS)
        buffers.span_marks[tile.slot * WARPS + lane_index()] = marks;
    if (lane_index())
        return;
    buffers.of_tile<T>(tile.slot) = own;
    atomicMax(buffers.keys + SIDES * tile.task + LOW, own.key(LOW));
    atomicMax(buffers.keys + SIDES * tile.task + HIGH, own.key(HIGH));
}

template <class T>
__device__ void total_plane(const Tile &tile, const Buffers &buffers) {
    Summary<T> own;
#pragma unroll 8
    for (uint32_t index = lane_index(); index < tile.slot_count; index += WARP)
        own.add(buffers.of_tile<T>(tile.first_slot + index));
    own = own.of_warp();
    if (lane_index() == 0)
        buffers.results[tile.task] = own.result();
}

// Takes the extremes in the plane's earlier tiles off what is wanted.
template <class T>
__device__ void skip_earlier_tiles(const Tile &tile, const Buffers &buffers,
                                   const Summary<T> &whole, uint32_t (&wanted)[SIDES]) {
    // The first loads do not wait to learn whether anything is wanted.
    for (uint32_t first = tile.first_slot;
         first == tile.first_slot || (first < tile.slot && (wanted[LOW] || wanted[HIGH]));
         first += 4 * WARP) {
        uint32_t counts[SIDES] = {};
#pragma unroll
        for (uint32_t step = 0; step < 4; step++) {
            uint32_t slot = first + step * WARP + lane_index();
            const Summary<T> other = buffers.of_tile<T>(min(slot, tile.slot));
#pragma unroll
            for (int side = 0; side < SIDES; side++)
                counts[side] += slot < tile.slot ? other.count_at(side, whole.value[side]) : 0;
        }
#pragma unroll
        for (int side = 0; side < SIDES; side++)
            wanted[side] -= min(warp_sum(counts[side]), wanted[side]);
    }
}

template <class T>
__global__ void __launch_bounds__(THREADS, 4) locate_extremes(const Tile *tiles, Buffers buffers) {
    const Tile tile = tiles[blockIdx.x];
    const Job job = buffers.jobs[tile.task];
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif
    if (tile.slot_count == 1)
        return;
    const Summary<T> whole = buffers.of_tile<T>(tile.slot);
    uint32_t marks = buffers.span_marks[tile.slot * WARPS + lane_index() % WARPS], wanted[SIDES];
#pragma unroll
    for (int side = 0; side < SIDES; side++)
        wanted[side] = whole.key(side) == buffers.keys[SIDES * tile.task + side] ? job.wanted : 0;
    if (tile.slot + 1 == tile.first_slot + tile.slot_count && warp_index() == WARPS - 1)
        total_plane<T>(tile, buffers);
    skip_earlier_tiles(tile, buffers, whole, wanted);

    if (wanted[LOW] || wanted[HIGH])
        list_tile(tile, buffers, job, whole, marks, wanted);
}

} // namespace

bool cuda_extremes(lane *base, extremes_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    size_t tile_bytes = Tiles::size_for(lane, tasks, count), locations = 0, counts = 0;
    Table<Job> jobs;
    Tiles plain, counting;
    for (size_t index = 0; index < count; index++) {
        const extremes_task &task = tasks[index];
        jobs.add(lane, {task.wanted, (uint32_t)locations, (uint32_t)counts});
        locations += SIDES * (size_t)task.wanted;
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
                       allocate<AnySummary>(lane, plain.slots),
                       allocate<uint32_t>(lane, plain.slots * WARPS),
                       allocate_zeroed<unsigned long long>(lane, SIDES * count),
                       {lane, count},
                       {lane, locations},
                       allocate_zeroed<uint32_t>(lane, counts)};
    if (!lane_begin(lane))
        return false;
    for (Tiles *tiles : {&plain, &counting}) {
        tiles->each([&](auto zero, const Table<Tile> &table) {
            using T = decltype(zero);
            auto find =
                tiles == &plain ? find_extremes<T, false> : find_extremes<T, sizeof(T) == 1>;
            find<<<table.size(), THREADS, 0, lane->stream>>>(table.device, buffers);
            if (plain.slots == count)
                return;
            cudaLaunchAttribute early = {cudaLaunchAttributeProgrammaticStreamSerialization};
            early.val.programmaticStreamSerializationAllowed = lane->gpu->overlaps_launches;
            cudaLaunchConfig_t config = {table.size(), THREADS, 0, lane->stream, &early, 1};
            cudaLaunchKernelEx(&config, locate_extremes<T>, table.device, buffers);
        });
    }
    lane_end(lane);
    const uint32_t *indexes = buffers.locations.fetch(lane);
    const extremes *results = buffers.results.fetch(lane);
    const uint32_t *value_counts = download(lane, buffers.value_counts, counts);
    if (!lane_wait(lane))
        return false;
    for (size_t index = 0; index < count; index++) {
        extremes_task &task = tasks[index];
        task.result = results[index].count ? results[index] : extremes{};
        task.min_at = indexes + jobs[index].first_location;
        task.max_at = task.min_at + task.wanted;
        task.value_counts = task.count_values ? value_counts + jobs[index].first_count : nullptr;
    }
    return true;
}
