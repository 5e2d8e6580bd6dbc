#include "server/routes.h"

#include <string.h>

struct route {
    const char *path;
    bool is_public;
    struct reply (*answer)(struct service *service); // For GET; NULL for operations.
};

static const struct route operations = {.path = "/v1/"};

static const struct route routes[] = {
    {"/healthz", true, service_health},
    {"/readyz", true, service_readiness},
    {"/v1/info", false, service_info},
};

const struct route *route_find(const char *path, const struct endpoint **endpoint) {
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (strcmp(route->path, path) == 0)
            return route;
    }
    size_t prefix = strlen(operations.path);
    *endpoint = strncmp(path, operations.path, prefix) == 0 ? endpoint_named(path + prefix) : NULL;
    return *endpoint ? &operations : NULL;
}

bool route_is_public(const struct route *route) {
    return route && route->is_public;
}

const char *route_methods(const struct route *route) {
    return route->answer ? "GET, HEAD" : "POST";
}

bool route_check(const struct route *route, const char *path, const char *method,
                 struct error *error) {
    if (!route) {
        char known[200], *end = known;
        for (size_t index = 0; endpoints[index]; index++)
            end = stpcpy(stpcpy(end, index ? ", " : ""), endpoints[index]->name);
        return FAIL(error, ERROR_NOT_FOUND,
                    "There is nothing at %.100s. Operations are POST /v1/NAME, where NAME is one "
                    "of %s.",
                    path, known);
    }
    bool allowed = route->answer ? strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0
                                 : strcmp(method, "POST") == 0;
    return allowed || FAIL(error, ERROR_METHOD_NOT_ALLOWED, "%s takes %s, not %.20s.", path,
                           route_methods(route), method);
}

struct reply route_answer(const struct route *route, struct service *service) {
    return route->answer(service);
}
