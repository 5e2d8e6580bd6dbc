// The pages on which the daemon tells of itself.
#ifndef PIXGAUGE_SERVER_STATUS_H
#define PIXGAUGE_SERVER_STATUS_H

#include "server/service.h"

struct reply status_health(struct service *service);
struct reply status_readiness(struct service *service);
struct reply status_info(struct service *service);

#endif
