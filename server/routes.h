// The paths that the daemon answers.
#ifndef PIXGAUGE_SERVER_ROUTES_H
#define PIXGAUGE_SERVER_ROUTES_H

#include "server/service.h"

struct route;

// NULL for an unknown path. `endpoint` is set if the path is an operation's.
const struct route *route_find(const char *path, const struct endpoint **endpoint);

// These two take NULL.
bool route_is_public(const struct route *route);
bool route_check(const struct route *route, const char *path, const char *method,
                 struct error *error);

// For the Allow header.
const char *route_methods(const struct route *route);

// For any route but an operation's.
struct reply route_answer(const struct route *route, const char *path, struct service *service);

// Metrics count requests by topic: an operation, another route, or for NULL, any unknown path.
enum { MAX_TOPICS = 32 };
unsigned route_topic(const struct route *route, const struct endpoint *endpoint);

// NULL for the one after the last.
const char *topic_name(unsigned topic);

#endif
