// sad, zsad and lsad, sample by sample: in integers where the terms are small enough, and otherwise
// in doubles, which each position adds in row order, as on every backend.
//
// A thread has a run of neighbouring positions in one row, so each sample that it reads from shared
// memory serves a whole run of taps.
#include "cuda/match/section.cuh"

namespace {

constexpr uint32_t RUN = ABSOLUTE_TILE_WIDTH / WARPS;
static_assert(ABSOLUTE_TILE_HEIGHT == WARP && RUN == 8);

// A section in shared memory: its taps, the part of the scene that they meet, and for each run of
// taps a byte with a bit for those that are compared.
template <class Number>
struct Patch {
    Section section;

    __host__ __device__ uint32_t runs() const {
        return (section.width + RUN - 1) / RUN;
    }
    // Odd, as the lanes of a warp read one column.
    __host__ __device__ uint32_t pitch() const {
        return ABSOLUTE_TILE_WIDTH + RUN * runs() + 1;
    }
    __host__ __device__ uint32_t scene_size() const {
        return pitch() * (ABSOLUTE_TILE_HEIGHT + section.height - 1);
    }
    __host__ size_t bytes() const {
        return scene_size() * sizeof(Number) + section.height * runs() * (RUN * sizeof(Number) + 1);
    }

    __device__ Number *taps() const {
        return reinterpret_cast<Number *>(section_memory);
    }
    __device__ Number *scene() const {
        return taps() + section.height * runs() * RUN;
    }
    __device__ uint8_t *compared() const {
        return reinterpret_cast<uint8_t *>(scene() + scene_size());
    }

    template <class T>
    __device__ void load_as(const Site &site, const Channel &channel, Number tap_pivot) const {
        const Job &job = site.job;
        const T *origin = site.scene<T>(channel, section.x, section.y);
        for (uint32_t x = lane_index(); x < site.tile.width + section.width - 1; x += WARP) {
#pragma unroll 4
            for (uint32_t y = warp_index(); y < site.tile.height + section.height - 1; y += WARPS)
                scene()[y * pitch() + x] = (Number)__ldg(origin + (y * job.scene_width + x));
        }
        uint32_t width = RUN * runs(), size = width * section.height;
        for (uint32_t index = threadIdx.x; index - lane_index() < size; index += THREADS) {
            uint32_t x = index % width,
                     at = (section.y + index / width) * job.width + section.x + x;
            bool is_compared = index < size && x < section.width && (!job.mask || job.mask[at]);
            uint32_t bits = __ballot_sync(ALL_LANES, is_compared) >> lane_index();
            if (is_compared)
                taps()[index] = (Number) static_cast<const T *>(channel.samples)[at] - tap_pivot;
            if (index < size && index % RUN == 0)
                compared()[index / RUN] = (uint8_t)bits;
        }
    }

    __device__ __noinline__ void load(const Site &site, const Channel &channel,
                                      Number tap_pivot) const {
        __syncthreads();
        with_type(site.job.type, [&](auto zero) {
            if constexpr (is_real<Number> || sizeof zero <= 2)
                load_as<decltype(zero)>(site, channel, tap_pivot);
        });
        __syncthreads();
    }

    // Calls `visit(position, sample, tap)` for each compared pixel of each of the thread's windows,
    // and `end_run()` after each run of taps.
    template <class Visit, class EndRun>
    __device__ void scan(Visit visit, EndRun end_run) const {
        const Number *tap = static_cast<const Number *>(__builtin_assume_aligned(taps(), 16));
        const uint8_t *bits = compared();
#pragma unroll 1
        for (uint32_t y = 0; y < section.height; y++) {
            const Number *next = scene() + (lane_index() + y) * pitch() + RUN * warp_index();
            Number samples[2 * RUN];
#pragma unroll
            for (uint32_t index = 0; index < RUN; index++)
                samples[RUN + index] = *next++;
#pragma unroll 1
            for (uint32_t left = runs(); left; left--, tap += RUN, bits++) {
#pragma unroll
                for (uint32_t index = 0; index < RUN; index++)
                    samples[index] = samples[RUN + index], samples[RUN + index] = *next++;
                auto take = [&](uint32_t chosen) {
#pragma unroll
                    for (uint32_t index = 0; index < RUN; index++) {
                        if (!(chosen >> index & 1))
                            continue;
#pragma unroll
                        for (uint32_t position = 0; position < RUN; position++)
                            visit(position, samples[index + position], tap[index]);
                    }
                };
                if (*bits == 255)
                    take(255);
                else
                    take(*bits);
                end_run();
            }
        }
    }
};

// The two ways to add up a thread's terms. A run of whole ones fits in 32 bits.
template <class Number>
struct Terms {
    absolute_weights weights[RUN];
    double sums[RUN] = {};

    __device__ void weigh(uint32_t position, absolute_weights own) {
        weights[position] = own;
    }
    __device__ void add(uint32_t position, double sample, double tap) {
        sums[position] += absolute_term(weights[position], sample, tap);
    }
    __device__ void end_run() {
    }
};

template <>
struct Terms<int32_t> {
    int32_t window_weight, tap_weights[RUN], offsets[RUN];
    uint32_t partial[RUN] = {};
    uint64_t sums[RUN] = {};

    __device__ void weigh(uint32_t position, absolute_weights own) {
        window_weight = (int32_t)own.window;
        tap_weights[position] = (int32_t)own.pattern;
        offsets[position] = (int32_t)own.offset;
    }
    __device__ void add(uint32_t position, int32_t sample, int32_t tap) {
        partial[position] =
            __sad(window_weight * sample, tap_weights[position] * tap + offsets[position],
                  partial[position]);
    }
    __device__ void end_run() {
#pragma unroll
        for (uint32_t position = 0; position < RUN; position++)
            sums[position] += partial[position], partial[position] = 0;
    }
};

template <class Number, bool CENTERED>
__device__ void add_channel_scores(const Site &site, const Channel &channel, double *scores) {
    const Job &job = site.job;
    struct method method = CENTERED ? job.method : (struct method){METHOD_ABSOLUTE};
    bool has_pivots = is_real<Number> && absolute_pivots(method, job.type);
    bool is_whole = job.section_width == job.width && job.section_height == job.height;
    auto scan = [&](bool is_loaded, auto visit, auto end_run) {
        for_each_section(job, [&](Section section) {
            const Patch<Number> patch = {section};
            if (!is_loaded)
                patch.load(site, channel, has_pivots ? (Number)channel.sums.sums.pivot : 0);
            if (RUN * warp_index() < site.tile.width)
                patch.scan(visit, end_run);
        });
    };

    Number pivots[RUN] = {}, sums[RUN] = {};
    if (has_pivots) {
        with_type(job.type, [&](auto zero) {
#pragma unroll
            for (uint32_t position = 0; position < RUN; position++)
                pivots[position] = (Number)*site.scene<decltype(zero)>(
                    channel,
                    min(RUN * warp_index() + position, site.tile.width - 1) + job.first % job.width,
                    min(lane_index(), site.tile.height - 1) + job.first / job.width);
        });
    }
    if (method.centered)
        scan(
            false,
            [&](uint32_t position, Number sample, Number) {
                sums[position] += sample - pivots[position];
            },
            [] {});

    Terms<Number> terms;
    double divisor;
#pragma unroll
    for (uint32_t position = 0; position < RUN; position++) {
        absolute_weights weights =
            absolute_weights_of(method, job.count, pivots[position], sums[position], &channel.sums);
        terms.weigh(position, weights);
        divisor = weights.divisor;
    }
    scan(
        method.centered && is_whole,
        [&](uint32_t position, Number sample, Number tap) {
            terms.add(position, sample - pivots[position], tap);
        },
        [&] { terms.end_run(); });
#pragma unroll
    for (uint32_t position = 0; position < RUN; position++)
        scores[position] += (double)terms.sums[position] / divisor;
}

template <class Number>
__global__ void __launch_bounds__(THREADS, 2) search_absolute(const Job *jobs, uint32_t job_count) {
    const Site &site = Site::find(jobs, job_count);
    const Job &job = site.job;
    double scores[RUN] = {};
#pragma unroll 1
    for (uint32_t index = 0; index < job.channel_count; index++) {
        // Weights of 1 cost integers nothing.
        if (!is_real<Number> || job.method.centered)
            add_channel_scores<Number, true>(site, job.channels[index], scores);
        else
            add_channel_scores<Number, false>(site, job.channels[index], scores);
    }
    hit best = no_hit(true);
#pragma unroll 1
    for (uint32_t position = 0, x = RUN * warp_index(); position < RUN; position++, x++) {
        if (x < site.tile.width && lane_index() < site.tile.height)
            site.record(best, x, lane_index(), scores[position]);
    }
    site.publish(best);
}

} // namespace

bool absolute_terms_are_small(const pattern &source) {
    double span = source.type <= SAMPLE_S8 ? 0x1p8 : 0x1p16;
    double weight = source.method.gain       ? span * source.count
                    : source.method.centered ? 2.0 * source.count
                                             : 1;
    return sums_are_exact(source.type) && RUN * weight * span <= 0x1p32;
}

size_t absolute_shared_bytes(Section section, bool whole) {
    return whole ? Patch<int32_t>{section}.bytes() : Patch<double>{section}.bytes();
}

SearchKernel absolute_kernel(bool whole) {
    return whole ? search_absolute<int32_t> : search_absolute<double>;
}
