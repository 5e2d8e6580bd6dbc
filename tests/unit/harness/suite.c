#include "tests/unit/harness/suite.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { FAILED_ROUNDS_SHOWN = 4, FAILURES_SHOWN_PER_ROUND = 3 };

struct block {
    struct block *previous;
    void *data;
};

static struct {
    const struct test *test;
    unsigned seed, failures;
    uint64_t random;
    struct block *blocks;
} current;

static bool run_round(const struct test *test, unsigned seed) {
    current.test = test;
    current.seed = seed;
    current.failures = 0;
    current.random = seed;
    for (const char *letter = test->name; *letter; letter++)
        current.random = random_bits() + (uint8_t)*letter;
    unsigned failures_before = CU_get_number_of_failures();
    test->run();
    while (current.blocks) {
        struct block *block = current.blocks;
        current.blocks = block->previous;
        free(block->data);
        free(block);
    }
    return CU_get_number_of_failures() == failures_before;
}

void run_rounds(const struct test *test) {
    const char *scale = getenv("PIXGAUGE_TEST_SCALE"), *only = getenv("PIXGAUGE_TEST_SEED");
    unsigned first = only ? (unsigned)strtoul(only, NULL, 10) : 0;
    unsigned count = only ? 1 : (unsigned)ceil(test->rounds * (scale ? strtod(scale, NULL) : 1));
    unsigned failed = 0;
    for (unsigned round = 0; round < GREATER(count, 1) && failed < FAILED_ROUNDS_SHOWN; round++)
        failed += !run_round(test, first + round);
}

void fail(const char *format, ...) {
    if (current.failures++ >= FAILURES_SHOWN_PER_ROUND)
        return;
    va_list arguments;
    va_start(arguments, format);
    printf("\nFAILED %s, seed %u: ", current.test->name, current.seed);
    vprintf(format, arguments);
    printf("\n");
    va_end(arguments);
    CU_FAIL("see above");
}

void *round_memory(size_t count, size_t size) {
    struct block *block = malloc(sizeof *block);
    void *data = calloc(GREATER(count, 1), size);
    if (!block || !data)
        abort();
    *block = (struct block){current.blocks, data};
    current.blocks = block;
    return data;
}

unsigned round_choice(unsigned count) {
    const uint64_t prime = 2654435761;
    return (unsigned)(current.seed * prime % count);
}

// SplitMix64
uint64_t random_bits(void) {
    uint64_t bits = current.random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

uint32_t random_below(uint32_t limit) {
    return (uint32_t)((random_bits() >> 32) * limit >> 32);
}

uint32_t random_between(uint32_t lowest, uint32_t highest) {
    return lowest + random_below(highest - lowest + 1);
}

uint32_t random_size(uint32_t highest) {
    return (uint32_t)fmin(pow(highest + 1.0, random_unit()), highest);
}

double random_unit(void) {
    return (double)(int64_t)(random_bits() >> 11) * 0x1p-53;
}

bool one_in(uint32_t count) {
    return random_below(count) == 0;
}
