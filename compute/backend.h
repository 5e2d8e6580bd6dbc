// What a backend does: move pixels to where it computes, and produce sums over batches of planes.
// What the sums mean is decided in ops/ and rules/, once for all backends.
//
// A backend may be shared between threads. A lane is one thread's way into it: on a GPU, a stream.
// Everything that a lane hands out lives until its `reset`. A function that fails returns false or
// NULL and leaves the reason in the lane's `error`; from then on only `finish`, `reset` and `close`
// are valid.
#ifndef PIXGAUGE_BACKEND_H
#define PIXGAUGE_BACKEND_H

#include "compute/base/arena.h"
#include "compute/rules/bins.h"
#include "compute/rules/halve.h"
#include "compute/rules/ingest.h"
#include "compute/rules/peaks.h"
#include "compute/rules/sums.h"

// One channel, row after row, in the backend's memory. Indexes into it, and its mask, know no gaps.
struct plane {
    const void *samples;
    const uint8_t *mask; // 0 for each sample that does not count; NULL if all do.
    uint32_t width, height;
    enum sample_type type;
    uint32_t gap; // Samples between one row and the next. See `narrowest_with_gaps`.
};

SHARED uint32_t plane_size(const struct plane *plane) {
    return plane->width * plane->height;
}

// The reductions below leave out samples that are masked, NaN or infinite.

struct extremes_task {
    struct plane plane;
    uint32_t wanted;   // Locations to list of each extreme, at most the plane's size.
    bool count_values; // 8-bit planes only: fill `value_counts` in the same pass.
    struct extremes result;
    const uint32_t *min_at, *max_at; // Indexes into the plane, ascending.
    const uint32_t *value_counts;    // As from a bins_task with BINS_BYTE.
};

struct moments_task {
    struct plane plane;
    double scale; // Real samples are multiplied by this power of two before they are summed.
    struct moments result;
};

struct bins_task {
    struct plane plane;
    struct bin_rule rule; // Its table is in host memory.
    uint32_t *counts;     // One for each of the rule's slots.
};

struct lines_task {
    struct plane plane;
    bool columns;
    enum line_reduction reduction;
    double scale; // As in a moments_task, for sums.
    struct line *lines;
};

struct changes_task {
    struct plane plane;
    struct plane reference; // Of the same type and size, with no mask.
    double tolerance;
    double scale; // As in a moments_task.
    struct changes result;
};

// The channels that templates are searched in. All samples are finite.
struct scene {
    const void *const *channels; // A host array of planes' samples, one per channel.
    uint32_t channel_count, width, height;
    enum sample_type type;
    const struct sample_range *ranges; // Per channel; needed unless the sums are exact.
};

// One template, scored with its top left corner at each point of `positions`.
struct search_task {
    const struct scene *scene;
    const struct pattern *pattern;
    struct rectangle positions;
    bool wants_map;
    struct hit best; // Relative to the corner of `positions`.
    double *map;     // In host memory, row after row.
};

// A search, without a map, that also lists its best `wanted` peaks among those that pass the
// filter, or all of them if they are fewer. The same task must give the same scores every time.
struct peaks_task {
    struct search_task search; // Its best is needed only where the filter's `after` is infinite.
    struct peak_filter filter;
    uint32_t wanted; // From 1 to MAX_PEAKS_WANTED.
    uint32_t count;
    struct hit *peaks; // In host memory and in any order; relative to the corner of `positions`.
};

enum { MAX_PEAKS_WANTED = 1 << 16 };

// The sum of absolute differences between a template and the window at one point of a scene.
struct window_task {
    const struct scene *scene;
    const struct pattern *pattern;
    uint32_t x, y;
    double absolute_difference;
};

// Copies a part of a scene to the host.
struct read_task {
    const struct scene *scene;
    struct rectangle part;
    const void *samples; // The part of each channel in turn, with no gaps.
};

struct item;

// How whoever gave a lane its work follows that work, and calls it off.
struct watch {
    // The lane turns to these items of its batch.
    void (*begin)(struct watch *watch, struct item **items, size_t count);
    bool (*is_wanted)(struct watch *watch); // Any thread may ask.
    void (*report)(struct watch *watch, double share);
};

// Decodes an image's `jpeg` into the backend's memory, as stored: interleaved rows with no gaps.
struct jpeg_task {
    const struct image *image;
    size_t row_bytes;
    uint8_t *pixels;
};

struct lane {
    const struct lane_functions *call;
    struct error error;
    struct arena host;      // For tables and results; anyone who holds the lane may allocate here.
    size_t plane_alignment; // Uploaded samples that are not aligned to this are no plane.
    // The reductions take planes with gaps from this width on. With 0 they take none.
    uint32_t narrowest_with_gaps;
    struct watch *watch;         // Or NULL.
    struct residents *residents; // Or NULL.
};

// For threads that help a lane, to skip their slices. Once false, it stays false for this work.
static inline bool lane_is_wanted(const struct lane *lane) {
    return !lane->watch || lane->watch->is_wanted(lane->watch);
}

// Long work calls this between slices of a millisecond or so, and after any were skipped. It fails
// the lane if the work has been called off. A GPU lane that never calls it is taken to hang.
static inline bool lane_proceed(struct lane *lane) {
    if (!lane_is_wanted(lane))
        fail_called_off(&lane->error);
    return !lane->error.code;
}

// An operation's outermost long loop tells what share of its work is done, from 0 to 1.
static inline void lane_report(struct lane *lane, double share) {
    if (lane->watch)
        lane->watch->report(lane->watch, share);
}

struct lane_functions {
    // Backend memory, fit to hold a plane.
    void *(*allocate)(struct lane *lane, size_t bytes);
    // Makes host bytes readable by the backend, as a plane too. They must stay until `reset`.
    const void *(*upload)(struct lane *lane, const void *host, size_t bytes);
    // Copies into a buffer of the device pool, and returns when any lane can read it. NULL if there
    // is no such pool.
    bool (*place)(struct lane *lane, void *device, const void *host, size_t bytes);
    // Likewise. Writes a pattern as the device reads it, unless `bytes` is NULL; returns its size.
    size_t (*lay_out)(const struct pattern *pattern, void *bytes);
    // NULL unless the backend has `jpeg_engines`.
    bool (*jpegs)(struct lane *lane, const struct jpeg_task *tasks, size_t count);
    bool (*extract)(struct lane *lane, const struct extract_task *tasks, size_t count);
    bool (*exclude)(struct lane *lane, const struct exclude_task *tasks, size_t count);
    bool (*halve)(struct lane *lane, const struct halve_task *tasks, size_t count);

    // Each of these takes one task or more, and returns with their results filled in.
    bool (*extremes)(struct lane *lane, struct extremes_task *tasks, size_t count);
    bool (*moments)(struct lane *lane, struct moments_task *tasks, size_t count);
    bool (*bins)(struct lane *lane, struct bins_task *tasks, size_t count);
    bool (*lines)(struct lane *lane, struct lines_task *tasks, size_t count);
    bool (*changes)(struct lane *lane, struct changes_task *tasks, size_t count);
    // Only the count, sum and squares or spread, of the Laplacian. Planes are 3x3 or larger.
    bool (*laplacians)(struct lane *lane, struct moments_task *tasks, size_t count);

    // Likewise. One batch can call these many times, so they put their results in `host`, which the
    // caller may rewind, and hold on to no other memory and to no pattern.
    bool (*search)(struct lane *lane, struct search_task *tasks, size_t count);
    bool (*peaks)(struct lane *lane, struct peaks_task *tasks, size_t count);
    bool (*windows)(struct lane *lane, struct window_task *tasks, size_t count);
    bool (*read)(struct lane *lane, struct read_task *tasks, size_t count);

    // Puts this lane's work before that of other lanes. NULL if the backend has no such order.
    bool (*prefer)(struct lane *lane);
    // Returns when no uploaded bytes are being read any longer. NULL if none ever are.
    bool (*finish)(struct lane *lane);
    // Ends all allocations and clears the error.
    void (*reset)(struct lane *lane);
    void (*close)(struct lane *lane);
};

struct backend {
    const char *name;
    char device[128];
    unsigned lane_count;      // How many lanes keep it busy.
    size_t batch_bytes;       // More pixels than this in one batch gain nothing.
    struct pool *host_pool;   // Uploads are fastest from here.
    struct pool *device_pool; // NULL if it computes in host memory.
    double brief_effort;      // The 8-bit multiply-adds that others can wait for, a few ms' worth.
    unsigned jpeg_engines;    // Each decodes one image that is still encoded at a time.
    // The thread that opens a lane is the one to use it.
    struct lane *(*open_lane)(struct backend *backend, struct error *error);
    // Gives back memory that has lain idle since the previous call.
    void (*trim)(struct backend *backend);
    // Whether it can still do work. Once false, it stays false.
    bool (*is_alive)(struct backend *backend);
    // Close every lane and release every buffer first.
    void (*close)(struct backend *backend);
};

#endif
