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
    rectangle positions;    // Of the map.
    uint2 corner;           // Of those among the task's.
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
    own.x -= scan.corner.x, own.y -= scan.corner.y;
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
                    scan.corner.x + first.x, scan.corner.y + first.y + row};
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

// A task, and the part of its positions that can hold peaks.
struct Quest {
    peaks_task *task;
    rectangle part;

    size_t size() const {
        return (size_t)part.width * part.height;
    }
    uint32_t capacity() const {
        return (uint32_t)LESSER(
            task->wanted + LESSER(11 * task->wanted + 256, 3U * MAX_PEAKS_WANTED), size());
    }
    search_task search() const {
        rectangle whole = task->search.positions;
        return {task->search.scene,
                task->search.pattern,
                {whole.x + part.x, whole.y + part.y, part.width, part.height}};
    }
};

Scan plan_scan(cuda_lane *lane, Quest quest, uint32_t index, const double *map) {
    const pattern &source = *quest.task->search.pattern;
    Scan scan = {map,
                 quest.search().positions,
                 {quest.part.x, quest.part.y},
                 source.width,
                 source.height,
                 source.method.distance,
                 quest.task->filter,
                 no_hit(source.method.distance),
                 allocate_mapped<hit>(lane, quest.capacity()),
                 quest.capacity(),
                 index,
                 (uint32_t)divide_up(quest.part.width, PART_WIDTH)};
    scan.parts = scan.parts_across * (uint32_t)divide_up(quest.part.height, PART_HEIGHT);
    scan.filter.kept = static_cast<const rectangle *>(
        lane_copy(lane, scan.filter.kept, scan.filter.kept_count * sizeof(rectangle)));
    return scan;
}

// Scans each map once. Those that gave all their peaks are done, and the others are returned.
Table<Scan> scan_maps(cuda_lane *lane, Table<Scan> scans, const Quest *quests) {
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
        peaks_task &task = *quests[scan.task].task;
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

// Searches the quests' parts, for the tasks' best hits and with or without maps. Null on failure.
const MapRequest *search_parts(cuda_lane *lane, const Quest *quests, size_t count, bool with_maps) {
    search_task *searches = ARENA_NEW(&lane->lane.host, search_task, count);
    MapRequest *maps = ARENA_NEW(&lane->lane.host, MapRequest, count);
    for (size_t index = 0; searches && maps && index < count; index++) {
        searches[index] = quests[index].search();
        maps[index] = {with_maps ? allocate<double>(lane, quests[index].size()) : nullptr,
                       quests[index].task->filter.threshold};
    }
    if (lane->lane.error.code || !search_into(lane, searches, count, maps))
        return nullptr;
    for (size_t index = 0; index < count; index++) {
        hit best = searches[index].best;
        quests[index].task->search.best = {best.score, best.x + quests[index].part.x,
                                           best.y + quests[index].part.y};
    }
    return maps;
}

bool run_group(cuda_lane *lane, const Quest *quests, size_t count) {
    for (const Quest *quest = quests; quest < quests + count; quest++)
        quest->task->peaks = static_cast<hit *>(arena_allocate(
            &lane->lane.host, LESSER(quest->task->wanted, quest->size()) * sizeof(hit)));
    lane_mark mark = lane_take_mark(lane);
    const MapRequest *maps = search_parts(lane, quests, count, true);
    Table<Scan> scans;
    for (uint32_t index = 0; maps && index < count; index++) {
        if (maps[index].reach.width)
            scans.add(lane, plan_scan(lane, quests[index], index, maps[index].scores));
    }
    while (scans.size() && lane_proceed(&lane->lane))
        scans = scan_maps(lane, scans, quests);
    return lane_rewind(lane, &mark);
}

// With a threshold, few tiles have peaks, and searches without maps find them faster. Scores that
// are not exact could differ between the two. Returns how many quests are left.
size_t narrow_down(cuda_lane *lane, Quest *quests, size_t count) {
    Quest *end = quests + count,
          *first = std::stable_partition(quests, end, [](const Quest &quest) {
              return !isfinite(quest.task->filter.threshold) ||
                     !sums_are_exact(quest.task->search.scene->type);
          });
    const MapRequest *maps =
        end - first > 2 ? search_parts(lane, first, end - first, false) : nullptr;
    for (Quest *quest = first; maps && quest < end; quest++)
        quest->part = maps[quest - first].reach;
    return std::remove_if(first, end, [](const Quest &quest) { return !quest.size(); }) - quests;
}

} // namespace

bool cuda_peaks(lane *base, peaks_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    Quest *quests = ARENA_NEW(&base->host, Quest, count);
    if (!quests)
        return false;
    for (size_t index = 0; index < count; index++) {
        rectangle positions = tasks[index].search.positions;
        quests[index] = {&tasks[index], {0, 0, positions.width, positions.height}};
        tasks[index].count = 0;
    }
    count = narrow_down(lane, quests, count);

    size_t most_map_bytes = LESSER(GROUP_MAP_BYTES, 8 * lane->device.block_bytes);
    for (size_t first = 0, end = 0; first < count && !base->error.code; first = end) {
        for (size_t map_bytes = 0, buffer_bytes = 0; end < count; end++) {
            map_bytes += quests[end].size() * sizeof(double);
            buffer_bytes += quests[end].capacity() * sizeof(hit);
            if (end > first && (map_bytes > most_map_bytes || buffer_bytes > GROUP_BUFFER_BYTES))
                break;
        }
        run_group(lane, quests + first, end - first);
    }
    return !base->error.code;
}
