#include "compute/match/pose.h"

#include <string.h>

static uint32_t side_of(double length) {
    return (uint32_t)GREATER(1, LESSER(length, (double)MAX_PIXELS_CEILING));
}

// A side is odd or even as it is at the nearest right angle, so that a slight turn does not also
// move the centre by half a pixel. It is the longest whose outer pixels can lie in the template.
static uint32_t turned_side(uint32_t along, uint32_t across, double cosine, double sine) {
    uint32_t side = side_of((along - 1) * fabs(cosine) + (across - 1) * fabs(sine) + 1.1);
    uint32_t parity = (fabs(cosine) >= fabs(sine) ? along : across) % 2;
    return side % 2 == parity ? side : side > 1 ? side - 1 : 2;
}

struct pose pose_of(struct size template, double scale, double angle) {
    double quarters = round(angle / 90), rest = (angle - 90 * quarters) * (M_PI / 180);
    double turns[] = {cos(rest), -sin(rest), -cos(rest), sin(rest)};
    unsigned quarter = (unsigned)(int)quarters;
    struct pose pose = {
        .scale = scale,
        .angle = angle,
        .cosine = turns[quarter % 4],
        .sine = turns[(quarter + 3) % 4],
        .scaled = {side_of(template.width * scale + 0.5), side_of(template.height * scale + 0.5)}};
    pose.box.width = turned_side(pose.scaled.width, pose.scaled.height, pose.cosine, pose.sine);
    pose.box.height = turned_side(pose.scaled.height, pose.scaled.width, pose.cosine, pose.sine);
    return pose;
}

struct size pose_coarse_box(const struct pose *pose, unsigned level) {
    double width = ldexp(pose->scaled.width, -(int)level) - 0.8;
    double height = ldexp(pose->scaled.height, -(int)level) - 0.8;
    double cosine = fabs(pose->cosine), sine = fabs(pose->sine);
    return (struct size){side_of(width * cosine + height * sine + 1),
                         side_of(height * cosine + width * sine + 1)};
}

static size_t canvas_values(const struct canvas *canvas) {
    return ((size_t)canvas->size.width + 2) * (canvas->size.height + 2) * canvas->depth;
}

// The old pixels that a new one is made of. Weights are whole numbers, which keeps sums exact.
struct footprint {
    uint32_t first, last;
    double first_weight, inner_weight, last_weight;
};

static double total_weight(int64_t old_side, int64_t new_side) {
    return (double)(new_side == old_side ? 1 : new_side < old_side ? old_side : 2 * new_side);
}

static struct footprint footprint_of(int64_t at, int64_t old_side, int64_t new_side) {
    if (new_side == old_side)
        return (struct footprint){(uint32_t)at, (uint32_t)at, 1, 0, 0};
    if (new_side < old_side) {
        int64_t start = at * old_side, end = start + old_side;
        int64_t first = start / new_side, last = (end - 1) / new_side;
        return (struct footprint){(uint32_t)first, (uint32_t)last,
                                  (double)((first + 1) * new_side - start), (double)new_side,
                                  (double)(end - last * new_side)};
    }
    int64_t unit = 2 * new_side, center = (2 * at + 1) * old_side - new_side;
    center = GREATER(0, LESSER(center, (old_side - 1) * unit));
    int64_t first = center / unit, rest = center % unit;
    return (struct footprint){(uint32_t)first, (uint32_t)(first + (rest > 0)),
                              (double)(unit - rest), 0, (double)rest};
}

static double weight_in(const struct footprint *footprint, uint32_t at) {
    return at == footprint->first  ? footprint->first_weight
           : at == footprint->last ? footprint->last_weight
                                   : footprint->inner_weight;
}

static void add_template_row(const struct pattern *template, size_t y, double weight, double *row) {
    size_t depth = template->channel_count + 1, width = template->width;
    for (size_t x = 0; x < width; x++)
        row[x * depth] += !template->mask || template->mask[y * width + x] ? weight : 0;
    for (size_t channel = 0; channel < template->channel_count; channel++) {
        size_t start = (channel * template->height + y) * width;
        for (size_t x = 0; x < width; x++)
            row[x * depth + 1 + channel] +=
                weight * sample_read(template->type, template->samples, (ptrdiff_t)(start + x));
    }
}

bool canvas_scale(struct arena *arena, const struct pattern *template, struct size size,
                  struct canvas *canvas) {
    size_t depth = template->channel_count + 1,
           row_bytes = template->width * depth * sizeof(double);
    *canvas = (struct canvas){.size = size, .depth = (uint32_t)depth};
    canvas->values = ARENA_NEW(arena, double, canvas_values(canvas));
    struct footprint *columns = ARENA_NEW(arena, struct footprint, size.width);
    double *row = arena_allocate(arena, row_bytes);
    if (!canvas->values || !columns || !row)
        return false;
    for (uint32_t x = 0; x < size.width; x++)
        columns[x] = footprint_of(x, template->width, size.width);
    double total =
        total_weight(template->width, size.width) * total_weight(template->height, size.height);
    for (uint32_t y = 0; y < size.height; y++) {
        struct footprint rows = footprint_of(y, template->height, size.height);
        memset(row, 0, row_bytes);
        for (uint32_t from = rows.first; from <= rows.last; from++)
            add_template_row(template, from, weight_in(&rows, from), row);
        double *next = canvas_at(canvas, 0, y);
        for (const struct footprint *column = columns; column < columns + size.width; column++) {
            for (size_t index = 0; index < depth; index++) {
                double sum = 0;
                for (uint32_t from = column->first; from <= column->last; from++)
                    sum += weight_in(column, from) * row[from * depth + index];
                *next++ = sum / total;
            }
        }
    }
    return true;
}

// Blurs `count` values whose neighbours are `step` apart, with nothing beyond their ends. The first
// level's weights are 1 2 1, and interpolation makes up the rest of the scene's 1 3 3 1.
static void blur_line(const double *from, double *restrict to, ptrdiff_t count, ptrdiff_t step,
                      unsigned level) {
    ptrdiff_t near = level ? step << (level - 1) : 0, far = level ? 3 * near : step;
    double near_weight = level ? 0.375 : 0.25, far_weight = 0.5 - near_weight;
    ptrdiff_t shifts[] = {-far, -near, near, far};
    memset(to, 0, (size_t)count * sizeof *to);
    for (size_t tap = 0; tap < COUNT_OF(shifts); tap++) {
        double weight = tap % 3 ? near_weight : far_weight;
        ptrdiff_t shift = shifts[tap], end = count - GREATER(shift, 0);
        for (ptrdiff_t at = GREATER(-shift, 0); at < end; at++)
            to[at] += weight * from[at + shift];
    }
}

bool canvas_blur(struct arena *arena, struct canvas *canvas) {
    if (!canvas->spare && !(canvas->spare = ARENA_NEW(arena, double, canvas_values(canvas))))
        return false;
    ptrdiff_t pitch = (ptrdiff_t)(canvas->size.width + 2) * canvas->depth;
    ptrdiff_t count = (ptrdiff_t)canvas_values(canvas);
    blur_line(canvas->values, canvas->spare, count, pitch, canvas->level);
    for (uint32_t y = 0; y < canvas->size.height; y++) {
        double *row = canvas_at(canvas, 0, y);
        blur_line(canvas->spare + (row - canvas->values), row,
                  (ptrdiff_t)canvas->size.width * canvas->depth, canvas->depth, canvas->level);
    }
    canvas->level++;
    return true;
}

// Narrows the columns from `*first` to below `*end` to those where 0 <= start + x * slope < limit,
// give or take one.
static void narrow_columns(double start, double slope, double limit, double *first, double *end) {
    if (slope == 0)
        return;
    double at_zero = -start / slope, at_limit = (limit - start) / slope;
    *first = GREATER(*first, LESSER(at_zero, at_limit));
    *end = LESSER(*end, GREATER(at_zero, at_limit) + 1);
}

// Compares the pixels that have `needed` coverage, and says whether those are half of it all.
SHARED bool turn_with(const struct canvas *canvas, const struct pose *pose, double needed,
                      enum sample_type type, size_t depth, const struct pattern *pattern) {
    double step = ldexp(1, (int)canvas->level), cosine = step * pose->cosine,
           sine = step * pose->sine;
    double right = canvas->size.width + 1, bottom = canvas->size.height + 1, covered = 0;
    size_t pitch = (canvas->size.width + 2) * depth, width = pattern->width;
    size_t size = width * pattern->height, count = 0;
    const double *values = canvas->values;
    void *samples = (void *)pattern->samples;
    uint8_t *mask = (uint8_t *)pattern->mask;
    for (size_t y = 0; y < pattern->height; y++) {
        double left = (1 - (double)width) / 2, down = (double)y - (pattern->height - 1) / 2.0;
        double row_u = right / 2 + left * cosine - down * sine;
        double row_v = bottom / 2 + left * sine + down * cosine, first = 0, end = (double)width;
        narrow_columns(row_u, cosine, right, &first, &end);
        narrow_columns(row_v, sine, bottom, &first, &end);
        for (int32_t x = (int32_t)LESSER(first, (double)width); x < end; x++) {
            double u = row_u + x * cosine, v = row_v + x * sine;
            if (u < 0 || v < 0 || u >= right || v >= bottom)
                continue;
            ptrdiff_t column = (ptrdiff_t)u, row = (ptrdiff_t)v;
            double across = u - (double)column, below = v - (double)row, mixed[MAX_CHANNELS + 1];
            const double *upper = values + row * pitch + column * depth, *lower = upper + pitch;
            mixed[0] = 0;
#pragma omp simd
            for (size_t index = 0; index < depth; index++) {
                double top = upper[index] + across * (upper[depth + index] - upper[index]);
                double base = lower[index] + across * (lower[depth + index] - lower[index]);
                mixed[index] = top + below * (base - top);
            }
            covered += mixed[0];
            if (mixed[0] < needed)
                continue;
            size_t at = y * width + (size_t)x;
            mask[at] = 255;
            count++;
            for (size_t index = 1; index < depth; index++) {
                double value = mixed[index] / mixed[0];
                if (type != SAMPLE_F32 && type != SAMPLE_F64)
                    value = type == SAMPLE_U8 ? value + 0.5 : floor(value + 0.5);
                sample_write(type, samples, (ptrdiff_t)((index - 1) * size + at), value);
            }
        }
    }
    return count && 2 * (double)count >= covered;
}

static bool turn(const struct canvas *canvas, const struct pose *pose, double needed,
                 const struct pattern *pattern) {
    if (pattern->type == SAMPLE_U8 && canvas->depth == 2)
        return turn_with(canvas, pose, needed, SAMPLE_U8, 2, pattern);
    if (pattern->type == SAMPLE_U8 && canvas->depth == 4)
        return turn_with(canvas, pose, needed, SAMPLE_U8, 4, pattern);
    return turn_with(canvas, pose, needed, pattern->type, canvas->depth, pattern);
}

bool canvas_turn(struct arena *arena, const struct canvas *canvas, const struct pose *pose,
                 struct size box, struct pattern *pattern) {
    size_t size = (size_t)box.width * box.height;
    pattern->width = box.width;
    pattern->height = box.height;
    pattern->channel_count = canvas->depth - 1;
    pattern->samples =
        arena_zeroed(arena, size * pattern->channel_count, sample_traits[pattern->type].size);
    pattern->mask = ARENA_NEW(arena, uint8_t, size);
    if (!pattern->samples || !pattern->mask)
        return false;
    // A mask of thin strokes has few whole pixels once it is turned or shrunk.
    if (!turn(canvas, pose, canvas_full_coverage(canvas), pattern) &&
        !turn(canvas, pose, 0.5, pattern))
        turn(canvas, pose, 0x1p-10, pattern);
    return true;
}
