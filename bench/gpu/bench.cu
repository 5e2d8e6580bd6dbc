#include "bench/gpu/bench.cuh"

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iterator>

extern "C" {
#include "compute/decode/decode.h"
#include "cuda/backend.h"
}

namespace {

constexpr size_t BUFFER_BYTES = size_t{5} << 29, MASK_BYTES = BUFFER_BYTES / 8;
constexpr uint32_t PHOTO_WIDTH = 1920, PHOTO_HEIGHT = 1080, PHOTO_SIZE = PHOTO_WIDTH * PHOTO_HEIGHT;

[[noreturn]] void stop(const char *reason) {
    fprintf(stderr, "bench_gpu: %s\n", reason);
    exit(EXIT_FAILURE);
}

__global__ void keep_busy(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;)
        ;
}

// Types wider than a byte get noise in their low bits. Reals run from 0 to 1.
template <class T>
__global__ void draw(T *samples, uint8_t *masks, Content content, const uint8_t *photo) {
    size_t index = (size_t)blockIdx.x * THREADS + threadIdx.x;
    uint64_t noise = (index + 1) * 0x9e3779b97f4a7c15;
    noise = (noise ^ noise >> 31) * 0xbf58476d1ce4e5b9;
    noise = (noise ^ noise >> 29) * 0x94d049bb133111eb >> 32;
    double share = content == FLAT    ? 0.5
                   : content == PHOTO ? (photo[index % PHOTO_SIZE] + noise * 0x1p-32) / 256
                                      : noise * 0x1p-32;
    if (content == CLIPPED)
        share = fmin(fmax(share * 1.092 - 0.046, 0.0), 1 - 0x1p-32);
    samples[index] =
        is_real<T> ? (T)share : (T)floor(lowest<T> + share * (1.0 + highest<T> - lowest<T>));
    if (index < MASK_BYTES)
        masks[index] = (content == NOISE ? noise : index / 311) % 3 ? 255 : 0;
}

__global__ void __launch_bounds__(THREADS)
    read_all(const uint4 *vectors, size_t count, uint32_t *sink) {
    uint32_t bits = 0;
    size_t first = (size_t)blockIdx.x * THREADS * 8 + threadIdx.x;
#pragma unroll
    for (size_t step = 0; step < 8; step++) {
        uint4 four = __ldg(vectors + min(first + step * THREADS, count - 1));
        bits += four.x ^ four.y ^ four.z ^ four.w;
    }
    if (bits == 0x12345679)
        *sink = bits;
}

// The green of the file's picture, repeated to fill a frame.
std::vector<uint8_t> read_photo(const char *path, pool *memory) {
    std::ifstream file(path, std::ios::binary);
    std::vector<uint8_t> bytes(std::istreambuf_iterator<char>(file), {}), frame;
    decode_options options = {memory, 1 << 28};
    image picture;
    error failure = {};
    if (!decode_image(bytes.data(), bytes.size(), &options, &picture, &failure))
        stop(failure.detail);
    for (uint32_t index = 0; index < PHOTO_SIZE; index++)
        frame.push_back((uint8_t)image_sample(&picture, index % PHOTO_WIDTH % picture.width,
                                              index / PHOTO_WIDTH % picture.height,
                                              picture.channels > 2));
    image_release(&picture);
    return frame;
}

// Of up to 21 runs, after one to warm up.
double median(const std::function<double()> &run) {
    std::vector<double> times;
    run();
    for (double total = 0; times.size() < 21 && (times.size() < 3 || total < 50e3);
         total += times.back())
        times.push_back(run());
    std::sort(times.begin(), times.end());
    return times[times.size() / 2];
}

const uint8_t *take(const uint8_t *buffer, size_t capacity, size_t &used, size_t bytes) {
    bytes = round_up(bytes, 128);
    used = used + bytes > capacity ? bytes : used + bytes;
    return buffer + used - bytes;
}

} // namespace

void check(cudaError_t status) {
    if (status != cudaSuccess)
        stop(cudaGetErrorString(status));
}

Bench::Bench(const char *photo_path, std::vector<std::string> wanted) : words(std::move(wanted)) {
    cuda_settings settings = {};
    settings.host_memory = settings.device_memory = size_t{4} << 30;
    error failure = {};
    bool absent;
    backend *gpu = cuda_backend_open(&settings, &absent, &failure);
    if (!gpu || !(lane = gpu->open_lane(gpu, &failure)))
        stop(failure.detail);
    printf("%s\n", gpu->device);
    stream = cuda_lane_of(lane)->stream;
    check(cudaMalloc(&pixels, BUFFER_BYTES + SLACK_BYTES));
    check(cudaMalloc(&masks, MASK_BYTES + SLACK_BYTES));
    check(cudaMalloc(&scratch, SCRATCH_BYTES));
    check(cudaMalloc(&photo, PHOTO_SIZE));
    check(cudaMemcpy(photo, read_photo(photo_path, gpu->host_pool).data(), PHOTO_SIZE,
                     cudaMemcpyHostToDevice));
}

bool Bench::wants(const std::string &row) const {
    return words.empty() || std::any_of(words.begin(), words.end(), [&](const std::string &word) {
               return row.find(word) != std::string::npos;
           });
}

void Bench::fill(Content content, sample_type type) {
    for_each_type([&](auto zero) {
        using T = decltype(zero);
        if (type == type_of<T> && filled != content * SAMPLE_TYPE_COUNT + type)
            draw<<<BUFFER_BYTES / sizeof(T) / THREADS, THREADS>>>(reinterpret_cast<T *>(pixels),
                                                                  masks, content, photo);
    });
    filled = content * SAMPLE_TYPE_COUNT + type;
    used = 0;
    check(cudaDeviceSynchronize());
}

const uint8_t *Bench::next(size_t bytes) {
    return take(pixels, BUFFER_BYTES, used, bytes);
}

const uint8_t *Bench::next_mask(size_t bytes) {
    return take(masks, MASK_BYTES, masks_used, bytes);
}

void Bench::mark(bool begin) {
    if (recorded == events.size())
        check(cudaEventCreate(&events.emplace_back()));
    if (begin)
        keep_busy<<<1, 1, 0, stream>>>(100000);
    check(cudaEventRecord(events[recorded++], stream));
}

double Bench::take_marks() {
    check(cudaStreamSynchronize(stream));
    double total = 0;
    for (float span; recorded; recorded -= 2, total += span * 1e3)
        check(cudaEventElapsedTime(&span, events[recorded - 2], events[recorded - 1]));
    return total;
}

Timing Bench::time_ours(const std::function<void()> &work) {
    auto run = [&] {
        auto start = std::chrono::steady_clock::now();
        work();
        std::chrono::duration<double, std::micro> span = std::chrono::steady_clock::now() - start;
        if (lane->error.code)
            stop(lane->error.detail);
        lane->call->reset(lane);
        return span.count();
    };
    cuda_lane *own = cuda_lane_of(lane);
    double call = median(run);
    own->probe_context = this;
    own->probe = [](void *bench, cudaStream_t, bool begin) {
        static_cast<Bench *>(bench)->mark(begin);
    };
    double kernels = median([&] { return run(), take_marks(); });
    own->probe = nullptr;
    return {kernels, call};
}

double Bench::time_kernels(const std::function<void()> &work) {
    return median([&] {
        mark(true);
        work();
        mark(false);
        check(cudaGetLastError());
        return take_marks();
    });
}

double Bench::time_floor(size_t bytes) {
    return time_kernels([&] {
        read_all<<<divide_up(bytes / 16, THREADS * 8), THREADS, 0, stream>>>(
            reinterpret_cast<const uint4 *>(next(bytes)), bytes / 16,
            static_cast<uint32_t *>(scratch));
    });
}

int main(int argc, char **argv) {
    if (argc < 2 || argv[1][0] == '-')
        stop("usage: bench_gpu PHOTOGRAPH [WORD...]\n"
             "Times the kernels beside their floor and their peers; with words, only the rows that "
             "have one.");
    setvbuf(stdout, nullptr, _IOLBF, 0);
    Bench bench(argv[1], {argv + 2, argv + argc});
    bench_reductions(bench);
    bench_ingest(bench);
    bench_matching(bench);
}
