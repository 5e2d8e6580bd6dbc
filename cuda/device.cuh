// What every kernel file uses: sample types, tables for a launch, and loads of 16 bytes.
#ifndef PIXGAUGE_CUDA_DEVICE_CUH
#define PIXGAUGE_CUDA_DEVICE_CUH

#include <algorithm>
#include <cuda/std/limits>
#include <type_traits>

#include "cuda/lane.h"

constexpr uint32_t THREADS = 256, WARP = 32, WARPS = THREADS / WARP, ALL_LANES = 0xffffffff;
constexpr uint32_t LOADS = 4; // The vectors that a thread has in flight.

template <class T>
constexpr bool is_real = std::is_floating_point_v<T>;

template <class T>
constexpr sample_type type_of = SAMPLE_TYPE_COUNT;
#define TYPE_OF(constant, name, c_type, ...)                                                       \
    template <>                                                                                    \
    inline constexpr sample_type type_of<c_type> = SAMPLE_##constant;
SAMPLE_TABLE(TYPE_OF)

// Calls `visit` with a zero of each sample type.
template <class Visit>
void for_each_type(Visit visit) {
#define VISIT_TYPE(constant, name, c_type, ...) visit(c_type{});
    SAMPLE_TABLE(VISIT_TYPE)
}

// Calls `visit` with a zero of this one.
template <class Visit>
__device__ void with_type(sample_type type, Visit visit) {
#define VISIT_IF_TYPE(constant, name, c_type, ...)                                                 \
    if (type == SAMPLE_##constant)                                                                 \
        return visit(c_type{});
    SAMPLE_TABLE(VISIT_IF_TYPE)
}

// What a sample is held in. Registers have 32 bits.
template <class T>
using Value = std::conditional_t<sizeof(T) <= 2, int32_t, T>;
template <class T>
constexpr Value<T> lowest = cuda::std::numeric_limits<T>::lowest();
template <class T>
constexpr Value<T> highest = cuda::std::numeric_limits<T>::max();

// An array that the host builds and a kernel reads. After a failure, `add` and `stage` are
// harmless.
template <class Row>
struct Table {
    list rows = {};
    const Row *device = nullptr;

    uint32_t size() const {
        return (uint32_t)rows.count;
    }
    Row &operator[](size_t index) {
        return static_cast<Row *>(rows.items)[index];
    }
    void add(cuda_lane *lane, const Row &row) {
        if (void *room = list_push(&rows, &lane->lane.host, sizeof row))
            memcpy(room, &row, sizeof row);
    }
    // Puts the rows with most work first, so that none is left to finish alone.
    template <class Work>
    void sort_by(Work work) {
        Row *first = static_cast<Row *>(rows.items);
        std::stable_sort(first, first + rows.count,
                         [&](const Row &a, const Row &b) { return work(a) > work(b); });
    }
    void stage(cuda_lane *lane) {
        if (rows.count)
            device =
                static_cast<const Row *>(lane_copy(lane, rows.items, rows.count * sizeof(Row)));
    }
};

// A table for each sample type, as a kernel takes one type at a time.
template <class Row>
struct TypedTables {
    Table<Row> of[SAMPLE_TYPE_COUNT];

    void stage(cuda_lane *lane) {
        for (Table<Row> &table : of)
            table.stage(lane);
    }
    // Calls `launch(T{}, table)` for each table that has rows.
    template <class Launch>
    void each(Launch launch) {
        for_each_type([&](auto zero) {
            if (of[type_of<decltype(zero)>].size())
                launch(zero, of[type_of<decltype(zero)>]);
        });
    }
};

template <class T>
T *allocate(cuda_lane *lane, size_t count) {
    return static_cast<T *>(lane_allocate(lane, count * sizeof(T)));
}

template <class T>
T *allocate_zeroed(cuda_lane *lane, size_t count) {
    return static_cast<T *>(lane_allocate_zeroed(lane, count * sizeof(T)));
}

template <class T>
T *allocate_mapped(cuda_lane *lane, size_t count) {
    return static_cast<T *>(lane_allocate_mapped(lane, count * sizeof(T)));
}

template <class T>
T *download(cuda_lane *lane, const T *device, size_t count) {
    return static_cast<T *>(lane_download(lane, device, count * sizeof(T)));
}

// An array that a kernel writes and the host reads. A short one is written straight to the host.
template <class T>
struct Output {
    static constexpr size_t MOST_MAPPED_BYTES = 4096;
    T *items;
    size_t count;

    Output(cuda_lane *lane, size_t size)
        : items(size * sizeof(T) <= MOST_MAPPED_BYTES ? allocate_mapped<T>(lane, size)
                                                      : allocate<T>(lane, size)),
          count(size) {
    }
    __device__ T &operator[](size_t index) const {
        return items[index];
    }
    // Complete after lane_wait.
    const T *fetch(cuda_lane *lane) const {
        return count * sizeof(T) <= MOST_MAPPED_BYTES ? items : download(lane, items, count);
    }
};

__device__ inline uint32_t lane_index() {
    return threadIdx.x % WARP;
}

__device__ inline uint32_t warp_index() {
    return threadIdx.x / WARP;
}

// Every lane gets the result, and the same bits of it.
template <class T, class Merge>
__device__ T warp_reduce(T value, Merge merge) {
#pragma unroll
    for (int distance = 1; distance < WARP; distance *= 2)
        value = merge(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

#if __CUDA_ARCH__ >= 800
template <class T>
constexpr bool REDUCES_AT_ONCE = std::is_integral_v<T> && sizeof(T) == 4;
#else
template <class T>
constexpr bool REDUCES_AT_ONCE = false;
#endif

template <class T>
__device__ T warp_sum(T value) {
    if constexpr (REDUCES_AT_ONCE<T>)
        return __reduce_add_sync(ALL_LANES, value);
    else
        return warp_reduce(value, [](T a, T b) { return a + b; });
}

template <class T>
__device__ T warp_min(T value) {
    if constexpr (REDUCES_AT_ONCE<T>)
        return __reduce_min_sync(ALL_LANES, value);
    else
        return warp_reduce(value, [](T a, T b) { return min(a, b); });
}

template <class T>
__device__ T warp_max(T value) {
    if constexpr (REDUCES_AT_ONCE<T>)
        return __reduce_max_sync(ALL_LANES, value);
    else
        return warp_reduce(value, [](T a, T b) { return max(a, b); });
}

// Loads `WORDS` words from any address, and reads up to 4 bytes past them.
template <int WORDS>
__device__ void load_words(const void *address, uint32_t (&words)[WORDS]) {
    uintptr_t place = (uintptr_t)address;
    const uint32_t *aligned = reinterpret_cast<const uint32_t *>(place - place % 4);
    uint32_t loaded[WORDS + 1];
#pragma unroll
    for (int index = 0; index <= WORDS; index++)
        loaded[index] = __ldg(aligned + index);
#pragma unroll
    for (int index = 0; index < WORDS; index++)
        words[index] = __funnelshift_r(loaded[index], loaded[index + 1], 8 * (uint32_t)place);
}

// Loads 16 bytes from any address without a branch, and reads up to 16 bytes past them.
__device__ inline uint4 load_vector(const void *address) {
    uintptr_t place = (uintptr_t)address;
    const uint4 *aligned = reinterpret_cast<const uint4 *>(place - place % 16);
    uint4 low = __ldg(aligned), high = __ldg(aligned + 1);
    uint32_t words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int index = 0; index < 6; index++)
        words[index] = place & 8 ? words[index + 2] : words[index];
#pragma unroll
    for (int index = 0; index < 5; index++)
        words[index] = place & 4 ? words[index + 1] : words[index];
#pragma unroll
    for (int index = 0; index < 4; index++)
        words[index] = __funnelshift_r(words[index], words[index + 1], 8 * (uint32_t)place);
    return {words[0], words[1], words[2], words[3]};
}

template <class T>
__device__ Value<T> sample_in(const uint32_t *words, int index) {
    if constexpr (std::is_same_v<T, double>)
        return __hiloint2double((int)words[2 * index + 1], (int)words[2 * index]);
    else if constexpr (std::is_same_v<T, float>)
        return __uint_as_float(words[index]);
    else
        return (T)(words[index * sizeof(T) / 4] >> index * sizeof(T) % 4 * 8);
}

template <class T>
__device__ bool is_finite(T value) {
    if constexpr (is_real<T>)
        return isfinite(value);
    else
        return true;
}

// A bit for each byte of `flags` that has its top bit set.
__device__ inline uint32_t bits_of_flags(uint32_t flags) {
    return (flags & 0x80808080) * 0x00204081 >> 28;
}

// A byte of 0 or 1 for each of the lowest four bits.
__device__ inline uint32_t ones_of_bits(uint32_t bits) {
    return (bits & 15) * 0x00204081 & 0x01010101;
}

// The top bit of each byte, set where the bytes are equal.
__device__ inline uint32_t equal_flags(uint32_t a, uint32_t b) {
    uint32_t differences = a ^ b;
    return ~(((differences & 0x7f7f7f7f) + 0x7f7f7f7f) | differences) & 0x80808080;
}

// Adds the absolute differences of four pairs of bytes.
__device__ inline uint32_t add_byte_gaps(uint32_t sum, uint32_t a, uint32_t b) {
    asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
    return sum;
}

__device__ inline void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// 16 bytes of a plane.
template <class T>
struct Vector {
    static constexpr int SIZE = 16 / sizeof(T);
    static constexpr uint32_t FULL = (1U << SIZE) - 1;

    uint32_t words[4];
    uint32_t selected; // A bit for each sample that exists and is not masked.

    // The samples from `index` on, which is a multiple of SIZE, unless it lies at or past `end`.
    __device__ void load_words_at(const void *samples, uint32_t index, uint32_t end) {
        uint4 four = {};
        if (index < end)
            four = __ldg(reinterpret_cast<const uint4 *>(static_cast<const T *>(samples) + index));
        words[0] = four.x, words[1] = four.y, words[2] = four.z, words[3] = four.w;
    }

    // Selects, of the samples from `index` on, those before `end` that are not masked.
    // With `ALIGNED`, `index` is a multiple of SIZE.
    template <bool ALIGNED>
    __device__ void select(const uint8_t *mask, uint32_t index, uint32_t end) {
        selected = index >= end ? 0 : end - index >= SIZE ? FULL : (1U << (end - index)) - 1;
        if (!mask || !selected)
            return;
        uint32_t flags[(SIZE + 3) / 4] = {}, bits = 0;
        if constexpr (ALIGNED) {
            using Flags = std::conditional_t<
                SIZE == 16, uint4,
                std::conditional_t<SIZE == 8, uint2,
                                   std::conditional_t<SIZE == 4, uint32_t, uint16_t>>>;
            Flags loaded = __ldg(reinterpret_cast<const Flags *>(mask + index));
            memcpy(flags, &loaded, SIZE);
        } else {
            load_words(mask + index, flags);
        }
#pragma unroll
        for (int word = 0; word < (SIZE + 3) / 4; word++)
            bits |= bits_of_flags(~equal_flags(flags[word], 0)) << 4 * word;
        selected &= bits;
    }

    __device__ Value<T> operator[](int index) const {
        return sample_in<T>(words, index);
    }

    // A bit for each selected sample that equals `target`.
    __device__ uint32_t find_equal(Value<T> target) const {
        uint32_t bits = 0;
        if constexpr (sizeof(T) == 1) {
#pragma unroll
            for (int word = 0; word < 4; word++)
                bits |= bits_of_flags(equal_flags(words[word], (uint8_t)target * 0x01010101U))
                        << 4 * word;
        } else {
#pragma unroll
            for (int index = 0; index < SIZE; index++)
                bits |= (*this)[index] == target ? 1U << index : 0;
        }
        return bits & selected;
    }

    // For bytes, which are handled four at a time: calls `visit(index, keep)` for each word, where
    // `keep` has the bits of the selected ones.
    template <class Visit>
    __device__ void each_word(Visit visit) const {
        if (selected == FULL) {
#pragma unroll
            for (int index = 0; index < 4; index++)
                visit(index, ~0U);
        } else if (selected) {
#pragma unroll
            for (int index = 0; index < 4; index++)
                visit(index, ones_of_bits(selected >> 4 * index) * 255);
        }
    }

    // Calls `visit(value, index)` for each selected finite sample.
    template <class Visit>
    __device__ void each(Visit visit) const {
        if (selected == FULL) {
#pragma unroll
            for (int index = 0; index < SIZE; index++) {
                if (is_finite((*this)[index]))
                    visit((*this)[index], index);
            }
        } else if (selected) {
            each_selected(visit);
        }
    }

    // The same in less code, for where it is seldom reached or `visit` is long.
    template <class Visit>
    __device__ void each_selected(Visit visit) const {
#pragma unroll
        for (int index = 0; index < SIZE; index++) {
            if (selected >> index & 1 && is_finite((*this)[index]))
                visit((*this)[index], index);
        }
    }
};

// Flipping these bits makes bytes of type T sort as unsigned ones.
template <class T>
constexpr uint32_t BYTE_BIAS = std::is_signed_v<T> ? 0x80808080 : 0;

// The lowest and highest of many unsigned bytes. Each half of a word sorts by its upper byte.
struct ByteRange {
    uint32_t low = ~0U, high = 0;

    __device__ void add(uint32_t bytes, uint32_t keep = ~0U) {
        low = __vimin3_u16x2(low, bytes | ~keep, (bytes | ~keep) << 8);
        high = __vimax3_u16x2(high, bytes & keep, (bytes & keep) << 8);
    }
    __device__ int least() const {
        return (int)min(low >> 24, low >> 8 & 255);
    }
    __device__ int greatest() const {
        return (int)max(high >> 24, high >> 8 & 255);
    }
};

#endif
