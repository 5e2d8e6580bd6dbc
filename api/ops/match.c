#include "compute/match/match.h"

#include <stdlib.h>

#include "api/endpoint.h"
#include "api/files.h"
#include "api/problem.h"

enum { DEFAULT_HITS = 100 };

enum output { OUTPUT_JSON, OUTPUT_NPY, OUTPUT_OVERLAY, OUTPUT_HEATMAP };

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

// Appends from:to:step, or one number.
static bool add_range(const struct argument *argument, char *text, struct list *list) {
    struct argument item = *argument;
    char **words;
    uint32_t count;
    double numbers[3] = {0, 0, 1};
    item.text = text;
    if (!argument_split(&item, ':', 1, 3, &words, &count))
        return false;
    for (uint32_t index = 0; index < count; index++) {
        bool is_number = read_number(words[index], &numbers[index]);
        if (!is_number || count == 2 ||
            (index < 2 &&
             (numbers[index] < item.parameter->low || numbers[index] > item.parameter->high)))
            return argument_refuse(argument);
    }
    double steps = count == 1 ? 0 : (numbers[1] - numbers[0]) / numbers[2];
    if (numbers[2] == 0 || steps < 0)
        return FAIL(item.error, ERROR_INVALID_PARAMETER,
                    "In %s, a step of %g does not lead from %g to %g. A range is from:to:step.",
                    item.parameter->name, numbers[2], numbers[0], numbers[1]);
    steps = floor(steps + 1e-9);
    if (steps + (double)list->count >= MAX_POSES)
        return FAIL(item.error, ERROR_INVALID_PARAMETER,
                    "%s has more than %d values, which is the limit. Take a larger step; "
                    "subpixel=true refines between the steps.",
                    item.parameter->name, MAX_POSES);
    for (uint32_t step = 0; step <= steps; step++) {
        double *value = LIST_PUSH(list, item.arena, double);
        if (!value)
            return false;
        // Rounding gives 1.3 for 1 + 3 * 0.1, as if it had been listed.
        *value = step ? round((numbers[0] + step * numbers[2]) * 1e10) / 1e10 + 0.0 : numbers[0];
    }
    return true;
}

static bool parse_series(const struct argument *argument) {
    struct list list = {0};
    char **items;
    uint32_t count;
    if (!argument_split(argument, ',', 1, MAX_POSES, &items, &count))
        return false;
    for (uint32_t index = 0; index < count; index++) {
        if (!add_range(argument, items[index], &list))
            return false;
    }
    *(struct series *)argument->value = (struct series){list.items, (uint32_t)list.count};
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
    {"threshold", parse_number, SETTING(options.threshold), -DBL_MAX, DBL_MAX,
     .expected = "a number"},
    {"max_hits", parse_count, SETTING(options.max_hits), .low = 1, .high = MAX_HITS},
    {"max_overlap", parse_number, SETTING(options.max_overlap), .low = 0, .high = 1},
    {"scales", parse_series, SETTING(options.scales), 0.01, 100,
     .expected = "up to 4096 factors from 0.01 to 100, as in 1,1.5,2 or from:to:step"},
    {"angles", parse_series, SETTING(options.angles), -720, 720,
     .expected = "up to 4096 degrees from -720 to 720, as in 0,90,180 or from:to:step"},
    {"search", parse_choice, SETTING(options.search), .choices = CHOICES("exhaustive", "pyramid")},
    {"subpixel", parse_switch, SETTING(options.subpixel), .choices = CHOICES("false", "true")},
    {"output", parse_choice, SETTING(output),
     .choices = CHOICES("json", "npy", "overlay", "heatmap")},
    {0},
};

static bool bind_search(struct request *request, struct match_options *options) {
    uint32_t poses = match_pose_count(options);
    options->has_threshold = request_field(request, "threshold");
    if (options->has_threshold && !options->max_hits)
        options->max_hits = DEFAULT_HITS;
    if (poses > MAX_POSES)
        return FAIL(
            &request->error, ERROR_INVALID_PARAMETER,
            "%u scales and %u angles make %u poses, and the limit is %d. Take larger steps; "
            "subpixel=true refines between the steps.",
            options->scales.count, options->angles.count, poses, MAX_POSES);
    return poses == 1 || options->method.normalized ||
           FAIL(&request->error, ERROR_INVALID_PARAMETER,
                "The scores of method=%s cannot be compared between scales or angles. Use zncc, "
                "ncc or ssd_normed.",
                request_field(request, "method"));
}

static bool bind_output(struct request *request, struct match_settings *settings) {
    struct match_options *options = &settings->options;
    request->renders = settings->output != OUTPUT_JSON;
    options->wants_pixels = settings->output == OUTPUT_OVERLAY;
    options->wants_map = request->renders && !options->wants_pixels;
    if (request->renders && !request->endpoint->render)
        return FAIL(&request->error, ERROR_INVALID_PARAMETER,
                    "analyze answers in JSON only. Ask /v1/match for output=%s.",
                    request_field(request, "output"));
    size_t images = request->parts[ROLE_IMAGE].count, templates = options->template_count;
    if (options->wants_pixels && images > 1)
        return FAIL(&request->error, ERROR_INVALID_PARAMETER,
                    "output=overlay is for one image, but the request has %zu.", images);
    if (options->wants_map && match_pose_count(options) > 1)
        return FAIL(&request->error, ERROR_INVALID_PARAMETER,
                    "output=%s is for one scale and angle, but the request has %u poses.",
                    request_field(request, "output"), match_pose_count(options));
    return !options->wants_map || images * templates == 1 ||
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
    return bind_search(request, &settings->options) && bind_output(request, settings);
}

static double effort(const void *values, const struct image *image) {
    const struct match_options *options = values;
    double pixels = 0, area = options->scales.count ? 0 : 1;
    for (uint32_t index = 0; index < options->scales.count; index++)
        area += options->scales.values[index] * options->scales.values[index];
    for (uint32_t index = 0; index < options->template_count; index++) {
        const struct match_template *template = &options->templates[index];
        pixels +=
            template->error->code ? 0 : (double)template->image->width * template->image->height;
    }
    // A turned template has a larger box and a mask. A pyramid's saving grows with the poses.
    area *= options->angles.count ? 4 * options->angles.count : 1;
    if (options->search == SEARCH_PYRAMID)
        area /= options->angles.count ? 50 : 8;
    bool is_fast = image->type <= SAMPLE_S8 && options->method.family == METHOD_PRODUCTS;
    return pixels * area * (is_fast ? 1 : 16);
}

static void write_placement(struct json object, const struct placement *hit) {
    json_integer(object, "x", hit->x);
    json_integer(object, "y", hit->y);
    json_integer(object, "width", hit->width);
    json_integer(object, "height", hit->height);
    json_reals(object, "center", (double[]){hit->center_x, hit->center_y}, 2);
    json_real(object, "score", hit->score);
    json_real(object, "difference", hit->difference);
    json_real(object, "scale", hit->scale);
    json_real(object, "angle", hit->angle);
}

static void write_hits(struct json object, const struct template_result *found) {
    struct json list = json_array(object, "hits");
    for (uint32_t index = 0; index < found->hit_count && !list.writer->error.code; index++)
        write_placement(json_object(list, NULL), &found->hits[index]);
    json_bool(object, "truncated", found->truncated);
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

static void write_result(const struct answer *answer, struct json list) {
    const struct match_options *options = answer->options;
    const struct match_result *result = answer->result;
    count_templates(answer);
    for (uint32_t index = 0; index < options->template_count; index++) {
        const struct template_result *found = &result->templates[index];
        struct json object = json_object(list, NULL);
        json_string(object, "template", options->templates[index].name);
        if (found->error.code) {
            problem_write(json_object(object, "error"), &found->error);
            continue;
        }
        write_placement(json_object(object, "best"), &found->best);
        if (options->max_hits)
            write_hits(object, found);
    }
}

static struct text render_picture(const struct answer *answer) {
    const struct match_options *options = answer->options;
    const struct match_result *result = answer->result;
    const struct image *image = answer->item->image;
    struct picture picture = {image->width, image->height, NULL};
    if (options->wants_map)
        picture =
            (struct picture){result->templates->map_width, result->templates->map_height, NULL};
    picture.pixels =
        file_memory(answer->writer, sizeof *picture.pixels * picture.width * picture.height);
    if (!picture.pixels)
        return (struct text){0};
    if (options->wants_map)
        picture_heatmap(picture, result->templates->map, options->method.distance);
    else
        picture_overlay(picture, image->type, options, result);
    struct text file = file_png(answer->writer, picture);
    free(picture.pixels);
    return file;
}

static struct text render(const struct answer *answer, const char **content_type) {
    const struct match_settings *settings = answer->options;
    const struct template_result *found = ((const struct match_result *)answer->result)->templates;
    count_templates(answer);
    if (answer->tally->failed) {
        answer->tally->succeeded = 0; // A picture has no way to say that a template was left out.
        return (struct text){0};
    }
    *content_type = settings->output == OUTPUT_NPY ? "application/x-npy" : "image/png";
    if (settings->output == OUTPUT_NPY)
        return file_npy(answer->writer, found->map, found->map_width, found->map_height);
    return render_picture(answer);
}

const struct endpoint match_endpoint = {
    .name = "match",
    .operation = &match_operation,
    .parameters = parameters,
    .defaults =
        &(const struct match_settings){
            .options = {.method = {.centered = true, .normalized = true}, .max_overlap = 0.25}},
    .options_size = sizeof(struct match_settings),
    .roles = 1U << ROLE_TEMPLATE | 1U << ROLE_TEMPLATE_MASK,
    .unmasked = true,
    .bind = bind,
    .effort = effort,
    .write = write_result,
    .render = render,
};
