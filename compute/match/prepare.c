#include "compute/match/prepare.h"

#include <string.h>

#include "compute/rules/score.h"

// Bytes that are not compared are 0, so only the minimum needs the mask.
SHARED void sum_bytes(const uint8_t *bytes, const uint8_t *mask, size_t size,
                      struct pattern_channel *channel) {
    enum { RUN = 1 << 16 }; // Its squares fit 32 bits.
    uint8_t min = UINT8_MAX, max = 0;
    for (size_t start = 0; start < size; start += RUN) {
        uint32_t sum = 0, squares = 0;
        for (size_t index = start; index < LESSER(start + RUN, size); index++) {
            uint8_t value = bytes[index], or_top = mask ? value | (uint8_t)~mask[index] : value;
            min = LESSER(min, or_top);
            max = GREATER(max, value);
            sum += value;
            squares += (uint16_t)(value * value);
        }
        channel->exact_sum += sum;
        channel->exact_squares += squares;
    }
    channel->min = min;
    channel->max = max;
}

static void sum_samples(const struct pattern *pattern, size_t start,
                        struct pattern_channel *channel) {
    enum sample_type type = pattern->type;
    size_t size = pattern_size(pattern);
    double first = sample_read(type, pattern->samples, (ptrdiff_t)(start + pattern->first));
    struct pattern_channel sums = {
        .sums.pivot = sums_are_exact(type) ? 0 : first, .min = first, .max = first};
    for (size_t index = 0; index < size; index++) {
        if (pattern->mask && !pattern->mask[index])
            continue;
        double value = sample_read(type, pattern->samples, (ptrdiff_t)(start + index));
        sums.min = LESSER(sums.min, value);
        sums.max = GREATER(sums.max, value);
        if (sums_are_exact(type)) {
            sums.exact_sum += (int64_t)value;
            sums.exact_squares += (int64_t)value * (int64_t)value;
        } else {
            sums.sums.sum += value - first;
            sums.sums.squares += (value - first) * (value - first);
        }
    }
    *channel = sums;
}

static void sum_channel(const struct pattern *pattern, uint32_t index,
                        struct pattern_channel *channel) {
    size_t size = pattern_size(pattern), start = size * index;
    if (pattern->type != SAMPLE_U8)
        sum_samples(pattern, start, channel);
    else if (pattern->mask)
        sum_bytes((const uint8_t *)pattern->samples + start, pattern->mask, size, channel);
    else
        sum_bytes((const uint8_t *)pattern->samples + start, NULL, size, channel);

    if (sums_are_exact(pattern->type)) {
        int64_t sum = channel->exact_sum, squares = channel->exact_squares;
        channel->sums = (struct pivoted_sums){0, (double)sum, (double)squares};
        channel->energy =
            moments_of_integers(pattern->method, pattern->count, sum, squares, squares, channel)
                .energy;
    } else {
        channel->energy = energy_of(pattern->method, pattern->count, channel->sums);
    }
    channel->total = channel->sums.sum + pattern->count * channel->sums.pivot;
}

static bool check_scorable(const struct pattern *pattern, struct error *error) {
    double magnitude = 0, variation = 0;
    for (uint32_t index = 0; index < pattern->channel_count; index++) {
        const struct pattern_channel *channel = &pattern->channels[index];
        if (isnan(channel->total) || !isfinite(channel->min) || !isfinite(channel->max))
            return FAIL(error, ERROR_NON_FINITE_SAMPLES,
                        "The template has NaN or infinite samples. Leave them out with a "
                        "template_mask.");
        magnitude = fmax(magnitude, fmax(-channel->min, channel->max));
        variation = fmax(variation, channel->max - channel->min);
    }
    if (magnitude > MAX_MATCH_MAGNITUDE)
        return FAIL(error, ERROR_TOO_LARGE,
                    "The template has a sample of magnitude %g, and match takes up to %g. Scale "
                    "the samples down.",
                    magnitude, MAX_MATCH_MAGNITUDE);
    double signal = pattern->method.centered ? variation : magnitude;
    if (signal > 0 && signal < 1 / MAX_MATCH_MAGNITUDE)
        return FAIL(error, ERROR_FLAT_TEMPLATE,
                    "The template's samples span only %g, and match needs %g. Scale them up.",
                    signal, 1 / MAX_MATCH_MAGNITUDE);
    if (!pattern->method.normalized || pattern->method.distance)
        return true;
    if (signal == 0 && pattern->method.centered)
        return FAIL(error, ERROR_FLAT_TEMPLATE,
                    "The compared pixels of the template are all one colour, which zncc cannot "
                    "score. Use method=ssd, or for a one-colour icon with transparency, "
                    "template_background=RRGGBB.");
    return signal > 0 || FAIL(error, ERROR_FLAT_TEMPLATE,
                              "The compared pixels of the template are all zero, which ncc cannot "
                              "score. Use method=ssd.");
}

bool pattern_prepare(struct arena *arena, struct method method, struct pattern *pattern,
                     struct error *error) {
    uint32_t size = (uint32_t)pattern_size(pattern);
    pattern->method = method;
    pattern->count = size;
    if (pattern->mask) {
        uint32_t count = 0;
        for (uint32_t index = 0; index < size; index++)
            count += pattern->mask[index] & 1;
        if (!count)
            return FAIL(error, ERROR_FLAT_TEMPLATE,
                        "The template's mask is zero everywhere, so there is nothing to compare. "
                        "Pixels are compared where the mask is not zero.");
        pattern->count = count;
        pattern->first =
            (uint32_t)((const uint8_t *)memchr(pattern->mask, 255, size) - pattern->mask);
        pattern->mask = count < size ? pattern->mask : NULL;
    }
    struct pattern_channel *channels =
        ARENA_NEW(arena, struct pattern_channel, pattern->channel_count);
    if (!channels)
        return false;
    pattern->channels = channels;
    pattern->energy = 0;
    for (uint32_t index = 0; index < pattern->channel_count; index++) {
        sum_channel(pattern, index, &channels[index]);
        pattern->energy += channels[index].energy;
    }
    return check_scorable(pattern, error);
}
