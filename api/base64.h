// Reads base64 as clients write it. Nettle's decoder makes a call for each character, which takes
// several times as long as all else that a raw image needs.
#ifndef PIXGAUGE_API_BASE64_H
#define PIXGAUGE_API_BASE64_H

#include "compute/base/common.h"

static inline size_t base64_room(size_t length) {
    return length / 4 * 3 + 3;
}

// Takes either alphabet, with or without padding and white space. `bytes` must have `base64_room`.
// Returns their end, or NULL if the text is something else.
uint8_t *base64_read(uint8_t *bytes, const char *text, size_t length);

#endif
