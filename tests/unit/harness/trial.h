// A trial is one image and query. It is measured on every backend, and each result is checked.
#ifndef PIXGAUGE_TESTS_TRIAL_H
#define PIXGAUGE_TESTS_TRIAL_H

#include "compute/batch.h"
#include "tests/unit/harness/backends.h"
#include "tests/unit/harness/suite.h"

struct trial {
    const struct image *image;
    struct query query;
    void (*check)(struct trial *trial, const struct item *item); // Unless the item has an error.
    const void *context;
    enum error_code error; // The item's expected error.
    char description[600];

    // The rest is the harness's.
    char place[160];
    const char *backend;
    bool failed;
    size_t deliveries, checked;
    long double *first_values; // What the first backend gave, in the order checked.
    size_t first_count, first_capacity;
};

// Adds to the description.
void describe(struct trial *trial, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Names the part of the result that the next checks are about.
void look_at(struct trial *trial, const char *format, ...) __attribute__((format(printf, 2, 3)));

void add_step(struct trial *trial, const struct operation *operation, const void *options);

// Measures the trials as one batch, on every backend or on one.
void trials_run(struct trial *trials, size_t count);
void trials_run_on(const struct subject *subject, struct trial *trials, size_t count);

// Only a trial's first wrong value on each backend is reported. For 8- and 16-bit images, `got`
// must also be what the first backend gave. A `want` that is NaN or past a double's range stands
// for null, and is met by any value that is not finite. These return whether all is well so far.
bool expect_near(struct trial *trial, const char *name, long double got, long double want,
                 long double tolerance);
bool expect_equal(struct trial *trial, const char *name, long double got, long double want);

// For the entries of an array, which has rows if `width` is not 0.
struct entry {
    const char *array;
    size_t index, width;
};

bool expect_entry(struct trial *trial, struct entry entry, long double got, long double want,
                  long double tolerance);

#endif
