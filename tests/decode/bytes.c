#include "tests/decode/bytes.h"

#include <stdlib.h>
#include <string.h>

uint8_t *extend(struct bytes *bytes, size_t size) {
    if (!bytes->data || bytes->size + size > bytes->capacity) {
        bytes->capacity = GREATER(2 * bytes->capacity, bytes->size + size) + 1;
        uint8_t *larger = realloc(bytes->data, bytes->capacity);
        if (!larger)
            abort();
        bytes->data = larger;
    }
    bytes->size += size;
    return bytes->data + bytes->size - size;
}

void put_bytes(struct bytes *bytes, const void *data, size_t size) {
    uint8_t *target = extend(bytes, size);
    if (size)
        memcpy(target, data, size);
}

void put_text(struct bytes *bytes, const char *text) {
    put_bytes(bytes, text, strlen(text));
}

void put_little_endian(struct bytes *bytes, uint64_t value, unsigned size) {
    put_bytes(bytes, &value, size);
}

void put_big_endian(struct bytes *bytes, uint64_t value, unsigned size) {
    put_little_endian(bytes, __builtin_bswap64(value) >> (64 - 8 * size), size);
}
