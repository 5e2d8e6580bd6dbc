// What all requests share. It is set up before the first and taken down after the last.
#ifndef PIXGAUGE_SERVER_SERVICE_H
#define PIXGAUGE_SERVER_SERVICE_H

#include "api/reply.h"
#include "compute/base/threads.h"
#include "server/scheduler.h"
#include "server/settings.h"

struct service {
    const struct settings *settings;
    struct backend *backend;
    struct thread_pool *decoders;
    struct scheduler *scheduler;
    atomic_size_t admitted; // Requests between their upload and the end of their reply.
    atomic_bool stopping;
};

// Counts a request in, or says why it cannot be taken. Whoever is admitted must leave.
bool service_admit(struct service *service, struct error *error);
void service_leave(struct service *service);

// The longest reply, in bytes.
size_t service_reply_limit(const struct service *service);

struct reply service_health(struct service *service);
struct reply service_readiness(struct service *service);
struct reply service_info(struct service *service);

#endif
