// A pose is a template at one scale and angle. It is rendered in two steps: scaled onto a canvas,
// and then turned into a pattern. Level L of a pyramid has 2^L pixels of the image to each of its
// own.
#ifndef PIXGAUGE_MATCH_POSE_H
#define PIXGAUGE_MATCH_POSE_H

#include "compute/backend.h"

struct point {
    double x, y;
};

struct pose {
    double scale, angle;
    double cosine, sine; // Exact at right angles.
    struct size scaled, box;
};

// Sides of more than 2^30 are given as that.
struct pose pose_of(struct size template, double scale, double angle);

// The box at a level above 0, without the rim that blurs with the surroundings.
struct size pose_coarse_box(const struct pose *pose, unsigned level);

// A scaled template at full resolution, with a frame of one empty pixel. Each pixel has its
// coverage, the share of it that is compared, and then each channel's value times that coverage.
struct canvas {
    struct size size;
    uint32_t depth; // Values in a pixel.
    unsigned level; // It is as blurred as this level of a scene.
    double *values, *spare;
};

// What a pixel needs to stand for the template alone.
static inline double canvas_full_coverage(const struct canvas *canvas) {
    return canvas->level ? 0.8 : 0.95;
}

// x and y may be one step outside.
static inline double *canvas_at(const struct canvas *canvas, ptrdiff_t x, ptrdiff_t y) {
    return canvas->values + ((y + 1) * (canvas->size.width + 2) + x + 1) * canvas->depth;
}

// These return false after an error in the arena.

// Averages areas along a side that shrinks, and interpolates linearly along one that grows.
bool canvas_scale(struct arena *arena, const struct pattern *template, struct size size,
                  struct canvas *canvas);

// Raises the level by one.
bool canvas_blur(struct arena *arena, struct canvas *canvas);

// Sets the pattern's size, samples and mask at the canvas's level. Its type must be set.
bool canvas_turn(struct arena *arena, const struct canvas *canvas, const struct pose *pose,
                 struct size box, struct pattern *pattern);

#endif
