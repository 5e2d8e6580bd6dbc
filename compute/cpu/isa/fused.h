// The usual search, of 8-bit samples by FFT, with less work than products.c does. The channels'
// products are added as spectra and need one inverse transform. The windows' sums come from running
// sums in integers, or for a large mask from the same spectra. Every term is an exact integer, so
// the scores are the same.
#ifndef PIXGAUGE_CPU_FUSED_H
#define PIXGAUGE_CPU_FUSED_H

#include "compute/cpu/isa/correlate.h"

#define fused_suits FOR_ISA(fused_suits)
#define fused_correlates_mask FOR_ISA(fused_correlates_mask)
#define fused_scratch_bytes FOR_ISA(fused_scratch_bytes)
#define fused_score FOR_ISA(fused_score)

// For a template of one section.
bool fused_suits(const struct pattern *pattern);

bool fused_correlates_mask(const struct pattern *pattern);

size_t fused_scratch_bytes(const struct search_plan *plan);

// The plan's parts must be prepared.
void fused_score(const struct search_plan *plan, struct rectangle tile, uint8_t *scratch,
                 double *scores, size_t pitch) __attribute__((nonnull));

#endif
