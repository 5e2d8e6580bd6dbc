// The searched region of an image, as planes padded for the largest of its templates.
#ifndef PIXGAUGE_MATCH_STAGE_H
#define PIXGAUGE_MATCH_STAGE_H

#include "compute/match/match.h"
#include "compute/planes.h"

enum { MAX_LEVELS = 7 };

struct stage {
    struct rectangle region;
    enum border border;
    struct padding padding;
    bool in_use, is_open;
    struct channel *channels;
    struct scene scenes[MAX_LEVELS]; // Each is half the one before, up to `top`.
    unsigned top;
};

// Whether a pattern of this size has any position in the region.
bool stage_fits(const struct stage *stage, struct size size);

// Widens the padding to what such a pattern needs.
bool stage_make_room(struct stage *stage, struct size size, struct error *error);

// Notes the planes for ingest: the image's first `count` channels, or its luma.
bool stage_plan(struct batch *batch, struct stage *stage, const struct image *image, uint32_t count,
                bool luma);

// After the survey: completes the scene, or refuses samples that cannot be scored.
bool stage_open(struct arena *arena, struct stage *stage, struct error *error);

// Makes the scenes up to this level.
bool stage_shrink(struct lane *lane, struct stage *stage, unsigned level);

// Where in the scene the pattern's corner can be.
struct rectangle stage_positions(const struct stage *stage, struct size size);

// The pose with its box's corner at this point of the scene.
struct placement stage_place(const struct stage *stage, const struct pose *pose, uint32_t x,
                             uint32_t y);

#endif
