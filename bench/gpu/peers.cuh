// The other libraries. Each function launches on the benchmark's stream, and results go to its
// scratch.
#ifndef PIXGAUGE_BENCH_GPU_PEERS_CUH
#define PIXGAUGE_BENCH_GPU_PEERS_CUH

#include "bench/gpu/bench.cuh"

// Each takes one plane, as these libraries have no batched forms.
using Peer = void (*)(Bench &bench, const plane &source, uint32_t bins);

void npp_minmax(Bench &bench, const plane &source, uint32_t);
void npp_histogram(Bench &bench, const plane &source, uint32_t bins);
void npp_mean_and_deviation(Bench &bench, const plane &source, uint32_t);
void cub_minmax(Bench &bench, const plane &source, uint32_t);
void cub_histogram(Bench &bench, const plane &source, uint32_t bins);

// The map of zncc, with no search for its best. For u8 and f32.
void npp_zncc(Bench &bench, const plane &scene, const plane &pattern);

// A bare f32 correlation: both transforms and the product, with plans and the pattern's transform
// made beforehand.
double time_cufft_correlation(Bench &bench, Size size);

// Absolute differences of bytes in a microsecond, when the GPU does nothing else.
double time_packed_differences(Bench &bench);

#endif
