// Errors are values: a stable code, and a sentence that tells the caller what to do.
#ifndef PIXGAUGE_ERROR_H
#define PIXGAUGE_ERROR_H

#include <stdbool.h>

// X(constant, the code callers see, HTTP status, title)
#define ERROR_TABLE(X)                                                                             \
    X(MALFORMED_REQUEST, "malformed_request", 400, "Malformed request")                            \
    X(UNKNOWN_PARAMETER, "unknown_parameter", 400, "Unknown parameter")                            \
    X(INVALID_PARAMETER, "invalid_parameter", 400, "Invalid parameter")                            \
    X(MISSING_IMAGE, "missing_image", 400, "Missing image")                                        \
    X(UNAUTHORIZED, "unauthorized", 401, "Unauthorized")                                           \
    X(NOT_FOUND, "not_found", 404, "Not found")                                                    \
    X(METHOD_NOT_ALLOWED, "method_not_allowed", 405, "Method not allowed")                         \
    X(TOO_LARGE, "too_large", 413, "Too large")                                                    \
    X(UNSUPPORTED_FORMAT, "unsupported_format", 415, "Unsupported format")                         \
    X(CORRUPT_IMAGE, "corrupt_image", 422, "Corrupt image")                                        \
    X(ROI_OUTSIDE_IMAGE, "roi_outside_image", 422, "Rectangle outside the image")                  \
    X(INCOMPATIBLE_IMAGES, "incompatible_images", 422, "Incompatible images")                      \
    X(TEMPLATE_TOO_LARGE, "template_too_large", 422, "Template too large")                         \
    X(FLAT_TEMPLATE, "flat_template", 422, "Flat template")                                        \
    X(NON_FINITE_SAMPLES, "non_finite_samples", 422, "Non-finite samples")                         \
    X(BACKEND_FAILURE, "backend_failure", 500, "Backend failure")                                  \
    X(OVERLOADED, "overloaded", 503, "Overloaded")                                                 \
    X(STORE_UNAVAILABLE, "store_unavailable", 503, "Store unavailable")                            \
    X(DEADLINE_EXCEEDED, "deadline_exceeded", 504, "Deadline exceeded")                            \
    X(STORE_FULL, "store_full", 507, "Store full")

#define ERROR_CONSTANT(constant, code, status, title) ERROR_##constant,
enum error_code { ERROR_NONE, ERROR_TABLE(ERROR_CONSTANT) };

// Zeroed, it means success. `detail` may quote the caller's bytes, so it need not be valid UTF-8.
struct error {
    enum error_code code;
    char detail[380];
};

// Fills `error`, unless it already holds an earlier one: the first cause is the one to report.
void error_set(struct error *error, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// error_set as an expression that is false, for `return FAIL(error, code, format, ...)`.
#define FAIL(...) (error_set(__VA_ARGS__), false)

static inline bool fail_no_memory(struct error *error) {
    return FAIL(error, ERROR_OVERLOADED, "The server is out of memory. Try again shortly.");
}

// For work that was stopped. No client sees it, as the request has had its answer.
static inline bool fail_called_off(struct error *error) {
    return FAIL(error, ERROR_DEADLINE_EXCEEDED, "The work was called off.");
}

#endif
