// The searched region of an image, as planes padded for the largest of its templates.
#ifndef PIXGAUGE_MATCH_STAGE_H
#define PIXGAUGE_MATCH_STAGE_H

#include "compute/match/match.h"
#include "compute/planes.h"

struct stage {
    struct rectangle region;
    enum border border;
    struct padding padding;
    bool in_use;
    struct channel *channels;
    struct scene scene;
};

// Whether a pattern of this size has any position in the region.
bool stage_fits(const struct stage *stage, uint32_t width, uint32_t height);

// Widens the padding to what such a pattern needs.
bool stage_make_room(struct stage *stage, uint32_t width, uint32_t height, struct error *error);

// Notes the planes for ingest.
bool stage_plan(struct batch *batch, struct stage *stage, const struct image *image, bool luma);

// After the survey: completes the scene, or refuses samples that cannot be scored.
bool stage_open(struct arena *arena, struct stage *stage, struct error *error);

// Where in the scene the pattern's corner can be.
struct rectangle stage_positions(const struct stage *stage, const struct pattern *pattern);

// The pattern with its corner at this point of the scene.
struct placement stage_place(const struct stage *stage, const struct pattern *pattern, uint32_t x,
                             uint32_t y);

#endif
