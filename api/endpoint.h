// The operation table: each row declares an operation's name, parameters and result once.
#ifndef PIXGAUGE_API_ENDPOINT_H
#define PIXGAUGE_API_ENDPOINT_H

#include "api/parameter.h"
#include "api/request.h"

// What became of the parts of a reply that can fail by themselves.
struct tally {
    size_t succeeded, failed;
    struct error first_failure;
};

void tally_failure(struct tally *tally, const struct error *error);

// One step's result for one image, on its way into the reply.
struct answer {
    const void *options, *result;
    const struct item *item;
    struct writer *writer;
    struct tally *tally; // Counts one success for the step, unless `write` corrects that.
};

struct endpoint {
    const char *name;
    const struct operation *operation; // NULL for analyze, which runs others.
    const struct parameter *parameters;
    const void *defaults; // The options before any parameter is read; NULL for zeros.
    size_t options_size;
    unsigned roles; // A bit for each role that it takes besides images and masks.
    bool stores;    // It stores its images and measures nothing. Its parameters are the request's.
    bool unmasked;  // It has no use for mask, alpha and nodata.

    // Checks what no single parameter can, and points the options to parts. May be NULL.
    bool (*bind)(struct request *request, void *options);
    // Roughly what each sample of the image costs, in 8-bit multiply-adds, once the other parts are
    // decoded. It keeps long work out of the way of short. NULL for a pass or two over the samples.
    double (*effort)(const void *options, const struct image *image);
    // The most numbers that it lists for one channel. NULL unless that can be many
    // thousands. The region is empty while it is not known.
    size_t (*most_numbers)(const void *options, struct rectangle region);
    // Fills the array that is the operation's member of a result.
    void (*write)(const struct answer *answer, struct json list);
    // Makes the whole reply instead, where `bind` has set the request's `renders`.
    struct text (*render)(const struct answer *answer, const char **content_type);
};

// Ends with NULL.
extern const struct endpoint *const endpoints[];

// POST /v1/images, which is no operation. Its index is the one after theirs.
extern const struct endpoint storing_endpoint;
enum { DEFAULT_TTL = 3600, LONGEST_TTL = 365 * 86400 };

// Or NULL.
const struct endpoint *endpoint_named(const char *name);

size_t endpoint_index(const struct endpoint *endpoint);

// For a message: the names, with commas between them.
struct endpoint_names {
    char text[16 * MAX_STEPS];
} endpoint_names(bool with_analyze);

// The parameters that all operations share. Their offsets are into `struct request`.
extern const struct parameter decoding_parameters[], selecting_parameters[], masking_parameters[];

#endif
