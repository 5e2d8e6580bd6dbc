// Template matching as the API defines it, by brute force in long doubles.
#ifndef PIXGAUGE_TESTS_REFERENCE_MATCH_H
#define PIXGAUGE_TESTS_REFERENCE_MATCH_H

#include "compute/match/match.h"

enum method_name {
    ZNCC,
    NCC,
    CCOEFF,
    CCORR,
    SSD,
    SSD_NORMED,
    ZSSD,
    LSSD,
    SAD,
    ZSAD,
    LSAD,
    SHD,
    METHOD_COUNT,
};

struct true_score {
    long double score, difference;
    long double rounding; // How far a float64 brute force could be off.
    bool is_fixed;        // The API names this score: the window is a copy, or is flat.
};

struct true_match {
    enum error_code error;
    int64_t left, top; // Where in the image the first position puts the template.
    uint32_t width, height;
    struct true_score *map;
    size_t best;
};

// Takes the method from `method`, not from the options. The map lasts to the end of the round.
struct true_match true_match(const struct image *image, const struct selection *selection,
                             const struct match_options *options, enum method_name method,
                             const struct match_template *template);

#endif
