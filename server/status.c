#include "server/status.h"

#include "compute/match/match.h"
#include "server/clients.h"
#include "server/multipart.h"

static struct reply probe(struct service *service, enum phase first_failing) {
    struct writer writer = {0};
    if (service->phase >= first_failing) {
        if (service_check_open(service, &writer.error))
            error_set(&writer.error, ERROR_OVERLOADED, "The server is about to stop.");
        return reply_problem(&writer.error);
    }
    struct json root = json_begin(&writer);
    json_string(root, "status", "ok");
    return reply_json(&writer);
}

struct reply status_health(struct service *service) {
    return probe(service, PHASE_FAILED);
}

struct reply status_readiness(struct service *service) {
    return probe(service, PHASE_LEAVING);
}

static void write_limits(struct json limits, const struct service *service) {
    const struct settings *settings = service->settings;
    const struct pool *device_pool = service->devices.list[0]->device_pool;
    json_integer(limits, "max_body", settings->max_body);
    json_integer(limits, "max_pixels", settings->max_pixels);
    json_integer(limits, "max_requests", settings->max_requests);
    json_integer(limits, "max_connections", service->connection_limit);
    json_integer(limits, "max_active_connections", clients_active_limit(service));
    json_integer(limits, "memory", settings->memory);
    if (device_pool)
        json_integer(limits, "device_memory", pool_budget(device_pool));
    json_integer(limits, "max_reply", service_reply_limit(service));
    json_integer(limits, "max_images", MAX_IMAGES);
    json_integer(limits, "max_templates", MAX_TEMPLATES);
    json_integer(limits, "max_poses", MAX_POSES);
    json_integer(limits, "max_hits", MAX_HITS);
    json_integer(limits, "max_channels", MAX_CHANNELS);
    json_integer(limits, "max_parameters", MAX_FIELDS);
    json_integer(limits, "max_parameter_bytes", MAX_FIELD_BYTES);
    json_integer(limits, "max_json_values", MAX_JSON_VALUES);
    json_integer(limits, "max_header_bytes", CONNECTION_BYTES);
    json_integer(limits, "max_part_header_bytes", MAX_HEADER_BYTES);
    json_integer(limits, "max_boundary_bytes", MAX_BOUNDARY);
    json_integer(limits, "max_name_bytes", MAX_NAME_BYTES);
    json_integer(limits, "store_memory", service->store->shelf.limit);
    json_integer(limits, "max_jobs", settings->max_jobs);
    json_real(limits, "job_timeout", settings->job_timeout);
    json_real(limits, "job_ttl", settings->job_ttl);
    json_real(limits, "timeout", settings->timeout);
    json_real(limits, "max_wait", settings->max_wait);
    json_integer(limits, "idle_timeout", IDLE_SECONDS);
}

struct reply status_info(struct service *service) {
    struct writer writer = {0};
    struct json root = json_begin(&writer);
    json_string(root, "version", PIXGAUGE_VERSION);
    json_string(root, "backend", service_backend_name(service));
    json_string(root, "store", service->store->name);
    struct json list = json_array(root, "devices");
    for (unsigned index = 0; index < service->devices.count; index++)
        json_string(list, NULL, service->devices.list[index]->device);
    list = json_array(root, "operations");
    for (size_t index = 0; endpoints[index]; index++)
        json_string(list, NULL, endpoints[index]->name);
    list = json_array(root, "formats");
    for (size_t index = 0; decode_format_name(index); index++)
        json_string(list, NULL, decode_format_name(index));
    json_bool(root, "fast_jpeg", service->devices.list[0]->jpeg_engines > 0);
    list = json_array(root, "dtypes");
    for (size_t index = 0; index < SAMPLE_TYPE_COUNT; index++)
        json_string(list, NULL, sample_traits[index].name);
    write_limits(json_object(root, "limits"), service);

    struct scheduler_counts counts = scheduler_counts(service->scheduler);
    struct json work = json_object(root, "work");
    json_integer(work, "requests", service->admitted);
    json_integer(work, "images", counts.images);
    json_integer(work, "batches", counts.batches);
    return reply_json(&writer);
}
