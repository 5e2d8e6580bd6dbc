#include "compute/cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>

#include "compute/cpu/lane.h"

enum { ARENA_BLOCK_BYTES = 256 << 10 };

extern const struct cpu_kernels kernels_baseline, kernels_avx2, kernels_avx512;

struct instruction_set {
    const char *name;
    const struct cpu_kernels *kernels;
};

struct cpu_backend {
    struct backend backend;
    struct lane_functions functions;
    const struct cpu_kernels *kernels;
    struct thread_pool *helpers;
    unsigned threads;
};

static struct instruction_set supported_set(size_t index) {
    struct instruction_set sets[3];
    size_t count = 0;
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (avx2 && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        sets[count++] = (struct instruction_set){"avx512", &kernels_avx512};
    if (avx2)
        sets[count++] = (struct instruction_set){"avx2", &kernels_avx2};
#endif
    sets[count++] = (struct instruction_set){"baseline", &kernels_baseline};
    return index < count ? sets[index] : (struct instruction_set){0};
}

const char *cpu_instruction_set(size_t index) {
    return supported_set(index).name;
}

const struct cpu_kernels *cpu_best_kernels(void) {
    return supported_set(0).kernels;
}

static void *allocate(struct lane *lane, size_t bytes) {
    return arena_allocate(&lane->host, bytes);
}

static const void *upload(struct lane *lane, const void *host, size_t bytes) {
    (void)lane, (void)bytes;
    return host;
}

static void reset(struct lane *lane) {
    arena_clear(&lane->host);
    lane->error.code = ERROR_NONE;
}

static void close_lane(struct lane *lane) {
    reset(lane);
    free(lane);
}

static struct lane *open_lane(struct backend *backend, struct error *error) {
    const struct cpu_backend *cpu = (struct cpu_backend *)backend;
    struct cpu_lane *lane = malloc(sizeof *lane);
    if (!lane) {
        fail_no_memory(error);
        return NULL;
    }
    *lane = (struct cpu_lane){
        .lane.call = &cpu->functions,
        .lane.host = {backend->host_pool, &lane->lane.error, .block_bytes = ARENA_BLOCK_BYTES},
        .lane.plane_alignment = 1,
        .lane.narrowest_with_gaps = NARROWEST_WITH_GAPS,
        .kernels = cpu->kernels,
        .helpers = cpu->helpers,
        .threads = cpu->threads,
    };
    return &lane->lane;
}

static void trim(struct backend *backend) {
    pool_trim(backend->host_pool);
}

static bool is_alive(struct backend *backend) {
    (void)backend;
    return true;
}

static void close_backend(struct backend *backend) {
    thread_pool_destroy(((struct cpu_backend *)backend)->helpers);
    pool_destroy(backend->host_pool);
    free(backend);
}

struct backend *cpu_backend_open(const struct cpu_settings *settings, struct error *error) {
    const char *wanted = settings->instruction_set;
    struct instruction_set set = supported_set(0);
    for (size_t index = 1; wanted && set.name && strcmp(set.name, wanted) != 0; index++)
        set = supported_set(index);
    if (!set.name) {
        error_set(error, ERROR_BACKEND_FAILURE,
                  "This processor has no instruction set \"%s\". Its best is %s.", wanted,
                  cpu_instruction_set(0));
        return NULL;
    }
    struct cpu_backend *cpu = malloc(sizeof *cpu);
    if (!cpu) {
        fail_no_memory(error);
        return NULL;
    }
    *cpu = (struct cpu_backend){
        .backend = {.name = "cpu",
                    .lane_count = GREATER(settings->threads, 2),
                    .batch_bytes = 1 << 20, // Beyond its cache, a batch gains the CPU nothing.
                    .brief_effort = 2e10,
                    .host_pool = pool_create(&heap_memory, settings->memory),
                    .open_lane = open_lane,
                    .trim = trim,
                    .is_alive = is_alive,
                    .close = close_backend},
        .functions = {.allocate = allocate, .upload = upload, .reset = reset, .close = close_lane},
        .kernels = set.kernels,
        .helpers = thread_pool_create(settings->threads - 1, "compute"),
        .threads = settings->threads,
    };
    cpu_add_ingest(&cpu->functions);
    cpu_add_reductions(&cpu->functions);
    cpu_add_searches(&cpu->functions);
    cpu_add_scenes(&cpu->functions);
    snprintf(cpu->backend.device, sizeof cpu->backend.device, "%u threads, %s", settings->threads,
             set.name);
    if (cpu->backend.host_pool && cpu->helpers)
        return &cpu->backend;
    close_backend(&cpu->backend);
    fail_no_memory(error);
    return NULL;
}
