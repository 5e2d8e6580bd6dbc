// The product methods for every sample type and size. The sums over planes of bytes are weighted
// and added: as 64-bit integers where that is exact, and otherwise as doubles.
#include "cuda/match/direct.cuh"

namespace {

// Levels that span just the samples under this tile, so that a far outlier costs no precision.
template <class T>
__device__ Levels fit_levels(const Site &site, const Channel &channel, uint32_t bytes) {
    __shared__ T lows[WARPS], highs[WARPS];
    const T *origin = site.scene<T>(channel, 0, 0);
    uint32_t rows = site.tile.height + site.job.height - 1;
    T low = *origin, high = low;
    for (uint32_t x = lane_index(); x < site.tile.width + site.job.width - 1; x += WARP) {
#pragma unroll 8
        for (uint32_t y = warp_index(); y < rows; y += WARPS) {
            T value = __ldg(origin + (y * site.job.scene_width + x));
            low = min(low, value), high = max(high, value);
        }
    }
    low = warp_min(low), high = warp_max(high);
    if (lane_index() == 0)
        lows[warp_index()] = low, highs[warp_index()] = high;
    __syncthreads();
    return Levels::of_range(warp_min(lows[lane_index() % WARPS]),
                            warp_max(highs[lane_index() % WARPS]), bytes);
}

// What the channels so far add up to, for any window of the tile.
struct Scale {
    double pattern_energy;
    noise_floor scene_floor, pattern_floor;
};

// The two ways to read a channel. Each turns the sums of its levels into the window's moments.
struct ExactChannel {
    using Total = int64_t;
    const Job &job;
    const Channel &channel;
    const uint8_t *planes;
    uint32_t bytes;
    Levels levels;
    double energy;

    __device__ ExactChannel(const Site &site, const Channel &own, Grade, Scale &)
        : job(site.job), channel(own), planes(own.planes), bytes(job.level_bytes),
          levels(Levels::of_integers(job.type)), energy(own.sums.energy) {
    }

    __device__ void load(const Site &site, BytePlane plane, Section section) const {
        plane.load_bits<2>(site, channel, section);
    }

    __device__ window_moments moments(int64_t squares, int64_t sum, int64_t products) const {
        int64_t n = job.count;
        if (levels.flip) {
            int64_t bias = bytes == 1 ? 1 << 7 : 1 << 15;
            squares -= bias * (2 * sum - n * bias);
            products -= bias * (sum + channel.sums.exact_sum);
            sum -= n * bias;
        }
        if (!job.doubles_are_exact)
            return moments_of_integers(job.method, n, sum, squares, products, &channel.sums);
        pivoted_sums window = {0, (double)sum, (double)squares}, own = channel.sums.sums;
        own.pivot = 0;
        return moments_of_doubles(job.method, job.count, window, own, (double)products,
                                  gaps_of(window, own, (double)products));
    }
};

struct SteppedChannel {
    using Total = double;
    const Job &job;
    const Channel &channel;
    const pivoted_sums &pattern;
    const uint8_t *planes;
    uint32_t bytes;
    Levels levels;
    double energy, pattern_step;

    __device__ SteppedChannel(const Site &site, const Channel &own, Grade grade, Scale &scale)
        : job(site.job), channel(own), pattern(own.stepped[grade]),
          planes(own.planes + (size_t)(grade == COARSE ? FINE_BYTES : 0) * job.width * job.height),
          bytes(grade == COARSE ? COARSE_BYTES : FINE_BYTES),
          energy(energy_of(job.method, job.count, pattern)) {
        with_stepped_type(
            job.type, [&](auto zero) { levels = fit_levels<decltype(zero)>(site, own, bytes); });
        Levels pattern_levels = Levels::of_range(own.sums.min, own.sums.max, bytes);
        pattern_step = pattern_levels.step;
        add_noise(&scale.scene_floor, job.method, job.count, levels.range, pattern_levels.range);
        add_noise(&scale.pattern_floor, job.method, job.count, pattern_levels.range, 0);
    }

    __device__ void load(const Site &site, BytePlane plane, Section section) const {
        with_stepped_type(job.type, [&](auto zero) {
            plane.load_as<decltype(zero), true>(site, channel, section);
        });
    }

    __device__ window_moments moments(double squares, double sum, double products) const {
        pivoted_sums window = {levels.low, sum * levels.step, squares * levels.step * levels.step};
        products = products * levels.step * pattern_step;
        return moments_of_doubles(job.method, job.count, window, pattern, products,
                                  gaps_of(window, pattern, products));
    }
};

__device__ bool wants_best_cosine(const Job &job) {
    return job.method.normalized && !job.method.distance && !job.map;
}

// Calls `visit(output, terms, scale)` for each of the thread's positions.
template <class Reader, class Visit>
__device__ void sum_terms(const Site &site, Grade grade, Visit visit) {
    using Total = typename Reader::Total;
    const Job &job = site.job;
    score_terms earlier[OUTPUTS];
    Scale scale = {};
#pragma unroll 1
    for (uint32_t index = 0; index < job.channel_count; index++) {
        const Reader reader(site, job.channels[index], grade, scale);
        alignas(16) Total sums[SUM_KINDS][OUTPUTS];
#pragma unroll 1
        for (int kind = 0; kind < SUM_KINDS; kind++) {
            Total totals[OUTPUTS] = {};
            add_sums(site, reader.planes, reader.levels, reader.bytes, (SumKind)kind, totals,
                     [&](BytePlane plane, Section section) { reader.load(site, plane, section); });
#pragma unroll
            for (uint32_t output = 0; output < OUTPUTS; output++)
                sums[kind][output] = totals[output];
        }

        scale.pattern_energy += reader.energy;
        uint32_t inside = outputs_inside(site.tile);
        double pattern_total = reader.channel.sums.total;
#pragma unroll 1
        for (uint32_t first = 0; first < OUTPUTS; first += 4) {
            // All loads come first, as they miss the cache.
            score_terms terms[4];
            Total loaded[SUM_KINDS][4];
#pragma unroll
            for (uint32_t step = 0; step < 4; step++) {
                terms[step] = index ? earlier[first + step] : score_terms{};
#pragma unroll
                for (int kind = 0; kind < SUM_KINDS; kind++)
                    loaded[kind][step] = sums[kind][first + step];
            }
#pragma unroll
            for (uint32_t step = 0; step < 4; step++)
                add_channel(&terms[step], job.method,
                            reader.moments(loaded[SUM_SQUARES][step], loaded[SUM_SAMPLES][step],
                                           loaded[SUM_PRODUCTS][step]),
                            pattern_total, reader.energy);
#pragma unroll
            for (uint32_t step = 0, output = first; step < 4; step++, output++) {
                if (index + 1 < job.channel_count)
                    earlier[output] = terms[step];
                else if (inside >> output & 1)
                    visit(output, terms[step], scale);
            }
        }
    }
}

__global__ void __launch_bounds__(THREADS, 2) search_exact(const Job *jobs, uint32_t job_count) {
    const Site &site = Site::find(jobs, job_count);
    const Job &job = site.job;
    hit best = no_hit(job.method.distance);
    bool wants_best = wants_best_cosine(job);
    sum_terms<ExactChannel>(
        site, FINE, [&](uint32_t output, score_terms terms, const Scale &scale) {
            // Compared as squares, most cosines lose without a root or a division.
            double bar = best.score * best.score * (1 - 1e-9) * terms.energy * scale.pattern_energy;
            if (wants_best && best.score > 0 && terms.value * fabs(terms.value) < bar)
                return;
            site.record(best, output_x(output), output_y(output),
                        finish_score(job.method, job.count, terms, scale.pattern_energy));
        });
    site.publish(best);
}

// How far coarse levels can move a cosine, given the noise floor of fine ones, which is 2^10 times
// their energy's error. An error of a given share of the norm turns a vector by less than twice
// that.
__device__ float cosine_slack(double floor, double inverse_norm) {
    return 0x1p-4F * sqrtf((float)(floor * inverse_norm * inverse_norm)) + 1e-6F;
}

__global__ void __launch_bounds__(THREADS, 2) search_stepped(const Job *jobs, uint32_t job_count) {
    const Site &site = Site::find(jobs, job_count);
    const Job &job = site.job;
    hit best = no_hit(job.method.distance);

    bool settled = false;
#pragma unroll 1
    for (Grade grade = wants_best_cosine(job) ? COARSE : FINE; !settled; grade = FINE) {
        uint32_t doubtful = 0;
        float ceilings[OUTPUTS], assured = -INFINITY;
        sum_terms<SteppedChannel>(
            site, grade, [&](uint32_t output, score_terms terms, const Scale &scale) {
                if (grade == COARSE) {
                    // With no energy these are NaN, and the position stays in doubt.
                    double window = rsqrt(terms.energy), pattern = rsqrt(scale.pattern_energy);
                    float cosine = (float)(terms.value * window * pattern);
                    float slack = cosine_slack(scale.scene_floor.energy, window) +
                                  cosine_slack(scale.pattern_floor.energy, pattern);
                    assured = fmaxf(assured, cosine - slack);
                    ceilings[output] = cosine + slack;
                    doubtful |= 1U << output;
                    return;
                }
                double score = finish_score(job.method, job.count, terms, scale.pattern_energy);
                if (estimate_holds(job.method, scale.scene_floor, terms, score))
                    site.record(best, output_x(output), output_y(output), score);
                else
                    doubtful |= 1U << output;
            });
        if (grade == COARSE) {
            assured = block_max(assured);
#pragma unroll
            for (uint32_t output = 0; output < OUTPUTS; output++)
                doubtful &= ceilings[output] < assured ? ~(1U << output) : ~0U;
        }
        with_stepped_type(job.type, [&](auto zero) {
            settled = settle<decltype(zero)>(site, doubtful, grade == COARSE, best);
        });
    }
    site.publish(best);
}

} // namespace

SearchKernel wide_kernel(bool exact) {
    return exact ? search_exact : search_stepped;
}
