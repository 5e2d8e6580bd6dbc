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

    __device__ void prepare(const Stride<T> &, double) {
    }

    __device__ void add(Value<T> value, double) {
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

    // Totals the warp's.
    __device__ void store(moments &result) const {
        using Total = std::conditional_t<sizeof(T) == 1, int32_t, int64_t>;
        Total total = warp_sum((Total)sum);
        uint128 square_total = 0;
        if constexpr (sizeof(T) == 4)
            square_total = ((uint128)warp_sum((uint64_t)(squares >> 32)) << 32) +
                           warp_sum((uint64_t)(uint32_t)squares);
        else
            square_total = warp_sum(squares);
        result.integer = {square_total, total,
                          (uint64_t)(std::is_signed_v<T> ? warp_sum((Total)magnitudes) : total)};
    }
};

// The lanes of a warp have one pivot, which is among its first samples.
template <class T>
struct RealSums {
    double pivot = NAN, sum = 0, magnitudes = 0, offsets = 0, squares = 0;

    __device__ void prepare(const Stride<T> &stride, double scale) {
        if (!isnan(pivot))
            return;
        T any = NAN;
#pragma unroll
        for (const Vector<T> &vector : stride.vectors)
            vector.each_selected([&](T sample, int) { any = sample; });
        any = __shfl_sync(ALL_LANES, any, __ffs(__ballot_sync(ALL_LANES, !isnan(any))) - 1);
        pivot = sizeof(T) == 8 ? any * scale : any;
    }

    __device__ void add(T sample, double scale) {
        double value = sizeof(T) == 8 ? sample * scale : sample, offset = value - pivot;
        sum += value;
        magnitudes += fabs(value);
        offsets += offset;
        squares = fma(offset, offset, squares);
    }

    __device__ void store(moments &result) const {
        result.real = {warp_sum(sum), warp_sum(magnitudes), result.count ? pivot : 0};
        real_sums_center(&result.real, result.count, warp_sum(offsets), warp_sum(squares));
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

    auto add = [&](const Vector<T> &vector) {
        selected += __popc(vector.selected);
        if constexpr (sizeof(T) == 1) {
            uint32_t flags = 0;
            vector.each_word([&](int index, uint32_t keep) {
                uint32_t word = vector.words[index];
                bytes.add(word ^ BYTE_BIAS<T>, keep);
                sums.add_packed(word & keep);
                flags = flags >> 1 | equal_flags(word | ~keep, 0);
            });
            zeros += __popc(flags);
        } else {
            vector.each([&](Value<T> value, int) {
                sums.add(value, scale);
                finite++;
                zeros += value == 0;
                low = min(low, value);
                high = max(high, value);
            });
        }
    };
    scan_strides<T>(tile, [&](const Stride<T> &stride) {
        sums.prepare(stride, scale);
#pragma unroll
        for (const Vector<T> &vector : stride.vectors)
            add(vector);
    });
    if constexpr (sizeof(T) == 1) {
        low = min(low, bytes.least() + lowest<T>);
        high = max(high, bytes.greatest() + lowest<T>);
    }
    selected = warp_sum(selected), low = warp_min(low), high = warp_max(high);
    uint32_t count = is_real<T> ? warp_sum(finite) : selected;
    moments own = {count ? (double)low : 0, count ? (double)high : 0, count, selected - count,
                   count - warp_sum(zeros)};
    sums.store(own);
    merging.finish(tile, own, [](moments a, moments b) { return moments_merge(a, b, is_real<T>); });
}

} // namespace

bool cuda_moments(lane *base, moments_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    size_t tile_bytes = Tiles::size_for(lane, tasks, count);
    Tiles tiles;
    Table<double> scales;
    for (size_t index = 0; index < count; index++) {
        const plane &source = tasks[index].plane;
        tiles.add(lane, source, index,
                  sample_traits[source.type].is_real ? REAL_TILE_BYTES : tile_bytes);
        scales.add(lane, tasks[index].scale);
    }
    return reduce_tiles(lane, tiles, scales, tasks, count,
                        [](auto zero) { return sum_moments<decltype(zero)>; });
}
