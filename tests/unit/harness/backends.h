// The backends under test: the CPU with each of its instruction sets, and the GPU.
#ifndef PIXGAUGE_TESTS_BACKENDS_H
#define PIXGAUGE_TESTS_BACKENDS_H

#include "compute/backend.h"

struct subject {
    const char *name; // An instruction set, or "cuda".
    struct backend *backend;
    struct lane *lane;
};

extern struct subject subjects[];
extern size_t subject_count;

// Opens all, or if `wanted` names one, that and the best CPU backend to compare its bits with.
// Says why if it fails.
bool subjects_open(const char *wanted);
void subjects_close(void);

// Another instance of a backend, with this budget for host and device memory each.
bool subject_open(const char *name, size_t memory, struct subject *subject, bool *absent,
                  struct error *error);
void subject_close(struct subject *subject);

#endif
