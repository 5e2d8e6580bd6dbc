#include "tests/unit/reference/match.h"

#include "tests/unit/harness/suite.h"
#include "tests/unit/reference/reductions.h"

// The padded scene, and the compared pixels of the template, channel after channel.
struct operands {
    enum sample_type type;
    size_t channels, scene_width, scene_size, count;
    double *scene, *template;
    size_t *offsets; // Of each compared pixel from its window's corner.
};

struct window_sums {
    long double products, window_squares, template_squares, squared_gaps, absolute_gaps, bits;
    long double difference;
};

// Background tests use only alphas that are 0 or opaque, for which no rounding is involved.
static double template_color(const struct image *image, struct background background, uint32_t x,
                             uint32_t y, uint32_t channel) {
    if (background.given && image->has_alpha && image_sample(image, x, y, image->channels - 1) == 0)
        return background.rgb[channel] * sample_opaque(image->type) / 255;
    return image_sample(image, x, y, image_colors(image) == 1 ? 0 : channel);
}

static double template_sample(const struct image *image, struct background background, bool luma,
                              uint32_t x, uint32_t y, uint32_t channel) {
    if (!luma || (image_colors(image) == 1 && !background.given))
        return template_color(image, background, x, y, channel);
    return true_luma(image->type, template_color(image, background, x, y, 0),
                     template_color(image, background, x, y, 1),
                     template_color(image, background, x, y, 2));
}

static void cut_template(const struct match_template *template, struct background background,
                         struct operands *operands) {
    const struct image *image = template->image;
    size_t size = (size_t)image->width * image->height;
    bool by_alpha = !template->mask && image->has_alpha && !background.given;
    double highest_alpha = -INFINITY;
    for (uint32_t index = 0; by_alpha && index < size; index++)
        highest_alpha =
            fmax(highest_alpha, image_sample(image, index % image->width, index / image->width,
                                             image->channels - 1));
    operands->offsets = NEW(size_t, size);
    for (uint32_t y = 0; y < image->height; y++) {
        for (uint32_t x = 0; x < image->width; x++) {
            if (template->mask ? image_sample(template->mask, x, y, 0) != 0
                : by_alpha     ? image_sample(image, x, y, image->channels - 1) == highest_alpha
                               : true)
                operands->offsets[operands->count++] = y * operands->scene_width + x;
        }
    }
    double *next = operands->template = NEW(double, operands->channels * operands->count);
    for (uint32_t channel = 0; channel < operands->channels; channel++) {
        for (size_t index = 0; index < operands->count; index++)
            *next++ = template_sample(image, background, operands->channels == 1,
                                      (uint32_t)(operands->offsets[index] % operands->scene_width),
                                      (uint32_t)(operands->offsets[index] / operands->scene_width),
                                      channel);
    }
}

static void pad_scene(const struct image *image, struct rectangle region, size_t left, size_t top,
                      struct operands *operands) {
    operands->scene = NEW(double, operands->channels * operands->scene_size);
    for (uint32_t channel = 0; channel < operands->channels; channel++) {
        double *plane = operands->scene + channel * operands->scene_size;
        for (uint32_t y = 0; y < region.height; y++) {
            for (uint32_t x = 0; x < region.width; x++)
                plane[(top + y) * operands->scene_width + left + x] =
                    operands->channels == 1
                        ? true_gray(image, region.x + x, region.y + y)
                        : image_sample(image, region.x + x, region.y + y, channel);
        }
    }
}

static bool is_flat(const struct operands *operands, enum method_name method) {
    for (size_t index = 0; index < operands->channels * operands->count; index++) {
        double level = method == ZNCC ? operands->template[index - index % operands->count] : 0;
        if (operands->template[index] != level)
            return false;
    }
    return !operands->count || method == ZNCC || method == NCC;
}

// Means are found as distances from the first sample, so that a flat window has no variation at
// all.
static void add_channel(const struct operands *operands, enum method_name method,
                        const double *window, const double *template, struct window_sums *sums) {
    bool centered = method == ZNCC || method == CCOEFF || method == ZSSD || method == ZSAD;
    bool gain = method == LSSD || method == LSAD;
    const size_t *offsets = operands->offsets;
    double window_first = centered ? window[offsets[0]] : 0;
    double template_first = centered ? template[0] : 0;
    long double window_total = 0, template_total = 0, difference = 0;
    for (size_t index = 0; index < operands->count; index++) {
        long double i = window[offsets[index]], t = template[index];
        window_total += i - window_first;
        template_total += t - template_first;
        difference += fabsl(i - t);
    }
    long double window_mean = centered ? window_total / operands->count : 0;
    long double template_mean = centered ? template_total / operands->count : 0;
    long double k = !gain ? 1 : template_total == 0 ? 0 : window_total / template_total;
    sums->difference += difference;
    uint64_t all_bits = UINT64_MAX >> (64 - 8 * sample_traits[operands->type].size);
    struct window_sums own = *sums;
    for (size_t index = 0; index < operands->count; index++) {
        long double i = ((long double)window[offsets[index]] - window_first) - window_mean;
        long double t = k * (((long double)template[index] - template_first) - template_mean);
        own.window_squares += i * i;
        own.template_squares += t * t;
        if (method <= CCORR)
            own.products += i * t;
        else if (method <= LSSD)
            own.squared_gaps += (i - t) * (i - t);
        else if (method <= LSAD)
            own.absolute_gaps += fabsl(i - t);
        else
            own.bits += __builtin_popcountll(
                (uint64_t)((int64_t)window[offsets[index]] ^ (int64_t) template[index]) & all_bits);
    }
    *sums = own;
}

static struct true_score score_window(const struct operands *operands, enum method_name method,
                                      size_t corner) {
    const long double precision = 1e-15L;
    struct window_sums sums = {0};
    for (size_t channel = 0; channel < operands->channels; channel++)
        add_channel(operands, method, operands->scene + channel * operands->scene_size + corner,
                    operands->template + channel * operands->count, &sums);
    long double samples = operands->count * operands->channels;
    long double norms = sqrtl(sums.window_squares * sums.template_squares);
    long double slack = precision * sqrtl(sums.window_squares + sums.template_squares);
    bool is_copy = sums.difference == 0;
    struct true_score result = {.difference = sums.difference / samples};
    if (method <= NCC) {
        result.score = is_copy ? 1 : norms == 0 ? 0 : sums.products / norms;
        result.is_fixed = is_copy || norms == 0;
        return result;
    }
    if (method <= CCORR) {
        result.score = sums.products;
        result.rounding = precision * norms;
        return result;
    }
    if (method == SSD_NORMED) {
        result.score = is_copy ? 0 : fminl(1, sums.squared_gaps / norms);
    } else if (method <= LSSD) {
        result.score = sums.squared_gaps;
        result.rounding = slack * (slack + 2 * sqrtl(sums.squared_gaps));
    } else {
        result.score = method == SHD ? sums.bits : sums.absolute_gaps;
        result.rounding = slack * sqrtl(samples);
    }
    result.is_fixed = is_copy && result.score == 0;
    return result;
}

static uint32_t padding_before(enum border border, uint32_t length) {
    return border == BORDER_SAME ? length / 2 : border == BORDER_FULL ? length - 1 : 0;
}

static uint32_t padding_in_all(enum border border, uint32_t length) {
    return (length - 1) * (border == BORDER_VALID ? 0 : border == BORDER_FULL ? 2 : 1);
}

struct true_match true_match(const struct image *image, const struct selection *selection,
                             const struct match_options *options, enum method_name method,
                             const struct match_template *template) {
    uint32_t width = template->image->width, height = template->image->height;
    struct rectangle region = true_region(image, selection->roi);
    uint32_t scene_width = region.width + padding_in_all(options->border, width);
    uint32_t scene_height = region.height + padding_in_all(options->border, height);
    if (image->type != template->image->type ||
        (method == SHD && sample_traits[image->type].is_real))
        return (struct true_match){.error = ERROR_INCOMPATIBLE_IMAGES};
    if (width > scene_width || height > scene_height)
        return (struct true_match){.error = ERROR_TEMPLATE_TOO_LARGE};

    bool luma = selection->gray || image_colors(image) != image_colors(template->image);
    struct operands operands = {image->type, luma ? 1 : image_colors(image), scene_width,
                                .scene_size = (size_t)scene_width * scene_height};
    uint32_t left = padding_before(options->border, width);
    uint32_t top = padding_before(options->border, height);
    pad_scene(image, region, left, top, &operands);
    cut_template(template, options->background, &operands);
    if (is_flat(&operands, method))
        return (struct true_match){.error = ERROR_FLAT_TEMPLATE};

    struct true_match match = {
        .left = (int64_t)region.x - left,
        .top = (int64_t)region.y - top,
        .width = scene_width - width + 1,
        .height = scene_height - height + 1,
    };
    match.map = NEW(struct true_score, (size_t)match.width * match.height);
    for (size_t index = 0; index < (size_t)match.width * match.height; index++) {
        match.map[index] = score_window(&operands, method,
                                        index / match.width * scene_width + index % match.width);
        long double lead = match.map[index].score - match.map[match.best].score;
        if (method <= CCORR ? lead > 0 : lead < 0)
            match.best = index;
    }
    return match;
}
