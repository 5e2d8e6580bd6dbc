// Compiled once for each TYPE and ISA.
#include "compute/cpu/typed/bins.h"
#include "compute/cpu/typed/changes.h"
#include "compute/cpu/typed/extremes.h"
#include "compute/cpu/typed/halve.h"
#include "compute/cpu/typed/ingest.h"
#include "compute/cpu/typed/laplacians.h"
#include "compute/cpu/typed/lines.h"
#include "compute/cpu/typed/moments.h"
#include "compute/cpu/typed/windows.h"

const struct typed_kernels FOR_ISA(JOIN(typed, TYPE)) = {
    .extract = extract,
    .exclude = exclude,
    .halve = halve,
    .to_doubles = to_doubles,
    .to_floats = sizeof(sample) <= 2 ? to_floats : NULL,
    .extremes = extremes,
    .locate = locate,
    .moments = moments,
    .bins = bins,
    .lines = lines,
    .changes = changes,
    .laplacians = laplacians,
    .widen_range = widen_range,
    .run_length = run_length,
    .add_direct_row = add_direct_row,
    .absolute_difference = absolute_difference,
};
