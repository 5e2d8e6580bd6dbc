// The daemon's settings. Each is a row of one table, which gives its flag, its environment variable
// and its line of help.
#ifndef PIXGAUGE_SERVER_SETTINGS_H
#define PIXGAUGE_SERVER_SETTINGS_H

#include <stdio.h>

#include "compute/base/common.h"
#include "compute/base/error.h"
#include "server/addresses.h"

enum { MAX_DEVICES = 16 };

enum backend_choice { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU };
enum log_format { LOG_TEXT, LOG_JSON, LOG_OFF };

struct device_list {
    unsigned indexes[MAX_DEVICES];
    unsigned count; // 0 for all that are visible.
};

// Text that was not given is NULL. Times are in seconds.
struct settings {
    struct address listen;
    enum backend_choice backend;
    struct device_list devices;
    const char *api_key, *api_key_file, *cors_origin;
    bool no_auth;
    uint64_t max_body, max_pixels, max_requests, memory, device_memory, threads;
    double timeout, max_wait, drain_delay, hang_timeout;
    struct store_address store;
    double job_timeout, job_ttl;
    uint64_t max_jobs;
    enum log_format log;
    const char *cpu_isa;
    bool help, version;
    bool probes; // The command is `health`.
};

// A flag overrides its environment variable.
bool settings_read(struct settings *settings, int argc, char **argv, struct error *error);

void settings_print_help(FILE *stream);

#endif
