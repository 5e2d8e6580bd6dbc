// `pixgauge health`: asks a running daemon how it is, for containers that have no HTTP client.
#ifndef PIXGAUGE_SERVER_PROBE_H
#define PIXGAUGE_SERVER_PROBE_H

#include "server/settings.h"

bool probe_health(const struct address *address, struct error *error);

#endif
