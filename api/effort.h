// Rough estimates of a resolved request's work, which keep long work out of the way of short.
#ifndef PIXGAUGE_API_EFFORT_H
#define PIXGAUGE_API_EFFORT_H

#include "api/request.h"

// For one image, in 8-bit multiply-adds. The request's other parts are decoded.
double effort_for(const struct request *request, const struct image *image);

// What the results for one channel may take, as far as that is known without the image.
size_t most_result_bytes(const struct request *request);

#endif
