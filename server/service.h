// What all requests share. It is set up before the first and taken down after the last.
#ifndef PIXGAUGE_SERVER_SERVICE_H
#define PIXGAUGE_SERVER_SERVICE_H

#include "api/reply.h"
#include "compute/base/threads.h"
#include "server/access.h"
#include "server/gate.h"
#include "server/log.h"
#include "server/scheduler.h"
#include "server/store/store.h"

enum phase {
    PHASE_SERVING,
    PHASE_LEAVING,  // It serves on, but asks balancers and clients to go elsewhere.
    PHASE_STOPPING, // It takes no more requests.
    PHASE_FAILED,   // A device is dead.
};

struct service {
    const struct settings *settings;
    struct log *log;
    struct devices devices;

    struct access access;
    struct pool *pool; // The one budget for host memory.
    double patience;   // Seconds that work in progress waits for memory.
    struct thread_pool *decoders;
    struct scheduler *scheduler;
    struct metrics *metrics;
    struct residents residents[MAX_DEVICES];
    struct store *store;
    struct thread_pool *store_threads; // The only ones that wait for a remote store.
    struct jobs *jobs;
    struct gate bodies; // Their bytes, from the end of the headers on.
    // For each operation, the calls that are being decoded or computed. The others wait undecoded,
    // so that no work is wasted on those that must be refused in the end.
    struct gate turns[MAX_STEPS], job_turns;
    atomic_size_t admitted; // Requests between their upload and the end of their reply and work.
    atomic_size_t connections;
    unsigned connection_limit;
    _Atomic enum phase phase;
};

// Set the first three members and zero the rest. Close it even if this fails.
bool service_open(struct service *service, struct error *error);
void service_close(struct service *service);

static inline const char *service_backend_name(const struct service *service) {
    return service->devices.list[0]->name;
}

// Whether new requests are taken.
bool service_check_open(struct service *service, struct error *error);

// Whether one more request could be admitted now.
bool service_check_room(struct service *service, struct error *error);

// Counts a request in, or says why it cannot be taken. Whoever is admitted must leave.
bool service_admit(struct service *service, struct error *error);
void service_leave(struct service *service);

struct gate *service_turns(struct service *service, const struct endpoint *endpoint);

// Requests that stand at a gate.
size_t service_waiting(struct service *service);

// Clears stopped work out of the lines, and fails if a device is dead or hangs. One thread calls
// it, several times a second.
bool service_sweep(struct service *service, double now, struct error *error);

// The longest reply, in bytes.
size_t service_reply_limit(const struct service *service);

#endif
