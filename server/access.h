// Who may call: the holders of a key, and the pages of which origins.
#ifndef PIXGAUGE_SERVER_ACCESS_H
#define PIXGAUGE_SERVER_ACCESS_H

#include <nettle/sha2.h>

#include "server/settings.h"

enum { MAX_KEYS = 64 };

// It does not change once open, so threads may share it.
struct access {
    uint8_t digests[MAX_KEYS][SHA256_DIGEST_SIZE];
    size_t key_count;
    const char *origins; // Or NULL.
};

bool access_open(struct access *access, const struct settings *settings, struct error *error);

// `authorization` is the header's value, or NULL.
bool access_check_key(const struct access *access, const char *authorization, struct error *error);

// `origin` is the header's value, or NULL.
bool access_allows_origin(const struct access *access, const char *origin);

#endif
