#include "server/routes.h"

#include <string.h>

#include "server/assets.h"
#include "server/images.h"
#include "server/jobs.h"
#include "server/metrics.h"
#include "server/status.h"

static const char READ[] = "GET, HEAD";

enum { ROUTE_ASSETS };

static const struct route operations = {"/v1/", .methods = "POST"};

static const struct route routes[] = {
    [ROUTE_ASSETS] = {"", "assets", READ, .is_public = true},
    {"/healthz", "healthz", READ, true, .answer = status_health},
    {"/readyz", "readyz", READ, true, .answer = status_readiness},
    {"/metrics", "metrics", READ, .answer = metrics_page},
    {"/v1/info", "info", READ, .answer = status_info},
    {"/v1/images", "images", "POST", .endpoint = &storing_endpoint},
    {"/v1/images/", "image", "GET, HEAD, DELETE", .serve = images_answer},
    {"/v1/jobs/", "job", "GET, HEAD, DELETE", .serve = jobs_answer},
};

_Static_assert(1 + COUNT_OF(routes) + MAX_STEPS <= MAX_TOPICS, "every route needs a topic");

const struct route *route_find(const char *path, const struct endpoint **endpoint) {
    size_t prefix = strlen(operations.path);
    *endpoint = strncmp(path, operations.path, prefix) == 0 ? endpoint_named(path + prefix) : NULL;
    if (*endpoint)
        return &operations;
    for (size_t index = ROUTE_ASSETS + 1; index < COUNT_OF(routes); index++) {
        const struct route *route = &routes[index];
        if (route->serve ? strncmp(route->path, path, strlen(route->path)) == 0
                         : strcmp(route->path, path) == 0) {
            *endpoint = route->endpoint;
            return route;
        }
    }
    return asset_exists(path) ? &routes[ROUTE_ASSETS] : NULL;
}

static bool allows(const struct route *route, const char *method) {
    for (const char *next = route->methods; *next; next += strspn(next, ", ")) {
        size_t length = strcspn(next, ",");
        if (strncmp(next, method, length) == 0 && !method[length])
            return true;
        next += length;
    }
    return false;
}

bool route_check(const struct route *route, const char *path, const char *method,
                 struct error *error) {
    if (!route)
        return FAIL(error, ERROR_NOT_FOUND,
                    "There is nothing at %.100s. Operations are POST /v1/NAME, where NAME is one "
                    "of %s.",
                    path, endpoint_names(true).text);
    return allows(route, method) ||
           FAIL(error, ERROR_METHOD_NOT_ALLOWED, "%.100s takes %s, not %.20s.", path,
                route->methods, method);
}

struct reply route_answer(const struct route *route, const char *path, struct service *service) {
    return route->answer ? route->answer(service) : asset_reply(path);
}

unsigned route_topic(const struct route *route, const struct endpoint *endpoint) {
    if (route == &operations)
        return (unsigned)(1 + COUNT_OF(routes) + endpoint_index(endpoint));
    return route ? (unsigned)(route - routes + 1) : 0;
}

const char *topic_name(unsigned topic) {
    if (topic <= COUNT_OF(routes))
        return topic ? routes[topic - 1].topic : "other";
    const struct endpoint *endpoint = endpoints[topic - 1 - COUNT_OF(routes)];
    return endpoint ? endpoint->name : NULL;
}
