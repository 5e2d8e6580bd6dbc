#include "api/parameter.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool argument_refuse(const struct argument *argument) {
    const struct parameter *parameter = argument->parameter;
    char expected[240];
    if (parameter->expected) {
        snprintf(expected, sizeof expected, "%s", parameter->expected);
    } else if (parameter->choices) {
        char *end = stpcpy(expected, "one of");
        for (const char *const *choice = parameter->choices; *choice; choice++)
            end = stpcpy(stpcpy(end, choice == parameter->choices ? " " : ", "), *choice);
    } else {
        snprintf(expected, sizeof expected, "a %snumber from %.15g to %.15g",
                 parameter->parse == parse_count ? "whole " : "", parameter->low, parameter->high);
    }
    return FAIL(argument->error, ERROR_INVALID_PARAMETER, "%s must be %s, but it is \"%.60s%s\".",
                parameter->name, expected, argument->text,
                strlen(argument->text) > 60 ? "..." : "");
}

bool read_number(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end) + 0.0;
    return end != text && !*end && isfinite(*value) && !strpbrk(text, "xX");
}

static bool read_bounded(const struct argument *argument, const char *text, double *value) {
    return (read_number(text, value) && *value >= argument->parameter->low &&
            *value <= argument->parameter->high) ||
           argument_refuse(argument);
}

bool parse_number(const struct argument *argument) {
    return read_bounded(argument, argument->text, argument->value);
}

bool parse_count(const struct argument *argument) {
    double value;
    if (!read_bounded(argument, argument->text, &value))
        return false;
    *(uint32_t *)argument->value = (uint32_t)value;
    return value == floor(value) || argument_refuse(argument);
}

int find_choice(const char *const *choices, const char *text) {
    for (int index = 0; choices[index]; index++) {
        if (strcasecmp(choices[index], text) == 0)
            return index;
    }
    return -1;
}

bool parse_choice(const struct argument *argument) {
    int choice = find_choice(argument->parameter->choices, argument->text);
    memcpy(argument->value, &choice, sizeof choice);
    return choice >= 0 || argument_refuse(argument);
}

bool parse_switch(const struct argument *argument) {
    int choice = find_choice(argument->parameter->choices, argument->text);
    *(bool *)argument->value = choice == 1;
    return choice >= 0 || argument_refuse(argument);
}

static char *trim(char *text, char *end) {
    while (end > text && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

char *copy_trimmed(struct arena *arena, const char *text, size_t size) {
    char *copy = arena_allocate(arena, size + 1);
    return copy ? trim(copy, mempcpy(copy, text, size)) : NULL;
}

bool argument_split(const struct argument *argument, char separator, uint32_t fewest, uint32_t most,
                    char ***items, uint32_t *count) {
    // A list in brackets is what a JSON array becomes in a form field or a query string.
    size_t size = strlen(argument->text);
    bool bracketed = size >= 2 && argument->text[0] == '[' && argument->text[size - 1] == ']';
    char *text = copy_trimmed(argument->arena, argument->text + bracketed, size - 2 * bracketed);
    if (!text)
        return false;
    *count = 1;
    for (const char *next = text; *next && *count <= most; next++)
        *count += *next == separator;
    if (*count < fewest || *count > most) {
        argument_refuse(argument);
        return false;
    }
    *items = ARENA_NEW(argument->arena, char *, *count);
    for (uint32_t index = 0; *items && index < *count; index++) {
        char *end = strchrnul(text, separator);
        (*items)[index] = trim(text, end);
        text = end + 1;
    }
    return *items;
}

bool argument_numbers(const struct argument *argument, char separator, uint32_t fewest,
                      uint32_t most, double **values, uint32_t *count) {
    char **items;
    if (!argument_split(argument, separator, fewest, most, &items, count))
        return false;
    *values = ARENA_NEW(argument->arena, double, *count);
    for (uint32_t index = 0; *values && index < *count; index++) {
        if (!read_bounded(argument, items[index], &(*values)[index]))
            return false;
    }
    return *values;
}
