// The headers that requests are checked by, and those that replies carry.
#ifndef PIXGAUGE_SERVER_HEADERS_H
#define PIXGAUGE_SERVER_HEADERS_H

#include <microhttpd.h>

#include "api/reply.h"
#include "server/access.h"
#include "server/summary.h"

// Or NULL.
static inline const char *header(struct MHD_Connection *connection, const char *name) {
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

bool headers_check_encoding(struct MHD_Connection *connection, struct error *error);

bool headers_prefer_async(struct MHD_Connection *connection);

// The request's own id, or a new one.
void headers_find_id(struct MHD_Connection *connection, char id[static MAX_REQUEST_ID + 1]);

// Whether a browser asks leave for a page of an allowed origin.
bool headers_are_preflight(struct MHD_Connection *connection, const char *method,
                           const struct access *access);

void headers_add(struct MHD_Response *response, const struct reply *reply, const char *backend,
                 const struct summary *summary);

// Lets a page of an allowed origin read the reply.
void headers_add_origin(struct MHD_Response *response, struct MHD_Connection *connection,
                        const struct access *access, bool is_preflight);

#endif
