// From estimates of a tile's terms to the positions that may be peaks.
#ifndef PIXGAUGE_CPU_BOUNDS_H
#define PIXGAUGE_CPU_BOUNDS_H

#include "compute/cpu/isa/rough_fft.h"
#include "compute/cpu/scorers.h"

#define shortlist_peaks FOR_ISA(shortlist_peaks)

// The terms of `struct window_moments` over all channels, but not multiplied by n.
struct estimates {
    struct float_grid crosses;                 // Each lacks `offset`, and is within `cross_error`.
    const float *low_energies, *high_energies; // With that pitch, and each within `energy_error`.
    double offset, cross_error, energy_error;
};

// `part` is where the grids lie among the search's positions.
void shortlist_peaks(const struct pattern *pattern, const struct estimates *estimates,
                     struct rectangle part, struct shortlist *list);

#endif
