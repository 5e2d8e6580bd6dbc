// A hunt is one template in one image. It goes in rounds: it asks for probes, each of which is one
// pose scored at some positions, and from their answers decides what to ask next. The hunts of a
// party share their rounds, so that the backend gets few calls with many tasks.
#ifndef PIXGAUGE_MATCH_HUNT_H
#define PIXGAUGE_MATCH_HUNT_H

#include "compute/match/stage.h"

// A pose with its box's corner at a point of the scene.
struct sighting {
    double score;
    uint32_t pose, x, y;
};

// Ties go to the first pose, and then to the first in row order.
static inline bool sighting_beats(const void *first, const void *second, bool distance) {
    const struct sighting *a = first, *b = second;
    if (a->score == b->score && a->pose != b->pose)
        return a->pose < b->pose;
    return hit_beats((struct hit){a->score, a->x, a->y}, (struct hit){b->score, b->x, b->y},
                     distance);
}

enum probe_kind { PROBE_BEST, PROBE_PEAKS, PROBE_DIFFERENCE, PROBE_KINDS };

struct probe {
    enum probe_kind kind;
    uint32_t pose, level;
    struct rectangle positions;
    uint32_t wanted; // This and the filter are for peaks.
    struct peak_filter filter;

    bool is_answered; // Not if the pose cannot be scored, as when it has come out flat.
    struct sighting best;
    struct sighting *peaks; // They last until the next round is run.
    uint32_t count;
    const double *map; // If the options want it.

    double difference;
};

struct hunt {
    const struct match_options *options;
    struct stage *stage;
    struct pattern template;
    struct resident_key key;
    struct size largest; // The greatest width and height among the poses that fit.
    struct template_result *result;

    // The rest is set when its party starts, and ends with that.
    struct party *party;
    struct pose *poses; // By scale, and within that by angle.
    uint32_t pose_count;
    const struct pattern **rendered[MAX_LEVELS]; // By pose, while they last.
    struct error pose_error;                     // Why the first pose was skipped.
    struct list probes;
    // Reads the answers, and asks for more probes or none. Returns false after an error in the
    // lane.
    bool (*advance)(struct hunt *hunt);
    void *progress; // That function's own.

    bool has_best;
    struct sighting best;
    struct list hits; // Sightings, best first.
};

struct party {
    struct lane *lane;
    struct hunt **hunts;
    size_t hunt_count, pose_count, rounds;
    double share_before, share; // Of the work of the whole batch.
    struct arena arena;         // For the hunts' own state.

    struct arena answers, patterns, easel;
    struct visitors kept; // They leave with the patterns.
    size_t pattern_bytes;
    const struct hunt *canvas_owner;
    struct canvas canvas;
};

static inline bool hunt_seeks_low(const struct hunt *hunt) {
    return hunt->template.method.distance;
}

static inline struct rectangle hunt_box(const struct hunt *hunt, struct sighting sighting) {
    struct size box = hunt->poses[sighting.pose].box;
    return (struct rectangle){sighting.x, sighting.y, box.width, box.height};
}

// These return NULL or false after an error in the lane.

// Adds a probe for the next round, with a filter that lets every peak pass.
struct probe *hunt_ask(struct hunt *hunt, enum probe_kind kind, uint32_t pose, uint32_t level,
                       struct rectangle positions);

// The template at this size and level. It lasts until the party's next canvas is made.
const struct canvas *hunt_canvas(const struct hunt *hunt, struct size size, unsigned level);

// The pose's box at a level of the scene.
struct size hunt_box_at(const struct hunt *hunt, uint32_t pose, unsigned level);

// Answers the probes of all its hunts.
bool party_probe(struct party *party);

// Ends the poses that have been rendered.
void party_forget_patterns(struct party *party);

// Ways to hunt: each is a first `advance`.
bool exhaustive_start(struct hunt *hunt);
bool pyramid_start(struct hunt *hunt);

#endif
