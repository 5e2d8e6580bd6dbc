#include "api/id.h"

#include <errno.h>
#include <nettle/base16.h>
#include <string.h>
#include <unistd.h>

bool id_create(char id[static ID_BYTES], struct error *error) {
    uint8_t bits[ID_LENGTH / 2];
    if (getentropy(bits, sizeof bits) != 0)
        return FAIL(error, ERROR_BACKEND_FAILURE, "The system gives no random numbers: %s.",
                    strerror(errno));
    base16_encode_update(id, sizeof bits, bits);
    id[ID_LENGTH] = '\0';
    return true;
}

bool id_is_well_formed(const char *text) {
    return strspn(text, "0123456789abcdef") == ID_LENGTH && !text[ID_LENGTH];
}
