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
        for (uint32_t y = warp_index(); y < site.tile.height + section.height - 1; y += WARPS) {
            uint32_t below =
                section.y + y + 2 < site.tile.height + job.height ? job.scene_width : 0;
#pragma unroll 4
            for (uint32_t x = lane_index(); x < site.tile.width + section.width - 1; x += WARP) {
                uint32_t right = section.x + x + 2 < site.tile.width + job.width;
                bool differs = false;
                for (uint32_t channel = 0; channel < job.channel_count; channel++) {
                    const T *sample =
                        site.scene<T>(job.channels[channel], section.x + x, section.y + y);
                    differs |= (__ldg(sample) != __ldg(sample + right)) |
                               (__ldg(sample) != __ldg(sample + below));
                }
                section.scene_row(y)[x] = differs;
            }
        }
        __syncthreads();
        Accumulators edges = {};
        sum_boxes(section, edges);
#pragma unroll
        for (uint32_t output = 0; output < OUTPUTS; output++)
            flat &= edges[output] ? ~(1U << output) : ~0U;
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
#pragma unroll 8
    for (uint32_t index = lane_index(); index < job.width * job.height; index += WARP) {
        bool compared = !job.mask || job.mask[index];
        double sample = __ldg(window + (y * job.scene_width + x)), tap = __ldg(pattern + index);
        double i = compared ? sample - pivot : 0, t = compared ? tap - sums.pattern.pivot : 0;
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

// Every thread of the block calls this, with a bit for each of its outputs to be scored. If
// `hurried`, and they are more than one turn's work, it gives up and returns false.
template <class T>
__device__ __noinline__ bool settle(const Site &site, uint32_t doubtful, bool hurried, hit &best) {
    __shared__ ushort2 queue[THREADS];
    __shared__ uint32_t queued;
    // A few are not worth the search for flat windows.
    uint32_t flat = __syncthreads_count(doubtful) > 8 ? doubtful & find_flat_windows<T>(site) : 0;
    for (doubtful &= ~flat; __syncthreads_or(doubtful);) {
        if (threadIdx.x == 0)
            queued = 0;
        __syncthreads();
        for (uint32_t place = doubtful ? atomicAdd(&queued, __popc(doubtful)) : 0;
             doubtful && place < THREADS; doubtful &= doubtful - 1)
            queue[place++] = {(uint16_t)output_x(__ffs(doubtful) - 1),
                              (uint16_t)output_y(__ffs(doubtful) - 1)};
        __syncthreads();
        if (hurried && queued > THREADS)
            return false;
        for (uint32_t place = warp_index(); place < min(queued, THREADS); place += WARPS) {
            if (site.job.pulse)
                site.job.pulse->beat();
            double score = score_directly<T>(site, queue[place].x, queue[place].y, false);
            if (lane_index() == 0)
                site.record(best, queue[place].x, queue[place].y, score);
        }
    }
    for (; flat; flat &= flat - 1) {
        uint32_t x = output_x(__ffs(flat) - 1), y = output_y(__ffs(flat) - 1);
        site.record(best, x, y, score_directly<T>(site, x, y, true));
    }
    return true;
}

#endif
