// Counts a block's 8-bit samples by value. Each lane has a column of counters in a bank of its own,
// so flat images are as fast as noise.
#ifndef PIXGAUGE_CUDA_BYTE_COUNTS_CUH
#define PIXGAUGE_CUDA_BYTE_COUNTS_CUH

#include "cuda/device.cuh"

struct ByteCounts {
    static_assert(THREADS == 256, "each thread totals one value");

    uint4 counters[256 * WARP / 4];

    __device__ void clear() {
        for (uint32_t index = threadIdx.x; index < COUNT_OF(counters); index += THREADS)
            counters[index] = {};
        __syncthreads();
    }

    template <class T>
    __device__ void add(const Vector<T> &vector) {
        uint32_t column = (uint32_t)__cvta_generic_to_shared(counters) + 4 * lane_index();
        vector.each([&](int, int index) {
            // One instruction picks the byte, multiplies it by the pitch and adds the column.
            uint32_t address = __dp4a(vector.words[index / 4], 4 * WARP << 8 * (index % 4), column);
            atomicAdd(static_cast<uint32_t *>(__cvta_shared_to_generic(address)), 1);
        });
    }

    __device__ void flush(uint32_t *totals) const {
        __syncthreads();
        uint32_t total = 0;
#pragma unroll
        for (uint32_t step = 0; step < WARP / 4; step++) {
            uint4 four = counters[threadIdx.x * (WARP / 4) + (step + threadIdx.x) % (WARP / 4)];
            total += four.x + four.y + four.z + four.w;
        }
        if (total)
            atomicAdd(&totals[threadIdx.x], total);
    }
};

#endif
