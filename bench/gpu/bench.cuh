// What the GPU benchmarks share: resident pixels, and a clock for kernels.
#ifndef PIXGAUGE_BENCH_GPU_BENCH_CUH
#define PIXGAUGE_BENCH_GPU_BENCH_CUH

#include <functional>
#include <string>
#include <vector>

#include "cuda/device.cuh"

// CLIPPED is noise with one sample in 22 at each end of the range.
enum Content { NOISE, FLAT, PHOTO, CLIPPED };

struct Size {
    uint32_t width, height;

    size_t area() const {
        return (size_t)width * height;
    }
};

// Medians, in microseconds.
struct Timing {
    double
        kernels; // Between events around the launches, with the GPU kept busy until all are queued.
    double call; // On the host: tables, launches, results and waiting.
};

// Any failure ends the program.
class Bench {
  public:
    Bench(const char *photo_path, std::vector<std::string> words);

    struct lane *lane;
    cudaStream_t stream;
    void *scratch; // For peers.
    static constexpr size_t SCRATCH_BYTES = 1 << 30;

    // Whether the row's name has one of the words from the command line.
    bool wants(const std::string &row) const;

    // Fills a buffer, far larger than the cache, with 1080p frames of this content.
    void fill(Content content, sample_type type);

    // The next part of that buffer, so that no run finds its input in the cache.
    const uint8_t *next(size_t bytes);

    // Likewise of masks: scattered pixels beside noise, and otherwise runs of a few hundred.
    const uint8_t *next_mask(size_t bytes);

    // `work` calls the backend.
    Timing time_ours(const std::function<void()> &work);
    // `work` launches on `stream`.
    double time_kernels(const std::function<void()> &work);
    // A kernel that only reads so many bytes.
    double time_floor(size_t bytes);

  private:
    std::vector<std::string> words;
    uint8_t *pixels, *masks, *photo;
    size_t used = 0, masks_used = 0;
    int filled = -1;
    std::vector<cudaEvent_t> events;
    size_t recorded = 0;

    void mark(bool begin);
    double take_marks();
};

void check(cudaError_t status);

void bench_reductions(Bench &bench);
void bench_ingest(Bench &bench);
void bench_matching(Bench &bench);

#endif
