// Counts of requests, and the page that Prometheus reads. Any thread may count, without a lock.
#ifndef PIXGAUGE_SERVER_METRICS_H
#define PIXGAUGE_SERVER_METRICS_H

#include "server/service.h"
#include "server/summary.h"

// Or NULL. The caller frees it.
struct metrics *metrics_create(void);

void metrics_count(struct metrics *metrics, const struct summary *summary);

struct reply metrics_page(struct service *service);

#endif
