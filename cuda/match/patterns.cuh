// Patterns as the kernels read them.
#ifndef PIXGAUGE_CUDA_MATCH_PATTERNS_CUH
#define PIXGAUGE_CUDA_MATCH_PATTERNS_CUH

#include "cuda/match/job.cuh"

// Where the parts of a pattern lie, in bytes from its samples.
struct Layout {
    size_t sample_pitch, plane_pitch; // From one channel to the next.
    size_t mask, planes, stepped, size;

    Layout(const pattern &source, bool with_levels);
};

// The device's copies of the patterns of one call. Each is made once, when it is first needed.
class PatternCopies {
  public:
    PatternCopies(cuda_lane *owner, size_t most, bool with_levels);

    // If the lane has failed, nothing of it may be used.
    const uint8_t *of(const pattern *source);

  private:
    struct Slot {
        const pattern *source;
        void *copy;
    };

    cuda_lane *lane;
    bool has_levels;
    size_t capacity;
    Slot *slots;
};

#endif
