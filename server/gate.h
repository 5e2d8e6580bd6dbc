// Lets holders of tickets through, in the order of their coming, while their weights stay within a
// limit. No thread ever waits at a gate. Any thread may call these functions.
#ifndef PIXGAUGE_SERVER_GATE_H
#define PIXGAUGE_SERVER_GATE_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "compute/base/pool.h"

// The holder sets the first four members.
struct ticket {
    size_t weight;
    const atomic_bool *is_void; // Once true, the ticket is called without being let through.
    void (*call)(void *holder);
    void *holder;
    struct gate *gate; // The gate that it has passed, or NULL.
    TAILQ_ENTRY(ticket) link;
};

struct gate {
    size_t limit;
    struct pool *pool; // Or NULL. Weights are bytes of it, and must leave it room to work in.
    pthread_mutex_t lock;
    size_t used;
    atomic_size_t waiting;
    TAILQ_HEAD(tickets, ticket) line;
};

// The gate must not move afterwards. A ticket of any weight passes if it is the only one.
void gate_open(struct gate *gate, size_t limit, struct pool *pool);

// Returns true if the ticket passes at once. Otherwise it is called later, on any thread.
bool gate_enter(struct gate *gate, struct ticket *ticket);

// Raises the weight of a ticket, which need not have passed yet, if that is possible at once.
bool gate_widen(struct gate *gate, struct ticket *ticket, size_t weight);

// Does nothing if the ticket has not passed.
void gate_leave(struct ticket *ticket);

// Calls the tickets that have become void, and those that the pool now has room for.
void gate_sweep(struct gate *gate);

#endif
