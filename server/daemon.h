// The program's life: it starts, supervises its requests and devices, and stops.
#ifndef PIXGAUGE_SERVER_DAEMON_H
#define PIXGAUGE_SERVER_DAEMON_H

#include "server/service.h"

// Returns the exit status. `open_devices` fills the service's `devices`, and may use its settings
// and log. Those that it has opened are closed even if it fails.
int daemon_main(int argc, char **argv,
                bool (*open_devices)(struct service *service, struct error *error));

#endif
