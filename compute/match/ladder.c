#include "compute/match/ladder.h"

#include <stdlib.h>

// A level needs this many of the template's pixels, and this share of its variance.
static const double FEWEST_PIXELS = 100, LEAST_CONTRAST = 0.01;
// A template is an edge if its weakest direction has less than this share of its slopes.
static const double EDGE_SLOPES = 0.05;

struct notch {
    double place;
    uint32_t index;
    unsigned levels; // A bit for each that tries it.
};

// What a blurred template has left to be recognised by.
struct texture {
    double pixels, variance;
    double slopes, weakest; // Mean squared steps between a level's pixels: in all, and in the
                            // direction where they are least.
};

static struct texture texture_of(const struct canvas *canvas, const struct pattern *template) {
    ptrdiff_t step = (ptrdiff_t)1 << canvas->level, stride = GREATER(step / 2, 1);
    double needed = canvas_full_coverage(canvas), count = 0, pairs = 0, squares = 0;
    double acrosses = 0, downs = 0, both = 0;
    double sums[MAX_CHANNELS] = {0};
    for (ptrdiff_t y = 0; y < canvas->size.height; y += stride) {
        for (ptrdiff_t x = 0; x < canvas->size.width; x += stride) {
            const double *pixel = canvas_at(canvas, x, y);
            if (*pixel < needed)
                continue;
            const double *right = canvas_at(canvas, LESSER(x + step, canvas->size.width), y);
            const double *below = canvas_at(canvas, x, LESSER(y + step, canvas->size.height));
            const double *opposite = below + (right - pixel);
            bool has_pair = *right >= needed && *below >= needed && *opposite >= needed;
            count++;
            pairs += has_pair;
            for (uint32_t index = 1; index < canvas->depth; index++) {
                double value = pixel[index] / *pixel;
                double offset = value - template->channels[index - 1].min;
                sums[index - 1] += offset;
                squares += offset * offset;
                if (!has_pair)
                    continue;
                double falling = opposite[index] / *opposite - value;
                double rising = right[index] / *right - below[index] / *below;
                double across = (falling + rising) / 2, down = (falling - rising) / 2;
                acrosses += across * across;
                downs += down * down;
                both += across * down;
            }
        }
    }
    if (pairs == 0)
        return (struct texture){0};
    for (uint32_t index = 1; index < canvas->depth; index++)
        squares -= sums[index - 1] * sums[index - 1] / count;
    return (struct texture){count * (double)(stride * stride) / (double)(step * step),
                            squares / count, (acrosses + downs) / pairs,
                            (acrosses + downs - hypot(acrosses - downs, 2 * both)) / 2 / pairs};
}

static double variance_of(const struct pattern *template) {
    double sum = 0, count = template->count;
    for (uint32_t index = 0; index < template->channel_count; index++) {
        struct pivoted_sums sums = template->channels[index].sums;
        sum += (sums.squares - sums.sum * sums.sum / count) / count;
    }
    return sum;
}

// Goes up while the smallest pose keeps enough pixels, and enough of its contrast.
static bool find_top(struct hunt *hunt, struct ladder *ladder) {
    const struct pose *smallest = hunt->poses;
    for (uint32_t pose = 0; pose < hunt->pose_count; pose++)
        smallest = hunt->poses[pose].scale < smallest->scale ? &hunt->poses[pose] : smallest;
    struct size size = smallest->scaled;
    double variance = variance_of(&hunt->template);
    double rounding = sample_traits[hunt->template.type].is_real ? 0 : 1;
    for (unsigned level = 1; level < MAX_LEVELS && hunt->template.method.family != METHOD_BITS;
         level++) {
        if ((double)(size.width >> level) * (size.height >> level) < FEWEST_PIXELS)
            break;
        const struct canvas *canvas = hunt_canvas(hunt, size, level);
        if (!canvas)
            return false;
        struct texture texture = texture_of(canvas, &hunt->template);
        if (texture.pixels < FEWEST_PIXELS || texture.variance <= rounding ||
            texture.variance < LEAST_CONTRAST * variance)
            break;
        ladder->top = level;
        ladder->is_edge = texture.weakest < EDGE_SLOPES * texture.slopes;
        ladder->blunders[level] = 0.5 * sqrt(texture.slopes / texture.variance);
    }
    return true;
}

// No value is further than this from one that the level tries.
static double tolerance_at(unsigned level) {
    return 1.25 * (1U << level);
}

static int compare_notches(const void *first, const void *second) {
    const struct notch *a = first, *b = second;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void choose_notches(struct rail *rail, unsigned level) {
    double tolerance = tolerance_at(level);
    for (struct notch *next = rail->notches, *end = next + rail->count; next < end;) {
        struct notch *chosen = next;
        while (chosen + 1 < end && chosen[1].place <= next->place + tolerance)
            chosen++;
        chosen->levels |= 1U << level;
        while (next < end && next->place <= chosen->place + tolerance)
            next++;
    }
}

static bool lay_rail(struct arena *arena, struct series series, double unit, double period,
                     unsigned top, struct rail *rail) {
    uint32_t count = GREATER(series.count, 1);
    *rail = (struct rail){ARENA_NEW(arena, struct notch, count), ARENA_NEW(arena, uint32_t, count),
                          count, period * unit};
    if (!rail->notches || !rail->places)
        return false;
    for (uint32_t index = 0; index < count; index++) {
        double value = series.count ? fmod(series.values[index], period) : 0;
        rail->notches[index] =
            (struct notch){(value < 0 ? value + period : value) * unit, index, 1};
    }
    qsort(rail->notches, count, sizeof *rail->notches, compare_notches);
    for (uint32_t place = 0; place < count; place++)
        rail->places[rail->notches[place].index] = place;
    for (unsigned level = 1; level <= top; level++)
        choose_notches(rail, level);
    return true;
}

bool ladder_build(struct hunt *hunt, struct ladder *ladder) {
    struct arena *arena = &hunt->party->arena;
    double radius = hypot(hunt->template.width, hunt->template.height) / 2, largest = 0;
    for (uint32_t pose = 0; pose < hunt->pose_count; pose++) {
        if (stage_fits(hunt->stage, hunt->poses[pose].box))
            largest = GREATER(largest, hunt->poses[pose].scale);
    }
    ladder->neighbours = ARENA_NEW(arena, uint32_t, hunt->pose_count);
    return ladder->neighbours && find_top(hunt, ladder) &&
           lay_rail(arena, hunt->options->scales, radius, INFINITY, ladder->top, &ladder->scales) &&
           lay_rail(arena, hunt->options->angles, radius * largest * M_PI / 180, 360, ladder->top,
                    &ladder->angles);
}

static const struct notch *notch_of(const struct rail *rail, uint32_t index) {
    return &rail->notches[rail->places[index]];
}

bool ladder_has(const struct ladder *ladder, uint32_t pose, unsigned level) {
    return (notch_of(&ladder->scales, pose / ladder->angles.count)->levels &
            notch_of(&ladder->angles, pose % ladder->angles.count)->levels) >>
               level &
           1;
}

// A run of notches, which may go round the end of the rail.
struct stretch {
    uint32_t first, count;
};

static bool is_near(const struct rail *rail, uint32_t a, uint32_t b, double reach) {
    double gap = fabs(rail->notches[a % rail->count].place - rail->notches[b % rail->count].place);
    return gap <= reach || rail->period - gap <= reach;
}

static struct stretch stretch_around(const struct rail *rail, uint32_t index, double reach) {
    uint32_t middle = rail->places[index] + rail->count;
    struct stretch stretch = {middle, 1};
    for (; stretch.count < rail->count && is_near(rail, middle, stretch.first - 1, reach);
         stretch.count++)
        stretch.first--;
    while (stretch.count < rail->count &&
           is_near(rail, middle, stretch.first + stretch.count, reach))
        stretch.count++;
    return stretch;
}

uint32_t ladder_neighbours(struct ladder *ladder, uint32_t pose, unsigned coarse, unsigned level) {
    const struct rail *scales = &ladder->scales, *angles = &ladder->angles;
    double reach = tolerance_at(coarse) + tolerance_at(level);
    struct stretch down = stretch_around(scales, pose / angles->count, reach);
    struct stretch across = stretch_around(angles, pose % angles->count, reach);
    uint32_t count = 0;
    for (uint32_t row = down.first; row < down.first + down.count; row++) {
        for (uint32_t column = across.first; column < across.first + across.count; column++) {
            const struct notch *scale = &scales->notches[row % scales->count];
            const struct notch *angle = &angles->notches[column % angles->count];
            if ((scale->levels & angle->levels) >> level & 1)
                ladder->neighbours[count++] = scale->index * angles->count + angle->index;
        }
    }
    return count;
}
