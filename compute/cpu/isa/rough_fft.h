// Two-dimensional correlation by Fourier transform in floats, with a bound on its error. As in
// fft.h, the rows of a grid from `split` on are the imaginary part.
#ifndef PIXGAUGE_CPU_ROUGH_FFT_H
#define PIXGAUGE_CPU_ROUGH_FFT_H

#include "compute/cpu/isa/fft.h"

#define rough_transform FOR_ISA(rough_transform)
#define rough_correlate FOR_ISA(rough_correlate)

// Rows have room for a vector past the width.
struct float_grid {
    float *values;
    size_t pitch, width, height;
};

struct spectrum {
    double norm;     // Of what was transformed.
    bool lacks_rows; // Its first use finishes the transform, while each row is in cache.
    _Alignas(64) float values[];
};

SHARED size_t spectrum_bytes(struct fft_size size) {
    return sizeof(struct spectrum) + 2 * sizeof(float) * size.width * size.height;
}

// Leaves zeros past the width. A spectrum that several threads will read must be made `whole`.
void rough_transform(struct fft_size size, struct float_grid grid, size_t split, bool whole,
                     struct spectrum *spectrum);

struct rough_term {
    struct spectrum *samples;
    const struct spectrum *kernel;
};

// Writes the sum of the terms' correlations, and returns what no result is off by. The scratch
// memory may be the first term's samples.
double rough_correlate(struct fft_size size, const struct rough_term *terms, size_t count,
                       size_t split, struct float_grid results, struct spectrum *scratch);

#endif
