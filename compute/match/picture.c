#include "compute/match/picture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TONE_SAMPLES = 8192, MOST_LABELS = 200, GLYPH_WIDTH = 3, GLYPH_HEIGHT = 5 };

static const uint8_t BLACK[3] = {0, 0, 0};

// One for each template in turn. All stand out against grey and against their black edging.
static const uint8_t inks[][3] = {{0, 255, 64},  {255, 64, 255}, {0, 224, 255},
                                  {255, 224, 0}, {255, 96, 48},  {160, 160, 255}};

// From black through purple and orange to pale yellow, each brighter than the last.
static const uint8_t heat[][3] = {{0, 0, 8},     {48, 16, 104},  {136, 32, 112},
                                  {216, 72, 64}, {250, 160, 24}, {255, 255, 200}};

// Each octal digit is a row of pixels.
static const char glyph_names[] = "0123456789.-+e";
static const uint16_t glyphs[] = {075557, 026227, 071747, 071717, 055711, 074717, 074757,
                                  071111, 075757, 075717, 000002, 000700, 002720, 074747};

static int compare_doubles(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

// The values that become black and white. A few hot pixels must not leave the rest dark, so half a
// percent is cut off each end, unless that is all the contrast there is.
static struct sample_range tone_range(enum sample_type type, const void *samples, size_t count) {
    double values[TONE_SAMPLES];
    struct sample_range all = {INFINITY, -INFINITY};
    size_t taken = 0;
    for (uint64_t index = 0; index < TONE_SAMPLES; index++) {
        values[taken] = sample_read(type, samples, (ptrdiff_t)(index * 2654435761 % count));
        taken += isfinite(values[taken]) != 0;
    }
    qsort(values, taken, sizeof *values, compare_doubles);
    if (taken && values[taken / 200] < values[taken - 1 - taken / 200])
        return (struct sample_range){values[taken / 200], values[taken - 1 - taken / 200]};
    for (size_t index = 0; index < count; index++) {
        double value = sample_read(type, samples, (ptrdiff_t)index);
        if (isfinite(value))
            all = (struct sample_range){LESSER(all.min, value), GREATER(all.max, value)};
    }
    return all;
}

// From 0 to 1. NaN gives 0, as does a range with no width.
static double share_of(double value, struct sample_range range) {
    double share = (value / 2 - range.min / 2) / (range.max / 2 - range.min / 2);
    return share > 0 ? LESSER(share, 1) : 0;
}

static void paint_image(struct picture picture, enum sample_type type, const void *samples,
                        uint32_t channels) {
    size_t size = (size_t)picture.width * picture.height;
    struct sample_range range = {0, UINT8_MAX};
    if (type != SAMPLE_U8)
        range = tone_range(type, samples, size * channels);
    for (size_t index = 0; index < size; index++) {
        for (size_t color = 0; color < 3; color++) {
            double value =
                sample_read(type, samples, (ptrdiff_t)((channels > 1 ? color : 0) * size + index));
            picture.pixels[index][color] =
                (uint8_t)(type == SAMPLE_U8 ? value : share_of(value, range) * UINT8_MAX + 0.5);
        }
    }
}

static void fill_box(struct picture picture, int64_t left, int64_t top, int64_t width,
                     int64_t height, const uint8_t *ink) {
    for (int64_t y = GREATER(top, 0); y < LESSER(top + height, picture.height); y++) {
        for (int64_t x = GREATER(left, 0); x < LESSER(left + width, picture.width); x++)
            memcpy(picture.pixels[y * picture.width + x], ink, 3);
    }
}

struct pen {
    const uint8_t *ink;
    int64_t width;
};

static void draw_line(struct picture picture, struct point from, struct point to, struct pen pen) {
    int64_t steps = (int64_t)ceil(fmax(fabs(to.x - from.x), fabs(to.y - from.y))) + 1;
    double back = (double)(pen.width - 1) / 2;
    for (int64_t step = 0; step <= steps; step++) {
        double share = (double)step / (double)steps;
        fill_box(picture, (int64_t)floor(from.x + share * (to.x - from.x) - back + 0.5),
                 (int64_t)floor(from.y + share * (to.y - from.y) - back + 0.5), pen.width,
                 pen.width, pen.ink);
    }
}

static struct point point_on(const struct placement *hit, const struct pose *pose, double right,
                             double down) {
    return (struct point){hit->center_x + right * pose->cosine + down * pose->sine,
                          hit->center_y - right * pose->sine + down * pose->cosine};
}

// The line runs `gap` outside the template. A tick marks the side that is the template's top.
static void draw_outline(struct picture picture, const struct placement *hit, struct size template,
                         double gap, bool has_tick, struct pen pen) {
    struct pose pose = pose_of(template, hit->scale, hit->angle);
    double right = (pose.scaled.width - 1) / 2.0 + gap, down = (pose.scaled.height - 1) / 2.0 + gap;
    struct point corners[] = {point_on(hit, &pose, -right, -down),
                              point_on(hit, &pose, right, -down), point_on(hit, &pose, right, down),
                              point_on(hit, &pose, -right, down)};
    for (size_t side = 0; side < COUNT_OF(corners); side++)
        draw_line(picture, corners[side], corners[(side + 1) % COUNT_OF(corners)], pen);
    if (has_tick)
        draw_line(picture, point_on(hit, &pose, 0, -down), point_on(hit, &pose, 0, -down * 0.6),
                  pen);
}

// Above the box, or else below it, or else nowhere.
static void draw_score(struct picture picture, const struct placement *hit, bool normalized,
                       struct pen pen) {
    char text[32];
    int64_t length = snprintf(text, sizeof text, normalized ? "%.3f" : "%.4g", hit->score);
    int64_t dot = pen.width + 1, gap = pen.width + 1;
    int64_t width = ((GLYPH_WIDTH + 1) * length + 1) * dot, height = (GLYPH_HEIGHT + 2) * dot;
    int64_t left = GREATER(0, LESSER(hit->x - gap, picture.width - width));
    int64_t top = hit->y >= height + gap ? hit->y - height - gap : hit->y + hit->height + gap;
    if (width > picture.width || top + height > picture.height)
        return;
    fill_box(picture, left, top, width, height, BLACK);
    for (int64_t index = 0; index < length; index++) {
        const char *name = strchr(glyph_names, text[index]);
        for (int bit = 0; name && bit < GLYPH_WIDTH * GLYPH_HEIGHT; bit++) {
            if (glyphs[name - glyph_names] >> bit & 1)
                fill_box(picture,
                         left + ((GLYPH_WIDTH + 1) * index + GLYPH_WIDTH - bit % GLYPH_WIDTH) * dot,
                         top + (GLYPH_HEIGHT - bit / GLYPH_WIDTH) * dot, dot, dot, pen.ink);
        }
    }
}

void picture_overlay(struct picture picture, enum sample_type type,
                     const struct match_options *options, const struct match_result *result) {
    enum { SCORES, EDGING, OUTLINES, LAYERS };
    int64_t width = 1 + LESSER(picture.width, picture.height) / 700;
    paint_image(picture, type, result->pixels, result->pixel_channels);
    for (int layer = 0; layer < LAYERS; layer++) {
        for (uint32_t index = 0; index < options->template_count; index++) {
            const struct template_result *found = &result->templates[index];
            const struct image *image = options->templates[index].image;
            uint32_t count = found->error.code ? 0 : options->max_hits ? found->hit_count : 1;
            struct pen pen = {inks[index % COUNT_OF(inks)], width};
            if (layer == EDGING)
                pen = (struct pen){BLACK, width + 2};
            for (uint32_t rank = count; rank--;) {
                if (layer != SCORES)
                    draw_outline(picture, &found->hits[rank],
                                 (struct size){image->width, image->height},
                                 (double)(width + 1) / 2, options->angles.count, pen);
                else if (rank < MOST_LABELS)
                    draw_score(picture, &found->hits[rank], options->method.normalized, pen);
            }
        }
    }
}

void picture_heatmap(struct picture picture, const double *map, bool distance) {
    size_t size = (size_t)picture.width * picture.height, last = COUNT_OF(heat) - 1;
    struct sample_range range = {INFINITY, -INFINITY};
    for (size_t index = 0; index < size; index++)
        range =
            (struct sample_range){LESSER(range.min, map[index]), GREATER(range.max, map[index])};
    if (distance)
        range = (struct sample_range){range.max, range.min};
    for (size_t index = 0; index < size; index++) {
        double place = share_of(map[index], range) * (double)last;
        size_t stop = LESSER((size_t)place, last - 1);
        for (int color = 0; color < 3; color++)
            picture.pixels[index][color] =
                (uint8_t)(heat[stop][color] + 0.5 +
                          (place - (double)stop) * (heat[stop + 1][color] - heat[stop][color]));
    }
}
