// Gauss-Newton alignment. The scene, sampled by cubic interpolation where the current estimate puts
// the template, is fitted by least squares as gain * (T + the change of T under a small move) plus
// an offset for each channel. The move is then taken out of the estimate. The slopes are the
// template's, so the scene's noise does not pull the estimate towards whole or half pixels.
//
// Both sides are smoothed by a cubic B-spline, as interpolation misplaces the finest detail. A thin
// template would mix with its surroundings, so it is left sharp and sampled by Catmull-Rom.
#include "compute/match/subpixel.h"

#include <stdlib.h>
#include <string.h>

enum { TERM_GAIN, TERM_X, TERM_Y, TERM_TURN, TERM_GROWTH, TERMS };
enum { MOST_STEPS = 16, MOST_PIXELS = 1 << 16, SLICE_SAMPLES = 4 << 20 };

// The pixels of a scaled template that are fitted.
struct model {
    const struct hunt *hunt;
    struct size size;
    size_t count;
    bool is_thin;           // Too few of its pixels have all their neighbours.
    struct point *points;   // From the centre.
    double (*terms)[TERMS]; // By pixel and channel, each less its channel's mean.
    double gram[TERMS][TERMS];
};

// A move from the pose as it was scored: in pixels, radians, and the logarithm of the scale.
struct move {
    double x, y, turn, growth;
};

// The part of the scene around a hit.
struct patch {
    struct rectangle part;
    double *values; // By channel.
};

static double value_at(const struct canvas *canvas, ptrdiff_t x, ptrdiff_t y, uint32_t channel) {
    const double *pixel = canvas_at(canvas, x, y);
    return pixel[1 + channel] / *pixel;
}

static bool is_inside(const struct canvas *canvas, ptrdiff_t x, ptrdiff_t y) {
    for (int tap = 0; tap < 9; tap++) {
        if (*canvas_at(canvas, x + tap % 3 - 1, y + tap / 3 - 1) < canvas_full_coverage(canvas))
            return false;
    }
    return true;
}

static void take_smooth(const struct canvas *canvas, ptrdiff_t x, ptrdiff_t y, uint32_t channel,
                        double terms[TERMS]) {
    double means[3], slopes[3];
    for (int row = 0; row < 3; row++) {
        double left = value_at(canvas, x - 1, y + row - 1, channel);
        double right = value_at(canvas, x + 1, y + row - 1, channel);
        means[row] = (left + 4 * value_at(canvas, x, y + row - 1, channel) + right) / 6;
        slopes[row] = (right - left) / 2;
    }
    terms[TERM_GAIN] = (means[0] + 4 * means[1] + means[2]) / 6;
    terms[TERM_X] = (slopes[0] + 4 * slopes[1] + slopes[2]) / 6;
    terms[TERM_Y] = (means[2] - means[0]) / 2;
}

static double sharp_slope(const struct canvas *canvas, ptrdiff_t x, ptrdiff_t y, int right,
                          int down, uint32_t channel) {
    if (*canvas_at(canvas, x - right, y - down) < 0.5 ||
        *canvas_at(canvas, x + right, y + down) < 0.5)
        return 0;
    return (value_at(canvas, x + right, y + down, channel) -
            value_at(canvas, x - right, y - down, channel)) /
           2;
}

static void add_pixel(struct model *model, const struct canvas *canvas, ptrdiff_t x, ptrdiff_t y) {
    if (model->is_thin ? *canvas_at(canvas, x, y) < 0.5 : !is_inside(canvas, x, y))
        return;
    struct point point = {(double)x - (canvas->size.width - 1) / 2.0,
                          (double)y - (canvas->size.height - 1) / 2.0};
    for (uint32_t channel = 0; channel + 1 < canvas->depth; channel++) {
        double *terms = model->terms[model->count * (canvas->depth - 1) + channel];
        if (model->is_thin) {
            terms[TERM_GAIN] = value_at(canvas, x, y, channel);
            terms[TERM_X] = sharp_slope(canvas, x, y, 1, 0, channel);
            terms[TERM_Y] = sharp_slope(canvas, x, y, 0, 1, channel);
        } else {
            take_smooth(canvas, x, y, channel, terms);
        }
        terms[TERM_TURN] = terms[TERM_X] * point.y - terms[TERM_Y] * point.x;
        terms[TERM_GROWTH] = terms[TERM_X] * point.x + terms[TERM_Y] * point.y;
    }
    model->points[model->count++] = point;
}

static void center_terms(struct model *model, uint32_t channels) {
    for (uint32_t channel = 0; channel < channels; channel++) {
        double sums[TERMS] = {0};
        for (size_t pixel = 0; pixel < model->count; pixel++) {
            for (int term = 0; term < TERMS; term++)
                sums[term] += model->terms[pixel * channels + channel][term];
        }
        for (size_t pixel = 0; pixel < model->count; pixel++) {
            double *terms = model->terms[pixel * channels + channel];
            for (int term = 0; term < TERMS; term++)
                terms[term] -= sums[term] / (double)model->count;
            for (int entry = 0; entry < TERMS * TERMS; entry++)
                model->gram[entry / TERMS][entry % TERMS] +=
                    terms[entry / TERMS] * terms[entry % TERMS];
        }
    }
}

static bool make_model(struct arena *arena, const struct hunt *hunt, struct size size,
                       struct model *model) {
    const struct canvas *canvas = hunt_canvas(hunt, size, 0);
    uint32_t channels = hunt->template.channel_count;
    size_t stride = (size_t)ceil(sqrt((double)size.width * size.height / MOST_PIXELS));
    size_t room = divide_up(size.width, stride) * divide_up(size.height, stride);
    *model = (struct model){hunt, size, .points = ARENA_NEW(arena, struct point, room),
                            .terms = arena_allocate(arena, room * channels * sizeof *model->terms)};
    if (!canvas || !model->points || !model->terms)
        return false;
    double compared =
        (double)room * hunt->template.count / hunt->template.width / hunt->template.height;
    for (int attempt = 0; attempt < 2 && 4 * (double)model->count < compared; attempt++) {
        model->is_thin = attempt;
        model->count = 0;
        for (size_t y = 0; y < size.height; y += stride) {
            for (size_t x = 0; x < size.width; x += stride)
                add_pixel(model, canvas, (ptrdiff_t)x, (ptrdiff_t)y);
        }
    }
    center_terms(model, channels);
    return true;
}

// The weights of the four samples around `at`, and where those are.
static void cubic_taps(double at, uint32_t side, bool is_sharp, double weights[4],
                       size_t places[4]) {
    at = GREATER(0, LESSER(at, side - 1));
    ptrdiff_t whole = (ptrdiff_t)at;
    for (int half = 0; half < 2; half++) {
        double near = half ? (double)whole + 1 - at : at - (double)whole, far = 1 - near;
        weights[3 * half] = far * far * (is_sharp ? -0.5 * near : far * (1.0 / 6));
        weights[1 + half] = is_sharp ? 1 + near * near * (1.5 * near - 2.5)
                                     : 2.0 / 3 + near * near * (0.5 * near - 1);
    }
    for (int tap = 0; tap < 4; tap++)
        places[tap] = (size_t)GREATER(0, LESSER(whole + tap - 1, (ptrdiff_t)side - 1));
}

// Sums the scene's samples times each term, and returns their correlation with the template.
static double project(const struct model *model, const struct patch *patch, struct point center,
                      struct point axis, double products[TERMS]) {
    uint32_t channels = model->hunt->template.channel_count;
    size_t width = patch->part.width, height = patch->part.height;
    double sums[MAX_CHANNELS] = {0}, squares = 0;
    memset(products, 0, TERMS * sizeof *products);
    for (size_t pixel = 0; pixel < model->count; pixel++) {
        struct point point = model->points[pixel];
        double across[4], down[4];
        size_t columns[4], rows[4];
        cubic_taps(center.x + point.x * axis.x + point.y * axis.y, patch->part.width,
                   model->is_thin, across, columns);
        cubic_taps(center.y - point.x * axis.y + point.y * axis.x, patch->part.height,
                   model->is_thin, down, rows);
        for (uint32_t channel = 0; channel < channels; channel++) {
            double value = 0;
            for (int tap = 0; tap < 4; tap++) {
                const double *row = patch->values + (channel * height + rows[tap]) * width;
                value += down[tap] * (across[0] * row[columns[0]] + across[1] * row[columns[1]] +
                                      across[2] * row[columns[2]] + across[3] * row[columns[3]]);
            }
            sums[channel] += value;
            squares += value * value;
            for (int term = 0; term < TERMS; term++)
                products[term] += value * model->terms[pixel * channels + channel][term];
        }
    }
    for (uint32_t channel = 0; channel < channels; channel++)
        squares -= sums[channel] * sums[channel] / (double)model->count;
    return products[TERM_GAIN] / sqrt(squares * model->gram[TERM_GAIN][TERM_GAIN]);
}

// Solves the normal equations in place. A term that is fixed, or that the template cannot show
// (as a circle cannot its angle), gets 0.
static void solve(const struct model *model, struct move limits, double values[TERMS]) {
    double rows[TERMS][TERMS];
    memcpy(rows, model->gram, sizeof rows);
    double shifts = 1e-4 * (rows[TERM_X][TERM_X] + rows[TERM_Y][TERM_Y]);
    double spins = 1e-4 * (rows[TERM_TURN][TERM_TURN] + rows[TERM_GROWTH][TERM_GROWTH]);
    double floors[TERMS] = {0, shifts, shifts, limits.turn > 0 ? spins : INFINITY,
                            limits.growth > 0 ? spins : INFINITY};
    bool is_free[TERMS];
    for (int pivot = 0; pivot < TERMS; pivot++) {
        is_free[pivot] = rows[pivot][pivot] > floors[pivot];
        for (int row = 0; is_free[pivot] && row < TERMS; row++) {
            double factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
            for (int column = 0; column < TERMS; column++)
                rows[row][column] -= factor * rows[pivot][column];
            values[row] -= factor * values[pivot];
        }
    }
    for (int term = 0; term < TERMS; term++)
        values[term] = is_free[term] ? values[term] / rows[term][term] : 0;
}

static double radius_of(const struct pose *pose) {
    return hypot(pose->scaled.width, pose->scaled.height) / 2;
}

// The wider of the gaps from `value` to the listed ones beside it, or 0 if there are none.
static double step_at(struct series series, double value) {
    double below = INFINITY, above = INFINITY;
    for (uint32_t index = 0; index < series.count; index++) {
        double gap = series.values[index] - value;
        below = gap < 0 ? LESSER(below, -gap) : below;
        above = gap > 0 ? LESSER(above, gap) : above;
    }
    return fmax(isfinite(below) ? below : 0, isfinite(above) ? above : 0);
}

// A pose that is off also moves the best position, unless the texture is centred.
static struct move limits_of(const struct refinement *refinement) {
    const struct match_options *options = refinement->hunt->options;
    const struct pose *pose = &refinement->hunt->poses[refinement->sighting.pose];
    double turn = fmin(step_at(options->angles, pose->angle) * (M_PI / 180), 0.25);
    double growth = fmin(step_at(options->scales, pose->scale) / pose->scale, 0.25);
    double shift = 1 + radius_of(pose) * (turn + growth) / 2;
    return (struct move){shift, shift, turn, growth};
}

static struct rectangle part_around(const struct refinement *refinement) {
    const struct scene *scene = refinement->hunt->stage->scenes;
    struct rectangle box = hunt_box(refinement->hunt, refinement->sighting);
    uint32_t margin = (uint32_t)(3 * limits_of(refinement).x) + 1;
    uint32_t x = box.x - LESSER(box.x, margin), y = box.y - LESSER(box.y, margin);
    return (struct rectangle){x, y, LESSER(box.x + box.width + margin, scene->width) - x,
                              LESSER(box.y + box.height + margin, scene->height) - y};
}

static double within(double value, double limit) {
    return fmax(-limit, fmin(value, limit));
}

// Fails where the scene is nothing like the template.
static bool align(const struct model *model, const struct refinement *refinement,
                  const struct patch *patch, struct move *move) {
    const struct pose *pose = &model->hunt->poses[refinement->sighting.pose];
    struct rectangle box = hunt_box(model->hunt, refinement->sighting);
    struct move limits = limits_of(refinement);
    double first = 0, latest = 0, stride = INFINITY;
    for (int step = 0; step < MOST_STEPS && stride > 2e-3; step++) {
        double cosine = exp(move->growth) * cos(move->turn),
               sine = exp(move->growth) * sin(move->turn);
        struct point axis = {pose->cosine * cosine - pose->sine * sine,
                             pose->sine * cosine + pose->cosine * sine};
        struct point center = {box.x - patch->part.x + (box.width - 1) / 2.0 + move->x,
                               box.y - patch->part.y + (box.height - 1) / 2.0 + move->y};
        double values[TERMS];
        latest = project(model, patch, center, axis, values);
        first = step ? first : latest;
        solve(model, limits, values);
        double gain = values[TERM_GAIN];
        if (!(gain > 0))
            return false;
        struct point shift = {values[TERM_X] / gain, values[TERM_Y] / gain};
        struct move next = {
            within(move->x - shift.x * axis.x - shift.y * axis.y, limits.x),
            within(move->y + shift.x * axis.y - shift.y * axis.x, limits.y),
            within(move->turn - values[TERM_TURN] / gain, limits.turn),
            within(move->growth - values[TERM_GROWTH] / gain, limits.growth),
        };
        stride = hypot(next.x - move->x, next.y - move->y) +
                 radius_of(pose) * hypot(next.turn - move->turn, next.growth - move->growth);
        *move = next;
    }
    return latest > first - 0.01;
}

// More digits than this would be noise.
static double rounded(double value) {
    return round(value * 1e4) / 1e4 + 0.0;
}

static bool refine(struct arena *arena, const struct model *model,
                   const struct refinement *refinement, const struct read_task *read) {
    const struct pattern *template = &model->hunt->template;
    size_t size = (size_t)read->part.width * read->part.height;
    struct arena mark = *arena;
    struct patch patch = {read->part,
                          arena_allocate(arena, size * template->channel_count * sizeof(double))};
    if (!patch.values)
        return false;
    for (size_t start = 0; start < size * template->channel_count; start += size) {
        double pivot = sample_read(template->type, read->samples, (ptrdiff_t)(start + size / 2));
        for (size_t index = start; index < start + size; index++)
            patch.values[index] =
                sample_read(template->type, read->samples, (ptrdiff_t)index) - pivot;
    }
    struct move move = {0};
    struct placement *placement = refinement->placement;
    if (align(model, refinement, &patch, &move)) {
        struct move limits = limits_of(refinement);
        double stretch = sqrt((double)model->size.width / template->width * model->size.height /
                              template->height);
        placement->center_x = rounded(placement->center_x + move.x);
        placement->center_y = rounded(placement->center_y + move.y);
        if (limits.turn > 0)
            placement->angle = rounded(placement->angle + move.turn * (180 / M_PI));
        if (limits.growth > 0)
            placement->scale = rounded(stretch * exp(move.growth));
    }
    arena_rewind(arena, &mark);
    return true;
}

// Those of one hunt and scale share a model.
static int compare_refinements(const void *first, const void *second) {
    const struct refinement *a = first, *b = second;
    if (a->hunt != b->hunt)
        return (uintptr_t)a->hunt < (uintptr_t)b->hunt ? -1 : 1;
    return (a->sighting.pose > b->sighting.pose) - (a->sighting.pose < b->sighting.pose);
}

static bool refine_slice(struct party *party, const struct refinement *refinements,
                         struct read_task *reads, size_t count, struct model *model) {
    struct lane *lane = party->lane;
    struct arena mark = lane->host;
    if (!lane->call->read(lane, reads, count))
        return false;
    for (size_t index = 0; index < count; index++) {
        const struct hunt *hunt = refinements[index].hunt;
        struct size size = hunt->poses[refinements[index].sighting.pose].scaled;
        if (model->hunt != hunt || memcmp(&model->size, &size, sizeof size) != 0) {
            arena_clear(&party->answers);
            if (!make_model(&party->answers, hunt, size, model))
                return false;
        }
        if (!refine(&party->answers, model, &refinements[index], &reads[index]) ||
            !lane_proceed(lane))
            return false;
    }
    arena_rewind(&lane->host, &mark);
    return true;
}

bool subpixel_refine(struct party *party, struct refinement *refinements, size_t count) {
    struct read_task *reads = ARENA_NEW(&party->arena, struct read_task, count);
    if (!reads)
        return false;
    qsort(refinements, count, sizeof *refinements, compare_refinements);
    struct model model = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (size_t samples = 0; end < count && samples < SLICE_SAMPLES; end++) {
            struct read_task *read = &reads[end];
            read->scene = refinements[end].hunt->stage->scenes;
            read->part = part_around(&refinements[end]);
            samples += (size_t)read->part.width * read->part.height * read->scene->channel_count;
        }
        if (!refine_slice(party, refinements + first, reads + first, end - first, &model))
            return false;
    }
    return true;
}
