#include "api/problem.h"

#define PROBLEM_ROW(constant, code, status, title)                                                 \
    [ERROR_##constant] = {"urn:pixgauge:" code, code, title, status},

static const struct problem {
    const char *type, *code, *title;
    unsigned status;
} problems[] = {ERROR_TABLE(PROBLEM_ROW)};

unsigned problem_status(enum error_code code) {
    return problems[code].status;
}

const char *problem_code(enum error_code code) {
    return problems[code].code;
}

const char *problem_title(enum error_code code) {
    return problems[code].title;
}

enum error_code problem_with_status(unsigned status) {
    for (enum error_code code = ERROR_NONE; code < COUNT_OF(problems); code++) {
        if (problems[code].status == status)
            return code;
    }
    return ERROR_NONE;
}

void problem_write(struct json object, const struct error *error) {
    const struct problem *problem = &problems[error->code];
    json_string(object, "type", problem->type);
    json_string(object, "title", problem->title);
    json_integer(object, "status", problem->status);
    json_string(object, "code", problem->code);
    json_string(object, "detail", error->detail);
}
