// The ids of stored images and jobs: 128 random bits in hexadecimal. Whoever knows one may use it.
#ifndef PIXGAUGE_API_ID_H
#define PIXGAUGE_API_ID_H

#include "compute/base/error.h"

enum { ID_LENGTH = 32, ID_BYTES = ID_LENGTH + 1 };

bool id_create(char id[static ID_BYTES], struct error *error);

bool id_is_well_formed(const char *text);

#endif
