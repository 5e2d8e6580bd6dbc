#include "api/endpoint.h"

#include <stdio.h>
#include <string.h>

extern const struct endpoint minmax_endpoint, histogram_endpoint, stats_endpoint, profile_endpoint,
    sharpness_endpoint, compare_endpoint, match_endpoint;

static const struct endpoint analyze_endpoint = {.name = "analyze"};

const struct endpoint *const endpoints[] = {
    &minmax_endpoint,  &histogram_endpoint, &stats_endpoint,
    &profile_endpoint, &sharpness_endpoint, &compare_endpoint,
    &match_endpoint,   &analyze_endpoint,   NULL,
};

static const struct parameter storing_parameters[] = {
    {"ttl", parse_number, offsetof(struct request, ttl), .low = 0.001, .high = LONGEST_TTL},
    {0},
};

const struct endpoint storing_endpoint = {"images", .parameters = storing_parameters,
                                          .stores = true};

_Static_assert(COUNT_OF(endpoints) <= MAX_STEPS, "analyze must be able to run every operation");

const struct endpoint *endpoint_named(const char *name) {
    const struct endpoint *const *endpoint = endpoints;
    while (*endpoint && strcasecmp((*endpoint)->name, name) != 0)
        endpoint++;
    return *endpoint;
}

size_t endpoint_index(const struct endpoint *endpoint) {
    size_t index = 0;
    while (endpoints[index] && endpoints[index] != endpoint)
        index++;
    return index;
}

struct endpoint_names endpoint_names(bool with_analyze) {
    struct endpoint_names names = {""};
    for (size_t index = 0; endpoints[index] && (with_analyze || endpoints[index]->operation);
         index++) {
        size_t length = strlen(names.text);
        snprintf(names.text + length, sizeof names.text - length, "%s%s", index ? ", " : "",
                 endpoints[index]->name);
    }
    return names;
}
