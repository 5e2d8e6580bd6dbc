#include "server/gate.h"

void gate_open(struct gate *gate, size_t limit, struct pool *pool) {
    *gate = (struct gate){limit, pool, .lock = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&gate->line);
}

static bool let_through(struct gate *gate, struct ticket *ticket, size_t weight) {
    size_t own = ticket->gate ? ticket->weight : 0, others = gate->used - own;
    if (others &&
        (others + weight > gate->limit || (gate->pool && !pool_has_headroom(gate->pool, weight))))
        return false;
    gate->used = others + weight;
    ticket->weight = weight;
    ticket->gate = gate;
    return true;
}

bool gate_enter(struct gate *gate, struct ticket *ticket) {
    pthread_mutex_lock(&gate->lock);
    bool passes = !gate->waiting && let_through(gate, ticket, ticket->weight);
    if (!passes) {
        TAILQ_INSERT_TAIL(&gate->line, ticket, link);
        gate->waiting++;
    }
    pthread_mutex_unlock(&gate->lock);
    return passes;
}

bool gate_widen(struct gate *gate, struct ticket *ticket, size_t weight) {
    pthread_mutex_lock(&gate->lock);
    bool passes = let_through(gate, ticket, weight);
    pthread_mutex_unlock(&gate->lock);
    return passes;
}

static void advance(struct gate *gate, size_t freed, bool whole_line) {
    struct tickets called = TAILQ_HEAD_INITIALIZER(called);
    bool is_blocked = false;
    pthread_mutex_lock(&gate->lock);
    gate->used -= freed;
    for (struct ticket *ticket = TAILQ_FIRST(&gate->line), *next;
         ticket && (whole_line || !is_blocked); ticket = next) {
        next = TAILQ_NEXT(ticket, link);
        if (!*ticket->is_void && (is_blocked || !let_through(gate, ticket, ticket->weight))) {
            is_blocked = true;
            continue;
        }
        TAILQ_REMOVE(&gate->line, ticket, link);
        TAILQ_INSERT_TAIL(&called, ticket, link);
        gate->waiting--;
    }
    pthread_mutex_unlock(&gate->lock);
    for (struct ticket *ticket = TAILQ_FIRST(&called), *next; ticket; ticket = next) {
        next = TAILQ_NEXT(ticket, link);
        ticket->call(ticket->holder);
    }
}

void gate_leave(struct ticket *ticket) {
    struct gate *gate = ticket->gate;
    ticket->gate = NULL;
    if (gate)
        advance(gate, ticket->weight, false);
}

void gate_sweep(struct gate *gate) {
    advance(gate, 0, true);
}
