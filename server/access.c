#include "server/access.h"

#include <errno.h>
#include <nettle/memops.h>
#include <stdlib.h>
#include <string.h>

static const char SPACE[] = " \t\r\n", BYTE_ORDER_MARK[] = "\xef\xbb\xbf";

// Digests are compared, so that the time taken tells nothing of a key's length either. Space around
// a key is no part of it, as no header can carry that. Returns false if there is nothing else.
static bool digest(const char *key, uint8_t hash[SHA256_DIGEST_SIZE]) {
    key += strspn(key, SPACE);
    size_t size = strlen(key);
    while (size && strchr(SPACE, key[size - 1]))
        size--;
    struct sha256_ctx context;
    sha256_init(&context);
    sha256_update(&context, size, (const uint8_t *)key);
    sha256_digest(&context, SHA256_DIGEST_SIZE, hash);
    return size;
}

static bool add_key(struct access *access, const char *key, struct error *error) {
    uint8_t hash[SHA256_DIGEST_SIZE];
    if (!digest(key, hash))
        return true;
    if (access->key_count == MAX_KEYS)
        return FAIL(error, ERROR_INVALID_PARAMETER, "There are more than %d keys.", MAX_KEYS);
    memcpy(access->digests[access->key_count++], hash, sizeof hash);
    return true;
}

static bool read_keys(struct access *access, const char *path, struct error *error) {
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(error, ERROR_INVALID_PARAMETER, "Cannot read the keys in %s: %s.", path,
                    strerror(errno));
    char *line = NULL;
    size_t room = 0, before = access->key_count, mark = strlen(BYTE_ORDER_MARK);
    for (ssize_t size; !error->code && (size = getline(&line, &room, file)) > 0;) {
        if (strlen(line) != (size_t)size)
            error_set(error, ERROR_INVALID_PARAMETER, "%s is not text in UTF-8.", path);
        add_key(access, line + (strncmp(line, BYTE_ORDER_MARK, mark) == 0 ? mark : 0), error);
    }
    free(line);
    fclose(file);
    if (access->key_count == before)
        error_set(error, ERROR_INVALID_PARAMETER, "%s has no key. Write one on each line.", path);
    return !error->code;
}

bool access_open(struct access *access, const struct settings *settings, struct error *error) {
    access->origins = settings->cors_origin;
    if (settings->api_key && add_key(access, settings->api_key, error) && !access->key_count)
        return FAIL(error, ERROR_INVALID_PARAMETER, "--api-key has nothing but space.");
    return !settings->api_key_file || read_keys(access, settings->api_key_file, error);
}

bool access_check_key(const struct access *access, const char *authorization, struct error *error) {
    if (!access->key_count)
        return true;
    uint8_t given[SHA256_DIGEST_SIZE];
    if (!authorization || strncasecmp(authorization, "Bearer ", 7) != 0 ||
        !digest(authorization + 7, given))
        return FAIL(error, ERROR_UNAUTHORIZED,
                    "This server needs a key. Send the header \"Authorization: Bearer KEY\".");
    int matches = 0;
    for (size_t index = 0; index < access->key_count; index++)
        matches |= memeql_sec(access->digests[index], given, sizeof given);
    return matches || FAIL(error, ERROR_UNAUTHORIZED, "The key is not this server's.");
}

bool access_allows_origin(const struct access *access, const char *origin) {
    for (const char *next = access->origins; origin && next && *next;) {
        next += strspn(next, ", ");
        size_t size = strcspn(next, ", ");
        size_t bare = size - (size && next[size - 1] == '/'); // As copied from an address bar.
        if ((size == 1 && *next == '*') ||
            (bare && strlen(origin) == bare && strncasecmp(origin, next, bare) == 0))
            return true;
        next += size;
    }
    return false;
}
