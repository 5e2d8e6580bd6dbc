// Scores the windows whose sums of levels are too coarse to trust, from the samples themselves.
#ifndef PIXGAUGE_CUDA_MATCH_DIRECT_CUH
#define PIXGAUGE_CUDA_MATCH_DIRECT_CUH

#include "cuda/match/correlate.cuh"

// Calls `visit` with a zero of a type whose sums are not exact.
template <class Visit>
__device__ void with_stepped_type(sample_type type, Visit visit) {
    if (type == SAMPLE_F32)
        visit(0.0F);
    else if (type == SAMPLE_F64)
        visit(0.0);
    else if (type == SAMPLE_U32)
        visit(0U);
    else
        visit(0);
}

// A bit for each output whose window has one colour, as has the rim to its right and below.
template <class T>
__device__ uint32_t find_flat_windows(const Site &site) {
    const Job &job = site.job;
    uint32_t flat = ~0U;
    for_each_section(job, [&](Section section) {
        __syncthreads();
        copy_cells<1>(
            site.tile.width + section.width - 1, site.tile.height + section.height - 1,
            [&](uint32_t x, uint32_t y) {
                x += section.x, y += section.y;
                uint32_t right = x + 2 < site.tile.width + job.width;
                uint32_t below = y + 2 < site.tile.height + job.height ? job.scene_width : 0;
                bool differs = false;
                for (uint32_t channel = 0; channel < job.channel_count; channel++) {
                    const T *sample = site.scene<T>(job.channels[channel], x, y);
                    differs |= (*sample != sample[right]) | (*sample != sample[below]);
                }
                return differs;
            },
            [&](uint32_t x, uint32_t y, bool differs) { section.scene_row(y)[x] = differs; });
        __syncthreads();
        Accumulators edges = {};
        sum_boxes(section, edges);
#pragma unroll
        for (uint32_t output = 0; output < OUTPUTS; output++)
            flat &= edges[output / 4][output % 4] ? ~(1U << output) : ~0U;
    });
    return flat;
}

// The whole warp calls this for one window.
template <class T>
__device__ direct_sums sum_directly(const Job &job, const Channel &channel, const T *window) {
    const T *pattern = static_cast<const T *>(channel.samples);
    double pivot = window[job.first / job.width * job.scene_width + job.first % job.width];
    direct_sums sums = {{pivot}, {channel.sums.sums.pivot}};
    uint32_t x = lane_index() % job.width, y = lane_index() / job.width;
    uint32_t x_step = WARP % job.width, y_step = WARP / job.width;
#pragma unroll 4
    for (uint32_t index = lane_index(); index < job.width * job.height; index += WARP) {
        bool compared = !job.mask || job.mask[index];
        double i = compared ? window[y * job.scene_width + x] - pivot : 0;
        double t = compared ? pattern[index] - sums.pattern.pivot : 0;
        sums.window.sum += i;
        sums.window.squares = fma(i, i, sums.window.squares);
        sums.pattern.sum += t;
        sums.pattern.squares = fma(t, t, sums.pattern.squares);
        sums.products = fma(i, t, sums.products);
        sums.gaps = fma(i - t, i - t, sums.gaps);
        x += x_step, y += y_step;
        if (x >= job.width)
            x -= job.width, y++;
    }
    return {{pivot, warp_sum(sums.window.sum), warp_sum(sums.window.squares)},
            {sums.pattern.pivot, warp_sum(sums.pattern.sum), warp_sum(sums.pattern.squares)},
            warp_sum(sums.products),
            warp_sum(sums.gaps)};
}

// Unless the window is flat, the whole warp calls this for it.
template <class T>
__device__ double score_directly(const Site &site, uint32_t x, uint32_t y, bool is_flat) {
    const Job &job = site.job;
    score_terms terms = {};
    double energy = 0;
    for (uint32_t index = 0; index < job.channel_count; index++) {
        const Channel &channel = job.channels[index];
        const T *window = site.scene<T>(channel, x, y);
        pivoted_sums own = channel.sums.sums;
        add_direct_channel(&terms, &energy, job.method, job.count,
                           is_flat ? direct_sums{{(double)*window}, own, 0, own.squares}
                                   : sum_directly(job, channel, window));
    }
    return finish_score(job.method, job.count, terms, energy);
}

// Every thread of the block calls this, with a bit for each of its outputs to be scored.
template <class T>
__device__ __noinline__ hit settle(const Site &site, uint32_t doubtful, hit best) {
    // An exact copy alone is not worth the search for flat windows.
    uint32_t flat = __syncthreads_count(doubtful) > 4 ? doubtful & find_flat_windows<T>(site) : 0;
    for (uint32_t left = flat; left; left &= left - 1) {
        uint32_t x = output_x(__ffs(left) - 1), y = output_y(__ffs(left) - 1);
        site.record(best, x, y, score_directly<T>(site, x, y, true));
    }
    doubtful &= ~flat;
    while (uint32_t lanes = __ballot_sync(ALL_LANES, doubtful)) {
        uint32_t lane = __ffs(lanes) - 1;
        uint32_t x = __shfl_sync(ALL_LANES, output_x(__ffs(doubtful) - 1), lane);
        uint32_t y = __shfl_sync(ALL_LANES, output_y(__ffs(doubtful) - 1), lane);
        double score = score_directly<T>(site, x, y, false);
        if (lane_index() == lane) {
            site.record(best, x, y, score);
            doubtful &= doubtful - 1;
        }
    }
    return best;
}

#endif
