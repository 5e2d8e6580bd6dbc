#include "compute/match/match.h"

#include <stdio.h>
#include <stdlib.h>

#include "api/endpoint.h"
#include "api/problem.h"

enum output { OUTPUT_JSON, OUTPUT_NPY };

struct match_settings {
    struct match_options options;
    enum output output;
};

#define SETTING(member) offsetof(struct match_settings, member)

static const struct named_method {
    const char *name, *opencv_name;
    struct method method;
} methods[] = {
    {"zncc", "TM_CCOEFF_NORMED", {.centered = true, .normalized = true}},
    {"ncc", "TM_CCORR_NORMED", {.normalized = true}},
    {"ccoeff", "TM_CCOEFF", {.centered = true}},
    {"ccorr", "TM_CCORR", {.family = METHOD_PRODUCTS}},
    {"ssd", "TM_SQDIFF", {.distance = true}},
    {"ssd_normed", "TM_SQDIFF_NORMED", {.distance = true, .normalized = true}},
    {"zssd", NULL, {.centered = true, .distance = true}},
    {"lssd", NULL, {.centered = true, .gain = true, .distance = true}},
    {"sad", NULL, {METHOD_ABSOLUTE, .distance = true}},
    {"zsad", NULL, {METHOD_ABSOLUTE, .centered = true, .distance = true}},
    {"lsad", NULL, {METHOD_ABSOLUTE, .centered = true, .gain = true, .distance = true}},
    {"shd", NULL, {METHOD_BITS, .distance = true}},
};

static bool parse_method(const struct argument *argument) {
    for (const struct named_method *row = methods; row < methods + COUNT_OF(methods); row++) {
        if (find_choice(CHOICES(row->name, row->opencv_name), argument->text) >= 0) {
            *(struct method *)argument->value = row->method;
            return true;
        }
    }
    return argument_refuse(argument);
}

static bool parse_background(const struct argument *argument) {
    const char *digits = argument->text + (argument->text[0] == '#');
    if (strlen(digits) != 6 || strspn(digits, "0123456789abcdefABCDEF") != 6)
        return argument_refuse(argument);
    unsigned long color = strtoul(digits, NULL, 16);
    *(struct background *)argument->value =
        (struct background){true, {(uint8_t)(color >> 16), (uint8_t)(color >> 8), (uint8_t)color}};
    return true;
}

static const struct parameter parameters[] = {
    {"method", parse_method, SETTING(options.method),
     .expected = "one of zncc, ncc, ccoeff, ccorr, ssd, ssd_normed, zssd, lssd, sad, zsad, lsad, "
                 "shd, or an OpenCV name such as TM_CCOEFF_NORMED"},
    {"border", parse_choice, SETTING(options.border),
     .choices = CHOICES("valid", "same", "full", "extend")},
    {"template_background", parse_background, SETTING(options.background),
     .expected = "a colour as six hexadecimal digits, RRGGBB"},
    {"output", parse_choice, SETTING(output), .choices = CHOICES("json", "npy")},
    {0},
};

static bool bind_output(struct request *request, struct match_settings *settings) {
    request->renders = settings->options.wants_map = settings->output != OUTPUT_JSON;
    if (request->renders && !request->endpoint->render)
        return FAIL(&request->error, ERROR_INVALID_PARAMETER,
                    "analyze answers in JSON only. Ask /v1/match for output=%s.",
                    request_field(request, "output"));
    size_t images = request->parts[ROLE_IMAGE].count, templates = settings->options.template_count;
    return !request->renders || images * templates == 1 ||
           FAIL(&request->error, ERROR_INVALID_PARAMETER,
                "output=%s is for one image and one template, but the request has %zu and %zu.",
                request_field(request, "output"), images, templates);
}

static bool bind(struct request *request, void *values) {
    struct match_settings *settings = values;
    size_t count = request->parts[ROLE_TEMPLATE].count;
    size_t mask_count = request->parts[ROLE_TEMPLATE_MASK].count;
    if (!count)
        return FAIL(
            &request->error, ERROR_MISSING_IMAGE,
            "match needs a template, as in curl -F image=@screen.png -F template=@icon.png.");
    if (mask_count && mask_count != count)
        return FAIL(&request->error, ERROR_INVALID_PARAMETER,
                    "There are %zu of template and %zu of template_mask. Send one mask for each "
                    "template, in the same order, or none.",
                    count, mask_count);
    struct match_template *templates = ARENA_NEW(&request->arena, struct match_template, count);
    if (!templates)
        return false;
    for (size_t index = 0; index < count; index++) {
        struct part *part = request_part(request, ROLE_TEMPLATE, index);
        struct part *mask = request_part(request, ROLE_TEMPLATE_MASK, index);
        templates[index] = (struct match_template){part->name, &part->image,
                                                   mask ? &mask->image : NULL, &part->error};
    }
    settings->options.templates = templates;
    settings->options.template_count = (uint32_t)count;
    return bind_output(request, settings);
}

static void write_placement(struct writer *writer, cJSON *object, const struct placement *hit) {
    json_integer(writer, object, "x", hit->x);
    json_integer(writer, object, "y", hit->y);
    json_integer(writer, object, "width", hit->width);
    json_integer(writer, object, "height", hit->height);
    json_reals(writer, object, "center", (double[]){hit->center_x, hit->center_y}, 2);
    json_real(writer, object, "score", hit->score);
    json_real(writer, object, "difference", hit->difference);
    json_real(writer, object, "scale", hit->scale);
    json_real(writer, object, "angle", hit->angle);
}

// Each template succeeds or fails by itself.
static void count_templates(const struct answer *answer) {
    const struct match_options *options = answer->options;
    const struct match_result *result = answer->result;
    answer->tally->succeeded--;
    for (uint32_t index = 0; index < options->template_count; index++) {
        if (result->templates[index].error.code)
            tally_failure(answer->tally, &result->templates[index].error);
        else
            answer->tally->succeeded++;
    }
}

static void write_result(const struct answer *answer, cJSON *list) {
    const struct match_options *options = answer->options;
    const struct match_result *result = answer->result;
    struct writer *writer = answer->writer;
    count_templates(answer);
    for (uint32_t index = 0; index < options->template_count; index++) {
        const struct template_result *found = &result->templates[index];
        cJSON *object = json_object(writer, list, NULL);
        json_string(writer, object, "template", options->templates[index].name);
        if (found->error.code)
            problem_write(writer, json_object(writer, object, "error"), &found->error);
        else
            write_placement(writer, json_object(writer, object, "best"), &found->best);
    }
}

static struct text render_npy(struct writer *writer, const struct template_result *found) {
    enum { HEADER_BYTES = 128, PREAMBLE_BYTES = 10 };
    size_t bytes = (size_t)found->map_width * found->map_height * sizeof(double);
    char *file = writer_charge(writer, HEADER_BYTES + bytes) ? malloc(HEADER_BYTES + bytes) : NULL;
    if (!file) {
        fail_no_memory(&writer->error);
        return (struct text){0};
    }
    memcpy(file, "\x93NUMPY\x01\x00\x76\x00", PREAMBLE_BYTES);
    char *end = file + PREAMBLE_BYTES;
    end += sprintf(end, "{'descr': '<f8', 'fortran_order': False, 'shape': (%u, %u), }",
                   found->map_height, found->map_width);
    memset(end, ' ', (size_t)(file + HEADER_BYTES - end));
    file[HEADER_BYTES - 1] = '\n';
    memcpy(file + HEADER_BYTES, found->map, bytes);
    return (struct text){file, HEADER_BYTES + bytes};
}

static struct text render(const struct answer *answer, const char **content_type) {
    const struct match_result *result = answer->result;
    count_templates(answer);
    if (!answer->tally->succeeded)
        return (struct text){0};
    *content_type = "application/x-npy";
    return render_npy(answer->writer, result->templates);
}

const struct endpoint match_endpoint = {
    .name = "match",
    .operation = &match_operation,
    .parameters = parameters,
    .defaults =
        &(const struct match_settings){.options.method = {.centered = true, .normalized = true}},
    .options_size = sizeof(struct match_settings),
    .roles = 1U << ROLE_TEMPLATE | 1U << ROLE_TEMPLATE_MASK,
    .unmasked = true,
    .bind = bind,
    .write = write_result,
    .render = render,
};
