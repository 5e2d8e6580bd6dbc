// The absolute difference of a pattern and one window. A block sums a run of one channel's pixels.
#include "cuda/match/patterns.cuh"

namespace {

constexpr uint32_t PIECE_PIXELS = 64 * THREADS;

struct Piece {
    const void *scene, *pattern;
    const uint8_t *mask;
    sample_type type;
    uint32_t origin, scene_width, width;
    uint32_t start, end;
    uint32_t task;
};

template <class T>
__device__ double sum_piece(const Piece &piece) {
    const T *window = static_cast<const T *>(piece.scene) + piece.origin;
    double sum = 0;
#pragma unroll 8
    for (uint32_t index = piece.start + threadIdx.x; index < piece.end; index += THREADS) {
        double sample =
            __ldg(window + (index / piece.width * piece.scene_width + index % piece.width));
        double gap = fabs(sample - __ldg(static_cast<const T *>(piece.pattern) + index));
        sum += !piece.mask || __ldg(piece.mask + index) ? gap : 0;
    }
    return warp_sum(sum);
}

__global__ void __launch_bounds__(THREADS) sum_differences(const Piece *pieces, double *sums) {
    __shared__ double warps[WARPS];
    const Piece piece = pieces[blockIdx.x];
    double sum = 0;
    with_type(piece.type, [&](auto zero) { sum = sum_piece<decltype(zero)>(piece); });
    if (lane_index() == 0)
        warps[warp_index()] = sum;
    __syncthreads();
    if (threadIdx.x)
        return;
    for (uint32_t warp = 1; warp < WARPS; warp++)
        sum += warps[warp];
    sums[blockIdx.x] = sum;
}

} // namespace

bool cuda_windows(lane *base, window_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    lane_mark mark = lane_take_mark(lane);
    PatternCopies copies(lane, count, false);
    Table<Piece> pieces;
    for (size_t index = 0; index < count && !base->error.code; index++) {
        window_task &task = tasks[index];
        const scene &source = *task.scene;
        const Layout layout(*task.pattern, false);
        const uint8_t *copy = copies.of(task.pattern);
        uint32_t size = (uint32_t)pattern_size(task.pattern);
        for (size_t channel = 0; channel < source.channel_count && !base->error.code; channel++) {
            for (uint32_t start = 0; start < size; start += PIECE_PIXELS)
                pieces.add(lane, {source.channels[channel], copy + channel * layout.sample_pitch,
                                  task.pattern->mask ? copy + layout.mask : nullptr, source.type,
                                  task.y * source.width + task.x, source.width, task.pattern->width,
                                  start, LESSER(start + PIECE_PIXELS, size), (uint32_t)index});
        }
        task.absolute_difference = 0;
    }
    pieces.stage(lane);
    double *sums = allocate_mapped<double>(lane, pieces.size());
    if (!lane_begin(lane))
        return false;
    sum_differences<<<pieces.size(), THREADS, 0, lane->stream>>>(pieces.device, sums);
    if (!lane_end(lane) || !lane_wait(lane))
        return false;
    for (uint32_t index = 0; index < pieces.size(); index++)
        tasks[pieces[index].task].absolute_difference += sums[index];
    return lane_rewind(lane, &mark);
}
