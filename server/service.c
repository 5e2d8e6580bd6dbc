#include "server/service.h"

enum { MAX_REPLY_BYTES = 1 << 30 };

static bool check_alive(struct service *service, struct error *error) {
    return service->backend->is_alive(service->backend) ||
           FAIL(error, ERROR_BACKEND_FAILURE,
                "The %s backend has failed, and the server is exiting.", service->backend->name);
}

static bool check_ready(struct service *service, struct error *error) {
    return check_alive(service, error) &&
           (!service->stopping || FAIL(error, ERROR_OVERLOADED, "The server is stopping."));
}

bool service_admit(struct service *service, struct error *error) {
    // Counting comes first, so that whoever stops the service sees this request or refuses it.
    if (service->admitted++ >= service->settings->max_requests)
        error_set(error, ERROR_OVERLOADED,
                  "The server has %ju requests in progress, which is its limit. Try again shortly.",
                  service->settings->max_requests);
    else if (check_ready(service, error))
        return true;
    service_leave(service);
    return false;
}

void service_leave(struct service *service) {
    service->admitted--;
}

size_t service_reply_limit(const struct service *service) {
    return LESSER(service->settings->memory, MAX_REPLY_BYTES);
}

static struct reply probe(struct service *service,
                          bool (*check)(struct service *, struct error *)) {
    struct writer writer = {0};
    if (!check(service, &writer.error))
        return reply_problem(&writer.error);
    cJSON *root = cJSON_CreateObject();
    json_string(&writer, root, "status", "ok");
    return reply_json(&writer, root);
}

struct reply service_health(struct service *service) {
    return probe(service, check_alive);
}

struct reply service_readiness(struct service *service) {
    return probe(service, check_ready);
}

static void write_limits(struct writer *writer, cJSON *limits, const struct service *service) {
    const struct settings *settings = service->settings;
    json_integer(writer, limits, "max_body", settings->max_body);
    json_integer(writer, limits, "max_pixels", settings->max_pixels);
    json_integer(writer, limits, "max_requests", settings->max_requests);
    json_integer(writer, limits, "memory", settings->memory);
    json_integer(writer, limits, "max_reply", service_reply_limit(service));
    json_integer(writer, limits, "max_images", MAX_IMAGES);
    json_integer(writer, limits, "max_templates", MAX_TEMPLATES);
    json_integer(writer, limits, "max_channels", MAX_CHANNELS);
}

struct reply service_info(struct service *service) {
    struct writer writer = {0};
    cJSON *root = cJSON_CreateObject();
    json_string(&writer, root, "version", PIXGAUGE_VERSION);
    json_string(&writer, root, "backend", service->backend->name);
    json_string(&writer, json_array(&writer, root, "devices"), NULL, service->backend->device);
    cJSON *list = json_array(&writer, root, "operations");
    for (size_t index = 0; endpoints[index]; index++)
        json_string(&writer, list, NULL, endpoints[index]->name);
    list = json_array(&writer, root, "formats");
    for (size_t index = 0; decode_format_name(index); index++)
        json_string(&writer, list, NULL, decode_format_name(index));
    list = json_array(&writer, root, "dtypes");
    for (size_t index = 0; index < SAMPLE_TYPE_COUNT; index++)
        json_string(&writer, list, NULL, sample_traits[index].name);
    write_limits(&writer, json_object(&writer, root, "limits"), service);

    struct scheduler_counts counts = scheduler_counts(service->scheduler);
    cJSON *work = json_object(&writer, root, "work");
    json_integer(&writer, work, "requests", service->admitted);
    json_integer(&writer, work, "images", counts.images);
    json_integer(&writer, work, "batches", counts.batches);
    return reply_json(&writer, root);
}
