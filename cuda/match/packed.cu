// sad of 8-bit samples, and shd, four bytes to an instruction. A thread has four columns of eight
// rows. It runs down each word of the pattern, so that a row of the scene, once loaded and shifted,
// serves eight rows of taps.
#include "cuda/match/section.cuh"

namespace {

enum Comparison { WHOLE_WORDS, MASKED_WORDS, BITS };

// `tap` holds the pattern's bytes and their mask.
template <Comparison HOW>
__device__ uint32_t add_gaps(uint32_t sum, uint32_t samples, uint2 tap) {
    if constexpr (HOW == BITS)
        return sum + __popc((samples & tap.y) ^ tap.x);
    return add_byte_gaps(sum, HOW == MASKED_WORDS ? samples & tap.y : samples, tap.x);
}

template <Comparison HOW>
__device__ void compare_words(Section section, uint32_t word, uint32_t (&sums)[8][4]) {
    uint32_t rows[8][4], pitch = section.tap_pitch(true);
    auto load = [&](uint32_t row, uint32_t(&shifted)[4]) {
        auto *words = reinterpret_cast<const uint32_t *>(section.scene_row(8 * warp_index() + row));
        uint32_t left = words[lane_index() + word], right = words[lane_index() + word + 1];
#pragma unroll
        for (int column = 0; column < 4; column++)
            shifted[column] = __funnelshift_r(left, right, 8 * column);
    };
#pragma unroll
    for (uint32_t row = 0; row < 7; row++)
        load(row, rows[row]);
#pragma unroll 1
    for (uint32_t first = 0; first < section.height; first += 8) {
#pragma unroll
        for (uint32_t turn = 0; turn < 8; turn++) {
            if (first + turn >= section.height)
                break;
            load(first + turn + 7, rows[(turn + 7) % 8]);
            uint2 tap = section.taps()[word * pitch + first + turn];
#pragma unroll
            for (uint32_t output = 0; output < OUTPUTS; output++) {
                uint32_t &sum = sums[output / 4][output % 4];
                sum = add_gaps<HOW>(sum, rows[(turn + output / 4) % 8][output % 4], tap);
            }
        }
    }
}

__device__ void load_taps(const Job &job, Section section, const uint8_t *plane) {
    uint32_t pitch = section.tap_pitch(true);
    copy_cells<2>(
        section.tap_columns(true), section.height,
        [&](uint32_t word, uint32_t row) {
            return uint2{section.read(job, plane, 4 * word, row),
                         job.mask ? section.read(job, job.mask, 4 * word, row)
                                  : section.inside(4 * word)};
        },
        [&](uint32_t word, uint32_t row, uint2 tap) { section.taps()[word * pitch + row] = tap; });
}

__device__ void compare_section(const Job &job, Section section, uint32_t (&sums)[8][4]) {
#pragma unroll 1
    for (uint32_t word = 0; word < section.tap_columns(true); word++) {
        if (job.method.family == METHOD_BITS)
            compare_words<BITS>(section, word, sums);
        else if (job.mask || 4 * word + 4 > section.width)
            compare_words<MASKED_WORDS>(section, word, sums);
        else
            compare_words<WHOLE_WORDS>(section, word, sums);
    }
}

__global__ void __launch_bounds__(THREADS, 2) search_packed(const Job *jobs, uint32_t job_count) {
    const Site &site = Site::find(jobs, job_count);
    const Job &job = site.job;
    // A section adds less than 2^31 to a sum, so its top bit is carried over after each.
    uint32_t sums[8][4] = {}, carries[8][4] = {};
#pragma unroll 1
    for (uint32_t plane = 0; plane < job.channel_count * job.level_bytes; plane++) {
        const Channel &channel = job.channels[plane / job.level_bytes];
        BytePlane bytes = {Levels::of_integers(job.type), plane % job.level_bytes, false};
        for_each_section(job, [&](Section section) {
            __syncthreads();
            load_taps(job, section, channel.planes + (size_t)bytes.byte * job.width * job.height);
            bytes.load_bits<4>(site, channel, section);
            __syncthreads();
            if (8 * warp_index() < site.tile.height)
                compare_section(job, section, sums);
#pragma unroll
            for (uint32_t output = 0; output < OUTPUTS; output++) {
                carries[output / 4][output % 4] += sums[output / 4][output % 4] >> 31;
                sums[output / 4][output % 4] &= INT32_MAX;
            }
        });
    }

    hit best = no_hit(true);
    uint64_t least = UINT64_MAX;
#pragma unroll
    for (uint32_t output = 0; output < OUTPUTS; output++) {
        uint32_t x = 4 * lane_index() + output % 4, y = 8 * warp_index() + output / 4;
        uint64_t sum =
            (uint64_t)carries[output / 4][output % 4] << 31 | sums[output / 4][output % 4];
        if (x < site.tile.width && y < site.tile.height && (sum < least || job.map)) {
            least = sum;
            site.record(best, x, y, (double)sum);
        }
    }
    site.publish(best);
}

} // namespace

SearchKernel packed_kernel() {
    return search_packed;
}
