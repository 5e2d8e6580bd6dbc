// The product methods for every sample type and size. The sums over planes of bytes are weighted
// and added: as 64-bit integers where that is exact, and otherwise as doubles.
#include "cuda/match/direct.cuh"

namespace {

// Levels that span just the samples under this tile, so that a far outlier costs no precision.
template <class T>
__device__ Levels fit_levels(const Site &site, const Channel &channel) {
    __shared__ T lows[WARPS], highs[WARPS];
    const T *origin = site.scene<T>(channel, 0, 0);
    T low = *origin, high = low;
    for (uint32_t y = warp_index(); y < site.tile.height + site.job.height - 1; y += WARPS) {
#pragma unroll 4
        for (uint32_t x = lane_index(); x < site.tile.width + site.job.width - 1; x += WARP) {
            T value = __ldg(origin + (y * site.job.scene_width + x));
            low = min(low, value), high = max(high, value);
        }
    }
    low = warp_min(low), high = warp_max(high);
    if (lane_index() == 0)
        lows[warp_index()] = low, highs[warp_index()] = high;
    __syncthreads();
    return Levels::of_range(warp_min(lows[lane_index() % WARPS]),
                            warp_max(highs[lane_index() % WARPS]));
}

// The two ways to read a channel. Each turns the sums of its levels into the window's moments.
struct ExactChannel {
    using Total = int64_t;
    const Job &job;
    const Channel &channel;
    Levels levels;
    double energy;

    __device__ ExactChannel(const Site &site, const Channel &channel, noise_floor &)
        : job(site.job), channel(channel), levels(Levels::of_integers(job.type)),
          energy(channel.sums.energy) {
    }

    __device__ void load(const Site &site, BytePlane plane, Section section) const {
        plane.load_bits<2>(site, channel, section);
    }

    __device__ window_moments moments(int64_t squares, int64_t sum, int64_t products) const {
        int64_t n = job.count, bias = job.type == SAMPLE_S8    ? 1 << 7
                                      : job.type == SAMPLE_S16 ? 1 << 15
                                                               : 0;
        int64_t own_sum = sum - n * bias;
        return moments_of_integers(job.method, n, own_sum, squares - bias * (sum + own_sum),
                                   products - bias * (sum + channel.sums.exact_sum), &channel.sums);
    }
};

struct SteppedChannel {
    using Total = double;
    const Job &job;
    const Channel &channel;
    Levels levels;
    double energy, pattern_step;

    __device__ SteppedChannel(const Site &site, const Channel &channel, noise_floor &floor)
        : job(site.job), channel(channel),
          energy(energy_of(job.method, job.count, channel.stepped)),
          pattern_step(Levels::of_range(channel.sums.min, channel.sums.max).step) {
        with_stepped_type(job.type,
                          [&](auto zero) { levels = fit_levels<decltype(zero)>(site, channel); });
        add_noise(&floor, job.method, job.count, levels.step * UINT32_MAX,
                  pattern_step * UINT32_MAX);
    }

    __device__ void load(const Site &site, BytePlane plane, Section section) const {
        with_stepped_type(job.type, [&](auto zero) {
            plane.load_as<decltype(zero), true>(site, channel, section);
        });
    }

    __device__ window_moments moments(double squares, double sum, double products) const {
        pivoted_sums window = {levels.low, sum * levels.step, squares * levels.step * levels.step};
        products = products * levels.step * pattern_step;
        return moments_of_doubles(job.method, job.count, window, channel.stepped, products,
                                  gaps_of(window, channel.stepped, products));
    }
};

template <class Reader>
__global__ void __launch_bounds__(THREADS, 2) search_wide(const Job *jobs, uint32_t job_count) {
    using Total = typename Reader::Total;
    const Site &site = Site::find(jobs, job_count);
    const Job &job = site.job;
    score_terms earlier[OUTPUTS];
    noise_floor floor = {};
    double pattern_energy = 0;
    hit best = no_hit(job.method.distance);
    uint32_t doubtful = 0;

#pragma unroll 1
    for (uint32_t index = 0; index < job.channel_count; index++) {
        const Reader reader(site, job.channels[index], floor);
        Total sums[SUM_KINDS][OUTPUTS];
#pragma unroll 1
        for (int kind = 0; kind < SUM_KINDS; kind++) {
            Total totals[OUTPUTS] = {};
            add_sums(site, reader.channel, reader.levels, job.level_bytes, (SumKind)kind, totals,
                     [&](BytePlane plane, Section section) { reader.load(site, plane, section); });
#pragma unroll
            for (uint32_t output = 0; output < OUTPUTS; output++)
                sums[kind][output] = totals[output];
        }

        pattern_energy += reader.energy;
        uint32_t inside = outputs_inside(site.tile);
#pragma unroll 2
        for (uint32_t output = 0; output < OUTPUTS; output++) {
            if (!(inside >> output & 1))
                continue;
            score_terms terms = index ? earlier[output] : score_terms{};
            add_channel(&terms, job.method,
                        reader.moments(sums[SUM_SQUARES][output], sums[SUM_SAMPLES][output],
                                       sums[SUM_PRODUCTS][output]),
                        reader.channel.sums.total, reader.energy);
            if (index + 1 < job.channel_count) {
                earlier[output] = terms;
                continue;
            }
            double score = finish_score(job.method, job.count, terms, pattern_energy);
            if (!is_real<Total> || estimate_holds(job.method, floor, terms, score))
                site.record(best, output_x(output), output_y(output), score);
            else
                doubtful |= 1U << output;
        }
    }
    if constexpr (is_real<Total>)
        with_stepped_type(job.type,
                          [&](auto zero) { best = settle<decltype(zero)>(site, doubtful, best); });
    site.publish(best);
}

} // namespace

SearchKernel wide_kernel(bool exact) {
    return exact ? search_wide<ExactChannel> : search_wide<SteppedChannel>;
}
