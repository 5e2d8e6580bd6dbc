// Splits a multipart/form-data body in place. libmicrohttpd's own parser misreads some clients'
// headers and is slow on some images.
#ifndef PIXGAUGE_SERVER_MULTIPART_H
#define PIXGAUGE_SERVER_MULTIPART_H

#include "api/request.h"

enum { MAX_BOUNDARY = 198, MAX_HEADER_BYTES = 8192 };

// Adds each part to the request, as an image or a parameter. Images point into `body`.
bool multipart_read(struct request *request, const char *content_type, struct slice body);

#endif
