#include "compute/cpu/isa/rough_fft.h"

#define REAL float
#include "compute/cpu/isa/butterflies.h"

void rough_transform(struct fft_size size, struct float_grid grid, size_t split, bool whole,
                     struct spectrum *spectrum) {
    find_roots_once();
    struct point column[FFT_LARGEST], *bands = (struct point *)spectrum->values;
    size_t real_rows = LESSER(grid.height, size.height);
    size_t imaginary_rows = LESSER(grid.height - LESSER(split, grid.height), size.height);
    for (size_t y = 0; y < grid.height; y++)
        store_floats(grid.values + y * grid.pitch + grid.width, (f32_vector){0});
    double squares = 0;
    for (size_t x = 0; x < size.width; x += F32_LANES) {
        if (x >= grid.width) {
            clear_column(size, bands, x);
            continue;
        }
        const float *top = grid.values + x;
        f32_vector zero = {0}, lanes = zero;
        for (size_t y = 0; y < size.height; y++) {
            f32_vector real = y < real_rows ? load_floats(top + y * grid.pitch) : zero;
            f32_vector imaginary =
                y < imaginary_rows ? load_floats(top + (split + y) * grid.pitch) : zero;
            column[y] = (struct point){real, imaginary};
            lanes += real * real + imaginary * imaginary;
        }
        for (size_t lane = 0; lane < F32_LANES; lane++)
            squares += lanes[lane];
        start_column(size, column, x, bands);
    }
    if (whole)
        transform_rows(size, bands);
    spectrum->lacks_rows = !whole;
    spectrum->norm = sqrt(squares);
}

// As a share of the norms' product (Percival's bound). Each of three transforms adds up to 2.7
// roundings for each doubling of its points. The rest is for the products, for inputs that were
// rounded, and for a few steps of arithmetic on the results.
static double error_share(struct fft_size size) {
    return (8.1 * log2((double)(size.width * size.height)) + 24) * 0x1p-24;
}

double rough_correlate(struct fft_size size, const struct rough_term *terms, size_t count,
                       size_t split, struct float_grid results, struct spectrum *scratch) {
    struct point column[FFT_LARGEST], *bands = (struct point *)scratch->values;
    for (size_t start = 0; start < size.height / F32_LANES * size.width; start += size.width) {
        struct point *total = bands + start;
        for (size_t index = 0; index < count; index++) {
            struct point *samples = (struct point *)terms[index].samples->values + start;
            const struct point *kernel = (const struct point *)terms[index].kernel->values + start;
            if (terms[index].samples->lacks_rows)
                forward(samples, size.width);
            for (size_t x = 0; x < size.width; x++) {
                struct point term = times_conjugate(samples[x], kernel[x]);
                total[x] = index ? add(term, total[x]) : term;
            }
        }
        inverse(total, size.width);
    }
    float scale = 1 / (float)(size.width * size.height);
    for (size_t x = 0; x < results.width; x += F32_LANES) {
        finish_column(size, bands, x, column);
        for (size_t y = 0; y < LESSER(split, results.height); y++)
            store_floats(results.values + y * results.pitch + x, column[y].real * scale);
        for (size_t y = split; y < results.height; y++)
            store_floats(results.values + y * results.pitch + x,
                         column[y - split].imaginary * scale);
    }
    double norms = 0;
    for (size_t index = 0; index < count; index++) {
        terms[index].samples->lacks_rows = false;
        norms += terms[index].samples->norm * terms[index].kernel->norm;
    }
    return error_share(size) * norms;
}
