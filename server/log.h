// The daemon's log, on standard error. Any thread may write to it, and none waits for it: a thread
// of its own passes the lines on. If nobody reads them, request lines are dropped and counted.
#ifndef PIXGAUGE_SERVER_LOG_H
#define PIXGAUGE_SERVER_LOG_H

#include "server/settings.h"
#include "server/summary.h"

struct log;

// Or NULL.
struct log *log_open(enum log_format format);

// Writes what is left, unless the reader stalls. Nothing may be logged afterwards.
void log_close(struct log *log);

// Waits a short while for the lines so far to be written, and says whether they were.
bool log_flush(struct log *log);

void log_message(struct log *log, const char *format, ...) __attribute__((format(printf, 2, 3)));
void log_request(struct log *log, const struct summary *summary);

uint64_t log_dropped_lines(struct log *log);

#endif
