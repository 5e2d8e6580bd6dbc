#include "compute/match/party.h"

#include "compute/match/subpixel.h"

static bool start(struct party *party, struct hunt *hunt) {
    const struct match_options *options = hunt->options;
    struct size size = {hunt->template.width, hunt->template.height};
    hunt->party = party;
    hunt->pose_count = match_pose_count(options);
    hunt->poses = ARENA_NEW(&party->arena, struct pose, hunt->pose_count);
    if (!hunt->poses)
        return false;
    for (uint32_t index = 0; index < hunt->pose_count; index++)
        hunt->poses[index] = match_pose(options, size, index);
    bool is_coarse = options->search == SEARCH_PYRAMID && !options->wants_map;
    return (is_coarse ? pyramid_start : exhaustive_start)(hunt) && lane_proceed(party->lane);
}

static bool search(struct party *party) {
    for (bool is_asking = true; is_asking;) {
        if (!party_probe(party))
            return false;
        is_asking = false;
        for (size_t index = 0; index < party->hunt_count; index++) {
            struct hunt *hunt = party->hunts[index];
            if (hunt->probes.count && !(hunt->advance(hunt) && lane_proceed(party->lane)))
                return false;
            is_asking |= hunt->probes.count > 0;
        }
    }
    return true;
}

// What is placed: the hits, of which the first is the best, or else the best alone.
static const struct sighting *findings_of(const struct hunt *hunt, size_t *count) {
    *count = hunt->hits.count ? LESSER(hunt->hits.count, hunt->options->max_hits) : hunt->has_best;
    return hunt->hits.count ? hunt->hits.items : &hunt->best;
}

static bool ask_differences(struct hunt *hunt) {
    size_t count;
    const struct sighting *findings = findings_of(hunt, &count);
    for (const struct sighting *next = findings; next < findings + count; next++) {
        if (!hunt_ask(hunt, PROBE_DIFFERENCE, next->pose, 0,
                      (struct rectangle){next->x, next->y, 1, 1}))
            return false;
    }
    return true;
}

static bool place(struct hunt *hunt, struct list *refinements) {
    struct party *party = hunt->party;
    struct template_result *result = hunt->result;
    size_t count;
    const struct sighting *findings = findings_of(hunt, &count);
    struct placement *placements =
        hunt->hits.count ? ARENA_NEW(&party->lane->host, struct placement, count) : &result->best;
    if (!placements)
        return false;
    result->error = hunt->has_best ? result->error : hunt->pose_error;
    result->hits = placements;
    result->hit_count = hunt->hits.count ? (uint32_t)count : 0;
    result->truncated = hunt->hits.count > count;
    for (size_t index = 0; index < count; index++) {
        struct sighting sighting = findings[index];
        placements[index] =
            stage_place(hunt->stage, &hunt->poses[sighting.pose], sighting.x, sighting.y);
        placements[index].score = sighting.score;
        placements[index].difference = ((struct probe *)hunt->probes.items)[index].difference;
        if (!hunt->options->subpixel)
            continue;
        struct refinement *refinement = LIST_PUSH(refinements, &party->arena, struct refinement);
        if (!refinement)
            return false;
        *refinement = (struct refinement){hunt, sighting, &placements[index]};
    }
    return true;
}

static bool run_party(struct party *party) {
    struct hunt **hunts = party->hunts, **end = hunts + party->hunt_count;
    struct list refinements = {0};
    for (struct hunt **hunt = hunts; hunt < end; hunt++) {
        if (!start(party, *hunt))
            return false;
    }
    if (!search(party))
        return false;
    for (struct hunt **hunt = hunts; hunt < end; hunt++) {
        if (!ask_differences(*hunt))
            return false;
    }
    if (!party_probe(party))
        return false;
    for (struct hunt **hunt = hunts; hunt < end; hunt++) {
        if (!place(*hunt, &refinements))
            return false;
    }
    if (refinements.count && !subpixel_refine(party, refinements.items, refinements.count))
        return false;
    for (struct hunt **hunt = hunts; hunt < end; hunt++)
        (*hunt)->result->best = *(*hunt)->result->hits;
    return true;
}

// A hunt that lists many hits holds as much memory as one with many poses.
static size_t weight_of(const struct hunt *hunt) {
    return match_pose_count(hunt->options) + hunt->options->max_hits / 32;
}

bool hunts_run(struct lane *lane, struct hunt **hunts, size_t count) {
    struct arena empty = {lane->host.pool, &lane->error, .block_bytes = lane->host.block_bytes};
    double total = 0, done = 0;
    for (size_t index = 0; index < count; index++)
        total += match_pose_count(hunts[index]->options);
    for (size_t next = 0; next < count && !lane->error.code;) {
        struct party party = {lane,
                              hunts + next,
                              .arena = empty,
                              .answers = empty,
                              .patterns = empty,
                              .easel = empty,
                              .kept = {lane, .arena = &party.patterns}};
        for (size_t weight = 0; next < count && weight < MAX_POSES; next++, party.hunt_count++) {
            weight += weight_of(hunts[next]);
            party.pose_count += match_pose_count(hunts[next]->options);
        }
        party.share_before = done / total;
        party.share = (double)party.pose_count / total;
        done += (double)party.pose_count;
        run_party(&party);
        arena_clear(&party.arena);
        arena_clear(&party.answers);
        party_forget_patterns(&party);
        arena_clear(&party.easel);
    }
    return !lane->error.code;
}
