// The parameters that say how an image is read and which of its samples count.
#include <string.h>

#include "api/endpoint.h"

#define IN_REQUEST(member) offsetof(struct request, member)
#define SAMPLE_NAME(constant, name, ...) #name,

static bool parse_roi(const struct argument *argument) {
    double *sides;
    uint32_t count, whole[4];
    if (!argument_numbers(argument, ',', 4, 4, &sides, &count))
        return false;
    for (int index = 0; index < 4; index++) {
        whole[index] = (uint32_t)sides[index];
        if (whole[index] != sides[index] || (index >= 2 && !whole[index]))
            return argument_refuse(argument);
    }
    *(struct rectangle *)argument->value =
        (struct rectangle){whole[0], whole[1], whole[2], whole[3]};
    return true;
}

static bool parse_channels(const struct argument *argument) {
    struct raw_layout *layout = argument->value;
    int order = find_choice(CHOICES("rgb", "rgba", "bgr", "bgra"), argument->text);
    if (order < 0) {
        struct argument count = *argument;
        count.value = &layout->channels;
        return parse_count(&count);
    }
    layout->has_alpha = order % 2;
    layout->blue_first = order >= 2;
    layout->channels = 3 + layout->has_alpha;
    return true;
}

static bool parse_stride(const struct argument *argument) {
    uint32_t stride;
    struct argument count = *argument;
    count.value = &stride;
    if (!parse_count(&count))
        return false;
    *(uint64_t *)argument->value = stride;
    return true;
}

// Samples that are not finite are left out anyway, so naming one changes nothing.
static bool parse_nodata(const struct argument *argument) {
    struct selection *selection = argument->value;
    bool none = find_choice(CHOICES("none", "nan", "inf", "-inf"), argument->text) >= 0;
    selection->nodata_source = none ? NODATA_NONE : NODATA_GIVEN;
    return none || read_number(argument->text, &selection->nodata) || argument_refuse(argument);
}

const struct parameter selecting_parameters[] = {
    {"roi", parse_roi, IN_REQUEST(query.selection.roi), 0, UINT32_MAX,
     .expected = "four whole numbers x,y,width,height, none negative and the sides not 0"},
    {"color", parse_switch, IN_REQUEST(query.selection.gray), .choices = CHOICES("keep", "gray")},
    {0},
};

const struct parameter decoding_parameters[] = {
    {"orientation", parse_switch, IN_REQUEST(decoding.keep_stored_orientation),
     .choices = CHOICES("upright", "stored")},
    {"jpeg", parse_switch, IN_REQUEST(decoding.leave_jpeg), .choices = CHOICES("exact", "fast")},
    {"page", parse_count, IN_REQUEST(decoding.page), .high = UINT32_MAX},
    {"width", parse_count, IN_REQUEST(decoding.raw.width), .low = 1, .high = UINT32_MAX},
    {"height", parse_count, IN_REQUEST(decoding.raw.height), .low = 1, .high = UINT32_MAX},
    {"channels", parse_channels, IN_REQUEST(decoding.raw), 1, MAX_CHANNELS,
     .expected = "a count from 1 to 64, or one of rgb, rgba, bgr, bgra"},
    {"dtype", parse_choice, IN_REQUEST(decoding.raw.type),
     .choices = (const char *const[]){SAMPLE_TABLE(SAMPLE_NAME) NULL}},
    {"stride", parse_stride, IN_REQUEST(decoding.raw.stride), 1, UINT32_MAX,
     .expected = "the bytes from one row to the next, from 1 to 4294967295"},
    {0},
};

const struct parameter masking_parameters[] = {
    {"alpha", parse_switch, IN_REQUEST(query.selection.alpha_as_mask),
     .choices = CHOICES("channel", "mask")},
    {"nodata", parse_nodata, IN_REQUEST(query.selection), .expected = "a number, or none"},
    {0},
};
