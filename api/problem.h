// Errors as RFC 9457 problem details.
#ifndef PIXGAUGE_API_PROBLEM_H
#define PIXGAUGE_API_PROBLEM_H

#include "api/json.h"

unsigned problem_status(enum error_code code);
const char *problem_code(enum error_code code);
const char *problem_title(enum error_code code);

// The first code that has this status, or none.
enum error_code problem_with_status(unsigned status);

// Whether it tells of the server's state, and not of the request.
static inline bool problem_is_servers(enum error_code code) {
    return problem_status(code) >= 500;
}

// Fills `object` with the problem's members.
void problem_write(struct json object, const struct error *error);

#endif
