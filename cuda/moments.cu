// Counts, range and sums in one pass. A thread's sums are as narrow as its share of a tile allows.
#include "cuda/tiles.cuh"

namespace {

template <class T>
struct IntegerSums {
    using Sum = std::conditional_t<sizeof(T) <= 2, int32_t, int64_t>;
    using Squares = std::conditional_t<sizeof(T) == 1, uint32_t,
                                       std::conditional_t<sizeof(T) == 2, uint64_t, uint128>>;
    Sum sum = 0, magnitudes = 0;
    Squares squares = 0;

    __device__ void add(Value<T> value, uint32_t, double) {
        uint32_t size = std::is_signed_v<T> && value < 1 ? 0 - (uint32_t)value : (uint32_t)value;
        sum += value;
        magnitudes += size;
        squares += (uint64_t)size * size;
    }

    __device__ void add_packed(uint32_t word) {
        if constexpr (std::is_signed_v<T>) {
            sum = __dp4a((int)word, 0x01010101, (int)sum);
            magnitudes += __vsadu4(word ^ BYTE_BIAS<T>, BYTE_BIAS<T>);
            squares = (uint32_t)__dp4a((int)word, (int)word, (int)squares);
        } else {
            sum = (Sum)__dp4a(word, 0x01010101U, (uint32_t)sum);
            squares = __dp4a(word, word, (uint32_t)squares);
        }
    }

    __device__ void store(moments &result) const {
        result.integer = {squares, sum, (uint64_t)(std::is_signed_v<T> ? magnitudes : sum)};
    }
};

// A thread's pivot is its first sample.
template <class T>
struct RealSums {
    real_sums sums = {};
    double offsets = 0, squares = 0;

    __device__ void add(T sample, uint32_t seen, double scale) {
        double value = sizeof(T) == 8 ? sample * scale : sample;
        sums.pivot = seen ? sums.pivot : value;
        double offset = value - sums.pivot;
        sums.sum += value;
        sums.magnitudes += fabs(value);
        offsets += offset;
        squares = fma(offset, offset, squares);
    }

    __device__ void store(moments &result) const {
        result.real = sums;
        real_sums_center(&result.real, result.count, offsets, squares);
    }
};

template <class T>
__global__ void __launch_bounds__(THREADS, 4)
    sum_moments(const Tile *tiles, const double *scales, Merging<moments> merging) {
    const Tile tile = tiles[blockIdx.x];
    double scale = scales[tile.task];
    std::conditional_t<is_real<T>, RealSums<T>, IntegerSums<T>> sums;
    Value<T> low = highest<T>, high = lowest<T>;
    ByteRange bytes;
    uint32_t selected = 0, finite = 0, zeros = 0;

    scan_vectors<T>(tile, [&](const Vector<T> &vector) {
        selected += __popc(vector.selected);
        if constexpr (sizeof(T) == 1) {
            if (vector.is_packed()) {
                uint32_t flags = 0;
#pragma unroll
                for (uint32_t word : vector.words) {
                    bytes.add(word ^ BYTE_BIAS<T>);
                    sums.add_packed(word);
                    flags = flags >> 1 | equal_flags(word, 0);
                }
                zeros += __popc(flags);
                return;
            }
        }
        vector.each_unpacked([&](Value<T> value, int) {
            sums.add(value, finite++, scale);
            zeros += value == 0;
            low = min(low, value);
            high = max(high, value);
        });
    });
    if constexpr (sizeof(T) == 1) {
        low = min(low, bytes.least() + lowest<T>);
        high = max(high, bytes.greatest() + lowest<T>);
    }
    uint32_t count = is_real<T> ? finite : selected;
    moments own = {count ? (double)low : 0, count ? (double)high : 0, count, selected - count,
                   count - zeros};
    sums.store(own);
    merging.finish(tile, own, [](moments a, moments b) { return moments_merge(a, b, is_real<T>); });
}

} // namespace

bool cuda_moments(lane *base, moments_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    size_t tile_bytes = Tiles::size_for(lane, tasks, count, 256 << 10);
    Tiles tiles;
    Table<double> scales;
    for (size_t index = 0; index < count; index++) {
        const plane &source = tasks[index].plane;
        tiles.add(lane, source, index,
                  sample_traits[source.type].is_real ? REAL_TILE_BYTES : tile_bytes);
        scales.add(lane, tasks[index].scale);
    }
    tiles.stage(lane);
    scales.stage(lane);
    auto merging = Merging<moments>::create(lane, tiles, count);
    if (!lane_begin(lane))
        return false;
    tiles.each([&](auto zero, const Table<Tile> &table) {
        sum_moments<decltype(zero)>
            <<<table.size(), THREADS, 0, lane->stream>>>(table.device, scales.device, merging);
    });
    return lane_end(lane) && merging.deliver(lane, tasks, count);
}
