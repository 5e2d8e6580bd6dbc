// Makes planes and masks. A thread writes four bytes or more at a time.
#include "cuda/device.cuh"

namespace {

constexpr uint32_t GROUP = 4, PIECE_SAMPLES = THREADS * GROUP * 4,
                   HALVED_PIECE_SAMPLES = THREADS * 4;

constexpr uint32_t SQUARE_SIDE = 64;
static_assert(SQUARE_SIDE * SQUARE_SIDE == PIECE_SAMPLES);

struct Piece {
    uint32_t task, start;
};

template <class T>
struct alignas(sizeof(T) < 4 ? GROUP * sizeof(T) : 16) Group {
    T samples[GROUP];
};

template <class T>
__device__ T read_at(const extract_task &task, ptrdiff_t offset) {
    auto channel = [&](int index) {
        return __ldg(reinterpret_cast<const T *>(task.sources[index] + offset));
    };
    return task.luma ? LUMA(T, channel(0), channel(1), channel(2)) : channel(0);
}

template <class T>
__device__ T read_pixel(const extract_task &task, uint32_t x, uint32_t y) {
    x -= task.inside.x;
    y -= task.inside.y;
    bool is_inside = x < task.inside.width && y < task.inside.height;
    return is_inside ? read_at<T>(task, x * task.x_step + y * task.y_step) : 0;
}

template <class T>
__device__ void extract_run(const extract_task &task, uint32_t start) {
    uint32_t end = min(start + PIECE_SAMPLES, task.width * task.height);
#pragma unroll 2
    for (uint32_t index = start + threadIdx.x * GROUP; index < end; index += THREADS * GROUP) {
        uint32_t y = index / task.width, x = index - y * task.width;
        uint32_t across = x - task.inside.x, down = y - task.inside.y;
        Group<T> group;
        if (x >= task.inside.x && across + GROUP <= task.inside.width &&
            down < task.inside.height) {
            ptrdiff_t offset = across * task.x_step + down * task.y_step;
#pragma unroll
            for (T &sample : group.samples)
                sample = read_at<T>(task, offset), offset += task.x_step;
        } else {
#pragma unroll
            for (T &sample : group.samples) {
                sample = read_pixel<T>(task, x, y);
                if (++x == task.width)
                    x = 0, y++;
            }
        }
        static_cast<Group<T> *>(task.samples)[index / GROUP] = group;
    }
}

// If the plane's columns are the source's rows, its pieces are squares, and this many lie across.
__host__ __device__ uint32_t squares_across(const extract_task &task) {
    bool is_turned =
        labs(task.x_step) > labs(task.y_step) && LESSER(task.width, task.height) >= WARP;
    return is_turned ? (task.width + SQUARE_SIDE - 1) / SQUARE_SIDE : 0;
}

// Lanes read down a square's columns and write along its rows.
template <class T>
__device__ void extract_square(const extract_task &task, uint32_t left, uint32_t top) {
    constexpr uint32_t APART = THREADS / SQUARE_SIDE;
    __shared__ Value<T> square[SQUARE_SIDE][SQUARE_SIDE + 1];
    uint32_t along = threadIdx.x % SQUARE_SIDE, first = threadIdx.x / SQUARE_SIDE;
#pragma unroll 8
    for (uint32_t x = first; x < SQUARE_SIDE; x += APART)
        square[along][x] = read_pixel<T>(task, left + x, top + along);
    __syncthreads();
    for (uint32_t y = first; y < min(SQUARE_SIDE, task.height - top) && left + along < task.width;
         y += APART)
        static_cast<T *>(task.samples)[(top + y) * task.width + left + along] = (T)square[y][along];
}

template <class T>
__global__ void __launch_bounds__(THREADS) extract(const Piece *pieces, const extract_task *tasks) {
    const Piece piece = pieces[blockIdx.x];
    const extract_task task = tasks[piece.task];
    uint32_t across = squares_across(task), index = piece.start / PIECE_SAMPLES;
    if (across)
        extract_square<T>(task, index % across * SQUARE_SIDE, index / across * SQUARE_SIDE);
    else
        extract_run<T>(task, piece.start);
}

// A thread makes one vector of the mask.
__global__ void __launch_bounds__(THREADS) exclude(const Piece *pieces, const exclude_task *tasks) {
    static_assert(PIECE_SAMPLES == THREADS * 16);
    const Piece piece = pieces[blockIdx.x];
    const exclude_task &task = tasks[piece.task];
    uint32_t first = piece.start + threadIdx.x * 16, kept = ~0U;
    if (first >= task.size)
        return;
    for (uint32_t rule = 0; rule < task.exclusion_count; rule++) {
        const exclusion left_out = task.exclusions[rule];
        with_type(left_out.type, [&](auto zero) {
            using T = decltype(zero);
#pragma unroll
            for (uint32_t offset = 0; offset < 16; offset += Vector<T>::SIZE) {
                Vector<T> vector = {{}, Vector<T>::FULL};
                vector.load_words_at(left_out.samples, first + offset, task.size);
                kept &= ~(vector.find_equal((Value<T>)left_out.value) << offset);
            }
        });
    }
    auto bytes = [&](int word) { return ones_of_bits(kept >> 4 * word) * 255; };
    *reinterpret_cast<uint4 *>(task.mask + first) = {bytes(0), bytes(1), bytes(2), bytes(3)};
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

// What a task makes.
struct Product {
    sample_type type;
    uint32_t size;
};

// Runs the kernel that `kernel_for(T{})` gives on the pieces of each type's products.
template <class Task, class ProductOf, class KernelFor>
bool make_pieces(lane *base, const Task *tasks, size_t count, uint32_t piece_samples,
                 ProductOf product_of, KernelFor kernel_for) {
    cuda_lane *lane = cuda_lane_of(base);
    TypedTables<Piece> pieces;
    for (uint32_t index = 0; index < count; index++) {
        Product product = product_of(tasks[index]);
        for (uint32_t start = 0; start < product.size; start += piece_samples)
            pieces.of[product.type].add(lane, {index, start});
    }
    pieces.stage(lane);
    auto *copies = static_cast<const Task *>(lane_copy(lane, tasks, count * sizeof *tasks));
    if (!lane_begin(lane))
        return false;
    pieces.each([&](auto zero, const Table<Piece> &table) {
        kernel_for(zero)<<<table.size(), THREADS, 0, lane->stream>>>(table.device, copies);
    });
    return lane_end(lane);
}

} // namespace

bool cuda_extract(lane *base, const extract_task *tasks, size_t count) {
    return make_pieces(
        base, tasks, count, PIECE_SAMPLES,
        [](const extract_task &task) {
            uint32_t squares = squares_across(task) * (uint32_t)divide_up(task.height, SQUARE_SIDE);
            return Product{task.type, squares ? squares * PIECE_SAMPLES : task.width * task.height};
        },
        [](auto zero) { return extract<decltype(zero)>; });
}

bool cuda_exclude(lane *base, const exclude_task *tasks, size_t count) {
    return make_pieces(
        base, tasks, count, PIECE_SAMPLES,
        [](const exclude_task &task) {
            return Product{SAMPLE_U8, task.size};
        },
        [](auto) { return exclude; });
}

bool cuda_halve(lane *base, const halve_task *tasks, size_t count) {
    return make_pieces(
        base, tasks, count, HALVED_PIECE_SAMPLES,
        [](const halve_task &task) {
            return Product{task.type, half_of(task.width) * half_of(task.height)};
        },
        [](auto zero) { return halve<decltype(zero)>; });
}
