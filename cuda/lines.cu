// Reduces each row or each column. A block takes a rectangle: for rows a warp runs along each row,
// and for columns a lane keeps a vector of columns while the warps share out the rows. Long lines
// are cut into strips, whose results a second kernel merges in order. Where a plane
// is too narrow for a warp, several of its rows are folded into one.
#include "cuda/device.cuh"

namespace {

constexpr uint32_t MOST_STRIPS = 4096, REAL_STRIP_ROWS = 512, FEWEST_ROWS_TO_FOLD = 1024;

struct Piece {
    const void *samples;
    const uint8_t *mask;
    line *lines; // Those of the part.
    double scale;
    rectangle part;
    uint32_t width, folds;
    line_reduction reduction;
};

// Merges `strips` arrays of lines, `pitch` apart, for a block's worth of lines.
struct Stack {
    const line *partials;
    line *lines;
    uint32_t count, pitch, strips;
    line_reduction reduction;
    bool is_real;
};

template <class T, line_reduction REDUCTION>
struct Reducer {
    using Sum = std::conditional_t<is_real<T>, double,
                                   std::conditional_t<sizeof(T) == 1, int32_t, int64_t>>;
    using Total = std::conditional_t<REDUCTION == REDUCE_SUM, Sum, Value<T>>;
    static constexpr Total START = REDUCTION == REDUCE_SUM   ? 0
                                   : REDUCTION == REDUCE_MIN ? highest<T>
                                                             : lowest<T>;

    static __device__ Total merge(Total a, Total b) {
        return REDUCTION == REDUCE_SUM ? a + b : REDUCTION == REDUCE_MIN ? min(a, b) : max(a, b);
    }
    static __device__ Total add(Total total, Value<T> value, double scale) {
        return merge(total, REDUCTION == REDUCE_SUM && sizeof(T) == 8 ? (Total)(value * scale)
                                                                      : (Total)value);
    }
    // Narrow integers are summed by dot products, which also pick them out of their words.
    static constexpr bool IS_DOTTED = REDUCTION == REDUCE_SUM && sizeof(T) <= 2;
    using Partial = std::conditional_t<IS_DOTTED, int32_t, Total>; // Of one thread.

    // `weights` has a byte for each sample of the word.
    static __device__ int32_t add_dotted(int32_t sum, uint32_t word, uint32_t weights) {
        using Word = std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>;
        if constexpr (sizeof(T) == 1)
            return (int32_t)__dp4a((Word)word, (Word)weights, (Word)sum);
        else
            return (int32_t)__dp2a_lo((Word)word, (Word)weights, (Word)sum);
    }
    static __device__ line finish(Total total, uint32_t count) {
        line result;
        if constexpr (is_real<T>)
            result.real = total;
        else
            result.integer = total;
        result.count = count;
        return result;
    }
};

template <class T, line_reduction REDUCTION>
__device__ void reduce_rows(const Piece &piece) {
    using Reduce = Reducer<T, REDUCTION>;
    constexpr uint32_t SIZE = Vector<T>::SIZE, STEP = WARP * SIZE;
    for (uint32_t y = warp_index(); y < piece.part.height; y += WARPS) {
        uint32_t start = (piece.part.y + y) * piece.width + piece.part.x,
                 end = start + piece.part.width;
        uint32_t later = lane_index() * 128 / sizeof(T), count = 0;
        if (y + WARPS < piece.part.height && later < piece.part.width)
            prefetch(static_cast<const T *>(piece.samples) + start + WARPS * piece.width + later);
        typename Reduce::Partial partial = Reduce::START;
        // Vectors are aligned in the plane, so the first and the last reach into other rows.
        for (uint32_t first = start - start % SIZE; first < end; first += LOADS * STEP) {
            Vector<T> vectors[LOADS];
#pragma unroll
            for (uint32_t index = 0; index < LOADS; index++)
                vectors[index].load_words_at(piece.samples,
                                             first + index * STEP + lane_index() * SIZE, end);
#pragma unroll
            for (uint32_t index = 0; index < LOADS; index++) {
                Vector<T> &vector = vectors[index];
                uint32_t own = first + index * STEP + lane_index() * SIZE;
                if (own >= end)
                    break;
                vector.template select<true>(piece.mask, own, end);
                if (!index && own < start)
                    vector.selected &= ~0U << (start - own);
                if constexpr (Reduce::IS_DOTTED) {
                    count += __popc(vector.selected);
#pragma unroll
                    for (int word = 0; word < 4; word++)
                        partial =
                            Reduce::add_dotted(partial, vector.words[word],
                                               ones_of_bits(vector.selected >> word * SIZE / 4));
                } else {
                    vector.each([&](Value<T> value, int) {
                        partial = Reduce::add(partial, value, piece.scale);
                        count++;
                    });
                }
            }
        }
        typename Reduce::Total total = partial;
        total = REDUCTION == REDUCE_SUM   ? warp_sum(total)
                : REDUCTION == REDUCE_MIN ? warp_min(total)
                                          : warp_max(total);
        count = warp_sum(count);
        if (lane_index() == 0)
            piece.lines[y] = Reduce::finish(total, count);
    }
}

template <class T, line_reduction REDUCTION, bool COUNTS>
__device__ void reduce_columns(const Piece &piece, void *shared) {
    using Reduce = Reducer<T, REDUCTION>;
    using Total = typename Reduce::Total;
    constexpr int SIZE = Vector<T>::SIZE;
    typename Reduce::Partial totals[SIZE];
    uint32_t counts[SIZE] = {};
#pragma unroll
    for (auto &total : totals)
        total = Reduce::START;

    // Samples past the part's right edge are reduced too, and never written.
    uint32_t x = lane_index() * SIZE, origin = piece.part.y * piece.width + piece.part.x + x;
    const T *samples = static_cast<const T *>(piece.samples);
    for (uint32_t y = warp_index(); x < piece.part.width && y < piece.part.height;
         y += LOADS * WARPS) {
        uint4 loaded[LOADS];
        auto load_rows = [&](auto load) {
#pragma unroll
            for (uint32_t step = 0; step < LOADS; step++)
                loaded[step] =
                    load(samples +
                         (origin + min(y + step * WARPS, piece.part.height - 1) * piece.width));
        };
        if (piece.width % SIZE)
            load_rows([](const T *first) { return load_vector(first); });
        else
            load_rows([](const T *first) { return __ldg(reinterpret_cast<const uint4 *>(first)); });
        uint32_t later = y + (2 * LOADS + lane_index() % LOADS) * WARPS;
        if (later < piece.part.height)
            prefetch(samples + (origin + later * piece.width));
#pragma unroll
        for (uint32_t step = 0; step < LOADS; step++) {
            uint32_t row = y + step * WARPS;
            if (row >= piece.part.height)
                break;
            Vector<T> vector = {{loaded[step].x, loaded[step].y, loaded[step].z, loaded[step].w}};
            vector.template select<false>(COUNTS ? piece.mask : nullptr, origin + row * piece.width,
                                          origin + row * piece.width + SIZE);
            vector.each([&](Value<T> value, int index) {
                if constexpr (Reduce::IS_DOTTED)
                    totals[index] =
                        Reduce::add_dotted(totals[index], vector.words[index * 4 / SIZE],
                                           1U << 8 * (index % (SIZE / 4)));
                else
                    totals[index] = Reduce::add(totals[index], value, piece.scale);
                counts[index]++;
            });
        }
    }

    auto &all_totals = *static_cast<Total(*)[WARPS][SIZE][WARP + 1]>(shared);
    auto &all_counts = *reinterpret_cast<uint32_t(*)[WARPS][SIZE][WARP + 1]>(&all_totals + 1);
#pragma unroll
    for (int index = 0; index < SIZE; index++) {
        all_totals[warp_index()][index][lane_index()] = totals[index];
        if (COUNTS)
            all_counts[warp_index()][index][lane_index()] = counts[index];
    }
    __syncthreads();
    for (x = threadIdx.x; x < piece.part.width; x += THREADS) {
        Total total = Reduce::START;
        uint32_t count = COUNTS ? 0 : piece.part.height;
        for (uint32_t warp = 0; warp < WARPS; warp++) {
            total = Reduce::merge(total, all_totals[warp][x % SIZE][x / SIZE]);
            count += COUNTS ? all_counts[warp][x % SIZE][x / SIZE] : 0;
        }
        if (piece.folds == 1)
            piece.lines[x] = Reduce::finish(total, count);
        else
            all_totals[0][x % SIZE][x / SIZE] = total, all_counts[0][x % SIZE][x / SIZE] = count;
    }
    if (piece.folds == 1)
        return;
    __syncthreads();
    uint32_t columns = piece.width / piece.folds, count = 0;
    Total total = Reduce::START;
    for (x = threadIdx.x; threadIdx.x < columns && x < piece.width; x += columns) {
        total = Reduce::merge(total, all_totals[0][x % SIZE][x / SIZE]);
        count += all_counts[0][x % SIZE][x / SIZE];
    }
    if (threadIdx.x < columns)
        piece.lines[threadIdx.x] = Reduce::finish(total, count);
}

template <class T, line_reduction REDUCTION, bool COLUMNS>
__device__ void reduce_piece(const Piece &piece, void *shared) {
    if constexpr (!COLUMNS)
        reduce_rows<T, REDUCTION>(piece);
    else if (is_real<T> || piece.mask)
        reduce_columns<T, REDUCTION, true>(piece, shared);
    else
        reduce_columns<T, REDUCTION, false>(piece, shared);
}

template <class T, bool COLUMNS>
__global__ void __launch_bounds__(THREADS, 4) reduce_lines(const Piece *pieces) {
    constexpr size_t COLUMN_BYTES = sizeof(typename Reducer<T, REDUCE_SUM>::Sum) + sizeof(uint32_t);
    __shared__ uint64_t
        shared[COLUMNS ? WARPS * Vector<T>::SIZE * (WARP + 1) * COLUMN_BYTES / 8 : 1];
    const Piece piece = pieces[blockIdx.x];
    if (piece.reduction == REDUCE_SUM)
        reduce_piece<T, REDUCE_SUM, COLUMNS>(piece, shared);
    else if (piece.reduction == REDUCE_MIN)
        reduce_piece<T, REDUCE_MIN, COLUMNS>(piece, shared);
    else
        reduce_piece<T, REDUCE_MAX, COLUMNS>(piece, shared);
}

__global__ void __launch_bounds__(THREADS) merge_strips(const Stack *stacks) {
    const Stack stack = stacks[blockIdx.x];
    if (threadIdx.x >= stack.count)
        return;
    line merged = {};
#pragma unroll 4
    for (size_t strip = 0; strip < stack.strips; strip++)
        merged = line_merge(merged, stack.partials[strip * stack.pitch + threadIdx.x],
                            stack.reduction, stack.is_real);
    stack.lines[threadIdx.x] = merged;
}

struct Plan {
    size_t strip_rows;
    TypedTables<Piece> rows, columns;
    Table<Stack> stacks;

    void add(cuda_lane *lane, const lines_task &task, line *lines) {
        const plane &source = task.plane;
        const auto &traits = sample_traits[source.type];
        uint32_t count = task.columns ? source.width : source.height;
        uint32_t length = task.columns ? source.height : source.width;
        // A plane's only column lies in memory as a row does.
        bool down = task.columns && count > 1;
        uint32_t warp_samples = WARP * 16 / traits.size;
        uint32_t folds =
            down && length >= FEWEST_ROWS_TO_FOLD ? GREATER(warp_samples / count, 1) : 1;
        uint32_t rest = length % folds; // These rows are a last strip, which is not folded.
        length /= folds;
        // Real sums depend on where strips end, so theirs take no account of the batch.
        size_t usual = !down            ? (32 << 10) / traits.size
                       : traits.is_real ? REAL_STRIP_ROWS
                                        : strip_rows;
        uint32_t strips = (uint32_t)LESSER(GREATER((length + usual / 2) / usual, 1), MOST_STRIPS);
        uint32_t strip = (uint32_t)round_up(divide_up(length, strips), 16);
        strips = (uint32_t)divide_up(length, strip) + (rest > 0);
        uint32_t row_rounds = (uint32_t)LESSER(divide_up(4 << 10, strip * traits.size), 8);
        uint32_t group = down ? warp_samples : WARPS * row_rounds;
        line *partials = strips > 1 ? allocate<line>(lane, (size_t)strips * count) : lines;

        line *next = partials;
        auto add_strip = [&](uint32_t along, uint32_t extent, uint32_t folded) {
            for (uint32_t first = 0; first < count; first += group) {
                uint32_t across = LESSER(group, count - first);
                (down ? columns : rows)
                    .of[source.type]
                    .add(lane, {source.samples, source.mask, next + first, task.scale,
                                down ? rectangle{first, along, across * folded, extent}
                                     : rectangle{along, first, extent, across},
                                source.width * folded, folded, task.reduction});
            }
            next += count;
        };
        for (uint32_t along = 0; along < length; along += strip)
            add_strip(along, LESSER(strip, length - along), folds);
        if (rest)
            add_strip(length * folds, rest, 1);
        for (uint32_t first = 0; strips > 1 && first < count; first += THREADS)
            stacks.add(lane, {partials + first, lines + first, LESSER(THREADS, count - first),
                              count, strips, task.reduction, traits.is_real});
    }
};

size_t line_count(const lines_task &task) {
    return task.columns ? task.plane.width : task.plane.height;
}

} // namespace

bool cuda_lines(lane *base, lines_task *tasks, size_t count) {
    cuda_lane *lane = cuda_lane_of(base);
    size_t total = 0, bytes = 0;
    for (const lines_task *task = tasks; task < tasks + count; task++) {
        total += line_count(*task);
        bytes += (size_t)plane_size(&task->plane) * sample_traits[task->plane.type].size;
    }
    line *lines = allocate<line>(lane, total), *next = lines;
    // Strips cost a merge, so they are only as short as it takes to fill the GPU.
    size_t rows = bytes / (2 * WARP * 16 * lane->gpu->multiprocessors);
    Plan plan = {LESSER(GREATER(rows, 128), 1024)};
    for (size_t index = 0; lines && index < count; next += line_count(tasks[index++]))
        plan.add(lane, tasks[index], next);
    plan.rows.stage(lane);
    for (Table<Piece> &table : plan.columns.of)
        table.sort_by([](const Piece &piece) { return piece.part.height; });
    plan.columns.stage(lane);
    plan.stacks.stage(lane);
    if (!lane_begin(lane))
        return false;
    plan.rows.each([&](auto zero, const Table<Piece> &table) {
        reduce_lines<decltype(zero), false>
            <<<table.size(), THREADS, 0, lane->stream>>>(table.device);
    });
    plan.columns.each([&](auto zero, const Table<Piece> &table) {
        reduce_lines<decltype(zero), true>
            <<<table.size(), THREADS, 0, lane->stream>>>(table.device);
    });
    if (plan.stacks.size())
        merge_strips<<<plan.stacks.size(), THREADS, 0, lane->stream>>>(plan.stacks.device);
    lane_end(lane);
    next = download(lane, lines, total);
    for (size_t index = 0; next && index < count; next += line_count(tasks[index++]))
        tasks[index].lines = next;
    return lane_wait(lane);
}
