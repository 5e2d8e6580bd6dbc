#include "tests/unit/reference/reductions.h"

#include <stdlib.h>

#include "tests/unit/harness/suite.h"

struct rectangle true_region(const struct image *image, struct rectangle roi) {
    return roi.width ? roi : (struct rectangle){0, 0, image->width, image->height};
}

double true_luma(enum sample_type type, double red, double green, double blue) {
    if (!sample_traits[type].is_real)
        return floor((9798 * red + 19235 * green + 3735 * blue + 16384) / 32768);
    double luma = .299 * red + .587 * green + .114 * blue;
    return type == SAMPLE_F32 ? (float)luma : luma;
}

double true_gray(const struct image *image, uint32_t x, uint32_t y) {
    if (image_colors(image) == 1)
        return image_sample(image, x, y, 0);
    return true_luma(image->type, image_sample(image, x, y, 0), image_sample(image, x, y, 1),
                     image_sample(image, x, y, 2));
}

// NaN, which equals nothing, if there is none.
static double nodata_of(const struct image *image, const struct selection *selection) {
    double value = NAN;
    if (selection->nodata_source == NODATA_GIVEN)
        value = selection->nodata;
    else if (selection->nodata_source == NODATA_FROM_FILE && image->has_nodata)
        value = image->nodata;
    return image->type == SAMPLE_F32 ? (float)value : value;
}

static bool is_hidden(const struct image *image, const struct selection *selection, uint32_t x,
                      uint32_t y) {
    return (selection->mask && image_sample(selection->mask, x, y, 0) == 0) ||
           (selection->alpha_as_mask && image->has_alpha &&
            image_sample(image, x, y, image->channels - 1) == 0);
}

static struct true_channel select_channel(const struct image *image,
                                          const struct selection *selection, uint32_t index) {
    struct rectangle region = true_region(image, selection->roi);
    size_t size = (size_t)region.width * region.height;
    struct true_channel channel = {image->type,       region,     size,
                                   NEW(double, size), .min = NAN, .max = NAN};
    double nodata = nodata_of(image, selection), *next = channel.values;
    for (uint32_t y = region.y; y < region.y + region.height; y++) {
        for (uint32_t x = region.x; x < region.x + region.width; x++) {
            double value = selection->gray           ? true_gray(image, x, y)
                           : index < image->channels ? image_sample(image, x, y, index)
                                                     : sample_opaque(image->type);
            bool hidden = is_hidden(image, selection, x, y);
            bool counts = !hidden && isfinite(value) && value != nodata;
            channel.non_finite += !hidden && !isfinite(value);
            *next++ = counts ? value : NAN;
            if (!counts)
                continue;
            channel.min = channel.count ? LESSER(channel.min, value) : value;
            channel.max = channel.count ? GREATER(channel.max, value) : value;
            channel.count++;
        }
    }
    return channel;
}

struct true_selection true_select(const struct image *image, const struct selection *selection,
                                  bool add_alpha) {
    bool keeps_alpha = (image->has_alpha || add_alpha) && !selection->alpha_as_mask;
    uint32_t count = selection->gray ? 1 : image_colors(image) + keeps_alpha;
    struct true_selection selected = {count, NEW(struct true_channel, count)};
    for (uint32_t index = 0; index < count; index++)
        selected.channels[index] = select_channel(image, selection, index);
    return selected;
}

uint32_t *true_locations(const struct true_channel *channel, double value, uint32_t *count) {
    uint32_t *indexes = NEW(uint32_t, channel->count);
    *count = 0;
    for (uint32_t index = 0; index < channel->size; index++) {
        if (channel->values[index] == value)
            indexes[(*count)++] = index;
    }
    return indexes;
}

static int ascending(const void *a, const void *b) {
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static double *percentiles_of(const struct true_channel *channel, struct fraction_list shares) {
    double *sorted = NEW(double, channel->count), *percentiles = NEW(double, shares.count);
    for (size_t index = 0, count = 0; index < channel->size; index++) {
        if (!isnan(channel->values[index]))
            sorted[count++] = channel->values[index];
    }
    qsort(sorted, channel->count, sizeof *sorted, ascending);
    for (uint32_t index = 0; index < shares.count; index++) {
        uint128 scaled = shares.values[index].numerator * channel->count;
        uint128 denominator = shares.values[index].denominator;
        size_t rank = (size_t)(scaled / denominator) + (scaled % denominator != 0);
        percentiles[index] = channel->count ? sorted[GREATER(rank, 1) - 1] : NAN;
    }
    return percentiles;
}

struct true_stats true_stats(const struct true_channel *channel, struct fraction_list shares) {
    struct true_stats stats = {.percentiles =
                                   shares.count ? percentiles_of(channel, shares) : NULL};
    long double above_min = 0, spread = 0;
    for (size_t index = 0; index < channel->size; index++) {
        double sample = channel->values[index];
        if (isnan(sample))
            continue;
        long double value = sample;
        int64_t whole = sample_traits[channel->type].is_real ? 0 : (int64_t)sample;
        stats.nonzero += value != 0;
        stats.sum.real += value;
        stats.abs_sum.real += fabsl(value);
        stats.sqr_sum.real += value * value;
        stats.sum.integer += whole;
        stats.abs_sum.integer += labs(whole);
        stats.sqr_sum.integer += (int128)whole * whole;
        above_min += value - channel->min;
    }
    for (size_t index = 0; index < channel->size; index++) {
        if (isnan(channel->values[index]))
            continue;
        long double gap =
            ((long double)channel->values[index] - channel->min) - above_min / channel->count;
        spread += gap * gap;
    }
    stats.mean = stats.sum.real / channel->count;
    stats.deviation = sqrtl(spread / channel->count);
    return stats;
}

// For low <= value < high.
static uint32_t bin_of(const struct true_histogram *histogram, struct number_list edges,
                       bool is_real, double value) {
    double low = histogram->low, high = histogram->high;
    if (edges.count) {
        uint32_t first = 0, last = edges.count - 1;
        while (last - first > 1) {
            uint32_t middle = (first + last) / 2;
            *(edges.values[middle] <= value ? &first : &last) = middle;
        }
        return first;
    }
    if (!is_real && low == floor(low) && high == floor(high))
        return (uint32_t)(((int128)value - (int128)low) * histogram->bins /
                          ((int128)high - (int128)low));
    // The formula in float64. A power of two changes no rounding, and keeps it finite.
    double scale = high - low > 1e300 ? 0x1p-32 : 1;
    double bin = (value * scale - low * scale) * histogram->bins / (high * scale - low * scale);
    return LESSER((uint32_t)bin, histogram->bins - 1);
}

struct true_histogram true_histogram(const struct true_channel *channel,
                                     const struct histogram_options *options) {
    const struct sample_traits *traits = &sample_traits[channel->type];
    struct number_list edges = options->edges;
    struct true_histogram result = {channel->min, channel->max, .bins = options->bins};
    if (edges.count) {
        result.low = edges.values[0];
        result.high = edges.values[edges.count - 1];
        result.bins = edges.count - 1;
    } else if (options->range.source == RANGE_GIVEN) {
        result.low = options->range.low;
        result.high = options->range.high;
    } else if (options->range.source == RANGE_DEFAULT && traits->size == 1) {
        result.low = traits->lowest;
        result.high = traits->lowest + 256;
    }
    result.counts = NEW(uint32_t, result.bins);
    for (size_t index = 0; index < channel->size; index++) {
        double value = channel->values[index];
        if (isnan(value))
            continue;
        if (value == result.low)
            result.counts[0]++;
        else if (value < result.low)
            result.below++;
        else if (value < result.high)
            result.counts[bin_of(&result, edges, traits->is_real, value)]++;
        else if (value == result.high && !options->last_bin_open)
            result.counts[result.bins - 1]++;
        else
            result.above++;
    }
    if (options->clamp_outliers) {
        result.counts[0] += result.below;
        result.counts[result.bins - 1] += result.above;
    }
    return result;
}

static struct true_line reduce_line(const double *values, size_t length, size_t step,
                                    enum profile_reduction reduction) {
    long double sum = 0, magnitude = 0, count = 0;
    double min = INFINITY, max = -INFINITY;
    for (size_t index = 0; index < length; index++) {
        double value = values[index * step];
        if (isnan(value))
            continue;
        sum += value;
        magnitude += fabs(value);
        min = LESSER(min, value);
        max = GREATER(max, value);
        count++;
    }
    if (reduction == PROFILE_SUM)
        return (struct true_line){sum, magnitude};
    if (reduction == PROFILE_MEAN)
        return (struct true_line){sum / count, magnitude / count};
    return (struct true_line){count == 0 ? NAN : reduction == PROFILE_MIN ? min : max, 0};
}

struct true_line *true_profile(const struct true_channel *channel,
                               const struct profile_options *options) {
    size_t width = channel->region.width, height = channel->region.height;
    size_t count = options->columns ? width : height;
    struct true_line *lines = NEW(struct true_line, count);
    for (size_t line = 0; line < count; line++)
        lines[line] =
            options->columns
                ? reduce_line(channel->values + line, height, width, options->reduction)
                : reduce_line(channel->values + line * width, width, 1, options->reduction);
    return lines;
}

struct true_changes true_changes(const struct true_channel *channel,
                                 const struct true_channel *reference,
                                 const struct compare_options *options) {
    const struct sample_traits *traits = &sample_traits[channel->type];
    struct true_changes result = {0};
    uint32_t left = UINT32_MAX, top = UINT32_MAX, right = 0, bottom = 0;
    long double squares = 0;
    for (uint32_t index = 0; index < channel->size; index++) {
        double a = channel->values[index], b = reference->values[index];
        if (isnan(a) || isnan(b))
            continue;
        long double gap = fabsl((long double)a - b);
        result.count++;
        result.l1.real += gap;
        result.l1.integer += traits->is_real ? 0 : (int64_t)fabs(a - b);
        result.linf = GREATER(result.linf, gap);
        squares += gap * gap;
        if (fabs(a - b) <= options->tolerance)
            continue;
        uint32_t x = channel->region.x + index % channel->region.width;
        uint32_t y = channel->region.y + index / channel->region.width;
        result.changed++;
        left = LESSER(left, x);
        top = LESSER(top, y);
        right = GREATER(right, x);
        bottom = GREATER(bottom, y);
    }
    long double peak = options->peak > 0 ? options->peak
                       : traits->is_real ? 1
                                         : traits->highest - traits->lowest;
    result.box = (struct rectangle){left, top, right - left + 1, bottom - top + 1};
    result.linf = result.count ? result.linf : NAN;
    result.l2 = sqrtl(squares);
    result.mse = squares / result.count;
    result.psnr = 10 * log10l(peak * peak / result.mse);
    return result;
}

struct true_sharpness true_sharpness(const struct true_channel *channel) {
    struct true_sharpness result = {0};
    size_t width = channel->region.width;
    long double *values = NEW(long double, channel->size), sum = 0, spread = 0;
    for (size_t index = width; index + width < channel->size; index++) {
        if (index % width == 0 || index % width == width - 1)
            continue;
        const size_t neighbours[] = {index - width, index - 1, index + 1, index + width};
        long double value = 0, steepest = 0;
        for (size_t side = 0; side < COUNT_OF(neighbours); side++) {
            long double step =
                (long double)channel->values[neighbours[side]] - channel->values[index];
            value += step;
            steepest = fmaxl(steepest, fabsl(step));
        }
        if (isnan(value))
            continue;
        values[result.count++] = value;
        sum += value;
        result.steepest = fmaxl(result.steepest, steepest);
    }
    for (size_t index = 0; index < result.count; index++)
        spread += (values[index] - sum / result.count) * (values[index] - sum / result.count);
    result.variance = result.count ? spread / result.count : NAN;
    return result;
}
