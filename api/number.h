// Numbers as JSON text. cJSON's own printer rounds large integers and one double in ten.
// Each function writes at `text`, with no terminator, and returns the end.
#ifndef PIXGAUGE_API_NUMBER_H
#define PIXGAUGE_API_NUMBER_H

#include "compute/base/common.h"

// The room that any of these needs.
enum { NUMBER_BYTES = 48 };

char *print_unsigned(char *text, uint64_t value);
char *print_integer(char *text, int128 value);

// Digits that read back as the same double, and no more than that takes; `null` if not finite.
char *print_real(char *text, double value);

#endif
