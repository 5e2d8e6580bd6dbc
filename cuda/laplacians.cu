// Sums of the Laplacian in one pass. A thread takes a cell: one vector of columns, down a strip of
// rows. A plane's cells are numbered in row order, so planes of any width keep all lanes busy.
#include "compute/rules/laplacian.h"
#include "cuda/tiles.cuh"

namespace {

constexpr uint32_t FEWEST_STRIP_ROWS = 2 * LOADS, MOST_STRIP_ROWS = 64;

struct Job {
    double scale;
    uint32_t width, height, cells_across, strip_rows;
};

// A vector of samples with all their neighbours.
template <class T>
struct Cross {
    static constexpr int SIZE = Vector<T>::SIZE;
    const Vector<T> &above, &center, &below;
    T left, right;

    // Of what `take` makes of each sample.
    template <class Take>
    __device__ auto laplacian(int index, Take take) const {
        return LAPLACIAN(take(center[index]), take(above[index]), take(below[index]),
                         take(index ? center[(index + SIZE - 1) % SIZE] : left),
                         take(index < SIZE - 1 ? center[(index + 1) % SIZE] : right));
    }

    // The same for bytes: dot products pick them out of their words as they add them.
    __device__ int32_t laplacian_of_bytes(int index) const {
        auto add = [](int32_t sum, uint32_t word, uint32_t signed_weights) {
            if constexpr (std::is_signed_v<T>)
                return __dp4a((int)word, (int)signed_weights, sum);
            asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(word), "r"(signed_weights));
            return sum;
        };
        int word = index / 4, byte = index % 4;
        int32_t sum = (index == 0 ? left : 0) + (index == SIZE - 1 ? right : 0);
        sum = add(sum, above.words[word], 1U << 8 * byte);
        sum = add(sum, below.words[word], 1U << 8 * byte);
        sum = add(sum, center.words[word], (uint32_t)(UINT64_C(0x01fc01) << 8 * byte >> 8));
        if (byte == 0 && word > 0)
            sum = add(sum, center.words[word - 1], 1U << 24);
        return byte == 3 && word < 3 ? add(sum, center.words[word + 1], 1) : sum;
    }
};

// The Laplacian of 32-bit samples is taken of their high and low halves, which keeps it in 32 bits.
template <class T>
struct IntegerSums {
    using Square = std::conditional_t<sizeof(T) == 1, int32_t, int64_t>;
    uint32_t count = 0;
    int32_t lows = 0, highs = 0;
    Square low_squares = 0, products = 0, high_squares = 0;

    __device__ void add(const Cross<T> &cross, uint32_t selected, double) {
        count += __popc(selected);
#pragma unroll
        for (int index = 0; index < Vector<T>::SIZE; index++) {
            int32_t low, high = 0;
            if constexpr (sizeof(T) == 1)
                low = cross.laplacian_of_bytes(index);
            else
                low =
                    (int32_t)cross.laplacian(index, [](Value<T> value) { return (uint32_t)value; });
            if constexpr (sizeof(T) == 4) {
                high = cross.laplacian(index, [](T value) { return (int32_t)(value >> 16); });
                low = (int32_t)((uint32_t)low - ((uint32_t)high << 16));
            }
            if (!(selected >> index & 1))
                low = high = 0;
            lows += low, highs += high;
            low_squares += (Square)low * low;
            products += (Square)low * high;
            high_squares += (Square)high * high;
        }
    }

    __device__ moments of_warp() const {
        auto total = [](int64_t own) { return (int128)warp_sum(own); };
        moments result = {0, 0, warp_sum(count)};
        result.integer = {(uint128)total(low_squares), (int64_t)total(lows)};
        if constexpr (sizeof(T) == 4) {
            result.integer.squares +=
                (uint128)(total(products) * (1 << 17) + (total(high_squares) << 32));
            result.integer.sum += (int64_t)total(highs) * 65536;
        }
        return result;
    }
};

// A thread's pivot is its first value.
template <class T>
struct RealSums {
    uint32_t count = 0;
    double pivot = 0, offsets = 0, squares = 0;

    __device__ void add(const Cross<T> &cross, uint32_t selected, double scale) {
        double values[Vector<T>::SIZE];
#pragma unroll
        for (int index = 0; index < Vector<T>::SIZE; index++) {
            values[index] = cross.laplacian(
                index, [&](T value) { return sizeof(T) == 8 ? value * scale : (double)value; });
            selected &= isfinite(values[index]) ? ~0U : ~(1U << index);
        }
        if (!count) {
#pragma unroll
            for (int index = 0; index < Vector<T>::SIZE; index++)
                pivot = selected >> index & 1 ? values[index] : pivot;
        }
        count += __popc(selected);
#pragma unroll
        for (int index = 0; index < Vector<T>::SIZE; index++) {
            double offset = selected >> index & 1 ? values[index] - pivot : 0;
            offsets += offset;
            squares = fma(offset, offset, squares);
        }
    }

    __device__ moments of_warp() const {
        moments own = {0, 0, count};
        own.real = {0, 0, pivot};
        real_sums_center(&own.real, count, offsets, squares);
        return merge_lanes(own, WARP,
                           [](moments a, moments b) { return moments_merge(a, b, true); });
    }
};

// A bit for each sample from `index` on that is not masked, nor next to one that is.
template <class T>
__device__ __noinline__ uint32_t find_surrounded(const uint8_t *mask, uint32_t index,
                                                 uint32_t width) {
    uint32_t selected = ~0U;
#pragma unroll
    for (uint32_t place : {index - width, index - 1, index, index + 1, index + width}) {
        Vector<T> flags;
        flags.template select<false>(mask, place, UINT32_MAX);
        selected &= flags.selected;
    }
    return selected;
}

template <class T>
__global__ void __launch_bounds__(THREADS, is_real<T> ? 3 : 4)
    sum_laplacians(const Tile *tiles, const Job *jobs, Merging<moments> merging) {
    constexpr uint32_t SIZE = Vector<T>::SIZE;
    const Tile tile = tiles[blockIdx.x];
    const Job job = jobs[tile.task];
    const T *samples = static_cast<const T *>(tile.samples);
    uint32_t cell = min(tile.start + threadIdx.x, tile.end - 1);
    uint32_t x = cell % job.cells_across * SIZE, top = 1 + cell / job.cells_across * job.strip_rows;
    uint32_t end =
        tile.start + threadIdx.x < tile.end ? min(top + job.strip_rows, job.height - 1) : top;
    uint32_t columns = ((1U << min(job.width - 1 - x, SIZE)) - 1) & (x ? ~0U : ~1U);

    Vector<T> rows[LOADS + 2];
    auto load_rows = [&](int first, int last, uint32_t y) {
        auto load_with = [&](auto load) {
#pragma unroll
            for (int row = first; row <= last; row++) {
                uint4 four = load(samples + (min(y + row - 1, end) * job.width + x));
                rows[row] = {{four.x, four.y, four.z, four.w}};
            }
        };
        if (job.width % SIZE)
            load_with([](const T *from) { return load_vector(from); });
        else
            load_with([](const T *from) { return __ldg(reinterpret_cast<const uint4 *>(from)); });
    };
    load_rows(0, 1, top);

    std::conditional_t<is_real<T>, RealSums<T>, IntegerSums<T>> sums;
#pragma unroll 1
    for (uint32_t y = top; y < end; y += LOADS) {
        load_rows(2, LOADS + 1, y);
        T lefts[LOADS], rights[LOADS];
#pragma unroll
        for (uint32_t row = 0; row < LOADS; row++) {
            const T *center = samples + (min(y + row, end) * job.width + x);
            lefts[row] = __ldg(center - 1), rights[row] = __ldg(center + SIZE);
        }
#pragma unroll
        for (uint32_t row = 0; row < LOADS; row++) {
            uint32_t selected = y + row < end ? columns : 0;
            if (tile.mask && selected)
                selected &= find_surrounded<T>(tile.mask, (y + row) * job.width + x, job.width);
            sums.add({rows[row], rows[row + 1], rows[row + 2], lefts[row], rights[row]}, selected,
                     job.scale);
        }
        rows[0] = rows[LOADS], rows[1] = rows[LOADS + 1];
    }
    merging.finish(tile, sums.of_warp(),
                   [](moments a, moments b) { return moments_merge(a, b, is_real<T>); });
}

} // namespace

bool cuda_laplacians(lane *base, moments_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    Tiles tiles;
    Table<Job> jobs;
    // A thread's rows come one after the other, so strips are short where the GPU has room.
    size_t whole_rows =
        GREATER(Tiles::size_for(lane, tasks, count, 8) / (16 * THREADS), FEWEST_STRIP_ROWS);
    static_assert(LARGEST_TILE / (16 * THREADS) == MOST_STRIP_ROWS);
    for (size_t index = 0; index < count; index++) {
        const plane &source = tasks[index].plane;
        size_t size = sample_traits[source.type].size;
        uint32_t across = (uint32_t)divide_up((source.width - 1) * size, 16);
        uint32_t rows = sample_traits[source.type].is_real ? MOST_STRIP_ROWS : (uint32_t)whole_rows;
        // These tiles count cells, not samples.
        tiles.add(lane,
                  {source.samples, source.mask, across,
                   (uint32_t)divide_up(source.height - 2, rows), source.type},
                  index, THREADS * size);
        jobs.add(lane, {tasks[index].scale, source.width, source.height, across, rows});
    }
    return reduce_tiles(lane, tiles, jobs, tasks, count,
                        [](auto zero) { return sum_laplacians<decltype(zero)>; });
}
