#ifndef PIXGAUGE_TESTS_CHECK_MATCH_H
#define PIXGAUGE_TESTS_CHECK_MATCH_H

#include "tests/unit/harness/trial.h"
#include "tests/unit/reference/match.h"

// Options for `count` templates, whose images and masks the caller sets through `templates`.
struct match_options *new_match_options(enum method_name method, uint32_t count,
                                        struct match_template **templates);

// Makes match the trial's one step, works out its answer, and sets the trial to check for it.
void expect_true_match(struct trial *trial, enum method_name method, struct match_options *options);

// Measures such trials with their maps, then without, and then with the maps of some.
void match_trials_run(struct trial *trials, size_t count);

#endif
