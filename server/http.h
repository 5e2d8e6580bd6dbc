// The HTTP side: the listening socket, and libmicrohttpd's threads.
#ifndef PIXGAUGE_SERVER_HTTP_H
#define PIXGAUGE_SERVER_HTTP_H

#include "server/service.h"

struct http;

// Listens, and logs where.
struct http *http_start(struct service *service, struct error *error);

// As clients_sweep.
size_t http_sweep(struct http *http, double now, const struct error *verdict);

// The service must be stopping, with every accepted request finished.
void http_stop(struct http *http);

#endif
