// Two-dimensional correlation by Fourier transform in doubles.
#ifndef PIXGAUGE_CPU_FFT_H
#define PIXGAUGE_CPU_FFT_H

#include <math.h>

#include "compute/cpu/isa/simd.h"

#define fft_spectrum FOR_ISA(fft_spectrum)
#define fft_correlate FOR_ISA(fft_correlate)
#define fft_multiply FOR_ISA(fft_multiply)
#define fft_take_integers FOR_ISA(fft_take_integers)

enum { FFT_SMALLEST = 16, FFT_LARGEST = 1024 };

// Sides are powers of two, or from 48 on three times one.
SHARED uint32_t fft_next_side(uint32_t side) {
    return side % 3 == 0 ? side / 3 * 4 : side == FFT_SMALLEST ? 2 * side : side / 2 * 3;
}

// A result is off by less than a half while the norms of samples and kernel multiply to less than
// 2^FFT_EXACT_BITS (Percival's bound for 2^20 points).
enum { FFT_EXACT_BITS = 44 };

// A rectangle of doubles. The pitch is a multiple of 8 and rows can be used up to it.
struct grid {
    double *values;
    size_t pitch, width, height;
};

// Rows have zeros from the width up to a multiple of 8.
struct integer_grid {
    int32_t *values;
    size_t pitch, width, height;
};

struct fft_size {
    size_t width, height;
};

// Of a spectrum, and of the scratch memory that fft_correlate takes.
SHARED size_t fft_bytes(struct fft_size size) {
    return 2 * sizeof(double) * size.width * size.height;
}

// How much slower a tile is for outgrowing the second cache, by the bytes of the spectra that it
// works on at once. Fitted with bench/cpu to a Xeon and an EPYC, whose last cache is much faster.
SHARED double fft_slowdown(size_t bytes) {
    return 1 + 0.3 * fmax(0, log2((double)bytes) - 19.5);
}

void fft_spectrum(struct fft_size size, struct grid kernel, void *spectrum);

// Adds to `sums` the correlation of `samples` with a kernel. One complex transform does two real
// ones, so the rows from `split` on are a second half: `sums` may have up to 2 * split rows, and
// each half's samples must fit the size. Results are rounded to multiples of `unit` unless it is 0.
void fft_correlate(struct fft_size size, struct grid samples, size_t split, const void *spectrum,
                   double unit, struct grid sums, void *scratch);

// A sum of correlations, as a spectrum.
struct fft_product {
    const void *spectrum; // Of this term's kernel.
    void *total;
    bool is_first, is_last;
};

// Correlation in two steps. This one adds a term with the same samples to each of the products.
// The scratch memory may be the total of the last of them, if that is its first term.
void fft_multiply(struct fft_size size, struct integer_grid samples, size_t split,
                  const struct fft_product *products, size_t count, void *scratch);

// The results are modulo 2^32, in rows that can be used up to a multiple of 8.
void fft_take_integers(struct fft_size size, const void *total, size_t split, struct fft_size count,
                       uint32_t *results, size_t pitch);

#endif
