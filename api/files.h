// Files that are whole replies. After a failure in the writer they are empty.
#ifndef PIXGAUGE_API_FILES_H
#define PIXGAUGE_API_FILES_H

#include "api/json.h"
#include "compute/match/picture.h"

// Memory from malloc that counts against the reply's limit, or NULL.
void *file_memory(struct writer *writer, size_t bytes);

struct text file_npy(struct writer *writer, const double *values, uint32_t width, uint32_t height);

struct text file_png(struct writer *writer, struct picture picture);

#endif
