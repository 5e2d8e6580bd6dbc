#include "tests/unit/harness/trial.h"

#include <stdarg.h>
#include <stdio.h>

static const size_t NO_INDEX = SIZE_MAX;

struct batch_run {
    struct trial *trials;
    struct item *items;
};

void describe(struct trial *trial, const char *format, ...) {
    size_t used = strlen(trial->description);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trial->description + used, sizeof trial->description - used, format, arguments);
    va_end(arguments);
}

void look_at(struct trial *trial, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trial->place, sizeof trial->place, format, arguments);
    va_end(arguments);
}

void add_step(struct trial *trial, const struct operation *operation, const void *options) {
    trial->query.steps[trial->query.step_count++] = (struct step){operation, options};
}

static void report(struct trial *trial, struct entry entry, long double got, const char *source,
                   long double want, long double tolerance) {
    char index[64] = "";
    if (entry.width)
        snprintf(index, sizeof index, "[x %zu, y %zu]", entry.index % entry.width,
                 entry.index / entry.width);
    else if (entry.index != NO_INDEX)
        snprintf(index, sizeof index, "[%zu]", entry.index);
    fail("%s: %s\n  %s: %s%s is %.19Lg, but %s %.19Lg (tolerance %.2Lg)", trial->backend,
         trial->description, trial->place, entry.array, index, got, source, want, tolerance);
    trial->failed = true;
}

static bool is_near(long double got, long double want, long double tolerance) {
    if (!isfinite(got))
        return !isfinite(want) || !isfinite((double)(fabsl(want) + tolerance));
    return fabsl(got - want) <= tolerance;
}

static bool is_identical(long double a, long double b) {
    return (isnan(a) && isnan(b)) || (a == b && !signbit(a) == !signbit(b));
}

static void remember(struct trial *trial, long double value) {
    if (trial->first_count == trial->first_capacity) {
        trial->first_capacity = 4 * trial->first_capacity + 64;
        long double *values = NEW(long double, trial->first_capacity);
        for (size_t index = 0; index < trial->first_count; index++)
            values[index] = trial->first_values[index];
        trial->first_values = values;
    }
    trial->first_values[trial->first_count++] = value;
}

bool expect_entry(struct trial *trial, struct entry entry, long double got, long double want,
                  long double tolerance) {
    if (trial->failed)
        return false;
    size_t order = trial->checked++;
    if (!is_near(got, want, tolerance))
        report(trial, entry, got, "should be", want, tolerance);
    else if (sample_traits[trial->image->type].size > 2)
        return true;
    else if (order == trial->first_count)
        remember(trial, got);
    else if (!is_identical(got, trial->first_values[order]))
        report(trial, entry, got, "another backend gave", trial->first_values[order], 0);
    return !trial->failed;
}

bool expect_near(struct trial *trial, const char *name, long double got, long double want,
                 long double tolerance) {
    return expect_entry(trial, (struct entry){name, NO_INDEX, 0}, got, want, tolerance);
}

bool expect_equal(struct trial *trial, const char *name, long double got, long double want) {
    return expect_near(trial, name, got, want, 0);
}

static void deliver(struct item *item, void *context) {
    const struct batch_run *run = context;
    struct trial *trial = &run->trials[item - run->items];
    trial->deliveries++;
    look_at(trial, "item (%.140s)", item->error.code ? item->error.detail : "no error");
    if (expect_equal(trial, "error code", item->error.code, trial->error) && !trial->error)
        trial->check(trial, item);
}

void trials_run_on(const struct subject *subject, struct trial *trials, size_t count) {
    struct batch_run run = {trials, NEW(struct item, count)};
    struct item **items = NEW(struct item *, count);
    for (size_t index = 0; index < count; index++) {
        struct trial *trial = &trials[index];
        run.items[index] = (struct item){.query = &trial->query, .image = trial->image};
        items[index] = &run.items[index];
        trial->backend = subject->name;
        trial->failed = false;
        trial->deliveries = trial->checked = 0;
    }
    batch_measure(subject->lane, items, count, deliver, &run);
    for (size_t index = 0; index < count; index++)
        CU_ASSERT_EQUAL(trials[index].deliveries, 1);
}

void trials_run(struct trial *trials, size_t count) {
    for (size_t index = 0; index < subject_count; index++)
        trials_run_on(&subjects[index], trials, count);
}
