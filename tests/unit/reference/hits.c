#include "tests/unit/reference/hits.h"

#include <stdlib.h>

#include "tests/unit/harness/suite.h"

struct candidate {
    double merit; // The score, with high as best.
    uint32_t pose, index;
};

static int compare_candidates(const void *first, const void *second) {
    const struct candidate *a = first, *b = second;
    if (a->merit != b->merit)
        return a->merit > b->merit ? -1 : 1;
    if (a->pose != b->pose)
        return a->pose < b->pose ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

static bool is_local_best(const struct pose_map *map, int64_t x, int64_t y, double sign) {
    for (int64_t row = GREATER(y - 1, 0); row <= y + 1 && row < map->height; row++) {
        for (int64_t column = GREATER(x - 1, 0); column <= x + 1 && column < map->width; column++) {
            if (sign * map->scores[row * map->width + column] >
                sign * map->scores[y * map->width + x])
                return false;
        }
    }
    return true;
}

static double overlap_of(const struct placement *a, const struct placement *b) {
    int64_t width = LESSER(a->x + a->width, b->x + b->width) - GREATER(a->x, b->x);
    int64_t height = LESSER(a->y + a->height, b->y + b->height) - GREATER(a->y, b->y);
    double shared = (double)(GREATER(width, 0) * GREATER(height, 0));
    return shared / (a->width * a->height + b->width * b->height - shared);
}

static struct placement place(const struct pose_map *maps, struct candidate candidate) {
    const struct pose_map *map = &maps[candidate.pose];
    struct placement placement = map->first;
    placement.x += candidate.index % map->width;
    placement.y += candidate.index / map->width;
    placement.score = map->scores[candidate.index];
    return placement;
}

struct template_result true_hits(const struct pose_map *maps, uint32_t count,
                                 const struct match_options *options) {
    double sign = options->method.distance ? -1 : 1;
    size_t room = 0, found = 0;
    for (uint32_t pose = 0; pose < count; pose++)
        room += maps[pose].width * maps[pose].height;
    struct candidate *candidates = NEW(struct candidate, room);
    for (uint32_t pose = 0; pose < count; pose++) {
        const struct pose_map *map = &maps[pose];
        for (uint32_t y = 0, index = 0; y < map->height; y++) {
            for (uint32_t x = 0; x < map->width; x++, index++) {
                if (is_local_best(map, x, y, sign))
                    candidates[found++] =
                        (struct candidate){sign * map->scores[index], pose, index};
            }
        }
    }
    qsort(candidates, found, sizeof *candidates, compare_candidates);

    struct placement *hits = NEW(struct placement, options->max_hits);
    struct template_result result = {.hits = hits};
    if (found)
        result.best = place(maps, *candidates);
    for (size_t index = 0; index < found; index++) {
        struct placement hit = place(maps, candidates[index]);
        if (options->has_threshold && sign * hit.score < sign * options->threshold)
            break;
        uint32_t unchecked = result.hit_count;
        while (unchecked && overlap_of(&hit, &hits[unchecked - 1]) <= options->max_overlap)
            unchecked--;
        if (unchecked)
            continue;
        if (result.hit_count == options->max_hits) {
            result.truncated = options->has_threshold;
            break;
        }
        hits[result.hit_count++] = hit;
    }
    return result;
}
