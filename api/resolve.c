// Turns a request's fields and parts into a query, or into an error that names what is wrong.
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "api/endpoint.h"

// A table of parameters that apply to this request, and what their offsets are into.
struct scope {
    const struct parameter *parameters;
    void *values;
};

struct scopes {
    struct scope list[MAX_STEPS + 4];
    size_t count;
    unsigned roles, id_roles;
};

static bool parse_operations(const struct argument *argument) {
    struct request *request = argument->value;
    char **names;
    uint32_t count;
    if (!argument_split(argument, ',', 1, MAX_STEPS, &names, &count))
        return false;
    request->query.step_count = 0;
    for (uint32_t index = 0; index < count; index++) {
        const struct endpoint *endpoint = endpoint_named(names[index]);
        if (!endpoint || !endpoint->operation)
            return FAIL(argument->error, ERROR_INVALID_PARAMETER,
                        "ops lists \"%.60s\", but it must be a list of these: %s.", names[index],
                        endpoint_names(false).text);
        size_t step = 0;
        while (step < request->query.step_count && request->steps[step] != endpoint)
            step++;
        request->steps[step] = endpoint;
        request->query.step_count += step == request->query.step_count;
    }
    return true;
}

static const struct parameter analyze_parameters[] = {
    {"ops", parse_operations, .expected = "a short list of operations, as in minmax,stats"},
    {0},
};

static bool read_parameter(struct request *request, const struct parameter *parameter, void *values,
                           const char *text) {
    struct argument argument = {parameter, text, (char *)values + parameter->offset,
                                &request->arena, &request->error};
    return parameter->parse(&argument);
}

static bool open_scopes(struct request *request, struct scopes *scopes) {
    scopes->roles = 1U << ROLE_IMAGE;
    scopes->list[scopes->count++] = (struct scope){decoding_parameters, request};
    if (request->endpoint->stores) {
        request->ttl = DEFAULT_TTL;
        scopes->list[scopes->count++] = (struct scope){request->endpoint->parameters, request};
        return true;
    }
    request->steps[0] = request->endpoint;
    request->query.step_count = 1;
    if (!request->endpoint->operation) {
        const char *listed = request_field(request, "ops");
        scopes->list[scopes->count++] = (struct scope){analyze_parameters, request};
        if (!read_parameter(request, analyze_parameters, request,
                            listed ? listed : "minmax,histogram,stats"))
            return false;
    }
    for (size_t step = 0; step < request->query.step_count; step++) {
        const struct endpoint *endpoint = request->steps[step];
        void *options = arena_zeroed(&request->arena, 1, endpoint->options_size);
        if (!options)
            return false;
        if (endpoint->defaults)
            memcpy(options, endpoint->defaults, endpoint->options_size);
        request->query.steps[step] = (struct step){endpoint->operation, options};
        scopes->list[scopes->count++] = (struct scope){endpoint->parameters, options};
        scopes->roles |= endpoint->roles | (endpoint->unmasked ? 0 : 1U << ROLE_MASK);
    }
    scopes->id_roles = scopes->roles;
    scopes->list[scopes->count++] = (struct scope){selecting_parameters, request};
    if (scopes->roles & 1U << ROLE_MASK)
        scopes->list[scopes->count++] = (struct scope){masking_parameters, request};
    return true;
}

// Levenshtein's, ignoring case, to a known name.
static size_t edit_distance(const char *given, const char *known) {
    size_t row[32], length = strlen(known);
    for (size_t index = 0; index <= length; index++)
        row[index] = index;
    for (; *given; given++) {
        size_t diagonal = row[0]++;
        for (size_t index = 1; index <= length; index++) {
            size_t replaced = diagonal + (tolower((unsigned char)*given) != known[index - 1]);
            diagonal = row[index];
            row[index] = LESSER(replaced, LESSER(row[index], row[index - 1]) + 1);
        }
    }
    return row[length];
}

static bool refuse_name(struct request *request, const struct scopes *scopes, const char *name) {
    const char *nearest = role_names[ROLE_IMAGE];
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (scopes->roles & 1U << role &&
            edit_distance(name, role_names[role]) < edit_distance(name, nearest))
            nearest = role_names[role];
        if (scopes->id_roles & 1U << role &&
            edit_distance(name, id_names[role]) < edit_distance(name, nearest))
            nearest = id_names[role];
    }
    for (const struct scope *scope = scopes->list; scope < scopes->list + scopes->count; scope++) {
        for (const struct parameter *row = scope->parameters; row->name; row++) {
            if (edit_distance(name, row->name) < edit_distance(name, nearest))
                nearest = row->name;
        }
    }
    if (strcmp(name, nearest) == 0)
        return FAIL(&request->error, ERROR_INVALID_PARAMETER,
                    "%s must be a file: a multipart part, or base64 in a JSON body. The server "
                    "fetches no URL and reads no path.",
                    name);
    return FAIL(&request->error, ERROR_UNKNOWN_PARAMETER,
                "%s takes no \"%s\"%s. The nearest that it takes is \"%s\".%s",
                request->endpoint->name, name,
                request->endpoint->operation || request->endpoint->stores ? "" : " with these ops",
                nearest,
                request->parts[ROLE_IMAGE].count || request->ids[ROLE_IMAGE].count
                    ? ""
                    : " The picture itself is named \"image\".");
}

static bool read_field(struct request *request, const struct scopes *scopes,
                       const struct field *field) {
    bool known = false;
    for (const struct scope *scope = scopes->list; scope < scopes->list + scopes->count; scope++) {
        for (const struct parameter *row = scope->parameters; row->name; row++) {
            if (strcmp(row->name, field->name) != 0)
                continue;
            if (!read_parameter(request, row, scope->values, field->text))
                return false;
            known = true;
        }
    }
    return known || refuse_name(request, scopes, field->name);
}

static bool check_raw_layout(struct request *request) {
    const struct raw_layout *raw = &request->decoding.raw;
    for (const char *const *name = CHOICES("height", "channels", "dtype", "stride"); *name;
         name++) {
        if (!raw->width && request_field(request, *name))
            return FAIL(&request->error, ERROR_INVALID_PARAMETER,
                        "%s describes raw pixels, which need width and height. Leave it out for an "
                        "image file.",
                        *name);
    }
    return !raw->width || raw->height ||
           FAIL(&request->error, ERROR_INVALID_PARAMETER,
                "Raw pixels need height as well as width.");
}

bool request_resolve(struct request *request) {
    struct scopes scopes = {0};
    if (!open_scopes(request, &scopes))
        return false;
    for (size_t index = 0; index < request->fields.count; index++) {
        if (!read_field(request, &scopes, (struct field *)request->fields.items + index))
            return false;
    }
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (request->parts[role].count && !(scopes.roles & 1U << role))
            return refuse_name(request, &scopes, role_names[role]);
        if (request->ids[role].count && !(scopes.id_roles & 1U << role))
            return refuse_name(request, &scopes, id_names[role]);
    }
    if (!check_raw_layout(request) || !request_add_ids(request))
        return false;
    if (!request->parts[ROLE_IMAGE].count)
        return FAIL(&request->error, ERROR_MISSING_IMAGE,
                    "The request has no image. Send one as the body (curl --data-binary @FILE), as "
                    "a multipart part named image (curl -F image=@FILE), or as base64 in JSON.");
    struct part *mask = request_part(request, ROLE_MASK, 0);
    request->query.selection.mask = mask ? &mask->image : NULL;
    for (size_t step = 0; step < request->query.step_count; step++) {
        const struct endpoint *endpoint = request->steps[step];
        if (endpoint->bind && !endpoint->bind(request, (void *)request->query.steps[step].options))
            return false;
    }
    return true;
}
