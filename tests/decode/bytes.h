// A growing run of bytes, for making files. Zeroed, it is empty; free `data` when done.
#ifndef PIXGAUGE_TESTS_BYTES_H
#define PIXGAUGE_TESTS_BYTES_H

#include "compute/base/common.h"

struct bytes {
    uint8_t *data;
    size_t size, capacity;
};

// Adds `size` bytes, not cleared, and gives the first.
uint8_t *extend(struct bytes *bytes, size_t size);

void put_bytes(struct bytes *bytes, const void *data, size_t size);
void put_text(struct bytes *bytes, const char *text);
void put_little_endian(struct bytes *bytes, uint64_t value, unsigned size);
void put_big_endian(struct bytes *bytes, uint64_t value, unsigned size);

#endif
