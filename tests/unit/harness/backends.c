#include "tests/unit/harness/backends.h"

#include <stdio.h>

#include "compute/cpu/cpu.h"
#ifdef PIXGAUGE_CUDA
#include "cuda/backend.h"
#endif

enum { MAX_SUBJECTS = 8, THREADS = 3 };
static const size_t AMPLE_MEMORY = (size_t)4 << 30;

struct subject subjects[MAX_SUBJECTS];
size_t subject_count;

static struct backend *open_backend(const char *name, size_t memory, bool *absent,
                                    struct error *error) {
    *absent = false;
    if (strcmp(name, "cuda") != 0)
        return cpu_backend_open(&(struct cpu_settings){THREADS, memory, name}, error);
#ifdef PIXGAUGE_CUDA
    return cuda_backend_open(
        &(struct cuda_settings){.host_memory = memory, .device_memory = memory}, absent, error);
#else
    *absent = true;
    error_set(error, ERROR_BACKEND_FAILURE, "This build has no CUDA backend.");
    return NULL;
#endif
}

bool subject_open(const char *name, size_t memory, struct subject *subject, bool *absent,
                  struct error *error) {
    struct backend *backend = open_backend(name, memory, absent, error);
    *subject = (struct subject){name, backend, backend ? backend->open_lane(backend, error) : NULL};
    if (backend && !subject->lane)
        backend->close(backend);
    return subject->lane;
}

void subject_close(struct subject *subject) {
    subject->lane->call->close(subject->lane);
    subject->backend->close(subject->backend);
}

static bool add_subject(const char *name, bool required) {
    struct error error = {0};
    bool absent;
    if (subject_open(name, AMPLE_MEMORY, &subjects[subject_count], &absent, &error)) {
        printf("Testing %s (%s)\n", name, subjects[subject_count++].backend->device);
        return true;
    }
    bool skipped = absent && !required;
    printf("The %s backend %s: %s\n", name, skipped ? "is SKIPPED" : "FAILED to open",
           error.detail);
    return skipped;
}

bool subjects_open(const char *wanted) {
    bool all_cpus = !wanted || strcmp(wanted, "cpu") == 0;
    for (size_t index = 0; cpu_instruction_set(index) && (all_cpus || !index); index++) {
        if (!add_subject(cpu_instruction_set(index), true))
            return false;
    }
    if (!wanted)
        return add_subject("cuda", false);
    return all_cpus || strcmp(wanted, subjects[0].name) == 0 || add_subject(wanted, true);
}

void subjects_close(void) {
    while (subject_count)
        subject_close(&subjects[--subject_count]);
}
