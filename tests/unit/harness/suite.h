// What every test has: seeded rounds, random numbers, memory and a way to fail.
// Only the main thread may call these.
#ifndef PIXGAUGE_TESTS_SUITE_H
#define PIXGAUGE_TESTS_SUITE_H

#include <CUnit/CUnit.h>

#include "compute/base/common.h"

// `run` is called with the seeds below `rounds` times PIXGAUGE_TEST_SCALE, or once if that is 0.
struct test {
    const char *name;
    void (*run)(void);
    unsigned rounds;
};

// Each list ends with a zeroed test.
extern const struct test reduction_tests[], match_tests[], hard_reduction_tests[],
    hard_match_tests[], hit_tests[], object_tests[], budget_tests[], number_tests[], memory_tests[],
    thread_tests[];

// Runs the rounds of a test, and stops after a few that fail.
void run_rounds(const struct test *test);

// Prints the message with the test and the seed, and fails the test.
void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Zeroed memory that lasts to the end of the round. Each is a heap block, so ASan guards it.
void *round_memory(size_t count, size_t size);
#define NEW(type, count) ((type *)round_memory(count, sizeof(type)))

// A different number below `count` in each of `count` rounds, in an order that mixes them well.
unsigned round_choice(unsigned count);

uint64_t random_bits(void);
uint32_t random_below(uint32_t limit);
uint32_t random_between(uint32_t lowest, uint32_t highest);
uint32_t random_size(uint32_t highest); // From 1, with every magnitude about as likely.
double random_unit(void);               // From 0 to below 1.
bool one_in(uint32_t count);
#define RANDOM_OF(array) ((array)[random_below(COUNT_OF(array))])

#endif
