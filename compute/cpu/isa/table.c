// Compiled once for each ISA.
#include "compute/cpu/isa/simd.h"
#include "compute/cpu/scorers.h"

#define DECLARE_TYPED(constant, ...) extern const struct typed_kernels FOR_ISA(typed_##constant);
#define LIST_TYPED(constant, ...) &FOR_ISA(typed_##constant),

SAMPLE_TABLE(DECLARE_TYPED)
extern const struct scorer FOR_ISA(products), FOR_ISA(packed), FOR_ISA(absolute);
extern const struct screener FOR_ISA(screener);

const struct cpu_kernels FOR_ISA(kernels) = {
    .typed = {SAMPLE_TABLE(LIST_TYPED)},
    .products = &FOR_ISA(products),
    .packed = &FOR_ISA(packed),
    .absolute = &FOR_ISA(absolute),
    .screener = &FOR_ISA(screener),
};
