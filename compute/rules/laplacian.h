// The 4-neighbour Laplacian. It is taken where a sample and its four neighbours all count.
#ifndef PIXGAUGE_RULES_LAPLACIAN_H
#define PIXGAUGE_RULES_LAPLACIAN_H

// Differences come first, so that a large offset costs reals no precision.
#define LAPLACIAN(center, above, below, left, right)                                               \
    ((((above) - (center)) + ((below) - (center))) + (((left) - (center)) + ((right) - (center))))

#endif
