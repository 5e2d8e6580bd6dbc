// The HTTP side. Its threads only move bytes: a call is handed on with its connection suspended.
#ifndef PIXGAUGE_SERVER_HTTP_H
#define PIXGAUGE_SERVER_HTTP_H

#include "server/service.h"

struct http;

// Listens, and tells the port, which the system picks if the settings have 0.
struct http *http_start(struct service *service, unsigned *port, struct error *error);

// Ends the uploads whose clients have gone. Call it every second or so.
void http_sweep(struct http *http);

// No request may be admitted any longer.
void http_stop(struct http *http);

#endif
