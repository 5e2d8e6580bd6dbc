#include "bench/gpu/peers.cuh"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cufft.h>
#include <nppi_statistics_functions.h>

namespace {

void expect_zero(int status, const char *library) {
    if (!status)
        return;
    fprintf(stderr, "bench_gpu: %s failed with status %d\n", library, status);
    exit(EXIT_FAILURE);
}

NppStreamContext npp_context(const Bench &bench) {
    static const NppStreamContext context = [&] {
        cudaDeviceProp device;
        check(cudaGetDeviceProperties(&device, 0));
        return NppStreamContext{bench.stream,
                                0,
                                device.multiProcessorCount,
                                device.maxThreadsPerMultiProcessor,
                                device.maxThreadsPerBlock,
                                device.sharedMemPerBlock,
                                device.major,
                                device.minor,
                                cudaStreamNonBlocking};
    }();
    return context;
}

// Results are in the first half of the scratch, and working memory in the second.
constexpr size_t WORK_BYTES = Bench::SCRATCH_BYTES / 2;

template <class T>
T *result(const Bench &bench, size_t slot = 0) {
    return reinterpret_cast<T *>(static_cast<uint8_t *>(bench.scratch) + 16 * slot);
}

uint8_t *work(const Bench &bench) {
    return static_cast<uint8_t *>(bench.scratch) + WORK_BYTES;
}

template <class T>
const T *samples(const plane &source) {
    return static_cast<const T *>(source.samples);
}

int pitch(const plane &source) {
    return (int)(source.width * sample_traits[source.type].size);
}

NppiSize extent(const plane &source) {
    return {(int)source.width, (int)source.height};
}

__global__ void multiply_spectra(float2 *scene, const float2 *pattern, size_t count) {
    size_t index = (size_t)blockIdx.x * THREADS + threadIdx.x;
    if (index < count) {
        float2 a = scene[index], b = pattern[index];
        scene[index] = {a.x * b.x + a.y * b.y, a.y * b.x - a.x * b.y};
    }
}

constexpr uint32_t DIFFERENCE_ROUNDS = 2048, DIFFERENCE_CHAINS = 16, DIFFERENCE_BLOCKS = 8192;

__global__ void sum_packed_differences(uint32_t *sink, uint32_t word) {
    uint32_t sums[DIFFERENCE_CHAINS] = {}, all = 0;
#pragma unroll 16
    for (uint32_t round = 0; round < DIFFERENCE_ROUNDS; round++) {
#pragma unroll
        for (uint32_t &sum : sums)
            asm volatile("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;"
                         : "+r"(sum)
                         : "r"(threadIdx.x), "r"(word));
        for (uint32_t chain = 0; !round && chain < DIFFERENCE_CHAINS; chain++)
            sums[chain] *= word + chain; // Keeps the compiler from merging the chains.
    }
    for (uint32_t sum : sums)
        all ^= sum;
    if (all == 1)
        *sink = all;
}

} // namespace

void npp_minmax(Bench &bench, const plane &source, uint32_t) {
    auto call = [&](auto function, auto zero) {
        using T = decltype(zero);
        expect_zero(function(samples<T>(source), pitch(source), extent(source), result<T>(bench),
                             result<T>(bench, 1), result<NppiPoint>(bench, 2),
                             result<NppiPoint>(bench, 3), work(bench), npp_context(bench)),
                    "NPP");
    };
    if (source.type == SAMPLE_U8)
        call(nppiMinMaxIndx_8u_C1R_Ctx, uint8_t{});
    else
        call(nppiMinMaxIndx_32f_C1R_Ctx, float{});
}

void npp_histogram(Bench &bench, const plane &source, uint32_t bins) {
    auto call = [&](auto function, auto zero) {
        using T = decltype(zero);
        expect_zero(function(samples<T>(source), pitch(source), extent(source), result<int>(bench),
                             (int)bins + 1, 0, highest<T> + 1, work(bench), npp_context(bench)),
                    "NPP");
    };
    if (source.type == SAMPLE_U8)
        call(nppiHistogramEven_8u_C1R_Ctx, uint8_t{});
    else
        call(nppiHistogramEven_16u_C1R_Ctx, uint16_t{});
}

void npp_mean_and_deviation(Bench &bench, const plane &source, uint32_t) {
    expect_zero(nppiMean_StdDev_8u_C1R_Ctx(samples<uint8_t>(source), pitch(source), extent(source),
                                           work(bench), result<double>(bench),
                                           result<double>(bench, 1), npp_context(bench)),
                "NPP");
}

void cub_minmax(Bench &bench, const plane &source, uint32_t) {
    size_t bytes = WORK_BYTES;
    check(cub::DeviceReduce::ArgMin(work(bench), bytes, samples<uint8_t>(source),
                                    result<uint8_t>(bench), result<int>(bench, 1),
                                    plane_size(&source), bench.stream));
    check(cub::DeviceReduce::ArgMax(work(bench), bytes, samples<uint8_t>(source),
                                    result<uint8_t>(bench), result<int>(bench, 1),
                                    plane_size(&source), bench.stream));
}

void cub_histogram(Bench &bench, const plane &source, uint32_t bins) {
    auto call = [&](auto zero, auto high) {
        size_t bytes = WORK_BYTES;
        check(cub::DeviceHistogram::HistogramEven(
            work(bench), bytes, samples<decltype(zero)>(source), result<int>(bench), (int)bins + 1,
            decltype(high){}, high, (int)plane_size(&source), bench.stream));
    };
    if (source.type == SAMPLE_U8)
        call(uint8_t{}, 256);
    else if (source.type == SAMPLE_U16)
        call(uint16_t{}, 65536);
    else
        call(float{}, 1.0F);
}

void npp_zncc(Bench &bench, const plane &scene, const plane &pattern) {
    auto call = [&](auto function, auto zero) {
        using T = decltype(zero);
        expect_zero(function(samples<T>(scene), pitch(scene), extent(scene), samples<T>(pattern),
                             pitch(pattern), extent(pattern), result<float>(bench),
                             (int)(scene.width * sizeof(float)), work(bench), npp_context(bench)),
                    "NPP");
    };
    if (scene.type == SAMPLE_U8)
        call(nppiCrossCorrValid_NormLevel_8u32f_C1R_Ctx, uint8_t{});
    else
        call(nppiCrossCorrValid_NormLevel_32f_C1R_Ctx, float{});
}

double time_cufft_correlation(Bench &bench, Size size) {
    cufftHandle forward, backward;
    for (cufftHandle *plan : {&forward, &backward}) {
        expect_zero(cufftPlan2d(plan, (int)size.height, (int)size.width,
                                plan == &forward ? CUFFT_R2C : CUFFT_C2R),
                    "cuFFT");
        expect_zero(cufftSetStream(*plan, bench.stream), "cuFFT");
    }
    size_t count = (size_t)size.height * (size.width / 2 + 1);
    float2 *spectrum = reinterpret_cast<float2 *>(work(bench));
    double time = bench.time_kernels([&] {
        expect_zero(
            cufftExecR2C(forward, (float *)bench.next(size.area() * sizeof(float)), spectrum),
            "cuFFT");
        multiply_spectra<<<divide_up(count, THREADS), THREADS, 0, bench.stream>>>(
            spectrum, spectrum + count, count);
        expect_zero(cufftExecC2R(backward, spectrum, result<float>(bench)), "cuFFT");
    });
    cufftDestroy(forward);
    cufftDestroy(backward);
    return time;
}

double time_packed_differences(Bench &bench) {
    return 4.0 * DIFFERENCE_ROUNDS * DIFFERENCE_CHAINS * DIFFERENCE_BLOCKS * THREADS /
           bench.time_kernels([&] {
               sum_packed_differences<<<DIFFERENCE_BLOCKS, THREADS, 0, bench.stream>>>(
                   result<uint32_t>(bench), 0x01020304);
           });
}
