// Sums over the absolute differences of two planes, and the box around those that exceed a
// tolerance.
#include "cuda/tiles.cuh"

namespace {

struct Job {
    const void *reference;
    double tolerance, scale;
    uint32_t width;
};

struct Box {
    uint32_t changed = 0, left = UINT32_MAX, top = UINT32_MAX, right = 0, bottom = 0;

    // `bits` marks changed samples from `index` on. Usually they are all in one row.
    __device__ void add(uint32_t bits, uint32_t index, uint32_t width) {
        changed += __popc(bits);
        while (bits) {
            uint32_t skipped = __ffs(bits) - 1;
            index += skipped;
            bits >>= skipped;
            uint32_t y = index / width, x = index - y * width;
            uint32_t in_row = width - x < 32 ? bits & ((1U << (width - x)) - 1) : bits;
            left = min(left, x);
            right = max(right, x + 31 - __clz(in_row));
            top = min(top, y);
            bottom = max(bottom, y);
            bits ^= in_row;
        }
    }
};

// Each `add` takes the selected pairs of two vectors, and returns a bit for each changed one.
template <class T>
struct IntegerGaps {
    using Squares = std::conditional_t<sizeof(T) == 1, uint32_t,
                                       std::conditional_t<sizeof(T) == 2, uint64_t, uint128>>;
    uint32_t tolerance, count = 0, largest = 0;
    std::conditional_t<sizeof(T) <= 2, uint32_t, uint64_t> sum = 0;
    Squares squares = 0;
    ByteRange bytes;

    __device__ IntegerGaps(const Job &job)
        : tolerance((uint32_t)fmin(job.tolerance, sizeof(T) == 1 ? 255.0 : UINT32_MAX)) {
    }

    __device__ uint32_t add(const Vector<T> &own, const Vector<T> &other) {
        uint32_t bits = 0;
        count += __popc(own.selected);
        if constexpr (sizeof(T) == 1) {
            own.each_word([&](int word, uint32_t keep) {
                uint32_t gaps = keep & __vabsdiffu4(own.words[word] ^ BYTE_BIAS<T>,
                                                    other.words[word] ^ BYTE_BIAS<T>);
                bytes.add(gaps);
                sum = __dp4a(gaps, 0x01010101U, (uint32_t)sum);
                squares = __dp4a(gaps, gaps, (uint32_t)squares);
                bits |= bits_of_flags(__vcmpgtu4(gaps, tolerance * 0x01010101)) << 4 * word;
            });
        } else {
            own.each([&](Value<T> value, int index) {
                uint32_t gap =
                    (uint32_t)max(value, other[index]) - (uint32_t)min(value, other[index]);
                largest = max(largest, gap);
                sum += gap;
                squares += (uint64_t)gap * gap;
                bits |= gap > tolerance ? 1U << index : 0;
            });
        }
        return bits;
    }

    __device__ void store(changes &result) const {
        result.largest = max(largest, (uint32_t)bytes.greatest());
        result.count = count;
        result.integer = {squares, sum};
    }
};

template <class T>
struct RealGaps {
    double tolerance, scale, largest = 0, sum = 0, squares = 0;
    uint32_t count = 0;

    __device__ RealGaps(const Job &job) : tolerance(job.tolerance), scale(job.scale) {
    }

    __device__ uint32_t add(const Vector<T> &own, const Vector<T> &other) {
        uint32_t bits = 0;
        own.each([&](T value, int index) {
            if (!is_finite(other[index]))
                return;
            double gap = fabs((double)value - (double)other[index]);
            double scaled = sizeof(T) == 8 ? scaled_gap(value, other[index], scale) : gap;
            count++;
            largest = GREATER(largest, gap);
            sum += scaled;
            squares = fma(scaled, scaled, squares);
            bits |= gap > tolerance ? 1U << index : 0;
        });
        return bits;
    }

    __device__ void store(changes &result) const {
        result.largest = largest;
        result.count = count;
        result.real = {squares, sum};
    }
};

template <class T>
__global__ void __launch_bounds__(THREADS, 3)
    sum_changes(const Tile *tiles, const Job *jobs, Merging<changes> merging) {
    const Tile tile = tiles[blockIdx.x];
    const Job job = jobs[tile.task];
    std::conditional_t<is_real<T>, RealGaps<T>, IntegerGaps<T>> gaps(job);
    Box box;
    scan_strides<T>(tile, [&](const Stride<T> &stride) {
        Stride<T> reference;
        reference.load(job.reference, nullptr, stride.start, tile.end);
#pragma unroll
        for (int vector = 0; vector < LOADS; vector++)
            box.add(gaps.add(stride.vectors[vector], reference.vectors[vector]),
                    stride.index_of(vector), job.width);
    });
    changes own = {0, 0, box.changed, box.left, box.top, box.right, box.bottom};
    gaps.store(own);
    auto merge = [](changes a, changes b) { return changes_merge(a, b, is_real<T>); };
    merging.finish(tile, merge_lanes(own, WARP, merge), merge);
}

} // namespace

bool cuda_changes(lane *base, changes_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    // A tile here is read from two planes.
    size_t tile_bytes = LESSER(Tiles::size_for(lane, tasks, count), LARGEST_TILE / 2);
    Tiles tiles;
    Table<Job> jobs;
    for (size_t index = 0; index < count; index++) {
        const changes_task &task = tasks[index];
        tiles.add(lane, task.plane, index,
                  sample_traits[task.plane.type].is_real ? REAL_TILE_BYTES : tile_bytes);
        jobs.add(lane, {task.reference.samples, task.tolerance, task.scale, task.plane.width});
    }
    return reduce_tiles(lane, tiles, jobs, tasks, count,
                        [](auto zero) { return sum_changes<decltype(zero)>; });
}
