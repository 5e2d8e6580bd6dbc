// Splits a multipart/form-data body in place. libmicrohttpd's own parser misreads some clients'
// headers and is slow on some images.
#ifndef PIXGAUGE_SERVER_MULTIPART_H
#define PIXGAUGE_SERVER_MULTIPART_H

#include "api/request.h"

enum { MAX_BOUNDARY = 198, MAX_HEADER_BYTES = 8192 };

// A body's pieces are searched as they come, while they are in the cache. This looks at the lines
// that begin after one of `size` bytes from `start` on. Where it finds nothing in a piece is a run,
// which multipart_read need not fetch from memory again.
bool multipart_may_have_boundary(struct slice piece, size_t start, size_t size);
bool multipart_add_run(struct list *runs, struct arena *arena, size_t start, size_t size);

// Adds each part to the request, as an image or a parameter. Images point into `body`.
bool multipart_read(struct request *request, const char *content_type, struct slice body,
                    struct list runs);

#endif
