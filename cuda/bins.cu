// Histograms. A block counts its tile in shared memory and adds that to the plane's counts.
//
// Wider samples get as many copies of each counter as fit, spread over the lanes to spare bank
// conflicts. If not even one fits, the slots are cut into windows and each window has its own
// blocks.
#include "cuda/byte_counts.cuh"
#include "cuda/tiles.cuh"

namespace {

// 32 copies of 256 bins, or one of a radix selection's step, with the slots for outliers.
constexpr uint32_t COUNTERS = 8192 + 2 * WARP;

struct Job {
    bin_rule rule;
    size_t first_count;
    uint32_t copy_bits;
};

template <class T>
__global__ void __launch_bounds__(THREADS, 6)
    count_bytes(const Tile *tiles, const Job *jobs, uint32_t *counts) {
    __shared__ ByteCounts values;
    const Tile tile = tiles[blockIdx.x];
    Stride<T>::prefetch_from(tile.samples, Span<T>(tile, warp_index()).start, tile.end);
    values.clear();
    counts += jobs[tile.task].first_count;
    scan_vectors<T>(tile, [&](const Vector<T> &vector) { values.add(vector); });
    values.flush(counts);
}

template <class T, bin_kind KIND>
__device__ void count_by_rule(const Tile &tile, const Job job, uint32_t slots, uint32_t *counters) {
    uint32_t first = tile.window * COUNTERS;
    uint32_t column =
        (uint32_t)__cvta_generic_to_shared(counters + (lane_index() & ((1U << job.copy_bits) - 1)));
    asm("mov.b32 %0, %0;" : "+r"(column)); // Or it is computed anew for every sample.
    // Slots of other windows go to a spare counter, as a branch would cost more.
    auto count = [&](uint32_t slot) {
        uint32_t address = column + min(slot - first, slots) * (4U << job.copy_bits);
        atomicAdd(static_cast<uint32_t *>(__cvta_shared_to_generic(address)), 1);
    };
    scan_vectors<T>(tile, [&](Vector<T> vector) {
        if constexpr (KIND == BINS_NARROW || KIND == BINS_EQUAL) {
            if (vector.selected == Vector<T>::FULL) {
                uint32_t bins[Vector<T>::SIZE];
                bool found = true;
#pragma unroll
                for (int index = 0; index < Vector<T>::SIZE; index++)
                    found &=
                        KIND == BINS_NARROW
                            ? narrow_bin_quickly(&job.rule, (int32_t)vector[index], &bins[index])
                            : equal_bin_quickly(&job.rule, (double)vector[index], &bins[index]);
                if (found) {
#pragma unroll
                    for (uint32_t bin : bins)
                        count(bin + 1);
                    return;
                }
            }
        }
        vector.each_selected([&](Value<T> value, int) {
            count(KIND == BINS_NARROW ? narrow_slot(&job.rule, (int32_t)value)
                                      : bin_slot(&job.rule, KIND, type_of<T>, (double)value));
        });
    });
}

template <class T>
__global__ void __launch_bounds__(THREADS, 4)
    count_bins(const Tile *tiles, const Job *jobs, uint32_t *counts) {
    __shared__ uint32_t counters[COUNTERS + WARP];
    const Tile tile = tiles[blockIdx.x];
    const Job &job = jobs[tile.task];
    uint32_t first = tile.window * COUNTERS, slots = min(job.rule.slots - first, COUNTERS);
    uint32_t copies = 1U << job.copy_bits;
    for (uint32_t index = threadIdx.x; index < slots * copies; index += THREADS)
        counters[index] = 0;
    __syncthreads();

    if (sizeof(T) == 2 && job.rule.kind == BINS_NARROW)
        count_by_rule<T, BINS_NARROW>(tile, job, slots, counters);
    else if (job.rule.kind == BINS_EDGES)
        count_by_rule<T, BINS_EDGES>(tile, job, slots, counters);
    else if (job.rule.kind == BINS_DIGITS)
        count_by_rule<T, BINS_DIGITS>(tile, job, slots, counters);
    else
        count_by_rule<T, BINS_EQUAL>(tile, job, slots, counters);
    __syncthreads();

    for (uint32_t slot = threadIdx.x; slot < slots; slot += THREADS) {
        uint32_t total = 0;
        for (uint32_t copy = 0; copy < copies; copy++)
            total += counters[slot * copies + ((copy + slot) & (copies - 1))];
        if (total)
            atomicAdd(&counts[job.first_count + first + slot], total);
    }
}

} // namespace

bool cuda_bins(lane *base, bins_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    size_t tile_bytes = Tiles::size_for(lane, tasks, count, 8), slots = 0;
    Tiles tiles;
    Table<Job> jobs;
    for (size_t index = 0; index < count; index++) {
        const bins_task &task = tasks[index];
        Job job = {task.rule, slots, 0};
        while (job.copy_bits < 5 && (size_t)task.rule.slots << (job.copy_bits + 1) <= COUNTERS)
            job.copy_bits++;
        if (index && task.rule.table == tasks[index - 1].rule.table && jobs.size() == index)
            job.rule.table = jobs[index - 1].rule.table;
        else if (task.rule.table)
            job.rule.table = lane_copy(lane, task.rule.table, task.rule.table_bytes);
        jobs.add(lane, job);
        slots += task.rule.slots;
        // Many counters take long to add up, so their tiles are longer.
        uint32_t windows = (uint32_t)divide_up(task.rule.slots, COUNTERS);
        size_t bytes = tile_bytes * (task.rule.slots > 1024 ? 2 * windows : 1);
        for (uint32_t window = 0; window < windows; window++)
            tiles.add(lane, task.plane, index, bytes, window);
    }
    tiles.stage(lane);
    jobs.stage(lane);
    uint32_t *counts = allocate_zeroed<uint32_t>(lane, slots);
    if (!lane_begin(lane))
        return false;
    tiles.each([&](auto zero, const Table<Tile> &table) {
        using T = decltype(zero);
        if constexpr (sizeof(T) == 1)
            count_bytes<uint8_t>
                <<<table.size(), THREADS, 0, lane->stream>>>(table.device, jobs.device, counts);
        else
            count_bins<T>
                <<<table.size(), THREADS, 0, lane->stream>>>(table.device, jobs.device, counts);
    });
    lane_end(lane);
    counts = download(lane, counts, slots);
    if (!lane_wait(lane))
        return false;
    for (size_t index = 0; index < count; index++)
        tasks[index].counts = counts + jobs[index].first_count;
    return true;
}
