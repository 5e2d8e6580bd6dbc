// Runs operations over a batch of images, which may come from different requests, on one lane.
//
// First every operation plans: it asks for planes and for facts about them. Then all pixels are
// ingested and all facts surveyed together, so that operations share uploads and passes. Last each
// operation runs once over all of its tasks.
#ifndef PIXGAUGE_BATCH_H
#define PIXGAUGE_BATCH_H

#include "compute/residents.h"

enum { MAX_STEPS = 16 };

enum nodata_source { NODATA_FROM_FILE, NODATA_NONE, NODATA_GIVEN };

// Which samples of an image are measured.
struct selection {
    struct rectangle roi; // A width of 0 means the whole image.
    bool gray;
    bool alpha_as_mask;
    enum nodata_source nodata_source;
    double nodata;
    const struct image *mask;
};

struct step {
    const struct operation *operation;
    const void *options; // Of the type that the operation's header gives.
};

// What to do with each image of a request.
struct query {
    struct selection selection;
    struct step steps[MAX_STEPS];
    size_t step_count;
};

// One image. The caller sets the first two members and zeroes the rest.
struct item {
    const struct query *query;
    const struct image *image;
    struct error error;
    const void *results[MAX_STEPS]; // One per step, of the type that the operation's header gives.

    struct rectangle region;  // The selection's rectangle in this image.
    struct channel *channels; // The selected channels, once an operation has asked for them.
    uint32_t channel_count;
};

// One step of one item.
struct task {
    struct item *item;
    const void *options;
    void *result;
};

struct batch {
    struct lane *lane;
    struct visitors visitors;
    struct list uploads, jpegs, extractions, exclusions, channels;
};

// A task's own fault goes to its item's error. A function returns false after any error, be it
// the item's or the lane's.
struct operation {
    size_t result_size;
    bool (*plan)(struct batch *batch, struct task *task);
    bool (*run)(struct lane *lane, struct task *tasks, size_t count);
};

// Calls `deliver` once for each item, which then has its results or an error. The results end when
// that call returns, and the item is not touched again. If a batch fails as a whole, as for lack of
// memory, its halves are tried in turn, so that one image does not fail the others.
void batch_measure(struct lane *lane, struct item **items, size_t count,
                   void (*deliver)(struct item *item, void *context), void *context);

#endif
