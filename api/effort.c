#include "api/effort.h"

#include "api/endpoint.h"

// A pass over one byte takes about as long as this many multiply-adds, on either kind of backend.
enum { PASS_EFFORT = 1024 };
// What a listed number takes, from the result to the printed reply.
enum { NUMBER_EFFORT = 500000, LISTED_NUMBER_BYTES = 16 };

static size_t most_numbers(const struct request *request, struct rectangle region) {
    size_t count = 0;
    for (size_t step = 0; step < request->query.step_count; step++) {
        if (request->steps[step]->most_numbers)
            count += request->steps[step]->most_numbers(request->query.steps[step].options, region);
    }
    return count;
}

double effort_for(const struct request *request, const struct image *image) {
    double per_sample = PASS_EFFORT * sample_traits[image->type].size;
    for (size_t step = 0; step < request->query.step_count; step++) {
        if (request->steps[step]->effort)
            per_sample += request->steps[step]->effort(request->query.steps[step].options, image);
    }
    struct rectangle region = request->query.selection.roi;
    if (!region.width)
        region = (struct rectangle){0, 0, image->width, image->height};
    return image->channels * (per_sample * region.width * region.height +
                              NUMBER_EFFORT * (double)most_numbers(request, region));
}

size_t most_result_bytes(const struct request *request) {
    return LISTED_NUMBER_BYTES * most_numbers(request, request->query.selection.roi);
}
