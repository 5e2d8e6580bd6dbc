#include "compute/match/keep.h"

enum recipe_word { MASK, READING, SCALE, ANGLE, BOX };
enum { LEVEL_SHIFT = 56 }; // In the reading.

// The channels are followed by the samples, and those by the mask.
struct notes {
    struct pattern pattern;
    struct pattern_channel channels[];
};

struct resident_key template_key(const struct match_template *template,
                                 const struct match_options *options, bool luma) {
    const struct image *image = template->image, *mask = template->mask;
    struct method method = options->method;
    const uint8_t *rgb = options->background.rgb;
    uint64_t background =
        options->background.given ? 1U << 24 | rgb[0] << 16 | rgb[1] << 8 | rgb[2] : 0;
    uint64_t flags = method.family << 5 | method.centered << 4 | method.gain << 3 |
                     method.distance << 2 | method.normalized << 1 | luma;
    return (struct resident_key){
        mask && !mask->serial ? 0 : image->serial,
        RESIDENT_PATTERN,
        {[MASK] = mask ? mask->serial : 0, [READING] = flags << 32 | background}};
}

struct resident_key pose_key(struct resident_key template, const struct pose *pose, unsigned level,
                             struct size box) {
    template.recipe[READING] |= (uint64_t)level << LEVEL_SHIFT;
    memcpy(&template.recipe[SCALE], &pose->scale, sizeof pose->scale);
    memcpy(&template.recipe[ANGLE], &pose->angle, sizeof pose->angle);
    template.recipe[BOX] = (uint64_t)box.width << 32 | box.height;
    return template;
}

const struct pattern *pattern_find(struct visitors *visitors, const struct resident_key *key) {
    const struct resident *resident = visitors_find(visitors, key);
    return resident ? &((const struct notes *)resident->notes)->pattern : NULL;
}

const struct pattern *pattern_keep(struct visitors *visitors, const struct resident_key *key,
                                   const struct pattern *pattern) {
    struct lane *lane = visitors->lane;
    if (!lane->residents)
        return pattern;
    size_t channel_bytes = pattern->channel_count * sizeof *pattern->channels;
    size_t sample_bytes =
        pattern_size(pattern) * pattern->channel_count * sample_traits[pattern->type].size;
    size_t mask_bytes = pattern->mask ? pattern_size(pattern) : 0;
    size_t copy_bytes = lane->call->lay_out(pattern, NULL);
    struct resident *resident =
        visitors_create(visitors, key, copy_bytes,
                        sizeof(struct notes) + channel_bytes + sample_bytes + mask_bytes);
    if (!resident)
        return lane->error.code ? NULL : pattern;

    struct notes *notes = resident->notes;
    uint8_t *samples = (uint8_t *)notes->channels + channel_bytes;
    notes->pattern = *pattern;
    notes->pattern.channels = memcpy(notes->channels, pattern->channels, channel_bytes);
    notes->pattern.samples = memcpy(samples, pattern->samples, sample_bytes);
    if (pattern->mask)
        notes->pattern.mask = memcpy(samples + sample_bytes, pattern->mask, mask_bytes);
    notes->pattern.laid_out = resident->copy.data;

    struct arena mark = lane->host;
    void *copy = arena_allocate(&lane->host, copy_bytes);
    if (!copy || !visitors_publish(visitors, resident, copy, lane->call->lay_out(pattern, copy)))
        return NULL;
    arena_rewind(&lane->host, &mark);
    return &notes->pattern;
}
