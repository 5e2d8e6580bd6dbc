// A cursor over the text of a header, which has no terminating zero.
#ifndef PIXGAUGE_DECODE_TEXT_H
#define PIXGAUGE_DECODE_TEXT_H

#include <string.h>

#include "compute/base/common.h"

struct text {
    const uint8_t *next, *end;
};

static inline bool is_space(uint8_t byte) {
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static inline void skip_spaces(struct text *text) {
    while (text->next < text->end && is_space(*text->next))
        text->next++;
}

// Steps over any spaces, and then over `word` if it comes next.
static inline bool take_word(struct text *text, const char *word) {
    skip_spaces(text);
    size_t length = strlen(word);
    if ((size_t)(text->end - text->next) < length || memcmp(text->next, word, length) != 0)
        return false;
    text->next += length;
    return true;
}

// Steps over any spaces and a decimal number. False if there is none that fits 64 bits.
static inline bool take_number(struct text *text, uint64_t *number) {
    skip_spaces(text);
    const uint8_t *start = text->next;
    *number = 0;
    for (; text->next < text->end && *text->next >= '0' && *text->next <= '9'; text->next++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *text->next - '0', number))
            return false;
    return text->next > start;
}

#endif
