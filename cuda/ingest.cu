// Makes planes and masks. A thread writes four bytes or more at a time.
#include "cuda/device.cuh"

namespace {

constexpr uint32_t GROUP = 4, PIECE_SAMPLES = THREADS * GROUP * 4,
                   HALVED_PIECE_SAMPLES = THREADS * 4;

struct Piece {
    uint32_t task, start;
};

template <class T>
struct alignas(sizeof(T) < 4 ? GROUP * sizeof(T) : 16) Group {
    T samples[GROUP];
};

template <class T>
__device__ T read_pixel(const extract_task &task, uint32_t x, uint32_t y) {
    x -= task.inside.x;
    y -= task.inside.y;
    if (x >= task.inside.width || y >= task.inside.height)
        return 0;
    ptrdiff_t offset = x * task.x_step + y * task.y_step;
    auto channel = [&](int index) {
        return __ldg(reinterpret_cast<const T *>(task.sources[index] + offset));
    };
    return task.luma ? LUMA(T, channel(0), channel(1), channel(2)) : channel(0);
}

template <class T>
__global__ void __launch_bounds__(THREADS) extract(const Piece *pieces, const extract_task *tasks) {
    const Piece piece = pieces[blockIdx.x];
    const extract_task task = tasks[piece.task];
    uint32_t end = min(piece.start + PIECE_SAMPLES, task.width * task.height);
#pragma unroll 2
    for (uint32_t index = piece.start + threadIdx.x * GROUP; index < end;
         index += THREADS * GROUP) {
        uint32_t y = index / task.width, x = index - y * task.width;
        Group<T> group;
#pragma unroll
        for (T &sample : group.samples) {
            sample = read_pixel<T>(task, x, y);
            if (++x == task.width)
                x = 0, y++;
        }
        static_cast<Group<T> *>(task.samples)[index / GROUP] = group;
    }
}

__global__ void __launch_bounds__(THREADS) exclude(const Piece *pieces, const exclude_task *tasks) {
    const Piece piece = pieces[blockIdx.x];
    const exclude_task &task = tasks[piece.task];
    uint32_t end = min(piece.start + PIECE_SAMPLES, task.size);
    for (uint32_t index = piece.start + threadIdx.x * GROUP; index < end;
         index += THREADS * GROUP) {
        uint32_t flags = ~0U;
        for (uint32_t rule = 0; rule < task.exclusion_count; rule++) {
            const exclusion left_out = task.exclusions[rule];
#pragma unroll
            for (uint32_t offset = 0; offset < GROUP; offset++) {
                if (sample_read(left_out.type, left_out.samples, index + offset) == left_out.value)
                    flags &= ~(255U << 8 * offset);
            }
        }
        reinterpret_cast<uint32_t *>(task.mask)[index / GROUP] = flags;
    }
}

template <class T>
__global__ void __launch_bounds__(THREADS) halve(const Piece *pieces, const halve_task *tasks) {
    const Piece piece = pieces[blockIdx.x];
    const halve_task task = tasks[piece.task];
    uint32_t width = half_of(task.width),
             end = min(piece.start + HALVED_PIECE_SAMPLES, width * half_of(task.height));
    for (uint32_t index = piece.start + threadIdx.x; index < end; index += THREADS)
        static_cast<T *>(task.to)[index] =
            (T)halved_sample(&task, type_of<T>, index % width, index / width);
}

void add_pieces(cuda_lane *lane, Table<Piece> &pieces, size_t task, uint32_t size,
                uint32_t length = PIECE_SAMPLES) {
    for (uint32_t start = 0; start < size; start += length)
        pieces.add(lane, {(uint32_t)task, start});
}

} // namespace

bool cuda_extract(lane *base, const extract_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    TypedTables<Piece> pieces;
    for (size_t index = 0; index < count; index++)
        add_pieces(lane, pieces.of[tasks[index].type], index,
                   tasks[index].width * tasks[index].height);
    pieces.stage(lane);
    auto *copies = static_cast<const extract_task *>(lane_copy(lane, tasks, count * sizeof *tasks));
    if (!lane_begin(lane))
        return false;
    pieces.each([&](auto zero, const Table<Piece> &table) {
        extract<decltype(zero)><<<table.size(), THREADS, 0, lane->stream>>>(table.device, copies);
    });
    return lane_end(lane);
}

bool cuda_exclude(lane *base, const exclude_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    Table<Piece> pieces;
    for (size_t index = 0; index < count; index++)
        add_pieces(lane, pieces, index, tasks[index].size);
    pieces.stage(lane);
    auto *copies = static_cast<const exclude_task *>(lane_copy(lane, tasks, count * sizeof *tasks));
    if (!lane_begin(lane))
        return false;
    exclude<<<pieces.size(), THREADS, 0, lane->stream>>>(pieces.device, copies);
    return lane_end(lane);
}

bool cuda_halve(lane *base, const halve_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    TypedTables<Piece> pieces;
    for (size_t index = 0; index < count; index++)
        add_pieces(lane, pieces.of[tasks[index].type], index,
                   half_of(tasks[index].width) * half_of(tasks[index].height),
                   HALVED_PIECE_SAMPLES);
    pieces.stage(lane);
    auto *copies = static_cast<const halve_task *>(lane_copy(lane, tasks, count * sizeof *tasks));
    if (!lane_begin(lane))
        return false;
    pieces.each([&](auto zero, const Table<Piece> &table) {
        halve<decltype(zero)><<<table.size(), THREADS, 0, lane->stream>>>(table.device, copies);
    });
    return lane_end(lane);
}
