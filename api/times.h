// Moments and durations as text. Each function returns the end, and writes no terminator.
#ifndef PIXGAUGE_API_TIMES_H
#define PIXGAUGE_API_TIMES_H

#include <time.h>

enum { TIME_BYTES = 32 };

// RFC 3339 in UTC, as in 2027-01-04T10:43:19.250Z.
char *print_time(char *text, struct timespec moment);

// To the microsecond.
char *print_milliseconds(char *text, double seconds);

#endif
