// What became of one request, for the log and the metrics.
#ifndef PIXGAUGE_SERVER_SUMMARY_H
#define PIXGAUGE_SERVER_SUMMARY_H

#include "compute/base/common.h"
#include "compute/base/error.h"

enum { MAX_REQUEST_ID = 200 };
enum { STATUS_CLIENT_LEFT = 499 }; // Logged and counted, and never sent.

// In seconds. With several images, the wait and the work are those of the slowest.
struct timing {
    double decode, queue, compute;
};

struct summary {
    char id[MAX_REQUEST_ID + 1], method[12], path[100]; // Printable ASCII, but for the last two.
    const char *peer;
    unsigned topic; // See route_topic.
    unsigned status;
    enum error_code code;
    uint64_t received, sent, images;
    double seconds, upload_seconds;
    bool is_timed; // Whether it became a call.
    struct timing timing;
};

#endif
