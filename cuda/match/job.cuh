// What the search kernels are given. A block scores one tile of positions, and leaves its best hit.
#ifndef PIXGAUGE_CUDA_MATCH_JOB_CUH
#define PIXGAUGE_CUDA_MATCH_JOB_CUH

#include "cuda/match/search.cuh"

constexpr uint32_t TILE_WIDTH = 128, TILE_HEIGHT = 64, OUTPUTS = TILE_WIDTH * TILE_HEIGHT / THREADS;
constexpr uint32_t ABSOLUTE_TILE_WIDTH = 64, ABSOLUTE_TILE_HEIGHT = 32;

// The narrow kernel keeps a word for each position in shared memory.
constexpr size_t SHELF_BYTES = TILE_WIDTH * TILE_HEIGHT * sizeof(uint32_t);

// This many products of bytes fit in 32 bits.
constexpr uint32_t MOST_NARROW_TAPS = UINT32_MAX / (255 * 255);

enum Kernel {
    NARROW_GRAY,
    NARROW_RGB,
    WIDE_EXACT,
    WIDE_REAL,
    PACKED,
    ABSOLUTE_WHOLE,
    ABSOLUTE_REAL,
    KERNEL_COUNT,
};

// Tensor cores take unsigned bytes, so samples are turned into unsigned levels, a plane per byte.
// Integers have their sign bit flipped. Where sums are not exact, the range is cut into as many
// steps as the bytes can count.
struct Levels {
    uint32_t flip;
    double low, range, per_value, step;

    __host__ __device__ static Levels of_integers(sample_type type) {
        return {type == SAMPLE_S8 ? 0x80808080 : type == SAMPLE_S16 ? 0x80008000 : 0, 0, 0, 0, 0};
    }
    __host__ __device__ static Levels of_range(double low, double high, uint32_t bytes) {
        double range = high - low > 1e-280 ? high - low : 0, top = UINT32_MAX >> 8 * (4 - bytes);
        return {0, low, range, range ? top / range : 0, range / top};
    }
    __host__ __device__ uint32_t of(double value) const {
        double rounded = (value - low) * per_value + 0x1p52; // Leaves the integer in the low bits.
        uint32_t level;
        memcpy(&level, &rounded, sizeof level);
        return level;
    }
};

// Stepped samples have levels of two grades. Coarse ones find the few positions that can be best.
enum Grade { FINE, COARSE, GRADES };
constexpr uint32_t FINE_BYTES = 4, COARSE_BYTES = 2;

// One channel of the scene and of one pattern.
struct Channel {
    const void *scene;
    const uint8_t *planes;       // The pattern's levels, lowest byte first, grade after grade.
    const void *samples;         // The pattern's own, for the kernels that read them.
    const pivoted_sums *stepped; // By grade: the sums of the values that stepped levels stand for.
    pattern_channel sums;
    float record_rank; // Narrow kernels, in the first channel: a rank that some tile has reached.
};

// In host memory: how blocks that run for long show life, and learn that their work is called off.
struct Pulse {
    volatile uint32_t is_beating, is_stopped;

    // Ends the warp if so. Barriers do not wait for it then, and the block's hit is never read.
    __device__ void beat() {
        if (threadIdx.x == 0)
            is_beating = 1;
        if (__any_sync(__activemask(), is_stopped))
            asm volatile("exit;");
    }
};

// A run of tiles, for patterns that share scene, positions, size and mask.
struct alignas(16) Job {
    Channel *channels; // Those of each pattern in turn.
    const uint8_t *mask;
    double *map; // Only with one pattern.
    float
        least_rank; // For the narrow kernel: positions that rank lower need no score, unless best.
    rectangle positions;
    struct method method;
    sample_type type;
    uint32_t level_bytes;
    bool doubles_are_exact;
    uint32_t pattern_count, channel_count, scene_width;
    uint32_t width, height, count, first; // As in a pattern.
    uint32_t section_width, section_height;
    uint32_t shelf_offset; // In vectors of shared memory, past any section.
    uint32_t tile_width, tile_height, tiles_across;
    uint32_t first_tile, tile_count, first_block;
    Pulse *pulse; // Null where blocks are brief.
    hit *hits;    // For each pattern in turn, one per tile.
};

// A kernel takes its launch's jobs and their number.
using SearchKernel = void (*)(const Job *, uint32_t);
SearchKernel narrow_kernel(uint32_t channel_count);
SearchKernel wide_kernel(bool exact);
SearchKernel packed_kernel();
SearchKernel absolute_kernel(bool whole);

// Whether ABSOLUTE_WHOLE can take the pattern.
bool absolute_terms_are_small(const pattern &source);
size_t absolute_shared_bytes(struct Section section, bool whole);

// The tile of this block.
struct Site {
    Job job;
    rectangle tile; // Among the positions.
    uint32_t index; // Among the job's tiles.

    __device__ static const Site &find(const Job *jobs, uint32_t count) {
        __shared__ Site site;
        if (threadIdx.x == 0) {
            const Job job = *find_by_block(jobs, count);
            uint32_t index = blockIdx.x - job.first_block, tile = job.first_tile + index;
            uint32_t x = tile % job.tiles_across * job.tile_width;
            uint32_t y = tile / job.tiles_across * job.tile_height;
            site = {job,
                    {x, y, min(job.tile_width, job.positions.width - x),
                     min(job.tile_height, job.positions.height - y)},
                    index};
        }
        __syncthreads();
        return site;
    }

    // The scene from the point (x, y) of the tile on.
    template <class T>
    __device__ const T *scene(const Channel &channel, uint32_t x, uint32_t y) const {
        return static_cast<const T *>(channel.scene) +
               ((job.positions.y + tile.y + y) * job.scene_width + job.positions.x + tile.x + x);
    }

    __device__ double *in_map(uint32_t x, uint32_t y) const {
        return job.map + ((tile.y + y) * job.positions.width + tile.x + x);
    }

    __device__ void record(hit &best, uint32_t x, uint32_t y, double score) const {
        hit own = {score, tile.x + x, tile.y + y};
        if (job.map)
            *in_map(x, y) = score;
        best = hit_beats(own, best, job.method.distance) ? own : best;
    }

    // Every thread calls this, with the best that it has recorded.
    __device__ void publish(hit best, uint32_t pattern = 0) const {
        __shared__ hit warps[WARPS];
        bool distance = job.method.distance;
        if (__any_sync(ALL_LANES, best.x != UINT32_MAX))
            best = best_of<WARP>(best, distance);
        if (lane_index() == 0)
            warps[warp_index()] = best;
        __syncthreads();
        if (warp_index())
            return;
        best = best_of<WARPS>(warps[lane_index() % WARPS], distance);
        if (lane_index() == 0)
            publish_alone(best, pattern);
    }

    __device__ void publish_alone(hit best, uint32_t pattern) const {
        store_hit(&job.hits[pattern * job.tile_count + index], best);
    }

  private:
    template <int LANES>
    __device__ static hit best_of(hit best, bool distance) {
#pragma unroll
        for (int apart = 1; apart < LANES; apart *= 2) {
            hit other = {__shfl_xor_sync(ALL_LANES, best.score, apart),
                         __shfl_xor_sync(ALL_LANES, best.x, apart),
                         __shfl_xor_sync(ALL_LANES, best.y, apart)};
            best = hit_beats(other, best, distance) ? other : best;
        }
        return best;
    }
};

#endif
