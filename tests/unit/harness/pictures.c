#include "tests/unit/harness/pictures.h"

#include <math.h>

enum { PALETTE_SIZE = 64 };

// What stays the same across one image's content.
struct recipe {
    enum content content;
    enum sample_type type;
    double offset, grain, far; // Faint texture is `offset` plus a few grains.
    uint32_t patch_width, patch_height, colors;
    double palette[PALETTE_SIZE];
};

struct image *plain_image(enum sample_type type, uint32_t width, uint32_t height,
                          uint32_t channels) {
    ptrdiff_t size = sample_traits[type].size;
    struct image *image = NEW(struct image, 1);
    *image = (struct image){
        .format = "raw",
        .width = width,
        .height = height,
        .channels = channels,
        .type = type,
        .x_step = size * channels,
        .y_step = size * channels * width,
        .channel_step = size,
        .orientation = 1,
        .pages = 1,
    };
    image->origin = NEW(uint8_t, image_bytes(image));
    return image;
}

struct image *stored_image(enum sample_type type, uint32_t width, uint32_t height, uint32_t colors,
                           bool has_alpha) {
    // The axes from the innermost out: 0 is x, 1 is y and 2 is the channel.
    static const int orders[][3] = {{2, 0, 1}, {2, 0, 1}, {2, 1, 0}, {0, 1, 2}, {1, 0, 2}};
    bool plain = one_in(2);
    struct image *image = plain_image(type, 1, 1, colors + has_alpha);
    image->width = width;
    image->height = height;
    image->has_alpha = has_alpha;
    image->blue_first = colors == 3 && one_in(3);

    const int *order = plain ? orders[0] : RANDOM_OF(orders);
    ptrdiff_t lengths[] = {width, height, image->channels}, size = sample_traits[type].size;
    ptrdiff_t *steps[] = {&image->x_step, &image->y_step, &image->channel_step};
    ptrdiff_t lead = one_in(3) ? size * random_below(17) : 0, start = lead, extent = size;
    for (int depth = 0; depth < 3; depth++) {
        int axis = order[depth];
        ptrdiff_t step = extent + (depth == 2 && !plain ? size * random_below(4) : 0);
        bool flipped = !plain && axis != 2 && one_in(3);
        *steps[axis] = flipped ? -step : step;
        start += flipped ? step * (lengths[axis] - 1) : 0;
        extent += step * (lengths[axis] - 1);
    }
    image->origin = NEW(uint8_t, (size_t)(lead + extent)) + start;
    return image;
}

void put_sample(struct image *image, uint32_t x, uint32_t y, uint32_t channel, double value) {
    const uint8_t *pixel = image->origin + x * image->x_step + y * image->y_step;
    sample_write(image->type, (void *)(pixel + image_channel_offset(image, channel)), 0, value);
}

struct image *image_of_values(enum sample_type type, const double *values, uint32_t count) {
    struct image *image = plain_image(type, count, 1, 1);
    for (uint32_t x = 0; x < count; x++)
        put_sample(image, x, 0, 0, values[x]);
    return image;
}

struct image *flat_image(enum sample_type type, uint32_t width, uint32_t height, double value) {
    struct image *image = plain_image(type, width, height, 1);
    for (uint32_t y = 0; y < height; y++) {
        for (uint32_t x = 0; x < width; x++)
            put_sample(image, x, y, 0, value);
    }
    return image;
}

static double noise(enum sample_type type) {
    const struct sample_traits *traits = &sample_traits[type];
    if (traits->is_real)
        return 300 * random_unit() - 100;
    return traits->lowest + (double)(uint32_t)(random_bits() >> (64 - 8 * traits->size));
}

static double limit(enum sample_type type, bool extreme) {
    const struct sample_traits *traits = &sample_traits[type];
    double smallest = type == SAMPLE_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    double integers[] = {traits->lowest, traits->highest, traits->highest, traits->highest - 1, 0};
    double mild[] = {-1, 1, 1, -0.0, 0};
    double extremes[] = {traits->lowest, traits->highest, smallest, -smallest, -0.0, 0, 1};
    return !traits->is_real ? RANDOM_OF(integers) : extreme ? RANDOM_OF(extremes) : RANDOM_OF(mild);
}

static double next_sample(const struct recipe *recipe, uint32_t x, uint32_t y, double progress) {
    enum sample_type type = recipe->type;
    const struct sample_traits *traits = &sample_traits[type];
    uint32_t across = recipe->patch_width, down = recipe->patch_height;
    switch (recipe->content) {
    case CONTENT_TIES:
        return recipe->palette[random_below(recipe->colors)];
    case CONTENT_FLAT:
        return recipe->palette[0];
    case CONTENT_FAINT:
        return recipe->offset + recipe->grain * random_below(8);
    case CONTENT_HOT:
        if (one_in(across * down))
            return one_in(2) ? recipe->far : traits->is_real ? -recipe->far : traits->lowest;
        return 20 + recipe->grain * random_below(8);
    case CONTENT_STEP:
        return (x / across % 2 ? recipe->offset : 0) + recipe->grain * random_below(8);
    case CONTENT_PATCHES: {
        uint32_t patch = (x / across + 3 * (y / down)) % 5;
        return patch < 2 ? noise(type) : patch == 2 ? 0 : recipe->palette[patch];
    }
    case CONTENT_TILED:
        return recipe->palette[x % (1 + across % 8) + 8 * (y % (1 + down % 8))];
    case CONTENT_RAMP:
        return traits->is_real
                   ? progress
                   : traits->lowest + floor(progress * (traits->highest - traits->lowest));
    case CONTENT_LIMITS:
    case CONTENT_EXTREME:
        return limit(type, recipe->content == CONTENT_EXTREME);
    case CONTENT_HUGE:
        return noise(type) * (type == SAMPLE_F64 ? 1e298 : type == SAMPLE_F32 ? 1e36 : 1);
    case CONTENT_TINY:
        return noise(type) * (type == SAMPLE_F64 ? 1e-302 : type == SAMPLE_F32 ? 1e-40 : 1);
    default:
        return noise(type);
    }
}

void fill(struct image *image, enum content content) {
    enum sample_type type = image->type;
    const struct sample_traits *traits = &sample_traits[type];
    struct recipe recipe = {
        .content = content,
        .type = type,
        .offset = type == SAMPLE_F64   ? 1e9
                  : type == SAMPLE_F32 ? 1e5
                                       : traits->highest - 7,
        .grain = type == SAMPLE_F64   ? 1e-3
                 : type == SAMPLE_F32 ? 1e-2
                                      : 1,
        .far = traits->is_real ? 1e12 : traits->highest,
    };
    recipe.patch_width = random_between(4, 60);
    recipe.patch_height = random_between(4, 60);
    recipe.colors = random_between(2, 5);
    for (size_t index = 0; index < PALETTE_SIZE; index++)
        recipe.palette[index] = noise(type);
    double per_pixel = 1 / ((double)image->width * image->height);
    for (uint32_t y = 0; y < image->height; y++) {
        for (uint32_t x = 0; x < image->width; x++) {
            for (uint32_t channel = 0; channel < image->channels; channel++)
                put_sample(image, x, y, channel,
                           next_sample(&recipe, x, y, (y * image->width + x) * per_pixel));
        }
    }
}

const char *content_name(enum content content) {
    static const char *const names[CONTENT_COUNT] = {
        "noise", "ties", "flat",   "faint",   "hot",  "step", "patches",
        "tiled", "ramp", "limits", "extreme", "huge", "tiny"};
    return names[content];
}

void scatter(struct image *image, uint32_t channel, double value, uint32_t rarity) {
    for (uint32_t y = 0; y < image->height; y++) {
        for (uint32_t x = 0; x < image->width; x++) {
            if (one_in(rarity))
                put_sample(image, x, y, channel, value);
        }
    }
}

struct image *random_mask(uint32_t width, uint32_t height) {
    enum sample_type type = one_in(4) ? random_below(SAMPLE_TYPE_COUNT) : SAMPLE_U8;
    struct image *mask = stored_image(type, width, height, one_in(6) ? 3 : 1, false);
    uint32_t kind = random_below(16), across = random_size(width), down = random_size(height);
    for (uint32_t y = 0; y < height; y++) {
        for (uint32_t x = 0; x < width; x++) {
            bool kept = kind < 2   ? kind
                        : kind < 4 ? one_in(50)
                        : kind < 9 ? (x / across + y / down) % 2
                                   : !one_in(3);
            put_sample(mask, x, y, 0, kept ? random_between(1, type == SAMPLE_S8 ? 127 : 255) : 0);
        }
    }
    return mask;
}

void paste(struct image *to, const struct image *from, int64_t x, int64_t y) {
    for (int64_t row = GREATER(y, 0); row < LESSER(y + from->height, to->height); row++) {
        for (int64_t column = GREATER(x, 0); column < LESSER(x + from->width, to->width);
             column++) {
            for (uint32_t channel = 0; channel < image_colors(to); channel++)
                put_sample(to, (uint32_t)column, (uint32_t)row, channel,
                           image_sample(from, (uint32_t)(column - x), (uint32_t)(row - y),
                                        channel % image_colors(from)));
        }
    }
}

struct rectangle random_roi(const struct image *image) {
    struct rectangle roi = {0};
    if (!one_in(3))
        return roi;
    roi.x = random_size(image->width) - 1;
    roi.y = random_size(image->height) - 1;
    roi.width = image->width - roi.x - (random_size(image->width - roi.x) - 1);
    roi.height = image->height - roi.y - (random_size(image->height - roi.y) - 1);
    return roi;
}

void describe_image(struct trial *trial, const struct image *image) {
    describe(trial, "%s %ux%ux%u%s%s steps %td,%td,%td", sample_traits[image->type].name,
             image->width, image->height, image_colors(image), image->has_alpha ? "+alpha" : "",
             image->blue_first ? " bgr" : "", image->x_step, image->y_step, image->channel_step);
}
