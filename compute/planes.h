// Turns the selected part of an image into planes and masks on a batch's lane. The functions only
// reserve memory and note the work; planes_ingest then does all of it together.
#ifndef PIXGAUGE_PLANES_H
#define PIXGAUGE_PLANES_H

#include "compute/batch.h"

// In place of a channel's index.
enum { CHANNEL_LUMA = -1, CHANNEL_OPAQUE = -2 };

// Zeros around a plane.
struct padding {
    uint32_t left, top, right, bottom;
};

// The plane has no gaps.
bool planes_extract(struct batch *batch, const struct image *image, struct rectangle region,
                    int channel, struct padding padding, struct plane *plane);

// Checks that the image is grey or RGB, with or without alpha. `role` names it in the error.
bool planes_check_luma(const struct image *image, const char *role, struct error *error);

// Fills `item->channels` unless that is done already.
bool planes_select(struct batch *batch, struct item *item);

// Selects the same channels from the item's image and from `reference`. A sample is left out if
// either image's is. Each channel's `reference` is set.
bool planes_select_pair(struct batch *batch, struct item *item, const struct image *reference,
                        struct channel **channels, uint32_t *count);

bool planes_ingest(struct batch *batch);

#endif
