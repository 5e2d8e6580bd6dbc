#include "api/base64.h"

#include <ctype.h>
#include <endian.h>
#include <pthread.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

enum { NO_DIGIT = 1 };

// What each character adds to a group of four, at each place. The group's three bytes are the
// highest, and the lowest is for NO_DIGIT.
static uint32_t worth[4][256];

static void fill_worth(void) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (int place = 0; place < 4; place++) {
        for (int character = 0; character < 256; character++)
            worth[place][character] = NO_DIGIT;
        for (uint32_t value = 0; value < 64; value++)
            worth[place][(int)digits[value]] = value << (26 - 6 * place);
        worth[place]['-'] = worth[place]['+'];
        worth[place]['_'] = worth[place]['/'];
    }
}

// It overwrites one byte more.
static uint8_t *put_group(uint8_t *bytes, uint32_t group) {
    group = htobe32(group);
    memcpy(bytes, &group, sizeof group);
    return bytes + 3;
}

#ifdef __x86_64__
// Reads 32 characters at a time, up to the first such block with anything but digits. The text must
// go on for 16 more, as it overwrites 8 bytes past its own.
__attribute__((target("avx2"))) static size_t read_blocks(uint8_t *bytes, const uint8_t *text,
                                                          size_t length) {
    typedef uint8_t block __attribute__((vector_size(32)));
    const __m256i highest_first = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, 0, 0, 0, 0));
    size_t done = 0;
    for (; length - done >= sizeof(block) + 16; done += sizeof(block), bytes += 24) {
        block own;
        memcpy(&own, text + done, sizeof own);
        block upper = (block)(own - 'A' < 26), lower = (block)(own - 'a' < 26),
              digit = (block)(own - '0' < 10), plus = (block)((own == '+') | (own == '-')),
              slash = (block)((own == '/') | (own == '_'));
        if (_mm256_movemask_epi8((__m256i)(upper | lower | digit | plus | slash)) != -1)
            break;
        block values = (upper & (own - 'A')) | (lower & (own - 'a' + 26)) |
                       (digit & (own - '0' + 52)) | (plus & 62) | (slash & 63);
        __m256i pairs = _mm256_maddubs_epi16((__m256i)values, _mm256_set1_epi16(1 << 8 | 1 << 6));
        __m256i groups = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 1 << 12));
        groups = _mm256_shuffle_epi8(groups, highest_first);
        _mm256_storeu_si256(
            (__m256i *)bytes,
            _mm256_permutevar8x32_epi32(groups, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 0, 0)));
    }
    return done;
}
#endif

// `bytes` may be where the text is.
static uint8_t *read_digits(uint8_t *bytes, const char *text, size_t length) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_worth);
    const uint8_t *next = (const uint8_t *)text, *end = next + length;
    uint32_t group;
    int count;
    do {
#ifdef __x86_64__
        size_t done =
            __builtin_cpu_supports("avx2") ? read_blocks(bytes, next, (size_t)(end - next)) : 0;
        next += done;
        bytes += done / 4 * 3;
#endif
        for (; end - next >= 4; next += 4) {
            group = worth[0][next[0]] | worth[1][next[1]] | worth[2][next[2]] | worth[3][next[3]];
            if (group & NO_DIGIT)
                break;
            bytes = put_group(bytes, group);
        }
        for (group = 0, count = 0; count < 4 && next < end; next++) {
            if (worth[count][*next] != NO_DIGIT)
                group |= worth[count++][*next];
            else if (!isspace(*next))
                break;
        }
        bytes = count == 4 ? put_group(bytes, group) : bytes;
    } while (count == 4);
    for (int index = 1; index < count; index++, group <<= 8)
        *bytes++ = (uint8_t)(group >> 24);
    while (next < end && (*next == '=' || isspace(*next)))
        next++;
    return next == end ? bytes : NULL;
}

// Reads what follows a backslash. It gives '?' for all that base64 has no use for.
static const char *read_escape(const char *next, const char *end, char *meant) {
    *meant = '?';
    if (next == end)
        return next;
    if (*next != 'u' || end - next < 5) {
        if (*next == '/')
            *meant = '/';
        else if (*next && strchr("nrtf", *next))
            *meant = ' ';
        return next + 1;
    }
    unsigned code = 0;
    for (int index = 1; index <= 4; index++) {
        int digit = next[index] | 0x20;
        if (!isxdigit((unsigned char)next[index]))
            return next;
        code = 16 * code + (unsigned)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
    }
    if (code < 0x80)
        *meant = (char)code;
    return next + 5;
}

static size_t unescape(char *plain, const char *next, const char *end) {
    char *to = plain;
    for (const char *mark; (mark = memchr(next, '\\', (size_t)(end - next)));) {
        to = mempcpy(to, next, (size_t)(mark - next));
        next = read_escape(mark + 1, end, to++);
    }
    return (size_t)((char *)mempcpy(to, next, (size_t)(end - next)) - plain);
}

struct base64 base64_inspect(const char *text, size_t length) {
    bool has_escapes = memchr(text, '\\', length);
    return (struct base64){text, length, (has_escapes ? length : length / 4 * 3) + 3, has_escapes};
}

uint8_t *base64_read(uint8_t *bytes, struct base64 sent) {
    const char *text = sent.has_escapes ? (const char *)bytes : sent.text;
    size_t length = sent.has_escapes ? unescape((char *)bytes, sent.text, sent.text + sent.length)
                                     : sent.length;
    bool is_uri = length > 5 && strncasecmp(text, "data:", 5) == 0;
    const char *comma = is_uri ? memchr(text, ',', length) : NULL,
               *start = comma ? comma + 1 : text;
    return read_digits(bytes, start, length - (size_t)(start - text));
}
