// The backends that the daemon computes on: one for each GPU, or the CPU's.
#ifndef PIXGAUGE_SERVER_DEVICES_H
#define PIXGAUGE_SERVER_DEVICES_H

#include "compute/backend.h"
#include "server/settings.h"

// All are of one kind, and use the host pool of the first, which is closed last.
struct devices {
    struct backend *list[MAX_DEVICES];
    unsigned count;
};

#endif
