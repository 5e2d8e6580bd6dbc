// Exact window sums on the integer tensor cores.
//
// A warp has 16 columns of the tile's 64 rows. In the product A × B, A is a Toeplitz matrix of
// taps, with a row for each of those columns, and B has 16 samples of eight scene rows. The depth
// of 32 covers two rows of the section, half its height apart. The eight scene rows are eight apart
// too, so a lane's eight accumulators are neighbouring rows, and each B serves eight rows of taps
// in turn.
#ifndef PIXGAUGE_CUDA_MATCH_CORRELATE_CUH
#define PIXGAUGE_CUDA_MATCH_CORRELATE_CUH

#include "cuda/match/section.cuh"

using Accumulators = uint32_t[OUTPUTS];

// Where in the tile a thread's output, `4 * accumulator + element`, lies.
__device__ inline uint32_t output_x(uint32_t output) {
    return 16 * warp_index() + lane_index() / 4 * 2 + output / 2 % 2;
}

__device__ inline uint32_t output_y(uint32_t output) {
    return lane_index() % 4 * 16 + output % 2 * 8 + output / 4;
}

// A bit for each output that is a position.
__device__ inline uint32_t outputs_inside(rectangle tile) {
    auto first_rows = [&](uint32_t output) {
        uint32_t rows = (uint32_t)min(max((int)(tile.height - output_y(output)), 0), 8);
        return output_x(output) < tile.width ? __funnelshift_lc(0x11111111, 0, 4 * rows) << output
                                             : 0;
    };
    return first_rows(0) | first_rows(1) | first_rows(2) | first_rows(3);
}

#if __CUDA_ARCH__ >= 800
#define MULTIPLY_ADD(a_type)                                                                       \
    asm("mma.sync.aligned.m16n8k32.row.col.s32." a_type ".u8.s32 "                                 \
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                                    \
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])                               \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b.x), "r"(b.y))
#else // Turing has a quarter of that shape.
#define MULTIPLY_ADD(a_type)                                                                       \
    for (int part = 0; part < 4; part++)                                                           \
    asm("mma.sync.aligned.m8n8k16.row.col.s32." a_type ".u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"     \
        : "+r"(sums[part % 2 * 2]), "+r"(sums[part % 2 * 2 + 1])                                   \
        : "r"(a[part]), "r"(part < 2 ? b.x : b.y))
#endif

// The sums wrap around, so they are right up to 2^32.
template <bool SIGNED_TAPS>
__device__ void multiply_add(uint32_t *sums, const uint32_t (&a)[4], uint2 b) {
    if constexpr (SIGNED_TAPS)
        MULTIPLY_ADD("s8");
    else
        MULTIPLY_ADD("u8");
}

// What follows from this is not computed ahead and kept across passes, where registers are short.
__device__ inline uint32_t fresh_lane_index() {
    uint32_t lane;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

// Where the warp's columns of a row lie in shared memory.
__device__ inline uint32_t address_of(Section section, uint32_t chunk, uint32_t row) {
    return (uint32_t)__cvta_generic_to_shared(section_memory) + section.row_offset(row) +
           16 * (warp_index() + chunk);
}

// Lanes 0 to 7 name the rows of B's first half, and lanes 8 to 15 those of its second.
__device__ inline uint2 load_rows(uint32_t address) {
    uint2 b;
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
                 : "=r"(b.x), "=r"(b.y)
                 : "r"(address));
    return b;
}

// Each row of taps has 16 zeros before it, and is interleaved with its partner word by word.
__device__ inline void load_taps(const Job &job, Section section, const uint8_t *plane,
                                 uint32_t keep) {
    uint32_t pitch = section.tap_pitch(false), pairs = section.pairs();
    copy_cells<4>(
        section.tap_columns(false), pairs,
        [&](uint32_t word, uint32_t pair) {
            return uint2{section.read(job, plane, 4 * word - 16, pair),
                         section.read(job, plane, 4 * word - 16, pair + pairs)};
        },
        [&](uint32_t word, uint32_t pair, uint2 taps) {
            section.taps()[word * pitch + pair] = {taps.x & keep, taps.y & keep};
        });
}

// Adds each window's products with the taps.
__device__ inline void correlate(Section section, Accumulators &sums) {
    uint32_t lane = fresh_lane_index(), pairs = section.pairs(), pitch = section.tap_pitch(false);
    uint32_t first_tap = 15 + lane % 4 * 4 - lane / 4 * 2, shift = first_tap % 4 * 8;
    uint32_t addresses[8], octet_bytes = section.row_offset(8);
#pragma unroll
    for (uint32_t row = 0; row < 8; row++)
        addresses[row] = address_of(section, 0, lane % 8 * 8 + lane / 8 % 2 * pairs + row);
#pragma unroll 1
    for (uint32_t chunk = 0; chunk < section.chunks(); chunk++) {
        const uint4 *left =
            reinterpret_cast<const uint4 *>(section.taps() + (first_tap / 4 + 4 * chunk) * pitch);
        const uint4 *right = left + pitch / 2;
        uint32_t offset = 16 * chunk;
        uint2 rows[8];
#pragma unroll
        for (uint32_t row = 0; row < 7; row++)
            rows[row] = load_rows(addresses[row] + offset);

        // Takes the next `count` pairs of rows of taps, at most eight.
        auto add_pairs = [&](uint32_t count) {
            uint4 low, high;
#pragma unroll
            for (uint32_t turn = 0; turn < 8; turn++) {
                if (turn >= count)
                    break;
                rows[(turn + 7) % 8] = load_rows(addresses[(turn + 7) % 8] + offset);
                offset += turn ? 0 : octet_bytes;
                low = turn % 2 ? uint4{low.z, low.w} : *left++;
                high = turn % 2 ? uint4{high.z, high.w} : *right++;
                uint32_t a[4] = {__funnelshift_rc(low.x, high.x, shift + 8),
                                 __funnelshift_r(low.x, high.x, shift),
                                 __funnelshift_rc(low.y, high.y, shift + 8),
                                 __funnelshift_r(low.y, high.y, shift)};
#pragma unroll
                for (uint32_t row = 0; row < 8; row++)
                    multiply_add<false>(sums + 4 * row, a, rows[(turn + row) % 8]);
            }
        };
#pragma unroll 1
        for (uint32_t octets = pairs / 8; octets; octets--)
            add_pairs(8);
        add_pairs(pairs % 8);
    }
}

// Turns zeros into each window's plain sum. Only the top window of a column is summed in full. The
// others follow from the row that enters less the row that leaves.
__device__ inline void sum_boxes(Section section, Accumulators &sums) {
    uint32_t lane = fresh_lane_index(), top[4] = {}, other_top[4] = {}, changing[8];
    uint32_t first = address_of(section, 0, lane % 16), group_bytes = section.row_offset(16);
    uint32_t groups = section.height / 16, rest = section.height % 16;
#pragma unroll
    for (uint32_t row = 0; row < 8; row++)
        changing[row] = address_of(section, 0, lane % 8 * 8 + row + lane / 8 % 2 * section.height);
#pragma unroll 1
    for (uint32_t offset = 0; offset < 16 * section.chunks(); offset += 16) {
        auto ones_before = [](int count) {
            return __funnelshift_lc(0x01010101, 0, 8 * max(count, 0));
        };
        int tap = (int)(offset + lane % 4 * 4 - lane / 4 * 2), width = (int)section.width;
        uint32_t even = ones_before(width - tap) & ~ones_before(-tap);
        uint32_t odd = ones_before(width - tap + 1) & ~ones_before(1 - tap);
        const uint32_t ones[4] = {even, odd, even, odd},
                       change[4] = {even * 255, odd * 255, even, odd};
#pragma unroll
        for (uint32_t row = 0; row < 8; row++)
            multiply_add<true>(sums + 4 * row, change, load_rows(changing[row] + offset));

        uint32_t address = first + offset;
#pragma unroll 1
        for (uint32_t left = groups / 2; left; left--, address += 2 * group_bytes) {
            uint2 upper = load_rows(address), lower = load_rows(address + group_bytes);
            multiply_add<true>(top, ones, upper);
            multiply_add<true>(other_top, ones, lower);
        }
        if (groups % 2)
            multiply_add<true>(top, ones, load_rows(address));
        if (rest) {
            uint2 b = load_rows(first + offset + groups * group_bytes);
            multiply_add<true>(other_top, ones,
                               {lane / 4 < rest ? b.x : 0, lane / 4 + 8 < rest ? b.y : 0});
        }
    }
#pragma unroll
    for (int column = 0; column < 4; column += 2) {
        uint32_t own = 0, running = top[column] + top[column + 1] + other_top[column] +
                                    other_top[column + 1];
#pragma unroll
        for (int row = 0; row < 8; row++)
            own += sums[4 * row + column] + sums[4 * row + column + 1];
        running += __shfl_xor_sync(ALL_LANES, running, 1);
        running += __shfl_xor_sync(ALL_LANES, running, 2);
#pragma unroll
        for (uint32_t above = 1; above < 4; above++) {
            uint32_t other = __shfl_up_sync(ALL_LANES, own, above, 4);
            running += lane % 4 >= above ? other : 0;
        }
#pragma unroll
        for (int row = 0; row < 16; row++) {
            uint32_t &sum = sums[row % 8 * 4 + column + row / 8], change = sum;
            sum = running;
            running += change;
        }
    }
}

__device__ inline float block_max(float value) {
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

enum SumKind { SUM_SQUARES, SUM_SAMPLES, SUM_PRODUCTS, SUM_KINDS };

template <class Total>
__device__ Total weighted(uint32_t sum, uint32_t byte) {
    if constexpr (is_real<Total>) // Not a conversion, as those are slow.
        return (__hiloint2double(0x43300000, (int)sum) - 0x1p52) *
               __hiloint2double((int)(1023 + 8 * byte) << 20, 0);
    else
        return (Total)sum << 8 * byte;
}

// Adds one kind of sum of a channel's levels to the totals of a thread's outputs. `load(plane,
// section)` brings a plane of the scene into shared memory.
template <class Total, class Load>
__device__ void add_sums(const Site &site, const uint8_t *planes, Levels levels,
                         uint32_t level_bytes, SumKind kind, Total (&totals)[OUTPUTS], Load load) {
    const Job &job = site.job;
    uint32_t scene_bytes = kind == SUM_SQUARES ? 2 * level_bytes : level_bytes;
    uint32_t tap_bytes = kind == SUM_PRODUCTS ? level_bytes : 1;
    bool is_box = kind != SUM_PRODUCTS && !job.mask;
    for_each_section(job, [&](Section section) {
#pragma unroll 1
        for (uint32_t byte = 0; byte < scene_bytes; byte++) {
#pragma unroll 1
            for (uint32_t tap_byte = 0; tap_byte < tap_bytes; tap_byte++) {
                __syncthreads();
                if (kind == SUM_PRODUCTS)
                    load_taps(job, section, planes + (size_t)tap_byte * job.width * job.height,
                              ~0U);
                else if (job.mask && !byte)
                    load_taps(job, section, job.mask, 0x01010101);
                if (!tap_byte)
                    load(BytePlane{levels, byte, kind == SUM_SQUARES}, section);
                __syncthreads();
                if (16 * warp_index() >= site.tile.width)
                    continue;
                if constexpr (std::is_same_v<Total, uint32_t>) {
                    if (kind == SUM_PRODUCTS) { // Of single bytes, which take no weight.
                        correlate(section, totals);
                        continue;
                    }
                }
                Accumulators sums = {};
                if (is_box)
                    sum_boxes(section, sums);
                else
                    correlate(section, sums);
#pragma unroll
                for (uint32_t output = 0; output < OUTPUTS; output++)
                    totals[output] += weighted<Total>(sums[output], byte + tap_byte);
            }
        }
    });
}

#endif
