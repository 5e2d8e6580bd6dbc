// The product methods where all sums fit in 32 bits: u8 patterns of ordinary size, grey or RGB.
//
// Patterns of one size share the window sums. Every position is ranked in single precision, from
// exact integer terms; only those within rounding error of the tile's best are scored in doubles.
#include "cuda/match/correlate.cuh"

namespace {

// Relative. Ranks are good to a few units in the last place of a float.
constexpr float RANK_MARGIN = 4e-6F;

// For magnitudes below 2^54. A conversion from 64 bits would be slow on small cards.
__device__ float to_float(int64_t value) {
    float low = __uint_as_float(((uint32_t)value & 0x7fffff) | 0x4b000000) - 0x1p23F;
    return fmaf((float)(int32_t)(value >> 23), 0x1p23F, low);
}

struct Terms {
    int64_t value, energy;
};

// The sum over the channels of `moments_of_integers`, which here is exact in 64 bits and in
// doubles.
template <int CHANNELS>
struct Scorer {
    uint32_t weight, pattern_sums[CHANNELS];
    int64_t pattern_energy = 0;
    struct method method;

    __device__ Scorer(const Job &job, const Channel *channels)
        : weight(job.method.centered ? job.count : 1), method(job.method) {
#pragma unroll
        for (int channel = 0; channel < CHANNELS; channel++) {
            pattern_sums[channel] = (uint32_t)channels[channel].sums.exact_sum;
            pattern_energy += (int64_t)channels[channel].sums.energy;
        }
    }

    __device__ Terms terms(const uint32_t (&windows)[CHANNELS + 1][OUTPUTS], uint32_t output,
                           uint32_t products) const {
        int64_t cross = (int64_t)((uint64_t)weight * products);
        int64_t energy = (int64_t)((uint64_t)weight * windows[CHANNELS][output]);
#pragma unroll
        for (int channel = 0; channel < CHANNELS; channel++) {
            int32_t sum = (int32_t)windows[channel][output];
            cross += (int64_t)-sum * (int32_t)pattern_sums[channel];
            energy += (int64_t)-sum * sum;
        }
        return {method.distance ? energy + pattern_energy - 2 * cross : cross, energy};
    }

    // Higher is better.
    __device__ float rank(Terms terms) const {
        float rank = to_float(terms.value);
        if (method.normalized)
            rank = fminf(
                rank * rsqrtf(fmaf(to_float(terms.energy), to_float(pattern_energy), 1e-20F)), 1);
        return method.distance ? -rank : rank;
    }
};

__device__ float block_max(float value) {
    __shared__ float warps[WARPS];
    value = warp_max(value);
    if (lane_index() == 0)
        warps[warp_index()] = value;
    __syncthreads();
#pragma unroll
    for (float other : warps)
        value = fmaxf(value, other);
    return value;
}

template <int CHANNELS>
__device__ hit find_best(const Site &site, Scorer<CHANNELS> scorer,
                         const uint32_t (&windows)[CHANNELS + 1][OUTPUTS],
                         const uint32_t (&products)[OUTPUTS]) {
    hit best = no_hit(scorer.method.distance);
    uint32_t inside = outputs_inside(site.tile), candidates = 0;
    float ranks[OUTPUTS], top = -INFINITY;
#pragma unroll
    for (uint32_t output = 0; output < OUTPUTS; output++) {
        ranks[output] = scorer.rank(scorer.terms(windows, output, products[output]));
        top = inside >> output & 1 ? fmaxf(top, ranks[output]) : top;
    }
    float bound = fminf(block_max(top), site.job.least_rank);
    bound -= RANK_MARGIN * fabsf(bound);
    if (top < bound && !site.job.map)
        return best;
#pragma unroll
    for (uint32_t output = 0; output < OUTPUTS; output++)
        candidates |= ranks[output] < bound ? 0 : 1U << output;
    candidates &= inside;
    for (uint32_t rest = site.job.map ? inside & ~candidates : 0; rest; rest &= rest - 1)
        *site.in_map(output_x(__ffs(rest) - 1), output_y(__ffs(rest) - 1)) = best.score;

    uint32_t indexed[OUTPUTS]; // Indexing `products` itself would move it out of registers.
#pragma unroll
    for (uint32_t output = 0; output < OUTPUTS; output++)
        indexed[output] = products[output];
    Terms scored = {0, -1}; // Flat regions repeat the same terms.
    double score = 0;
    for (; candidates; candidates &= candidates - 1) {
        uint32_t output = __ffs(candidates) - 1;
        Terms terms = scorer.terms(windows, output, indexed[output]);
        if (terms.value != scored.value || terms.energy != scored.energy)
            score = finish_score(scorer.method, site.job.count,
                                 {(double)terms.value, (double)terms.energy},
                                 (double)scorer.pattern_energy);
        scored = terms;
        site.record(best, output_x(output), output_y(output), score);
    }
    return best;
}

template <int CHANNELS>
__global__ void __launch_bounds__(THREADS, 2) search_narrow(const Job *jobs, uint32_t job_count) {
    const Site &site = Site::find(jobs, job_count);
    const Job &job = site.job;
    bool is_whole =
        CHANNELS == 1 && job.section_width == job.width && job.section_height == job.height;
    bool holds_samples = false;
    auto add = [&](const Channel &channel, SumKind kind, uint32_t(&totals)[OUTPUTS]) {
        add_sums(site, channel, {}, 1, kind, totals, [&](BytePlane plane, Section section) {
            if (!holds_samples)
                plane.load_bits<1>(site, channel, section);
            holds_samples = is_whole && !plane.squared;
        });
    };

    // The sum of each channel, or 0 if means stay on; then the sum of all squares.
    uint32_t windows[CHANNELS + 1][OUTPUTS];
#pragma unroll 1
    for (int row = CHANNELS; row >= 0; row--) {
        uint32_t totals[OUTPUTS] = {};
        bool squares = row == CHANNELS;
        bool needed = squares ? job.method.normalized || job.method.distance : job.method.centered;
#pragma unroll 1
        for (int channel = squares ? 0 : row; needed && channel < min(row + 1, CHANNELS); channel++)
            add(job.channels[channel], squares ? SUM_SQUARES : SUM_SAMPLES, totals);
#pragma unroll
        for (uint32_t output = 0; output < OUTPUTS; output++)
            windows[row][output] = totals[output];
    }

#pragma unroll 1
    for (uint32_t pattern = 0; pattern < job.pattern_count; pattern++) {
        const Channel *channels = job.channels + pattern * CHANNELS;
        uint32_t products[OUTPUTS] = {};
#pragma unroll 1
        for (int channel = 0; channel < CHANNELS; channel++)
            add(channels[channel], SUM_PRODUCTS, products);
        site.publish(find_best<CHANNELS>(site, {job, channels}, windows, products), pattern);
    }
}

} // namespace

SearchKernel narrow_kernel(uint32_t channel_count) {
    return channel_count == 1 ? search_narrow<1> : search_narrow<3>;
}
