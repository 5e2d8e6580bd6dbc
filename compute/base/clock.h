#ifndef PIXGAUGE_CLOCK_H
#define PIXGAUGE_CLOCK_H

#include <time.h>

// Seconds since an arbitrary moment; never goes back.
static inline double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// A value of clock_seconds, for the functions that wait until a moment of CLOCK_MONOTONIC.
static inline struct timespec clock_moment(double seconds) {
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

#endif
