// Plans template searches: picks a kernel for each, and cuts the work into slices of about a
// millisecond, between which other lanes get the GPU and the work can be stopped.
#include "cuda/match/search.cuh"

#include <unistd.h>

#include "cuda/match/patterns.cuh"
#include "cuda/match/section.cuh"

namespace {

constexpr uint32_t MOST_SHARING = 32, MOST_SLICE_HITS = 32 << 10, BLOCKS_PER_MULTIPROCESSOR = 2;

// Work is counted in taps of the tensor cores over a whole tile.
constexpr double SLICE_WORK_PER_MULTIPROCESSOR = 600e3, WORK_PER_PASS = 600;
constexpr double MOST_WORK_WITHOUT_PULSE = 20 * SLICE_WORK_PER_MULTIPROCESSOR;

// For each tap, if every window of a tile has to be summed directly.
constexpr double WORK_TO_SETTLE = 400;

SearchKernel entry_of(int kernel) {
    switch (kernel) {
    case NARROW_GRAY:
    case NARROW_RGB:
        return narrow_kernel(kernel == NARROW_RGB ? 3 : 1);
    case WIDE_EXACT:
    case WIDE_REAL:
        return wide_kernel(kernel == WIDE_EXACT);
    case PACKED:
        return packed_kernel();
    default:
        return absolute_kernel(kernel == ABSOLUTE_WHOLE);
    }
}

Kernel kernel_for(const pattern &source) {
    if (compares_packed_bytes(&source))
        return PACKED;
    if (source.method.family == METHOD_ABSOLUTE)
        return absolute_terms_are_small(source) ? ABSOLUTE_WHOLE : ABSOLUTE_REAL;
    bool narrow = source.type == SAMPLE_U8 && !source.method.gain &&
                  (uint64_t)source.count * source.channel_count <= MOST_NARROW_TAPS;
    if (narrow && (source.channel_count == 1 || source.channel_count == 3))
        return source.channel_count == 1 ? NARROW_GRAY : NARROW_RGB;
    return sums_are_exact(source.type) ? WIDE_EXACT : WIDE_REAL;
}

bool share_windows(const search_task &a, const search_task &b) {
    const pattern &first = *a.pattern, &second = *b.pattern;
    return a.scene == b.scene && !memcmp(&a.positions, &b.positions, sizeof a.positions) &&
           first.width == second.width && first.height == second.height && !first.mask &&
           !second.mask && !memcmp(&first.method, &second.method, sizeof first.method);
}

uint32_t even_part(uint32_t length, uint32_t longest) {
    return (uint32_t)divide_up(length, divide_up(length, longest));
}

bool is_absolute(Kernel kernel) {
    return kernel >= ABSOLUTE_WHOLE;
}

size_t bytes_for(Section section, Kernel kernel) {
    return round_up(is_absolute(kernel) ? absolute_shared_bytes(section, kernel == ABSOLUTE_WHOLE)
                                        : section.shared_bytes(kernel == PACKED),
                    16);
}

Section largest_section(const pattern &source, Kernel kernel, size_t shared_bytes) {
    uint32_t widest =
        shared_bytes < 64 << 10 || kernel == ABSOLUTE_REAL ? WIDEST_SECTION - 128 : WIDEST_SECTION;
    Section section = {0, 0, even_part(source.width, widest),
                       LESSER(source.height, TALLEST_SECTION)};
    // Its sums go in row order.
    if (kernel == ABSOLUTE_REAL && section.width < source.width)
        section.height = 1;
    while (bytes_for(section, kernel) > shared_bytes)
        section.height--;
    section.height = even_part(source.height, section.height);
    return section;
}

// The narrow kernel's rank for a score: before any division by the count, and higher for better.
float rank_of(const pattern &source, double score) {
    double weight = source.method.centered && !source.method.normalized ? source.count : 1;
    return (float)(source.method.distance ? -score * weight : score * weight);
}

double work_per_block(const Job &job, Kernel kernel) {
    double taps = (double)job.width * job.height, bytes = job.level_bytes;
    double pass = WORK_PER_PASS + taps + 15.0 * job.height;
    double channel =
        kernel == ABSOLUTE_REAL    ? (job.method.centered ? 100 : 30) * taps
        : kernel == ABSOLUTE_WHOLE ? 20 * taps
        : kernel == PACKED
            ? bytes * (job.method.family == METHOD_BITS ? 40 : 10) * taps
            : job.pattern_count * bytes * bytes * pass + 3 * bytes * (job.mask ? pass : pass / 8);
    return WORK_PER_PASS + job.channel_count * channel;
}

// Makes `reach` hold the hit's tile too.
void widen(rectangle &reach, hit own, rectangle positions) {
    uint32_t left = own.x - own.x % TILE_WIDTH, top = own.y - own.y % TILE_HEIGHT;
    uint32_t right = LESSER(left + TILE_WIDTH, positions.width),
             bottom = LESSER(top + TILE_HEIGHT, positions.height);
    if (reach.width) {
        left = LESSER(left, reach.x), right = GREATER(right, reach.x + reach.width);
        top = LESSER(top, reach.y), bottom = GREATER(bottom, reach.y + reach.height);
    }
    reach = {left, top, right - left, bottom - top};
}

class Searcher {
  public:
    Searcher(cuda_lane *owner, search_task *all, size_t total, MapRequest *requests)
        : lane(owner), tasks(all), count(total), maps(requests), copies(owner, total, true),
          wave(BLOCKS_PER_MULTIPROCESSOR * owner->gpu->multiprocessors) {
    }

    bool run() {
        size_t tiles = 0;
        for (size_t index = 0; index < count; index++) {
            tiles += divide_up(tasks[index].positions.width, TILE_WIDTH) *
                     divide_up(tasks[index].positions.height, TILE_HEIGHT);
            tasks[index].best = no_hit(tasks[index].pattern->method.distance);
        }
        hit_capacity = LESSER(tiles * (TILE_WIDTH / ABSOLUTE_TILE_WIDTH) *
                                  (TILE_HEIGHT / ABSOLUTE_TILE_HEIGHT),
                              MOST_SLICE_HITS);
        hits = allocate_mapped<hit>(lane, hit_capacity);
        pulse = allocate_mapped<Pulse>(lane, 1);
        // Sharing saves work, but must leave enough blocks to fill the GPU.
        size_t most_sharing = LESSER(divide_up(tiles, 2 * wave), MOST_SHARING);
        for (size_t first = 0, end; first < count && !lane->lane.error.code; first = end) {
            Kernel kernel = kernel_for(*tasks[first].pattern);
            for (end = first + 1; kernel <= NARROW_RGB && end < LESSER(count, first + most_sharing);
                 end++) {
                if (map_of(first) || map_of(end) || !share_windows(tasks[first], tasks[end]))
                    break;
            }
            add(kernel, first, (uint32_t)(end - first));
        }
        return finish_slice();
    }

  private:
    // The hits that one job leaves for one task.
    struct Claim {
        search_task *task;
        const hit *hits;
        uint32_t count;
    };

    struct Slice {
        Table<Job> jobs[KERNEL_COUNT];
        uint32_t blocks[KERNEL_COUNT];
        size_t shared_bytes[KERNEL_COUNT];
        Table<Claim> claims;
        uint32_t hit_count;
        double work;
        bool has_pulse;
    };

    cuda_lane *lane;
    search_task *tasks;
    size_t count;
    MapRequest *maps;
    PatternCopies copies;
    uint32_t wave; // The blocks that run at once.
    Pulse *pulse = nullptr;
    hit *hits = nullptr;
    size_t hit_capacity = 0;
    Slice slice = {};

    double *map_of(size_t task) const {
        return maps ? maps[task].scores : nullptr;
    }

    void describe_channels(Job &job, size_t first) {
        void *device = nullptr;
        auto *channel = static_cast<Channel *>(lane_stage(
            lane, (size_t)job.pattern_count * job.channel_count * sizeof(Channel), &device));
        job.channels = static_cast<Channel *>(device);
        for (const search_task *task = tasks + first; task < tasks + first + job.pattern_count;
             task++) {
            const Layout layout(*task->pattern, true);
            const uint8_t *copy = copies.of(task->pattern);
            job.mask = task->pattern->mask ? copy + layout.mask : nullptr;
            for (uint32_t index = 0; index < job.channel_count && !lane->lane.error.code; index++)
                *channel++ = {task->scene->channels[index],
                              copy + layout.planes + index * layout.plane_pitch,
                              copy + index * layout.sample_pitch,
                              reinterpret_cast<const pivoted_sums *>(copy + layout.stepped) +
                                  index * GRADES,
                              task->pattern->channels[index],
                              -INFINITY};
        }
    }

    void add(Kernel kernel, size_t first, uint32_t pattern_count) {
        const search_task &task = tasks[first];
        const pattern &source = *task.pattern;
        size_t shelf_bytes = kernel <= NARROW_RGB ? SHELF_BYTES : 0;
        Section section = largest_section(source, kernel, lane->gpu->shared_bytes - shelf_bytes);
        size_t section_bytes = bytes_for(section, kernel);
        Job job = {};
        job.map = map_of(first);
        job.least_rank = INFINITY;
        for (size_t index = first; maps && index < first + pattern_count; index++)
            job.least_rank = fminf(job.least_rank, rank_of(source, maps[index].threshold));
        job.positions = task.positions;
        job.method = source.method;
        job.type = source.type;
        job.level_bytes = LESSER(sample_traits[source.type].size, 4);
        job.doubles_are_exact = doubles_are_exact(&source);
        job.pattern_count = pattern_count;
        job.channel_count = source.channel_count;
        job.scene_width = task.scene->width;
        job.width = source.width, job.height = source.height;
        job.count = source.count, job.first = source.first;
        job.section_width = section.width, job.section_height = section.height;
        job.shelf_offset = (uint32_t)(section_bytes / 16);
        job.tile_width = is_absolute(kernel) ? ABSOLUTE_TILE_WIDTH : TILE_WIDTH;
        job.tile_height = is_absolute(kernel) ? ABSOLUTE_TILE_HEIGHT : TILE_HEIGHT;
        job.tiles_across = (uint32_t)divide_up(task.positions.width, job.tile_width);
        describe_channels(job, first);

        double work = work_per_block(job, kernel);
        double worst =
            work +
            (kernel == WIDE_REAL ? WORK_TO_SETTLE * job.width * job.height * job.channel_count : 0);
        job.pulse = worst > MOST_WORK_WITHOUT_PULSE ? pulse : nullptr;
        // Long blocks take half of each multiprocessor, and leave the rest to other lanes.
        size_t together =
            work > 2 * SLICE_WORK_PER_MULTIPROCESSOR ? wave / BLOCKS_PER_MULTIPROCESSOR : wave;
        double budget = SLICE_WORK_PER_MULTIPROCESSOR * lane->gpu->multiprocessors;
        size_t tiles = job.tiles_across * divide_up(task.positions.height, job.tile_height);
        while (job.first_tile < tiles && !lane->lane.error.code) {
            // A slice ends on a whole number of waves.
            size_t wanted =
                slice.blocks[kernel] + (size_t)(GREATER(budget - slice.work, 0.0) / work);
            size_t room = round_up(GREATER(wanted, 1), together) - slice.blocks[kernel];
            room = LESSER(room, (hit_capacity - slice.hit_count) / pattern_count);
            if (!room) {
                finish_slice();
                continue;
            }
            job.tile_count = (uint32_t)LESSER(tiles - job.first_tile, room);
            job.first_block = slice.blocks[kernel];
            job.hits = hits + slice.hit_count;
            slice.jobs[kernel].add(lane, job);
            for (uint32_t index = 0; index < pattern_count; index++)
                slice.claims.add(lane, {tasks + first + index, job.hits + index * job.tile_count,
                                        job.tile_count});
            slice.shared_bytes[kernel] =
                GREATER(slice.shared_bytes[kernel], section_bytes + shelf_bytes);
            slice.blocks[kernel] += job.tile_count;
            slice.hit_count += job.tile_count * pattern_count;
            slice.work += work * job.tile_count;
            slice.has_pulse |= job.pulse != nullptr;
            job.first_tile += job.tile_count;
        }
    }

    void collect(Claim claim) {
        bool distance = claim.task->pattern->method.distance;
        MapRequest *map = maps ? maps + (claim.task - tasks) : nullptr;
        hit best = claim.task->best;
        for (const hit *own = claim.hits; own < claim.hits + claim.count; own++) {
            best = hit_beats(*own, best, distance) ? *own : best;
            if (map && own->x != UINT32_MAX && score_reaches(own->score, map->threshold, distance))
                widen(map->reach, *own, claim.task->positions);
        }
        claim.task->best = best;
    }

    void follow_pulse() {
        for (; cudaStreamQuery(lane->stream) == cudaErrorNotReady; usleep(100)) {
            if (!pulse->is_beating)
                continue;
            pulse->is_beating = 0;
            pulse->is_stopped = !lane_proceed(&lane->lane);
        }
    }

    bool finish_slice() {
        for (Table<Job> &jobs : slice.jobs)
            jobs.stage(lane);
        if (!lane_begin(lane))
            return false;
        pulse->is_beating = pulse->is_stopped = 0;
        for (int kernel = 0; kernel < KERNEL_COUNT; kernel++) {
            if (slice.blocks[kernel])
                entry_of(kernel)<<<slice.blocks[kernel], THREADS, slice.shared_bytes[kernel],
                                   lane->stream>>>(slice.jobs[kernel].device,
                                                   slice.jobs[kernel].size());
        }
        if (lane_end(lane) && slice.has_pulse)
            follow_pulse();
        if (!lane_wait(lane))
            return false;
        for (uint32_t index = 0; index < slice.claims.size(); index++)
            collect(slice.claims[index]);
        slice = {};
        return lane_proceed(&lane->lane);
    }
};

} // namespace

cudaError_t cuda_prepare_kernels(size_t shared_bytes) {
    cudaError_t status = cudaSuccess;
    for (int kernel = 0; kernel < KERNEL_COUNT && status == cudaSuccess; kernel++)
        status = cudaFuncSetAttribute(entry_of(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      (int)shared_bytes);
    return status;
}

int cuda_kernel_generation(void) {
    cudaFuncAttributes attributes = {};
    cudaFuncGetAttributes(&attributes, packed_kernel());
    return attributes.ptxVersion;
}

bool search_into(cuda_lane *lane, search_task *tasks, size_t count, MapRequest *maps) {
    lane_mark mark = lane_take_mark(lane);
    return Searcher(lane, tasks, count, maps).run() && lane_rewind(lane, &mark);
}

bool cuda_search(lane *base, search_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    for (search_task *task = tasks; task < tasks + count; task++)
        task->map = task->wants_map ? static_cast<double *>(arena_allocate(
                                          &base->host, map_size(*task) * sizeof(double)))
                                    : nullptr;
    lane_mark mark = lane_take_mark(lane);
    MapRequest *maps = ARENA_NEW(&base->host, MapRequest, count);
    for (size_t index = 0; maps && index < count; index++) {
        // Every score reaches the one threshold, and none the other.
        double worst = tasks[index].pattern->method.distance ? INFINITY : -INFINITY;
        maps[index] = tasks[index].map
                          ? MapRequest{allocate<double>(lane, map_size(tasks[index])), worst}
                          : MapRequest{nullptr, -worst};
    }
    if (!search_into(lane, tasks, count, maps))
        return false;
    for (size_t index = 0; index < count; index++) {
        if (tasks[index].map &&
            lane_check(lane, cudaMemcpyAsync(tasks[index].map, maps[index].scores,
                                             map_size(tasks[index]) * sizeof(double),
                                             cudaMemcpyDeviceToHost, lane->stream)))
            lane_wait(lane);
    }
    return lane_rewind(lane, &mark);
}
