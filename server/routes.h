// The paths that the daemon answers.
#ifndef PIXGAUGE_SERVER_ROUTES_H
#define PIXGAUGE_SERVER_ROUTES_H

#include "server/service.h"

struct route {
    const char *path;
    const char *topic;
    const char *methods; // As in the Allow header.
    bool is_public;
    // One of these, or none for a file of the program's.
    struct reply (*answer)(struct service *service);
    const struct endpoint *endpoint;
    struct reply (*serve)(struct service *service, const char *id, bool deletes); // After `path`.
};

// NULL for an unknown path. `endpoint` is set if the path takes images.
const struct route *route_find(const char *path, const struct endpoint **endpoint);

// It takes NULL.
bool route_check(const struct route *route, const char *path, const char *method,
                 struct error *error);

// For a route that needs no call.
struct reply route_answer(const struct route *route, const char *path, struct service *service);

// Metrics count requests by topic: an operation, another route, or for NULL, any unknown path.
enum { MAX_TOPICS = 32 };
unsigned route_topic(const struct route *route, const struct endpoint *endpoint);

// NULL for the one after the last.
const char *topic_name(unsigned topic);

#endif
