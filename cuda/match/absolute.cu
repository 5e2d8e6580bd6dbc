// sad, zsad and lsad in doubles. Each position adds its terms in row order, as on every backend.
#include "cuda/match/job.cuh"

namespace {

constexpr uint32_t ROWS = ABSOLUTE_TILE_SIDE / WARPS, PIXELS_PER_BEAT = 1 << 14;
static_assert(ABSOLUTE_TILE_SIDE == WARP);

// Calls `visit(row, sample, index)` for each compared pixel of each of a thread's windows.
template <class T, class Visit>
__device__ void scan_windows(const Job &job, const T *const (&windows)[ROWS], Visit visit) {
    for (uint32_t y = 0, index = 0; y < job.height; y++) {
        if (job.pulse && index % PIXELS_PER_BEAT < job.width)
            job.pulse->beat();
#pragma unroll 4
        for (uint32_t x = 0; x < job.width; x++, index++) {
            if (job.mask && !__ldg(job.mask + index))
                continue;
#pragma unroll
            for (uint32_t row = 0; row < ROWS; row++)
                visit(row, (double)__ldg(windows[row] + (y * job.scene_width + x)), index);
        }
    }
}

template <class T, bool CENTERED>
__device__ void add_channel_scores(const Job &job, const Channel &channel,
                                   const T *const (&windows)[ROWS], double (&scores)[ROWS]) {
    struct method method = CENTERED ? job.method : (struct method){METHOD_ABSOLUTE};
    bool has_pivots = CENTERED && absolute_pivots({METHOD_ABSOLUTE, true}, type_of<T>);
    double pivots[ROWS], sums[ROWS] = {}, pattern_pivot = has_pivots ? channel.sums.sums.pivot : 0;
    uint32_t first = job.first / job.width * job.scene_width + job.first % job.width;
#pragma unroll
    for (uint32_t row = 0; row < ROWS; row++)
        pivots[row] = has_pivots ? (double)windows[row][first] : 0;
    if (CENTERED)
        scan_windows(job, windows, [&](uint32_t row, double sample, uint32_t) {
            sums[row] += sample - pivots[row];
        });

    absolute_weights weights[ROWS];
#pragma unroll
    for (uint32_t row = 0; row < ROWS; row++) {
        weights[row] =
            absolute_weights_of(method, job.count, pivots[row], sums[row], &channel.sums);
        sums[row] = 0;
    }
    const T *pattern = static_cast<const T *>(channel.samples);
    scan_windows(job, windows, [&](uint32_t row, double sample, uint32_t index) {
        sums[row] += absolute_term(weights[row], sample - pivots[row],
                                   (double)__ldg(pattern + index) - pattern_pivot);
    });
#pragma unroll
    for (uint32_t row = 0; row < ROWS; row++)
        scores[row] += sums[row] / weights[row].divisor;
}

template <class T>
__device__ __noinline__ hit search_as(const Site &site) {
    const Job job = site.job;
    uint32_t x = lane_index(), top = ROWS * warp_index();
    hit best = no_hit(true);
    if (x >= site.tile.width || top >= site.tile.height)
        return best;
    double scores[ROWS] = {};
    for (uint32_t index = 0; index < job.channel_count; index++) {
        const T *windows[ROWS];
#pragma unroll
        for (uint32_t row = 0; row < ROWS; row++)
            windows[row] =
                site.scene<T>(job.channels[index], x, min(top + row, site.tile.height - 1));
        if (job.method.centered)
            add_channel_scores<T, true>(job, job.channels[index], windows, scores);
        else if constexpr (sizeof(T) > 1)
            add_channel_scores<T, false>(job, job.channels[index], windows, scores);
    }
#pragma unroll
    for (uint32_t row = 0; row < ROWS; row++) {
        if (top + row < site.tile.height)
            site.record(best, x, top + row, scores[row]);
    }
    return best;
}

__global__ void __launch_bounds__(THREADS, 2) search_absolute(const Job *jobs, uint32_t job_count) {
    const Site &site = Site::find(jobs, job_count);
    hit best;
    with_type(site.job.type, [&](auto zero) { best = search_as<decltype(zero)>(site); });
    site.publish(best);
}

} // namespace

SearchKernel absolute_kernel() {
    return search_absolute;
}
