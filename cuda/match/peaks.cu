// Lists the best peaks of searches. Their maps stay on the device.
//
// A scan of a map collects the peaks that reach a bar, until its buffer is full. If it filled, the
// last wanted one of those collected is the next scan's bar. As blocks take their parts of the map
// in scattered order, that is a quickselect: most maps take one scan, and a plateau a dozen.
#include <algorithm>

#include "cuda/match/search.cuh"

namespace {

constexpr uint32_t ROWS = 8, PART_WIDTH = WARP, PART_HEIGHT = ROWS * WARPS;

// Tasks run in groups, with at most this much for maps and for buffers unless one alone needs more.
constexpr size_t GROUP_MAP_BYTES = 128 << 20, GROUP_BUFFER_BYTES = 8 << 20;

struct Scan {
    const double *map;
    rectangle positions;
    uint32_t width, height; // The pattern's.
    bool distance;
    peak_filter filter;
    hit bar;
    hit *peaks; // In host memory.
    uint32_t capacity, task;
    uint32_t parts_across, parts, first_block;
};

__device__ bool is_peak(const Scan &scan, hit own) {
    bool holds = true;
    for (uint32_t y = max(own.y, 1U) - 1; y < min(own.y + 2, scan.positions.height); y++) {
        for (uint32_t x = max(own.x, 1U) - 1; x < min(own.x + 2, scan.positions.width); x++)
            holds &=
                score_reaches(own.score, scan.map[y * scan.positions.width + x], scan.distance);
    }
    return holds;
}

// `rows` has a bit for each peak from `first` down. Returns those that crowd no kept box.
__device__ uint32_t drop_crowded(const Scan &scan, rectangle part, uint2 first, uint32_t rows) {
    __shared__ rectangle near[THREADS];
    __shared__ uint32_t near_count;
    rectangle reach = {scan.positions.x + part.x, scan.positions.y + part.y,
                       part.width + scan.width - 1, part.height + scan.height - 1};
    for (uint32_t start = 0; start < scan.filter.kept_count && __syncthreads_or(rows);
         start += THREADS) {
        if (threadIdx.x == 0)
            near_count = 0;
        __syncthreads();
        uint32_t index = start + threadIdx.x;
        if (index < scan.filter.kept_count && boxes_crowd(scan.filter.kept[index], reach, 0))
            near[atomicAdd(&near_count, 1)] = scan.filter.kept[index];
        __syncthreads();
        for (index = 0; index < near_count; index++) {
            for (uint32_t left = rows; left; left &= left - 1) {
                uint32_t row = __ffs(left) - 1;
                rectangle box = {scan.positions.x + first.x, scan.positions.y + first.y + row,
                                 scan.width, scan.height};
                rows &= boxes_crowd(near[index], box, scan.filter.max_overlap) ? ~(1U << row) : ~0U;
            }
        }
    }
    return rows;
}

__global__ void __launch_bounds__(THREADS)
    collect_peaks(const Scan *scans, uint32_t scan_count, uint32_t *counts) {
    const Scan &scan = *find_by_block(scans, scan_count);
    uint32_t *count = counts + (&scan - scans);
    if (__syncthreads_or(threadIdx.x == 0 && __ldcg(count) > scan.capacity))
        return;
    // The factor is prime, so each part is taken once.
    uint32_t index =
        (uint32_t)((blockIdx.x - scan.first_block) * UINT64_C(2654435761) % scan.parts);
    rectangle part = {index % scan.parts_across * PART_WIDTH,
                      index / scan.parts_across * PART_HEIGHT, PART_WIDTH, PART_HEIGHT};
    uint2 first = {part.x + lane_index(), part.y + ROWS * warp_index()};

    hit own[ROWS];
    uint32_t rows = 0;
#pragma unroll
    for (uint32_t row = 0; row < ROWS; row++) {
        bool inside = first.x < scan.positions.width && first.y + row < scan.positions.height;
        own[row] = {inside ? __ldg(scan.map + ((first.y + row) * scan.positions.width + first.x))
                           : 0,
                    first.x, first.y + row};
        rows |= inside << row;
    }
#pragma unroll
    for (uint32_t row = 0; row < ROWS; row++) {
        if (!(rows >> row & 1) || !peak_is_in_range(&scan.filter, own[row], scan.distance) ||
            hit_beats(scan.bar, own[row], scan.distance) || !is_peak(scan, own[row]))
            rows &= ~(1U << row);
    }
    rows = drop_crowded(scan, part, first, rows);
    uint32_t place = rows ? atomicAdd(count, __popc(rows)) : 0;
#pragma unroll
    for (uint32_t row = 0; row < ROWS; row++) {
        if (rows >> row & 1 && place < scan.capacity)
            store_hit(scan.peaks + place++, own[row]);
    }
}

uint32_t capacity_for(const peaks_task &task) {
    size_t spare = LESSER(11 * task.wanted + 256, 3U * MAX_PEAKS_WANTED);
    return (uint32_t)LESSER(task.wanted + spare, map_size(task.search));
}

bool can_have_peaks(const peaks_task &task) {
    return score_reaches(task.search.best.score, task.filter.threshold,
                         task.search.pattern->method.distance);
}

Scan plan_scan(cuda_lane *lane, const peaks_task &task, uint32_t index, const double *map) {
    const pattern &source = *task.search.pattern;
    rectangle positions = task.search.positions;
    Scan scan = {map,
                 positions,
                 source.width,
                 source.height,
                 source.method.distance,
                 task.filter,
                 no_hit(source.method.distance),
                 allocate_mapped<hit>(lane, capacity_for(task)),
                 capacity_for(task),
                 index,
                 (uint32_t)divide_up(positions.width, PART_WIDTH)};
    scan.parts = scan.parts_across * (uint32_t)divide_up(positions.height, PART_HEIGHT);
    scan.filter.kept = static_cast<const rectangle *>(
        lane_copy(lane, task.filter.kept, task.filter.kept_count * sizeof(rectangle)));
    return scan;
}

// Scans each map once. Those that gave all their peaks are done, and the others are returned.
Table<Scan> scan_maps(cuda_lane *lane, Table<Scan> scans, peaks_task *const *tasks) {
    Table<Scan> unfinished;
    uint32_t blocks = 0;
    for (uint32_t index = 0; index < scans.size(); blocks += scans[index++].parts)
        scans[index].first_block = blocks;
    scans.stage(lane);
    uint32_t *counts = allocate_zeroed<uint32_t>(lane, scans.size());
    if (!lane_begin(lane))
        return unfinished;
    collect_peaks<<<blocks, THREADS, 0, lane->stream>>>(scans.device, scans.size(), counts);
    lane_end(lane);
    counts = download(lane, counts, scans.size());
    lane_wait(lane);

    for (uint32_t index = 0; index < scans.size() && !lane->lane.error.code; index++) {
        Scan scan = scans[index];
        peaks_task &task = *tasks[scan.task];
        uint32_t collected = LESSER(counts[index], scan.capacity);
        task.count = LESSER(collected, task.wanted);
        if (collected > task.wanted)
            std::nth_element(scan.peaks, scan.peaks + task.wanted - 1, scan.peaks + collected,
                             [&](hit a, hit b) { return hit_beats(a, b, scan.distance); });
        if (counts[index] > scan.capacity) {
            scan.bar = scan.peaks[task.wanted - 1];
            unfinished.add(lane, scan);
        } else {
            std::copy_n(scan.peaks, task.count, task.peaks);
        }
    }
    return unfinished;
}

// Runs the searches of the tasks, with maps or for their best alone.
bool search_tasks(cuda_lane *lane, peaks_task *const *tasks, size_t count, const MapRequest *maps) {
    search_task *searches = ARENA_NEW(&lane->lane.host, search_task, count);
    for (size_t index = 0; searches && index < count; index++)
        searches[index] = tasks[index]->search;
    if (!searches || !search_into(lane, searches, count, maps))
        return false;
    for (size_t index = 0; index < count; index++)
        tasks[index]->search.best = searches[index].best;
    return true;
}

bool run_group(cuda_lane *lane, peaks_task *const *tasks, size_t count) {
    for (size_t index = 0; index < count; index++)
        tasks[index]->peaks = static_cast<hit *>(arena_allocate(
            &lane->lane.host,
            LESSER(tasks[index]->wanted, map_size(tasks[index]->search)) * sizeof(hit)));
    lane_mark mark = lane_take_mark(lane);
    MapRequest *maps = ARENA_NEW(&lane->lane.host, MapRequest, count);
    for (size_t index = 0; maps && index < count; index++)
        maps[index] = {allocate<double>(lane, map_size(tasks[index]->search)),
                       tasks[index]->filter.threshold};
    if (!search_tasks(lane, tasks, count, maps))
        return false;
    Table<Scan> scans;
    for (uint32_t index = 0; index < count; index++) {
        if (can_have_peaks(*tasks[index]))
            scans.add(lane, plan_scan(lane, *tasks[index], index, maps[index].scores));
    }
    while (scans.size() && lane_proceed(&lane->lane))
        scans = scan_maps(lane, scans, tasks);
    return lane_rewind(lane, &mark);
}

} // namespace

bool cuda_peaks(lane *base, peaks_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    peaks_task **open = ARENA_NEW(&base->host, peaks_task *, count);
    for (size_t index = 0; open && index < count; index++) {
        open[index] = &tasks[index];
        tasks[index].count = 0;
    }
    // Of many patterns with a threshold, most are not there, and that is found faster without maps.
    if (open && count > 4 &&
        std::all_of(tasks, tasks + count,
                    [](auto &task) { return isfinite(task.filter.threshold); }) &&
        search_tasks(lane, open, count, nullptr))
        count = std::remove_if(open, open + count,
                               [](peaks_task *task) { return !can_have_peaks(*task); }) -
                open;

    for (size_t first = 0, end = 0; first < count && !base->error.code; first = end) {
        size_t map_bytes = 0, buffer_bytes = 0,
               most_map_bytes = LESSER(GROUP_MAP_BYTES, 8 * lane->device.block_bytes);
        for (; end < count; end++) {
            map_bytes += map_size(open[end]->search) * sizeof(double);
            buffer_bytes += capacity_for(*open[end]) * sizeof(hit);
            if (end > first && (map_bytes > most_map_bytes || buffer_bytes > GROUP_BUFFER_BYTES))
                break;
        }
        run_group(lane, open + first, end - first);
    }
    return !base->error.code;
}
