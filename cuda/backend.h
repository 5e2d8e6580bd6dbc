// The backend that computes on an NVIDIA GPU.
#ifndef PIXGAUGE_CUDA_BACKEND_H
#define PIXGAUGE_CUDA_BACKEND_H

#include "compute/backend.h"

struct cuda_settings {
    size_t host_memory;   // The budget of its host pool, which is pinned.
    size_t device_memory; // 0 for most of what is free.
    unsigned device;      // Its index among the visible ones.
    unsigned sharers;     // How many backends divide what is free on this device, if more than one.
    struct pool *host_pool; // Another GPU's, which must outlast this one; or NULL to make one.
};

// Of the visible devices; 0 after any failure.
unsigned cuda_device_count(void);

// On failure, `absent` tells a machine with no NVIDIA driver or device from one whose GPU does not
// work.
struct backend *cuda_backend_open(const struct cuda_settings *settings, bool *absent,
                                  struct error *error);

#endif
