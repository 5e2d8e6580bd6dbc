// The sums ΣI, ΣI² and ΣIT of one channel over a tile of positions.
#ifndef PIXGAUGE_CPU_CORRELATE_H
#define PIXGAUGE_CPU_CORRELATE_H

#include "compute/cpu/isa/fft.h"
#include "compute/cpu/scorers.h"

#define correlate_plan FOR_ISA(correlate_plan)
#define correlate_prepare FOR_ISA(correlate_prepare)
#define correlate_spectrum FOR_ISA(correlate_spectrum)
#define finish_scores FOR_ISA(finish_scores)
#define correlate_section FOR_ISA(correlate_section)

enum { SUM_SAMPLES, SUM_SQUARES, SUM_PRODUCTS, SUM_KINDS };

// Rows of a tile's sums have this pitch.
SHARED size_t tile_pitch(const struct search_plan *plan) {
    return round_up(plan->tile_width, 32) + 8;
}

// Chooses the route, and sets the plan's sizes. The scratch memory that it
// asks for is that of correlate_prepare and correlate_section.
void correlate_plan(struct search_plan *plan);

void correlate_prepare(const struct search_plan *plan, size_t part, uint8_t *scratch)
    __attribute__((nonnull));

// The prepared spectrum of a channel, or after those of the mask, of a template of one section.
const void *correlate_spectrum(const struct search_plan *plan, uint32_t channel);

// Adds one section of the template's share to the sums of the samples less `pivot`. For 8- and
// 16-bit samples that share is an exact integer below 2^51.
void correlate_section(const struct search_plan *plan, struct rectangle tile, uint32_t channel,
                       uint32_t section, double pivot, double *const sums[SUM_KINDS],
                       uint8_t *scratch) __attribute__((nonnull));

// finish_score for a row of positions.
void finish_scores(const struct pattern *pattern, const double *values, const double *energies,
                   size_t count, double *scores);

#endif
