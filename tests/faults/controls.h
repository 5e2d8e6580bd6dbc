// What a test and the faulty daemon tell each other, through the file that FAULT_CONTROLS names.
// tests/http/faulty.py has the same members.
#ifndef PIXGAUGE_TESTS_FAULTS_CONTROLS_H
#define PIXGAUGE_TESTS_FAULTS_CONTROLS_H

#include <stdatomic.h>
#include <stdint.h>

struct controls {
    _Atomic int64_t fail_from, fail_until; // Allocations with a number in this range fail.
    _Atomic int64_t allocations;
    _Atomic int64_t is_released; // Held work goes on.
    _Atomic int64_t held;        // Lanes that are holding work.
    _Atomic int64_t uploaded;    // Bytes.
};

extern struct controls *controls;

// Also routes cJSON's allocations through the failing heap.
void controls_open(void);

#endif
