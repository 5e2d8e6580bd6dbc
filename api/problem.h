// Errors as RFC 9457 problem details.
#ifndef PIXGAUGE_API_PROBLEM_H
#define PIXGAUGE_API_PROBLEM_H

#include "api/json.h"

unsigned problem_status(enum error_code code);

// Fills `object` with the problem's members.
void problem_write(struct writer *writer, cJSON *object, const struct error *error);

#endif
