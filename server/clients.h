// The open connections, and the limits on their time and memory. libmicrohttpd times only silence,
// misses a close that arrives with a client's last bytes, and does not look at a suspended
// connection at all. So one thread sweeps them.
#ifndef PIXGAUGE_SERVER_CLIENTS_H
#define PIXGAUGE_SERVER_CLIENTS_H

#include "server/call.h"

enum {
    // libmicrohttpd's buffer for a connection. It reads bodies in halves of it and clears it after
    // each request, so it takes memory from the first request on.
    CONNECTION_BYTES = 128 << 10,
    IDLE_SECONDS = 75, // Longer than the 60 of common load balancers.
};

enum client_state {
    CLIENT_IDLE,
    CLIENT_SENDING, // Its headers or its body.
    CLIENT_HELD,    // Suspended until there is room for its body.
    CLIENT_WAITING, // Suspended until its call is answered.
    CLIENT_READING, // Its reply.
    CLIENT_DROPPED, // Its socket has been shut.
};

// Only its connection's thread calls the client_ functions.
struct client {
    struct clients *clients;
    int socket;
    bool is_active, is_charged; // Its buffer is in use, and counts against the budget.
    _Atomic uint64_t bytes;     // Of the body so far, or of the reply.
    atomic_bool is_turned_away; // It has been held too long.
    _Atomic unsigned verdict;   // The status to record, if the sweep ended the request.

    pthread_mutex_t lock;
    enum client_state state;
    bool is_accepted; // Its request began before the service stopped taking any.
    bool takes_interim_replies, was_prodded;
    double began_at, since, deadline; // Of the request, of the state, and for the answer.
    double heard_at; // When bytes last came or, if it is idle, when it was last checked.
    uint64_t bytes_heard;
    struct call *call; // While it is waiting.
    bool holds_room;   // For its body.
    LIST_ENTRY(client) link;
};

// Set the service, initialise the lock and zero the rest.
struct clients {
    struct service *service;
    pthread_mutex_t lock;
    LIST_HEAD(, client) list;
    atomic_size_t active;
};

// The socket must stay open until the client is closed.
void client_open(struct client *client, struct clients *clients, int socket);
void client_close(struct client *client);

// A request line has come. Sets `began_at` and `is_accepted`.
void client_begin(struct client *client);

// Counts the connection's buffer, or says that there is no memory for it.
bool client_activate(struct client *client, struct error *error);

// Whether the connection may stay open after this reply.
bool client_may_stay(const struct client *client);

// Returns false, and changes nothing, if the client has been dropped. `call` may be NULL.
bool client_move(struct client *client, enum client_state state, struct call *call);

// How many connections can have their buffers in use.
size_t clients_active_limit(const struct service *service);

// Applies the time limits; with a `verdict`, ends every request that is not yet answered with it.
// Returns how many accepted requests are unfinished. Call it several times a second.
size_t clients_sweep(struct clients *clients, double now, const struct error *verdict);

#endif
