// Fourier transforms in the type that the including file names in REAL.
//
// Each vector lane is a transform of its own, so butterflies need no shuffles. The forward
// transform leaves its outputs in digit-reversed order and the inverse takes them so, as a product
// of spectra does not care. A two-dimensional spectrum is kept in bands of REAL_LANES rows, each an
// array over x.
#include <math.h>
#include <pthread.h>

#include "compute/cpu/isa/fft.h"

typedef REAL real_vector __attribute__((vector_size(VECTOR_BYTES)));

enum { REAL_LANES = VECTOR_BYTES / sizeof(REAL) };

struct point {
    real_vector real, imaginary;
};

struct root {
    REAL real, imaginary;
};

// For a step over `length` points, entry length / radix + k has exp(-2πi·k·(1, 2, 3) / length).
static struct root quarter_roots[FFT_LARGEST / 2][3], third_roots[FFT_LARGEST / 2][2];

static struct root root_of(size_t power, size_t length) {
    long double angle = -2 * acosl(-1) * (long double)power / (long double)length;
    return (struct root){(REAL)cosl(angle), (REAL)sinl(angle)};
}

static __attribute__((cold)) void find_roots(void) {
    for (size_t part = 1; part <= FFT_LARGEST / 4; part *= 2) {
        for (size_t index = 0; index < 3 * part; index++)
            quarter_roots[part + index / 3][index % 3] =
                root_of(index / 3 * (index % 3 + 1), 4 * part);
        for (size_t index = 0; index < 2 * part; index++)
            third_roots[part + index / 2][index % 2] =
                root_of(index / 2 * (index % 2 + 1), 3 * part);
    }
}

static void find_roots_once(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_roots);
}

SHARED struct point add(struct point a, struct point b) {
    return (struct point){a.real + b.real, a.imaginary + b.imaginary};
}

SHARED struct point subtract(struct point a, struct point b) {
    return (struct point){a.real - b.real, a.imaginary - b.imaginary};
}

SHARED struct point scaled(struct point a, REAL factor) {
    return (struct point){a.real * factor, a.imaginary * factor};
}

// By a quarter of a circle: times -i, or back times i.
SHARED struct point quarter_turn(struct point a, bool back) {
    return back ? (struct point){-a.imaginary, a.real} : (struct point){a.imaginary, -a.real};
}

SHARED struct point times_conjugate(struct point a, struct point b) {
    return (struct point){a.real * b.real + a.imaginary * b.imaginary,
                          a.imaginary * b.real - a.real * b.imaginary};
}

SHARED struct point turn(struct point a, struct root root, bool back) {
    if (back)
        return (struct point){a.real * root.real + a.imaginary * root.imaginary,
                              a.imaginary * root.real - a.real * root.imaginary};
    return (struct point){a.real * root.real - a.imaginary * root.imaginary,
                          a.imaginary * root.real + a.real * root.imaginary};
}

// On four points that are `step` apart. `roots` is NULL where there is nothing to turn.
SHARED void butterfly_of_four(struct point *points, size_t step, const struct root *roots,
                              bool back) {
    struct point a = points[0], b = points[step], c = points[2 * step], d = points[3 * step];
    if (back && roots) {
        b = turn(b, roots[0], true);
        c = turn(c, roots[1], true);
        d = turn(d, roots[2], true);
    }
    struct point even_sum = add(a, c), even_gap = subtract(a, c);
    struct point odd_sum = add(b, d), odd_gap = quarter_turn(subtract(b, d), back);
    a = add(even_sum, odd_sum);
    b = add(even_gap, odd_gap);
    c = subtract(even_sum, odd_sum);
    d = subtract(even_gap, odd_gap);
    if (!back && roots) {
        b = turn(b, roots[0], false);
        c = turn(c, roots[1], false);
        d = turn(d, roots[2], false);
    }
    points[0] = a;
    points[step] = b;
    points[2 * step] = c;
    points[3 * step] = d;
}

// The inverse too takes and leaves the points in their order, so it needs no other form.
SHARED void butterfly_of_eight(struct point *points, bool back) {
    struct point a = add(points[0], points[4]), b = add(points[1], points[5]);
    struct point c = add(points[2], points[6]), d = add(points[3], points[7]);
    struct point e = subtract(points[0], points[4]), f = subtract(points[1], points[5]);
    struct point g = quarter_turn(subtract(points[2], points[6]), back);
    struct point h = quarter_turn(subtract(points[3], points[7]), back);
    struct point sum = add(a, c), gap = subtract(a, c);
    struct point other_sum = add(b, d), other_gap = quarter_turn(subtract(b, d), back);
    points[0] = add(sum, other_sum);
    points[2] = add(gap, other_gap);
    points[4] = subtract(sum, other_sum);
    points[6] = subtract(gap, other_gap);
    sum = add(f, h);
    gap = subtract(f, h);
    other_sum = scaled(add(sum, quarter_turn(sum, back)), (REAL)M_SQRT1_2);
    other_gap = scaled(subtract(quarter_turn(gap, back), gap), (REAL)M_SQRT1_2);
    points[1] = add(add(e, g), other_sum);
    points[3] = add(subtract(e, g), other_gap);
    points[5] = subtract(add(e, g), other_sum);
    points[7] = subtract(subtract(e, g), other_gap);
}

// The step for every run of `length` points among `count`. Runs of 4 or 8 are finished by it.
SHARED void sweep(struct point *points, size_t count, size_t length, bool back) {
    struct point *end = points + count;
    size_t quarter = length / 4;
    for (struct point *run = points; length == 4 && run < end; run += 4)
        butterfly_of_four(run, 1, NULL, back);
    for (struct point *run = points; length == 8 && run < end; run += 8)
        butterfly_of_eight(run, back);
    for (struct point *run = points; length > 8 && run < end; run += length) {
        butterfly_of_four(run, quarter, NULL, back);
        for (size_t index = 1; index < quarter; index++)
            butterfly_of_four(run + index, quarter, quarter_roots[quarter + index], back);
    }
}

SHARED void sweep_thirds(struct point *points, size_t third, bool back) {
    for (size_t index = 0; index < third; index++) {
        const struct root *roots = third_roots[third + index];
        struct point a = points[index], b = points[third + index], c = points[2 * third + index];
        if (back) {
            b = turn(b, roots[0], true);
            c = turn(c, roots[1], true);
        }
        struct point sum = add(b, c), middle = subtract(a, scaled(sum, (REAL)0.5));
        struct point side = scaled(quarter_turn(subtract(b, c), back), (REAL)(sqrt(3) / 2));
        b = add(middle, side);
        c = subtract(middle, side);
        points[index] = add(a, sum);
        points[third + index] = back ? b : turn(b, roots[0], false);
        points[2 * third + index] = back ? c : turn(c, roots[1], false);
    }
}

// Longer runs than this do not fit the first cache, so their parts are finished one by one.
enum { CACHED_POINTS = (16 << 10) / sizeof(struct point) };

// NOLINTBEGIN(misc-no-recursion): at most three deep.
static void forward(struct point *points, size_t count) {
    size_t parts = count % 3 == 0 ? 3 : count > CACHED_POINTS ? 4 : 0;
    if (parts == 3)
        sweep_thirds(points, count / 3, false);
    for (size_t length = count; parts != 3 && length > (parts ? count / 4 : 2); length /= 4)
        sweep(points, count, length, false);
    for (size_t part = 0; part < parts; part++)
        forward(points + part * (count / parts), count / parts);
}

static void inverse(struct point *points, size_t count) {
    size_t parts = count % 3 == 0 ? 3 : count > CACHED_POINTS ? 4 : 0;
    for (size_t part = 0; part < parts; part++)
        inverse(points + part * (count / parts), count / parts);
    size_t shortest = parts ? count : __builtin_ctzll(count) % 2 ? 8 : 4;
    for (size_t length = shortest; parts != 3 && length <= count; length *= 4)
        sweep(points, count, length, true);
    if (parts == 3)
        sweep_thirds(points, count / 3, true);
}
// NOLINTEND(misc-no-recursion)

SHARED void transpose_points(const struct point *from, struct point *to) {
#pragma GCC unroll 1
    for (size_t half = 0; half < 2; half++) {
        f32_vector rows[REAL_LANES];
#pragma GCC unroll 16
        for (size_t row = 0; row < REAL_LANES; row++)
            rows[row] = (f32_vector)((const real_vector *)from)[2 * row + half];
        transpose(rows, sizeof(REAL));
#pragma GCC unroll 16
        for (size_t row = 0; row < REAL_LANES; row++)
            ((real_vector *)to)[2 * row + half] = (real_vector)rows[row];
    }
}

// Transforms the columns from `x` on, and puts them in their bands.
static void start_column(struct fft_size size, struct point *column, size_t x,
                         struct point *bands) {
    forward(column, size.height);
    for (size_t y = 0; y < size.height; y += REAL_LANES)
        transpose_points(column + y, bands + y / REAL_LANES * size.width + x);
}

static void clear_column(struct fft_size size, struct point *bands, size_t x) {
    for (size_t y = 0; y < size.height; y += REAL_LANES)
        memset(bands + y / REAL_LANES * size.width + x, 0, REAL_LANES * sizeof *bands);
}

static void transform_rows(struct fft_size size, struct point *bands) {
    for (size_t y = 0; y < size.height; y += REAL_LANES)
        forward(bands + y / REAL_LANES * size.width, size.width);
}

static void finish_column(struct fft_size size, const struct point *bands, size_t x,
                          struct point *column) {
    for (size_t y = 0; y < size.height; y += REAL_LANES)
        transpose_points(bands + y / REAL_LANES * size.width + x, column + y);
    inverse(column, size.height);
}
