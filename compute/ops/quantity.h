// A sum that is exact for integer samples and rounded for real ones.
#ifndef PIXGAUGE_OPS_QUANTITY_H
#define PIXGAUGE_OPS_QUANTITY_H

#include "compute/base/common.h"

struct quantity {
    bool is_real;
    double real;
    int128 integer;
};

static inline struct quantity integer_quantity(int128 value) {
    return (struct quantity){.integer = value};
}

static inline struct quantity real_quantity(double value) {
    return (struct quantity){.is_real = true, .real = value};
}

#endif
