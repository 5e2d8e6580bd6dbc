#include "server/log.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/problem.h"
#include "api/times.h"
#include "compute/base/clock.h"

enum {
    BUFFER_BYTES = 2 << 20,
    MESSAGE_BYTES = 512,
    LINE_BYTES = 3 * MESSAGE_BYTES + 512,
    KEPT_FOR_MESSAGES = 8 * LINE_BYTES,
    GATHER_MICROSECONDS = 10000, // Under load, one write takes the lines of this long.
    FLUSH_SECONDS = 1,
};

struct log {
    enum log_format format;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t has_lines, is_written;
    bool is_idle, closing;
    uint64_t dropped;
    size_t size;
    char *filling, buffers[2][BUFFER_BYTES];
};

static void *pass_on(void *argument) {
    struct log *log = argument;
    pthread_mutex_lock(&log->lock);
    while (log->size || !log->closing) {
        if ((log->is_idle = !log->size)) {
            pthread_cond_broadcast(&log->is_written);
            pthread_cond_wait(&log->has_lines, &log->lock);
            continue;
        }
        const char *lines = log->filling;
        size_t size = log->size;
        log->filling = log->buffers[lines == log->buffers[0]];
        log->size = 0;
        pthread_mutex_unlock(&log->lock);
        for (ssize_t written; size && (written = write(STDERR_FILENO, lines, size)) > 0;) {
            lines += written;
            size -= (size_t)written;
        }
        usleep(GATHER_MICROSECONDS);
        pthread_mutex_lock(&log->lock);
    }
    pthread_mutex_unlock(&log->lock);
    return NULL;
}

struct log *log_open(enum log_format format) {
    struct log *log = calloc(1, sizeof *log);
    if (!log)
        return NULL;
    log->format = format;
    log->filling = log->buffers[0];
    pthread_mutex_init(&log->lock, NULL);
    pthread_cond_init(&log->has_lines, NULL);
    pthread_cond_init(&log->is_written, NULL);
    if (pthread_create(&log->thread, NULL, pass_on, log) != 0) {
        free(log);
        return NULL;
    }
    pthread_setname_np(log->thread, "log");
    return log;
}

bool log_flush(struct log *log) {
    struct timespec until = clock_moment(clock_seconds() + FLUSH_SECONDS);
    pthread_mutex_lock(&log->lock);
    while (!log->is_idle && pthread_cond_clockwait(&log->is_written, &log->lock, CLOCK_MONOTONIC,
                                                   &until) != ETIMEDOUT)
        continue;
    bool is_written = log->is_idle;
    pthread_mutex_unlock(&log->lock);
    return is_written;
}

void log_close(struct log *log) {
    if (!log_flush(log)) {
        pthread_detach(log->thread);
        return;
    }
    pthread_mutex_lock(&log->lock);
    log->closing = true;
    pthread_cond_signal(&log->has_lines);
    pthread_mutex_unlock(&log->lock);
    pthread_join(log->thread, NULL);
    free(log);
}

// A line is fields, each as name=value or as a member of a JSON object.
struct line {
    bool is_json;
    char *end, text[LINE_BYTES];
};

static void add_name(struct line *line, const char *name) {
    line->end = stpcpy(stpcpy(stpcpy(line->end, line->is_json ? ",\"" : " "), name),
                       line->is_json ? "\":" : "=");
}

// Bytes that are not printable ASCII are written as in a URL, so no text can forge a line or field.
static void add_text(struct line *line, const char *name, const char *text) {
    bool is_quoted = line->is_json || !*text || strpbrk(text, " \"\\=");
    add_name(line, name);
    char *end = stpcpy(line->end, is_quoted ? "\"" : "");
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            *end++ = '\\';
        if (isprint((unsigned char)*text))
            *end++ = *text;
        else
            end += sprintf(end, "%%%02X", (unsigned char)*text);
    }
    line->end = stpcpy(end, is_quoted ? "\"" : "");
}

static void add_count(struct line *line, const char *name, uint64_t count) {
    add_name(line, name);
    line->end = print_unsigned(line->end, count);
}

static void add_milliseconds(struct line *line, const char *name, double seconds) {
    add_name(line, name);
    line->end = print_milliseconds(line->end, seconds);
}

static void begin_line(struct line *line, const struct log *log) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    line->is_json = log->format == LOG_JSON;
    line->end = print_time(stpcpy(line->text, line->is_json ? "{\"time\":\"" : "time="), now);
    line->end = stpcpy(line->end, line->is_json ? "\"" : "");
}

static void end_line(struct line *line, struct log *log, size_t room) {
    size_t size = (size_t)(stpcpy(line->end, line->is_json ? "}\n" : "\n") - line->text);
    pthread_mutex_lock(&log->lock);
    bool fits = log->size + size <= room, was_idle = log->is_idle;
    if (fits)
        memcpy(log->filling + log->size, line->text, size);
    log->size += fits ? size : 0;
    log->dropped += !fits;
    log->is_idle = false;
    pthread_mutex_unlock(&log->lock);
    if (was_idle)
        pthread_cond_signal(&log->has_lines);
}

void log_message(struct log *log, const char *format, ...) {
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    struct line line;
    begin_line(&line, log);
    add_text(&line, "message", message);
    end_line(&line, log, BUFFER_BYTES);
}

void log_request(struct log *log, const struct summary *summary) {
    if (log->format == LOG_OFF)
        return;
    struct line line;
    begin_line(&line, log);
    add_text(&line, "id", summary->id);
    add_text(&line, "client", summary->peer);
    add_text(&line, "method", summary->method);
    add_text(&line, "path", summary->path);
    add_count(&line, "status", summary->status);
    if (summary->code)
        add_text(&line, "code", problem_code(summary->code));
    add_count(&line, "received", summary->received);
    add_count(&line, "sent", summary->sent);
    add_milliseconds(&line, "ms", summary->seconds);
    if (summary->is_timed) {
        add_count(&line, "images", summary->images);
        add_milliseconds(&line, "upload_ms", summary->upload_seconds);
        add_milliseconds(&line, "queue_ms", summary->timing.queue);
        add_milliseconds(&line, "decode_ms", summary->timing.decode);
        add_milliseconds(&line, "compute_ms", summary->timing.compute);
    }
    end_line(&line, log, BUFFER_BYTES - KEPT_FOR_MESSAGES);
}

uint64_t log_dropped_lines(struct log *log) {
    pthread_mutex_lock(&log->lock);
    uint64_t count = log->dropped;
    pthread_mutex_unlock(&log->lock);
    return count;
}
