#include "server/heap.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { HEAP_BLOCK_BYTES = 4 << 20 };

// By default the heap gives a long reply's pages back at once, and faults them in for the next.
void heap_tune(void) {
    mallopt(M_MMAP_THRESHOLD, HEAP_BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, HEAP_BLOCK_BYTES);
}

size_t resident_bytes(void) {
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    const char *second = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (file)
        fclose(file);
    return second ? strtoull(second, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE) : 0;
}

void heap_keep_within(size_t bytes) {
    if (resident_bytes() > bytes)
        malloc_trim(0);
}
