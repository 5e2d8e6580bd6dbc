#ifndef PIXGAUGE_TESTS_CHECK_REDUCTIONS_H
#define PIXGAUGE_TESTS_CHECK_REDUCTIONS_H

#include "tests/unit/harness/trial.h"

// Works out the answer to each step of the trial's query, and sets the trial to check for it.
void expect_true_reductions(struct trial *trial);

#endif
