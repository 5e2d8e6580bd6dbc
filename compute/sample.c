#include "compute/sample.h"

#define SAMPLE_ROW(constant, name, c_type, is_real, lowest, highest)                               \
    {#name, sizeof(c_type), is_real, lowest, highest},

const struct sample_traits sample_traits[SAMPLE_TYPE_COUNT] = {SAMPLE_TABLE(SAMPLE_ROW)};
