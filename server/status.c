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
    cJSON *root = cJSON_CreateObject();
    json_string(&writer, root, "status", "ok");
    return reply_json(&writer, root);
}

struct reply status_health(struct service *service) {
    return probe(service, PHASE_FAILED);
}

struct reply status_readiness(struct service *service) {
    return probe(service, PHASE_LEAVING);
}

static void write_limits(struct writer *writer, cJSON *limits, const struct service *service) {
    const struct settings *settings = service->settings;
    const struct pool *device_pool = service->devices.list[0]->device_pool;
    json_integer(writer, limits, "max_body", settings->max_body);
    json_integer(writer, limits, "max_pixels", settings->max_pixels);
    json_integer(writer, limits, "max_requests", settings->max_requests);
    json_integer(writer, limits, "max_connections", service->connection_limit);
    json_integer(writer, limits, "max_active_connections", clients_active_limit(service));
    json_integer(writer, limits, "memory", settings->memory);
    if (device_pool)
        json_integer(writer, limits, "device_memory", pool_budget(device_pool));
    json_integer(writer, limits, "max_reply", service_reply_limit(service));
    json_integer(writer, limits, "max_images", MAX_IMAGES);
    json_integer(writer, limits, "max_templates", MAX_TEMPLATES);
    json_integer(writer, limits, "max_poses", MAX_POSES);
    json_integer(writer, limits, "max_hits", MAX_HITS);
    json_integer(writer, limits, "max_channels", MAX_CHANNELS);
    json_integer(writer, limits, "max_parameters", MAX_FIELDS);
    json_integer(writer, limits, "max_parameter_bytes", MAX_FIELD_BYTES);
    json_integer(writer, limits, "max_json_values", MAX_JSON_VALUES);
    json_integer(writer, limits, "max_header_bytes", CONNECTION_BYTES);
    json_integer(writer, limits, "max_part_header_bytes", MAX_HEADER_BYTES);
    json_integer(writer, limits, "max_boundary_bytes", MAX_BOUNDARY);
    json_integer(writer, limits, "max_name_bytes", MAX_NAME_BYTES);
    json_integer(writer, limits, "store_memory", service->store->shelf.limit);
    json_integer(writer, limits, "max_jobs", settings->max_jobs);
    json_real(writer, limits, "job_timeout", settings->job_timeout);
    json_real(writer, limits, "job_ttl", settings->job_ttl);
    json_real(writer, limits, "timeout", settings->timeout);
    json_real(writer, limits, "max_wait", settings->max_wait);
    json_integer(writer, limits, "idle_timeout", IDLE_SECONDS);
}

struct reply status_info(struct service *service) {
    struct writer writer = {0};
    cJSON *root = cJSON_CreateObject();
    json_string(&writer, root, "version", PIXGAUGE_VERSION);
    json_string(&writer, root, "backend", service_backend_name(service));
    json_string(&writer, root, "store", service->store->name);
    cJSON *list = json_array(&writer, root, "devices");
    for (unsigned index = 0; index < service->devices.count; index++)
        json_string(&writer, list, NULL, service->devices.list[index]->device);
    list = json_array(&writer, root, "operations");
    for (size_t index = 0; endpoints[index]; index++)
        json_string(&writer, list, NULL, endpoints[index]->name);
    list = json_array(&writer, root, "formats");
    for (size_t index = 0; decode_format_name(index); index++)
        json_string(&writer, list, NULL, decode_format_name(index));
    json_bool(&writer, root, "fast_jpeg", service->devices.list[0]->jpeg_engines > 0);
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
