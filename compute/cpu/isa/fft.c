// A correlation is three sweeps: down the columns; along the rows, where it multiplies and turns
// back while the row is in cache; and up the columns that are wanted.
#define REAL double
#include "compute/cpu/isa/butterflies.h"

// The grid has the size, and the values too unless there are `integers`.
SHARED f64_vector load_samples(struct grid grid, const int32_t *integers, size_t x, size_t y,
                               u64_vector inside) {
    if (integers)
        return load_integers_as_doubles(integers + y * grid.pitch + x);
    return (f64_vector)((u64_vector)load_doubles(grid.values + y * grid.pitch + x) & inside);
}

// `split` is where the imaginary part starts.
SHARED void transform_columns_of(struct fft_size size, struct grid grid, const int32_t *integers,
                                 size_t split, struct point *bands) {
    find_roots_once();
    struct point column[FFT_LARGEST];
    size_t real_rows = LESSER(grid.height, size.height);
    size_t imaginary_rows = LESSER(grid.height - LESSER(split, grid.height), size.height);
    for (size_t x = 0; x < size.width; x += F64_LANES) {
        if (x >= grid.width) {
            clear_column(size, bands, x);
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
        start_column(size, column, x, bands);
    }
}

static void transform_columns(struct fft_size size, struct grid grid, size_t split,
                              struct point *bands) {
    transform_columns_of(size, grid, NULL, split, bands);
}

void fft_spectrum(struct fft_size size, struct grid kernel, void *spectrum) {
    struct point *bands = spectrum;
    transform_columns(size, kernel, kernel.height, bands);
    transform_rows(size, bands);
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
                struct point term = times_conjugate(bands[at], kernel[at]);
                total[at] = product.is_first ? term : add(term, total[at]);
            }
            if (product.is_last)
                inverse(total + start, size.width);
        }
    }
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
