// The backend that computes on the host's cores.
#ifndef PIXGAUGE_CPU_H
#define PIXGAUGE_CPU_H

#include "compute/backend.h"

struct cpu_settings {
    unsigned threads;
    size_t memory;               // The budget of its host pool.
    const char *instruction_set; // NULL for the best that this processor has.
};

struct backend *cpu_backend_open(const struct cpu_settings *settings, struct error *error);

// The instruction sets that this processor can run, best first; NULL past the last.
const char *cpu_instruction_set(size_t index);

// Writes the channels in RGB order, each with no gaps and `plane_bytes` after the one before it. It
// needs no backend, and works on the calling thread.
void cpu_copy_to_planes(const struct image *image, uint8_t *planes, size_t plane_bytes);

#endif
