// Files that are built into the program and served as they are.
#ifndef PIXGAUGE_SERVER_ASSETS_H
#define PIXGAUGE_SERVER_ASSETS_H

#include "api/reply.h"

bool asset_exists(const char *path);

// For a path that exists.
struct reply asset_reply(const char *path);

#endif
