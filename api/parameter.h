// A parameter is a row: its name, how its text is read, and where the value goes.
#ifndef PIXGAUGE_API_PARAMETER_H
#define PIXGAUGE_API_PARAMETER_H

#include "compute/base/arena.h"

struct argument;

// A table of these ends with a row that has no name.
struct parameter {
    const char *name;
    bool (*parse)(const struct argument *argument);
    size_t offset;
    double low, high;           // For numbers, inclusive.
    const char *const *choices; // Ends with NULL.
    const char *expected;       // Completes "NAME must be ...", unless the above say enough.
};

struct argument {
    const struct parameter *parameter;
    const char *text; // Without space around it.
    void *value;
    struct arena *arena;
    struct error *error;
};

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

bool parse_count(const struct argument *argument);  // A uint32_t.
bool parse_number(const struct argument *argument); // A double.
bool parse_choice(const struct argument *argument); // An enum in the order of the choices.
bool parse_switch(const struct argument *argument); // A bool: whether it is the second choice.

// For parsers of other shapes.

// Says what was expected, and returns false.
bool argument_refuse(const struct argument *argument);

// The index of `text` among the choices, ignoring case, or -1.
int find_choice(const char *const *choices, const char *text);

// Reads all of `text` as a finite decimal number.
bool read_number(const char *text, double *value);

// Splits the text at `separator` into `fewest` to `most` trimmed items, or refuses it.
bool argument_split(const struct argument *argument, char separator, uint32_t fewest, uint32_t most,
                    char ***items, uint32_t *count);

// The same, for numbers within the parameter's bounds.
bool argument_numbers(const struct argument *argument, char separator, uint32_t fewest,
                      uint32_t most, double **values, uint32_t *count);

// A terminated copy without space around it, or NULL.
char *copy_trimmed(struct arena *arena, const char *text, size_t size);

#endif
