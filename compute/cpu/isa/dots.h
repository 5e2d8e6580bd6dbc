// The sums of correlate.h for 8-bit samples, as integer dot products along the template's rows.
// That needs little setting up, so it is the fastest way for a few positions.
#ifndef PIXGAUGE_CPU_DOTS_H
#define PIXGAUGE_CPU_DOTS_H

#include "compute/cpu/isa/correlate.h"

#define dots_scratch_bytes FOR_ISA(dots_scratch_bytes)
#define dots_sum FOR_ISA(dots_sum)

enum { DOT_LANES = VECTOR_BYTES / sizeof(int16_t) };

size_t dots_scratch_bytes(const struct search_plan *plan);

// The template must be one section.
void dots_sum(const struct search_plan *plan, struct rectangle tile, uint32_t channel,
              double *const sums[SUM_KINDS], uint8_t *scratch) __attribute__((nonnull));

#endif
