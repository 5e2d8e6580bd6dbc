// Splits a multipart/form-data body in place. libmicrohttpd's own parser misreads some clients'
// headers and is slow on some images.
#ifndef PIXGAUGE_SERVER_MULTIPART_H
#define PIXGAUGE_SERVER_MULTIPART_H

#include "api/request.h"

enum { MAX_BOUNDARY = 198, MAX_HEADER_BYTES = 8192 };

// Looks at a piece of the body as it comes, while it is in the cache. If it has no boundary, this
// adds it to `runs`, which multipart_read then need not fetch from memory again.
bool multipart_skim(struct list *runs, struct arena *arena, size_t offset, struct slice piece);

// Adds each part to the request, as an image or a parameter. Images point into `body`.
bool multipart_read(struct request *request, const char *content_type, struct slice body,
                    struct list runs);

#endif
