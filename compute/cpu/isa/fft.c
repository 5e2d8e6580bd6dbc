// Each vector lane is a transform of its own, so butterflies need no shuffles. The forward
// transform leaves its outputs in digit-reversed order and the inverse takes them so, as a product
// of spectra does not care. A correlation is three sweeps: down the columns; along the rows, where
// it multiplies and turns back while the row is in cache; and up the columns that are wanted.
#include "compute/cpu/isa/fft.h"

#include <math.h>
#include <pthread.h>

struct point {
    f64_vector real, imaginary;
};

// exp(-2πi·k / FFT_LARGEST)
static struct root { double real, imaginary; } roots[FFT_LARGEST];
static pthread_once_t roots_once = PTHREAD_ONCE_INIT;

static void find_roots(void) {
    for (int index = 0; index < FFT_LARGEST; index++) {
        long double angle = -2 * acosl(-1) * index / FFT_LARGEST;
        roots[index] = (struct root){(double)cosl(angle), (double)sinl(angle)};
    }
}

SHARED struct point add(struct point a, struct point b) {
    return (struct point){a.real + b.real, a.imaginary + b.imaginary};
}

SHARED struct point subtract(struct point a, struct point b) {
    return (struct point){a.real - b.real, a.imaginary - b.imaginary};
}

SHARED struct point times_i(struct point a) {
    return (struct point){-a.imaginary, a.real};
}

SHARED struct point turn(struct point a, struct root root, bool back) {
    double sine = back ? -root.imaginary : root.imaginary;
    return (struct point){a.real * root.real - a.imaginary * sine,
                          a.imaginary * root.real + a.real * sine};
}

// One butterfly on the points `quarter` apart. `root` is 0 where there is nothing to turn.
SHARED void butterfly(struct point *points, size_t quarter, size_t root, bool back) {
    struct point a = points[0], b = points[quarter], c = points[2 * quarter],
                 d = points[3 * quarter];
    if (back && root) {
        b = turn(b, roots[root], true);
        c = turn(c, roots[2 * root], true);
        d = turn(d, roots[3 * root], true);
    }
    struct point even_sum = add(a, c), even_gap = subtract(a, c);
    struct point odd_sum = add(b, d), odd_gap = times_i(subtract(b, d));
    a = add(even_sum, odd_sum);
    b = back ? add(even_gap, odd_gap) : subtract(even_gap, odd_gap);
    c = subtract(even_sum, odd_sum);
    d = back ? subtract(even_gap, odd_gap) : add(even_gap, odd_gap);
    if (!back && root) {
        b = turn(b, roots[root], false);
        c = turn(c, roots[2 * root], false);
        d = turn(d, roots[3 * root], false);
    }
    points[0] = a;
    points[quarter] = b;
    points[2 * quarter] = c;
    points[3 * quarter] = d;
}

// The step for every run of `length` points among `count`.
SHARED void sweep(struct point *points, size_t count, size_t length, bool back) {
    size_t quarter = length / 4, stride = FFT_LARGEST >> __builtin_ctzll(length);
    for (struct point *run = points; run < points + count; run += length) {
        if (length == 2) {
            struct point a = run[0], b = run[1];
            run[0] = add(a, b);
            run[1] = subtract(a, b);
            continue;
        }
        butterfly(run, quarter, 0, back);
        for (size_t index = 1; index < quarter; index++)
            butterfly(run + index, quarter, index * stride, back);
    }
}

// Longer runs than this do not fit the first cache, so their quarters are finished one by one.
enum { CACHED_POINTS = (16 << 10) / sizeof(struct point) };

static void forward(struct point *points, size_t count) {
    size_t part = count;
    for (; part > CACHED_POINTS; part /= 4)
        sweep(points, count, part, false);
    for (struct point *run = points; run < points + count; run += part) {
        for (size_t length = part; length > 1; length /= 4)
            sweep(run, part, length, false);
    }
}

static void inverse(struct point *points, size_t count) {
    size_t part = count;
    while (part > CACHED_POINTS)
        part /= 4;
    for (struct point *run = points; run < points + count; run += part) {
        for (size_t length = __builtin_ctzll(part) % 2 ? 2 : 4; length <= part; length *= 4)
            sweep(run, part, length, true);
    }
    for (size_t length = 4 * part; length <= count; length *= 4)
        sweep(points, count, length, true);
}

SHARED void transpose_points(const struct point *from, struct point *to) {
    f64_vector real[F64_LANES], imaginary[F64_LANES];
#pragma GCC unroll 8
    for (size_t row = 0; row < F64_LANES; row++) {
        real[row] = from[row].real;
        imaginary[row] = from[row].imaginary;
    }
    transpose(real);
    transpose(imaginary);
#pragma GCC unroll 8
    for (size_t row = 0; row < F64_LANES; row++)
        to[row] = (struct point){real[row], imaginary[row]};
}

// The grid has the size, and the values too unless there are `integers`.
SHARED f64_vector load_samples(struct grid grid, const int32_t *integers, size_t x, size_t y,
                               u64_vector inside) {
    if (integers)
        return load_integers_as_doubles(integers + y * grid.pitch + x);
    return (f64_vector)((u64_vector)load_doubles(grid.values + y * grid.pitch + x) & inside);
}

// Leaves bands of F64_LANES rows, each an array over x. `split` is where the imaginary part starts.
SHARED void transform_columns_of(struct fft_size size, struct grid grid, const int32_t *integers,
                                 size_t split, struct point *bands) {
    struct point column[FFT_LARGEST];
    size_t real_rows = LESSER(grid.height, size.height);
    size_t imaginary_rows = LESSER(grid.height - LESSER(split, grid.height), size.height);
    for (size_t x = 0; x < size.width; x += F64_LANES) {
        if (x >= grid.width) {
            for (size_t y = 0; y < size.height; y += F64_LANES)
                memset(bands + y / F64_LANES * size.width + x, 0, F64_LANES * sizeof *bands);
            continue;
        }
        u64_vector inside;
        f64_vector zero = {0};
        for (size_t lane = 0; lane < F64_LANES; lane++)
            inside[lane] = x + lane < grid.width ? UINT64_MAX : 0;
        for (size_t y = 0; y < size.height; y++)
            column[y] = (struct point){
                y < real_rows ? load_samples(grid, integers, x, y, inside) : zero,
                y < imaginary_rows ? load_samples(grid, integers, x, split + y, inside) : zero};
        forward(column, size.height);
        for (size_t y = 0; y < size.height; y += F64_LANES)
            transpose_points(column + y, bands + y / F64_LANES * size.width + x);
    }
}

static void transform_columns(struct fft_size size, struct grid grid, size_t split,
                              struct point *bands) {
    transform_columns_of(size, grid, NULL, split, bands);
}

void fft_spectrum(struct fft_size size, struct grid kernel, void *spectrum) {
    pthread_once(&roots_once, find_roots);
    struct point *bands = spectrum;
    transform_columns(size, kernel, kernel.height, bands);
    for (size_t y = 0; y < size.height; y += F64_LANES)
        forward(bands + y / F64_LANES * size.width, size.width);
}

SHARED void add_rounded(double *sums, f64_vector values, double scale, double rounder) {
    store_doubles(sums, load_doubles(sums) + ((values * scale + rounder) - rounder));
}

static void multiply_rows(struct fft_size size, struct point *bands,
                          const struct fft_product *products, size_t count) {
    for (size_t start = 0; start < size.height / F64_LANES * size.width; start += size.width) {
        forward(bands + start, size.width);
        for (size_t index = 0; index < count; index++) {
            struct fft_product product = products[index];
            const struct point *kernel = product.spectrum;
            struct point *total = product.total;
            for (size_t at = start; at < start + size.width; at++) {
                struct point a = bands[at], b = kernel[at];
                struct point term = {a.real * b.real + a.imaginary * b.imaginary,
                                     a.imaginary * b.real - a.real * b.imaginary};
                total[at] = product.is_first ? term : add(term, total[at]);
            }
            if (product.is_last)
                inverse(total + start, size.width);
        }
    }
}

static void finish_column(struct fft_size size, const struct point *bands, size_t x,
                          struct point *column) {
    for (size_t y = 0; y < size.height; y += F64_LANES)
        transpose_points(bands + y / F64_LANES * size.width + x, column + y);
    inverse(column, size.height);
}

void fft_correlate(struct fft_size size, struct grid samples, size_t split, const void *spectrum,
                   double unit, struct grid sums, void *scratch) {
    transform_columns(size, samples, split, scratch);
    multiply_rows(size, scratch, &(struct fft_product){spectrum, scratch, true, true}, 1);
    struct point column[FFT_LARGEST];
    double scale = 1 / (double)(size.width * size.height), rounder = unit * 0x1.8p52;
    for (size_t x = 0; x < sums.width; x += F64_LANES) {
        finish_column(size, scratch, x, column);
        for (size_t y = 0; y < LESSER(split, sums.height); y++) {
            add_rounded(sums.values + y * sums.pitch + x, column[y].real, scale, rounder);
            if (split + y < sums.height)
                add_rounded(sums.values + (split + y) * sums.pitch + x, column[y].imaginary, scale,
                            rounder);
        }
    }
}

void fft_multiply(struct fft_size size, struct integer_grid samples, size_t split,
                  const struct fft_product *products, size_t count, void *scratch) {
    if (!samples.values)
        __builtin_unreachable();
    transform_columns_of(size, (struct grid){NULL, samples.pitch, samples.width, samples.height},
                         samples.values, split, scratch);
    multiply_rows(size, scratch, products, count);
}

// Adding 1.5 * 2^52 rounds, and leaves the integer in the low bits.
SHARED void store_integers(uint32_t *results, f64_vector values, double scale) {
    typedef uint32_t halves __attribute__((vector_size(VECTOR_BYTES / 2)));
    halves integers = __builtin_convertvector((u64_vector)(values * scale + 0x1.8p52), halves);
    memcpy(results, &integers, sizeof integers);
}

void fft_take_integers(struct fft_size size, const void *total, size_t split, struct fft_size count,
                       uint32_t *results, size_t pitch) {
    struct point column[FFT_LARGEST];
    double scale = 1 / (double)(size.width * size.height);
    for (size_t x = 0; x < count.width; x += F64_LANES) {
        finish_column(size, total, x, column);
        for (size_t y = 0; y < split; y++) {
            store_integers(results + y * pitch + x, column[y].real, scale);
            if (split + y < count.height)
                store_integers(results + (split + y) * pitch + x, column[y].imaginary, scale);
        }
    }
}
