#include "server/jobs.h"

#include <nettle/base64.h>
#include <stdlib.h>
#include <string.h>

#include "compute/base/clock.h"

// How often the store hears of a job. Both are well within its lease.
#define RUNNING_REPORT_SECONDS 0.1
#define QUEUED_REPORT_SECONDS 2.0

// Its call owns it, and the keeper holds a reference to the call.
struct job {
    char id[ID_BYTES];
    struct jobs *jobs;
    struct call *call;
    size_t total, reserved;
    double deadline;

    // Under the lock. Only the keeper changes a job that has ended.
    enum job_status status;
    struct reply reply;
    double report_at;
    TAILQ_ENTRY(job) link;
};

struct jobs {
    struct service *service;
    pthread_t keeper;
    atomic_size_t count;
    pthread_mutex_t lock;
    pthread_cond_t news;
    TAILQ_HEAD(, job) list; // Only the keeper removes from it.
    struct error verdict;
    bool has_news, stopping;
};

size_t jobs_count(const struct jobs *jobs) {
    return jobs->count;
}

// The lock is held.
static void report_soon(struct job *job) {
    job->report_at = 0;
    job->jobs->has_news = true;
    pthread_cond_signal(&job->jobs->news);
}

void job_begin(struct job *job) {
    pthread_mutex_lock(&job->jobs->lock);
    job->status = job->status == JOB_QUEUED ? JOB_RUNNING : job->status;
    report_soon(job);
    pthread_mutex_unlock(&job->jobs->lock);
}

void job_end(struct job *job, struct reply reply) {
    pthread_mutex_lock(&job->jobs->lock);
    bool is_first = job->status < JOB_DONE;
    if (is_first) {
        job->status = reply.code ? JOB_FAILED : reply.status ? JOB_DONE : JOB_CANCELLED;
        job->reply = reply;
        job->call->flow.is_stopped = true;
        report_soon(job);
    }
    pthread_mutex_unlock(&job->jobs->lock);
    if (!is_first)
        reply_release(&reply);
}

void job_free(struct job *job) {
    if (!job)
        return;
    struct jobs *jobs = job->jobs;
    reply_release(&job->reply);
    shelf_unreserve(&jobs->service->store->shelf, job->reserved);
    free(job);
    jobs->count--;
}

// A result that is a file becomes a JSON string: a data: URI.
static bool wrap_file(struct reply *reply, struct pool *pool, struct error *error) {
    if (strstr(reply->content_type, "json"))
        return true;
    size_t encoded = BASE64_ENCODE_RAW_LENGTH(reply->body.size);
    size_t size = strlen("\"data:;base64,\"") + strlen(reply->content_type) + encoded;
    struct reply wrapped;
    if (!reply_allocate(&wrapped, pool, size, error))
        return false;
    char *end =
        stpcpy(stpcpy(stpcpy(wrapped.body.data, "\"data:"), reply->content_type), ";base64,");
    base64_encode_raw(end, reply->body.size, (const uint8_t *)reply->body.data);
    end[encoded] = '"';
    reply_release(reply);
    *reply = wrapped;
    return true;
}

// Returns whether the store has the job's end. An outcome that it cannot take is replaced by the
// reason; after any other failure the keeper tries again.
static bool report(struct job *job, enum job_status status) {
    struct store *store = job->jobs->service->store;
    struct job_state state = {status, (double)job->call->flow.progress / PROGRESS_STEPS,
                              .total = job->total};
    struct error error = {0};
    bool has_outcome = status == JOB_DONE || status == JOB_FAILED, has_ended = false;
    if (has_outcome && !job->reply.body.data) {
        fail_no_memory(&error);
    } else if (has_outcome && wrap_file(&job->reply, store->shelf.pool, &error)) {
        struct text text = job->reply.body;
        state.outcome = (struct slice){text.data, text.size - (text.data[text.size - 1] == '\n')};
    }
    if (!error.code && store->call->put_job(store, job->id, &state, &has_ended, &error))
        return has_ended || status >= JOB_DONE;
    bool is_passing = error.code == ERROR_STORE_UNAVAILABLE || error.code == ERROR_OVERLOADED;
    if (status >= JOB_DONE && clock_seconds() > job->deadline + store->job_ttl)
        return true;
    if (has_outcome && (!job->reply.body.data || (status == JOB_DONE && !is_passing))) {
        pthread_mutex_lock(&job->jobs->lock);
        reply_release(&job->reply);
        job->reply = reply_problem(&error);
        job->status = JOB_FAILED;
        pthread_mutex_unlock(&job->jobs->lock);
    }
    return false;
}

// The lock is held, and let go in between. Returns whether the keeper is done with the job.
static bool look_after(struct jobs *jobs, struct job *job) {
    double now = clock_seconds();
    struct error error = jobs->verdict;
    if (now > job->deadline)
        error_set(&error, ERROR_DEADLINE_EXCEEDED,
                  "The job was not done within %g s. Ask for less at a time.",
                  jobs->service->settings->job_timeout);
    enum job_status status = job->status;
    bool fails = error.code && status < JOB_DONE, is_over = false;
    if (!fails && now < job->report_at)
        return false;
    job->report_at = now + (status == JOB_QUEUED ? QUEUED_REPORT_SECONDS : RUNNING_REPORT_SECONDS);
    pthread_mutex_unlock(&jobs->lock);
    if (fails)
        job_end(job, reply_problem(&error));
    else if ((is_over = report(job, status)))
        job_end(job, (struct reply){0});
    pthread_mutex_lock(&jobs->lock);
    return is_over;
}

static void look_after_all(struct jobs *jobs) {
    for (struct job *job = TAILQ_FIRST(&jobs->list), *next; job; job = next) {
        bool is_over = look_after(jobs, job);
        next = TAILQ_NEXT(job, link);
        if (!is_over)
            continue;
        TAILQ_REMOVE(&jobs->list, job, link);
        pthread_mutex_unlock(&jobs->lock);
        call_release(job->call);
        pthread_mutex_lock(&jobs->lock);
    }
}

static void *keep(void *argument) {
    struct jobs *jobs = argument;
    struct store *store = jobs->service->store;
    pthread_mutex_lock(&jobs->lock);
    for (double tend_at = 0; !jobs->stopping;) {
        if (clock_seconds() >= tend_at) {
            pthread_mutex_unlock(&jobs->lock);
            shelf_sweep(&store->shelf);
            if (store->call->tend)
                store->call->tend(store);
            tend_at = clock_seconds() + RUNNING_REPORT_SECONDS;
            pthread_mutex_lock(&jobs->lock);
        }
        jobs->has_news = false;
        look_after_all(jobs);
        struct timespec until = clock_moment(tend_at);
        if (!jobs->has_news && !jobs->stopping)
            pthread_cond_clockwait(&jobs->news, &jobs->lock, CLOCK_MONOTONIC, &until);
    }
    pthread_mutex_unlock(&jobs->lock);
    return NULL;
}

struct jobs *jobs_start(struct service *service) {
    struct jobs *jobs = malloc(sizeof *jobs);
    if (!jobs)
        return NULL;
    *jobs =
        (struct jobs){service, .lock = PTHREAD_MUTEX_INITIALIZER, .news = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&jobs->list);
    if (pthread_create(&jobs->keeper, NULL, keep, jobs) != 0) {
        free(jobs);
        return NULL;
    }
    pthread_setname_np(jobs->keeper, "keeper");
    return jobs;
}

void jobs_stop(struct jobs *jobs) {
    if (!jobs)
        return;
    pthread_mutex_lock(&jobs->lock);
    jobs->stopping = true;
    pthread_cond_signal(&jobs->news);
    pthread_mutex_unlock(&jobs->lock);
    pthread_join(jobs->keeper, NULL);
    free(jobs);
}

void jobs_fail_all(struct jobs *jobs, const struct error *error) {
    pthread_mutex_lock(&jobs->lock);
    error_set(&jobs->verdict, error->code, "%s", error->detail);
    pthread_cond_signal(&jobs->news);
    pthread_mutex_unlock(&jobs->lock);
}

// The outcome is JSON already, and may be long, so it is copied and not parsed.
static bool describe(struct reply *reply, struct pool *pool, const char *id,
                     const struct job_state *state, struct error *error) {
    char head[128 + 2 * NUMBER_BYTES];
    char *end = head + sprintf(head, "{\"id\":\"%s\",\"status\":\"%s\",\"done\":", id,
                               job_status_names[state->status]);
    end = print_unsigned(stpcpy(print_real(end, state->done), ",\"total\":"), state->total);
    if (state->outcome.size)
        end = stpcpy(end, state->status == JOB_DONE ? ",\"result\":" : ",\"error\":");
    size_t size = (size_t)(end - head);
    if (!reply_allocate(reply, pool, size + state->outcome.size + 2, error))
        return false;
    end = mempcpy(reply->body.data, head, size);
    if (state->outcome.size)
        end = mempcpy(end, state->outcome.data, state->outcome.size);
    end[0] = '}';
    end[1] = '\n';
    return true;
}

// A job may wait for long, so its body counts against the store's share and not the uploads'.
static bool create_job(struct jobs *jobs, struct call *call, struct job **created) {
    const struct settings *settings = jobs->service->settings;
    struct request *request = &call->request;
    struct job *job = *created = malloc(sizeof *job);
    if (!job)
        return fail_no_memory(&request->error);
    *job = (struct job){.jobs = jobs,
                        .call = call,
                        .total = request->parts[ROLE_IMAGE].count,
                        .deadline = clock_seconds() + settings->job_timeout};
    if (jobs->count++ >= settings->max_jobs)
        return FAIL(&request->error, ERROR_OVERLOADED,
                    "The server has %ju unfinished jobs, which is its limit. Try again shortly.",
                    settings->max_jobs);
    size_t bytes = call->body.buffer.capacity + request->json_bytes;
    if (!shelf_reserve(&jobs->service->store->shelf, bytes, &request->error))
        return false;
    job->reserved = bytes;
    return id_create(job->id, &request->error);
}

bool jobs_accept(struct jobs *jobs, struct call *call) {
    struct store *store = jobs->service->store;
    struct error *error = &call->request.error;
    struct job_state state = {JOB_QUEUED, .total = call->request.parts[ROLE_IMAGE].count};
    struct job *job;
    struct reply reply = {0};
    bool has_ended;
    if (!create_job(jobs, call, &job) ||
        !describe(&reply, store->shelf.pool, job->id, &state, error) ||
        !store->call->put_job(store, job->id, &state, &has_ended, error)) {
        reply_release(&reply);
        job_free(job);
        return false;
    }
    reply.status = 202;
    snprintf(reply.location, sizeof reply.location, "/v1/jobs/%s", job->id);
    bool is_wanted = call_detach(call, job, reply);
    pthread_mutex_lock(&jobs->lock);
    job->status = is_wanted ? JOB_QUEUED : JOB_CANCELLED;
    job->report_at = is_wanted ? clock_seconds() + QUEUED_REPORT_SECONDS : 0;
    TAILQ_INSERT_TAIL(&jobs->list, job, link);
    pthread_mutex_unlock(&jobs->lock);
    return is_wanted;
}

// If the job is this replica's, it need not wait for its next report to learn that it has ended.
static void hasten(struct jobs *jobs, const char *id) {
    pthread_mutex_lock(&jobs->lock);
    for (struct job *job = TAILQ_FIRST(&jobs->list); job; job = TAILQ_NEXT(job, link)) {
        if (strcmp(job->id, id) == 0)
            report_soon(job);
    }
    pthread_mutex_unlock(&jobs->lock);
}

struct reply jobs_answer(struct service *service, const char *id, bool cancels) {
    struct store *store = service->store;
    struct job_state state = {0};
    struct error error = {0};
    struct reply reply = {0};
    bool is_found = (id_is_well_formed(id) || fail_no_job(&error, id)) &&
                    store->call->get_job(store, id, cancels, &state, &error) &&
                    describe(&reply, service->pool, id, &state, &error);
    buffer_release(&state.storage);
    if (is_found && cancels)
        hasten(service->jobs, id);
    return is_found ? reply : reply_problem(&error);
}
