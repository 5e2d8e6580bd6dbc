// Connections to one Redis or Valkey server. Any thread may send a command, and waits for the
// reply. After a failure commands fail at once, until a check finds the server again.
#ifndef PIXGAUGE_SERVER_STORE_REDIS_LINK_H
#define PIXGAUGE_SERVER_STORE_REDIS_LINK_H

#include <hiredis.h>
#include <pthread.h>
#include <stdatomic.h>

#include "server/log.h"

enum { MAX_IDLE_CONNECTIONS = 32 };

// Set the first three members, initialise the lock and zero the rest.
struct redis_link {
    const struct store_address *address;
    struct log *log;
    atomic_bool *is_down;
    pthread_mutex_t lock;
    struct error outage;
    redisContext *idle[MAX_IDLE_CONNECTIONS];
    size_t idle_count;
};

// The format is hiredis's. The caller frees the reply, which is no error; or it is NULL. A command
// may reach the server twice.
redisReply *redis_command(struct redis_link *link, struct error *error, const char *format, ...);

// Asks the server whether it is there, even if it is thought to be down.
void redis_check(struct redis_link *link);

void redis_close(struct redis_link *link);

#endif
