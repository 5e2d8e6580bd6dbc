// The HTTP side. Its threads only move bytes: a call is handed on with its connection suspended.
#ifndef PIXGAUGE_SERVER_HTTP_H
#define PIXGAUGE_SERVER_HTTP_H

#include "server/service.h"

struct MHD_Daemon;

// Listens, and tells the port, which the system picks if the settings have 0.
struct MHD_Daemon *http_start(struct service *service, unsigned *port, struct error *error);

// No request may be admitted any longer.
void http_stop(struct MHD_Daemon *daemon);

#endif
