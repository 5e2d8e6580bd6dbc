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
    const Vector<T> &above, &center, &below;
    T left, right;

    // Of what `take` makes of each sample.
    template <class Take>
    __device__ auto laplacian(int index, Take take) const {
        constexpr int SIZE = Vector<T>::SIZE;
        return LAPLACIAN(take(center[index]), take(above[index]), take(below[index]),
                         take(index ? center[(index + SIZE - 1) % SIZE] : left),
                         take(index < SIZE - 1 ? center[(index + 1) % SIZE] : right));
    }

    // The same for narrow integers: dot products pick them out of their words as they add them.
    __device__ int32_t dotted_laplacian(int index) const {
        constexpr int PER_WORD = 4 / sizeof(T);
        auto add = [](int32_t sum, uint32_t word, uint32_t signed_weights) {
            if constexpr (std::is_signed_v<T>)
                return sizeof(T) == 1 ? __dp4a((int)word, (int)signed_weights, sum)
                                      : __dp2a_lo((int)word, (int)signed_weights, sum);
            else if constexpr (sizeof(T) == 1)
                asm("dp4a.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(word), "r"(signed_weights));
            else
                asm("dp2a.lo.u32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(word), "r"(signed_weights));
            return sum;
        };
        int word = index / PER_WORD, place = index % PER_WORD;
        uint32_t own = center.words[word], up = above.words[word], down = below.words[word];
        uint32_t before =
            word ? center.words[(word + 3) % 4] : (uint32_t)left << (32 - 8 * sizeof(T));
        uint32_t after = word < 3 ? center.words[(word + 1) % 4] : (uint32_t)right;
        if constexpr (sizeof(T) == 2) {
            int32_t sum = add(0, __byte_perm(up, down, place ? 0x7632 : 0x5410), 0x0101);
            return place ? add(add(sum, own, 0xfc01), after, 1)
                         : add(add(sum, own, 0x01fc), before, 0x0100);
        }
        // One word has the samples above and below two, and another those on both sides of them.
        uint32_t upright = __byte_perm(up, down, place < 2 ? 0x5140 : 0x7362);
        uint32_t level = place == 0   ? __byte_perm(before, own, 0x5432)
                         : place == 3 ? __byte_perm(own, after, 0x5432)
                                      : own;
        return add(add(0, upright, 0x0101U << 16 * (place % 2)), level,
                   0x01fc01U << 8 * (1 - place % 2));
    }
};

// The value if that bit is set, else 0. The compiler would take three instructions for it.
__device__ int32_t chosen(int32_t value, uint32_t bits, int index) {
    asm("{.reg .pred is_set; setp.ne.u32 is_set, %1, 0; selp.s32 %0, %0, 0, is_set;}"
        : "+r"(value)
        : "r"(bits & 1U << index));
    return value;
}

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
            if constexpr (sizeof(T) <= 2)
                low = cross.dotted_laplacian(index);
            else
                low =
                    (int32_t)cross.laplacian(index, [](Value<T> value) { return (uint32_t)value; });
            if constexpr (sizeof(T) == 4) {
                high = cross.laplacian(index, [](T value) { return (int32_t)(value >> 16); });
                low = (int32_t)((uint32_t)low - ((uint32_t)high << 16));
            }
            low = chosen(low, selected, index);
            high = sizeof(T) == 4 ? chosen(high, selected, index) : 0;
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

// For each of `rows` rows from `index` down, 16 bits: one for each sample that is not masked, nor
// next to one that is.
template <class T>
__device__ uint64_t find_surrounded(const uint8_t *mask, uint32_t index, uint32_t width,
                                    uint32_t rows) {
    constexpr uint32_t SIZE = Vector<T>::SIZE;
    Vector<T> flags[LOADS + 2];
#pragma unroll
    for (uint32_t row = 0; row < LOADS + 2; row++)
        flags[row].template select<false>(mask, index + (min(row, rows + 1) - 1) * width,
                                          UINT32_MAX);
    uint64_t selected = 0;
#pragma unroll
    for (uint32_t row = 0; row < LOADS; row++) {
        const uint8_t *center = mask + (index + min(row, rows) * width);
        uint32_t own = flags[row + 1].selected;
        uint32_t beside = (own << 1 | (__ldg(center - 1) != 0)) &
                          (own >> 1 | (__ldg(center + SIZE) != 0) << (SIZE - 1));
        selected |= (uint64_t)(own & beside & flags[row].selected & flags[row + 2].selected)
                    << 16 * row;
    }
    return selected;
}

template <class T, bool MASKED>
__device__ moments sum_cells(const Tile &tile, const Job job) {
    constexpr uint32_t SIZE = Vector<T>::SIZE;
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
        uint64_t unmasked =
            MASKED ? find_surrounded<T>(tile.mask, y * job.width + x, job.width, end - y)
                   : ~UINT64_C(0);
        load_rows(2, LOADS + 1, y);
        T lefts[LOADS], rights[LOADS];
#pragma unroll
        for (uint32_t row = 0; row < LOADS; row++) {
            const T *center = samples + (min(y + row, end) * job.width + x);
            lefts[row] = __ldg(center - 1), rights[row] = __ldg(center + SIZE);
        }
#pragma unroll
        for (uint32_t row = 0; row < LOADS; row++) {
            uint32_t selected = y + row < end ? columns & (uint32_t)(unmasked >> 16 * row) : 0;
            sums.add({rows[row], rows[row + 1], rows[row + 2], lefts[row], rights[row]}, selected,
                     job.scale);
        }
        rows[0] = rows[LOADS], rows[1] = rows[LOADS + 1];
    }
    return sums.of_warp();
}

template <class T>
__global__ void __launch_bounds__(THREADS, is_real<T> ? 3 : 4)
    sum_laplacians(const Tile *tiles, const Job *jobs, Merging<moments> merging) {
    const Tile tile = tiles[blockIdx.x];
    const Job &job = jobs[tile.task];
    merging.finish(tile, tile.mask ? sum_cells<T, true>(tile, job) : sum_cells<T, false>(tile, job),
                   [](moments a, moments b) { return moments_merge(a, b, is_real<T>); });
}

// A thread's rows come one after the other, so strips are short where a block has few bytes.
uint32_t strip_rows_for(size_t block_bytes) {
    size_t rows = round_up(block_bytes / (16 * THREADS), LOADS);
    return (uint32_t)LESSER(GREATER(rows, FEWEST_STRIP_ROWS), MOST_STRIP_ROWS);
}

} // namespace

bool cuda_laplacians(lane *base, moments_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    Tiles tiles;
    Table<Job> jobs;
    size_t share = Tiles::size_for(lane, tasks, count, 8);
    for (size_t index = 0; index < count; index++) {
        const plane &source = tasks[index].plane;
        size_t size = sample_traits[source.type].size;
        uint32_t across = (uint32_t)divide_up((source.width - 1) * size, 16);
        // Real sums depend on where strips end, so theirs take no account of the batch.
        uint32_t rows = strip_rows_for(
            sample_traits[source.type].is_real ? plane_size(&source) * size / 8 : share);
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
