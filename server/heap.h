// The C heap keeps freed pages for each thread, outside the budget. That makes long replies fast,
// and is undone here when the process grows past its budget.
#ifndef PIXGAUGE_SERVER_HEAP_H
#define PIXGAUGE_SERVER_HEAP_H

#include <stddef.h>

// Before any thread starts.
void heap_tune(void);

// Of the whole process, or 0 if the system does not tell.
size_t resident_bytes(void);

// Gives the heap's free pages back if more than this is resident.
void heap_keep_within(size_t bytes);

#endif
