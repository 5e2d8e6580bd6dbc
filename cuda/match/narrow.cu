// The product methods where all sums fit in 32 bits: u8 patterns of ordinary size, grey or RGB.
//
// Patterns of one size share the window sums. Every position is ranked in single precision, from
// exact integer terms; only those within rounding error of the tile's best are scored in doubles.
#include "cuda/match/correlate.cuh"

namespace {

// Relative. A rank is good to a few units in the last place, but for the bits that name its output.
constexpr float RANK_MARGIN = 2e-5F;

// For magnitudes below 2^54. A conversion from 64 bits would be slow on small cards.
__device__ float to_float(int64_t value) {
    float low = __uint_as_float(((uint32_t)value & 0x7fffff) | 0x4b000000) - 0x1p23F;
    return fmaf((float)(int32_t)(value >> 23), 0x1p23F, low);
}

// For a norm of 0 this is large enough to take any other value past 1.
__device__ float inverse_norm(int64_t energy) {
    float inverse;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(to_float(energy) + 1e-20F));
    return inverse;
}

// Keeps the compiler from computing things ahead for all patterns, which no registers could hold.
__device__ uint32_t afresh(uint32_t value) {
    asm volatile("" : "+r"(value));
    return value;
}

// The sums of the channels are 0 if the method leaves the means on.
template <int CHANNELS>
struct Window {
    uint32_t sums[CHANNELS], squares, products;
};

// Those of all of a thread's outputs. Index them with constants only, or they leave the registers.
template <int CHANNELS>
struct Windows {
    const Accumulators *sums;
    const uint4 *shelf;
    const Accumulators &products;

    __device__ Window<CHANNELS> operator[](uint32_t output) const {
        Window<CHANNELS> window = {
            {}, (&shelf[output / 4 * THREADS].x)[output % 4], products[output]};
#pragma unroll
        for (int channel = 0; channel < CHANNELS; channel++)
            window.sums[channel] = afresh(sums[channel][output]);
        return window;
    }
};

// The sums over the channels of `moments_of_integers`, which here are exact in 64 bits and in
// doubles.
template <int CHANNELS>
struct Scorer {
    uint32_t weight, pattern_sums[CHANNELS];
    int64_t pattern_energy = 0;
    bool normalized;
    float inverse_pattern_norm;

    __device__ Scorer(const Job &job, const Channel *channels)
        : weight(job.method.centered ? job.count : 1), normalized(job.method.normalized) {
#pragma unroll
        for (int channel = 0; channel < CHANNELS; channel++) {
            pattern_sums[channel] = (uint32_t)channels[channel].sums.exact_sum;
            pattern_energy += (int64_t)channels[channel].sums.energy;
        }
        inverse_pattern_norm = inverse_norm(pattern_energy);
    }

    __device__ int64_t centered(uint32_t products, const uint32_t (&a)[CHANNELS],
                                const uint32_t (&b)[CHANNELS]) const {
        int64_t total = (int64_t)((uint64_t)weight * products);
#pragma unroll
        for (int channel = 0; channel < CHANNELS; channel++)
            total -= (int64_t)((uint64_t)a[channel] * b[channel]);
        return total;
    }

    __device__ int64_t energy(const Window<CHANNELS> &window) const {
        return centered(window.squares, window.sums, window.sums);
    }

    __device__ int64_t value(const Window<CHANNELS> &window, bool distance) const {
        int64_t cross = centered(window.products, window.sums, pattern_sums);
        return distance ? energy(window) + pattern_energy - 2 * cross : cross;
    }

    // Higher is better.
    __device__ float rank(const Window<CHANNELS> &window, bool distance) const {
        float own = to_float(value(window, distance));
        if (normalized) {
            own *= inverse_norm(energy(window)) * inverse_pattern_norm;
            own = distance ? fminf(own, 1) : own;
        }
        return distance ? -own : own;
    }
};

// The two highest ranks of a thread's positions. The lowest bits of the first name its output.
struct Leaders {
    float first = -INFINITY, second = -INFINITY;
};

template <bool DISTANCE, bool NORMALIZED, int CHANNELS>
__device__ Leaders find_leaders(Scorer<CHANNELS> scorer, uint32_t inside,
                                Windows<CHANNELS> windows) {
    Leaders leaders;
    scorer.normalized = NORMALIZED;
#pragma unroll
    for (uint32_t output = 0; output < OUTPUTS; output++) {
        float rank = scorer.rank(windows[output], DISTANCE);
        rank = __uint_as_float((__float_as_uint(rank) & ~(OUTPUTS - 1)) | output);
        rank = inside >> output & 1 ? rank : -INFINITY;
        leaders.second = fmaxf(leaders.second, fminf(leaders.first, rank));
        leaders.first = fmaxf(leaders.first, rank);
        if (CHANNELS > 1 && output % 8 == 7)
            __syncwarp(); // Or all loads would be made first, and spilled.
    }
    return leaders;
}

// A bit for each output that must be scored.
template <int CHANNELS>
__device__ uint32_t find_candidates(const Job &job, Scorer<CHANNELS> scorer,
                                    Windows<CHANNELS> windows, float bound) {
    const Window<CHANNELS> first = windows[0];
    uint32_t candidates = 0, differences = 0;
    bool distance = job.method.distance;
#pragma unroll 4
    for (uint32_t output = 0; output < OUTPUTS; output++) {
        const Window<CHANNELS> own = windows[output];
        candidates |= scorer.rank(own, distance) < bound ? 0 : 1U << output;
        differences |= (own.squares ^ first.squares) | (own.products ^ first.products);
#pragma unroll
        for (int channel = 0; channel < CHANNELS; channel++)
            differences |= own.sums[channel] ^ first.sums[channel];
    }
    return differences || job.map ? candidates : 1; // In a flat region the first wins the tie.
}

// Scores the outputs that rank at or above the bound. In a map, the others get the worst score.
template <int CHANNELS>
__device__ hit score_outputs(const Site &site, Scorer<CHANNELS> scorer, Leaders leaders,
                             float bound, Windows<CHANNELS> fixed) {
    const struct method method = site.job.method;
    hit best = no_hit(method.distance);
    uint32_t inside = outputs_inside(site.tile), candidates = 0;
    // Copies to index freely. The sums of several channels are in memory already.
    alignas(16) Accumulators copies[2];
    const Windows<CHANNELS> windows = {CHANNELS == 1 ? copies : fixed.sums, fixed.shelf, copies[1]};
    if (leaders.first >= bound) {
#pragma unroll
        for (uint32_t output = 0; output < OUTPUTS; output++)
            copies[0][output] = afresh(fixed.sums[0][output]),
            copies[1][output] = afresh(fixed.products[output]);
        candidates =
            inside & (leaders.second < bound ? 1U << __float_as_uint(leaders.first) % OUTPUTS
                      : bound == -INFINITY   ? ~0U
                                             : find_candidates(site.job, scorer, windows, bound));
    }
    for (uint32_t rest = site.job.map ? inside & ~candidates : 0; rest; rest &= rest - 1)
        *site.in_map(output_x(__ffs(rest) - 1), output_y(__ffs(rest) - 1)) = best.score;

    score_terms scored = {0, -1}; // Flat regions repeat the same terms.
    for (double score = 0; candidates; candidates &= candidates - 1) {
        uint32_t output = __ffs(candidates) - 1;
        score_terms terms = {(double)scorer.value(windows[output], method.distance),
                             (double)scorer.energy(windows[output])};
        if (terms.value != scored.value || terms.energy != scored.energy)
            score = finish_score(method, site.job.count, terms, (double)scorer.pattern_energy);
        scored = terms;
        site.record(best, output_x(output), output_y(output), score);
    }
    return best;
}

// As integers, negative floats sort backwards.
__device__ void raise_record(float *record, float rank) {
    if (signbit(rank))
        atomicMin(reinterpret_cast<uint32_t *>(record), __float_as_uint(rank));
    else
        atomicMax(reinterpret_cast<int32_t *>(record), __float_as_int(rank));
}

// `record` is a rank that some tile has reached; each warp may have read a different one.
template <int CHANNELS>
__device__ void publish_best(const Site &site, uint32_t pattern, float record,
                             Windows<CHANNELS> windows) {
    const Job &job = site.job;
    Channel *channels = job.channels + pattern * CHANNELS;
    const Scorer<CHANNELS> scorer(job, channels);
    uint32_t inside = afresh(outputs_inside(site.tile));
    auto lead = [&](auto distance) {
        return job.method.normalized ? find_leaders<distance, true>(scorer, inside, windows)
                                     : find_leaders<distance, false>(scorer, inside, windows);
    };
    Leaders leaders = job.method.distance ? lead(std::true_type{}) : lead(std::false_type{});
    float highest_rank = block_max(fmaxf(leaders.first, record));
    auto bound_for = [&](float rank) {
        float bound = fminf(rank, job.least_rank);
        return bound - (RANK_MARGIN * fabsf(bound) + 1e-30F);
    };
    float bound = bound_for(highest_rank);
    if (leaders.first == highest_rank && leaders.first > record)
        raise_record(&channels->record_rank, leaders.first);
    // Ties are slow to settle, and screenshots are full of them. Most have been beaten by now.
    if (leaders.second >= bound)
        bound = bound_for(fmaxf(highest_rank, __ldcg(&channels->record_rank)));

    if (job.map || __syncthreads_or(leaders.first >= bound))
        site.publish(score_outputs(site, scorer, leaders, bound, windows), pattern);
    else if (threadIdx.x == 0)
        site.publish_alone(no_hit(job.method.distance), pattern);
}

template <int CHANNELS>
__global__ void __launch_bounds__(THREADS, 2) search_narrow(const Job *jobs, uint32_t job_count) {
    const Site &site = Site::find(jobs, job_count);
    const Job &job = site.job;
    bool is_whole =
        CHANNELS == 1 && job.section_width == job.width && job.section_height == job.height;
    bool holds_samples = false;
    auto add = [&](const Channel &channel, SumKind kind, Accumulators &totals) {
        add_sums(site, channel.planes, {}, 1, kind, totals, [&](BytePlane plane, Section section) {
            if (!holds_samples)
                plane.load_bits<1>(site, channel, section);
            holds_samples = is_whole && !plane.squared;
        });
    };

    // The squares wait in shared memory. Spilling them from registers would cost far more.
    uint4 *shelf = section_memory + job.shelf_offset + threadIdx.x;
    Accumulators squares = {};
#pragma unroll 1
    for (int channel = 0; channel < CHANNELS && (job.method.normalized || job.method.distance);
         channel++)
        add(job.channels[channel], SUM_SQUARES, squares);
#pragma unroll
    for (uint32_t output = 0; output < OUTPUTS; output += 4)
        shelf[output / 4 * THREADS] = {squares[output], squares[output + 1], squares[output + 2],
                                       squares[output + 3]};
    alignas(16) Accumulators sums[CHANNELS];
#pragma unroll 1
    for (int channel = 0; channel < CHANNELS; channel++) {
        Accumulators totals = {};
        if (job.method.centered)
            add(job.channels[channel], SUM_SAMPLES, totals);
#pragma unroll
        for (uint32_t output = 0; output < OUTPUTS; output++)
            sums[channel][output] = totals[output];
    }

    // Tiles begin with different patterns, so that most find a record that they cannot reach.
#pragma unroll 1
    for (uint32_t turn = 0; turn < job.pattern_count; turn++) {
        uint32_t pattern = (turn + site.index) % job.pattern_count;
        const Channel *channels = job.channels + pattern * CHANNELS;
        float record = __ldcg(&channels->record_rank);
        Accumulators products = {};
#pragma unroll 1
        for (int channel = 0; channel < CHANNELS; channel++)
            add(channels[channel], SUM_PRODUCTS, products);
        publish_best<CHANNELS>(site, pattern, record, {sums, shelf, products});
    }
}

} // namespace

SearchKernel narrow_kernel(uint32_t channel_count) {
    return channel_count == 1 ? search_narrow<1> : search_narrow<3>;
}
