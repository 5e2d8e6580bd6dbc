// The daemon's settings. Each is a row of one table, which gives its flag, its environment variable
// and its line of help.
#ifndef PIXGAUGE_SERVER_SETTINGS_H
#define PIXGAUGE_SERVER_SETTINGS_H

#include <netdb.h>
#include <stdio.h>

#include "compute/base/common.h"
#include "compute/base/error.h"

enum backend_choice { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU };

struct address {
    struct sockaddr_storage socket;
    char host[NI_MAXHOST];
    bool is_loopback;
};

struct settings {
    struct address listen;
    enum backend_choice backend;
    const char *api_key; // Or NULL.
    bool no_auth;
    uint64_t max_body, max_pixels, max_requests, memory, threads;
    const char *cpu_isa; // Or NULL.
    bool help, version;
};

// A flag overrides its environment variable.
bool settings_read(struct settings *settings, int argc, char **argv, struct error *error);

void settings_print_help(FILE *stream);

#endif
