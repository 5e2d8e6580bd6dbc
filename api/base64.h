// Reads base64 as clients write it. Nettle's decoder makes a call for each character, which takes
// several times as long as all else that a raw image needs.
#ifndef PIXGAUGE_API_BASE64_H
#define PIXGAUGE_API_BASE64_H

#include "compute/base/common.h"

struct base64 {
    const char *text;
    size_t length;
    size_t room; // What reading it needs.
    bool has_escapes;
};

struct base64 base64_inspect(const char *text, size_t length);

// Takes either alphabet, with or without padding, white space, JSON's escapes and the head of a
// data: URI. Returns the end of the bytes, or NULL if the text is something else.
uint8_t *base64_read(uint8_t *bytes, struct base64 sent);

#endif
