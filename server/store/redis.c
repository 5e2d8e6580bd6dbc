// The store that replicas share. docs/store.md describes its records. Each change is one script, so
// that no key is ever left without an expiry, and no job changes after it has ended.
#include <stdlib.h>
#include <string.h>

#include "api/parameter.h"
#include "api/reply.h"
#include "server/store/redis_link.h"
#include "server/store/store.h"

#define VERSION "1"
#define IMAGE_KEY "pixgauge:image:%s"
#define JOB_KEY "pixgauge:job:%s"

enum { PIECE_BYTES = 1 << 20, UNFINISHED_MILLISECONDS = 60000 };

// The order of an image's fields in PUT_HEADER and GET_HEADER.
enum {
    FIELD_VERSION,
    FIELD_TTL,
    FIELD_FORMAT,
    FIELD_WIDTH,
    FIELD_HEIGHT,
    FIELD_CHANNELS,
    FIELD_DTYPE,
    FIELD_ALPHA,
    FIELD_NODATA,
    FIELD_ORIENTATION,
    FIELD_PAGES,
    FIELD_COUNT
};

#define HEADER_FIELDS                                                                              \
    "local fields = {'version', 'ttl_ms', 'format', 'width', 'height', 'channels', 'dtype', "      \
    "'alpha', 'nodata', 'orientation', 'pages'} "

static const char PUT_PIECE[] = "redis.call('HSET', KEYS[1], ARGV[1], ARGV[2]) "
                                "return redis.call('PEXPIRE', KEYS[1], ARGV[3])";

// The last argument is the number of pieces, some of which a restart of the server may have lost.
static const char PUT_HEADER[] = HEADER_FIELDS
    "if redis.call('HLEN', KEYS[1]) < tonumber(ARGV[#ARGV]) then return 0 end "
    "for index, name in ipairs(fields) do redis.call('HSET', KEYS[1], name, ARGV[index]) end "
    "return redis.call('PEXPIRE', KEYS[1], ARGV[2])";

// The fields, and then the milliseconds left.
static const char GET_HEADER[] = HEADER_FIELDS
    "local found = redis.call('HMGET', KEYS[1], unpack(fields)) "
    "if found[2] and ARGV[1] == '1' then redis.call('PEXPIRE', KEYS[1], found[2]) end "
    "found[#fields + 1] = tostring(redis.call('PTTL', KEYS[1])) "
    "return found";

// A script whose first write frees memory or takes none may go on in a full server. So the expiry
// is set first where a job must be able to go on or end.
#define JOB_PREAMBLE                                                                               \
    "local clock = redis.call('TIME') "                                                            \
    "local now = clock[1] * 1000 + math.floor(clock[2] / 1000) "                                   \
    "local status = redis.call('HGET', KEYS[1], 'status') "                                        \
    "local is_open = status == 'queued' or status == 'running' "

// Arguments: status, done, total, outcome, the lease, the expiry, and whether a full server takes
// it.
static const char PUT_JOB[] = JOB_PREAMBLE
    "if status and not is_open then return 1 end "
    "if status and ARGV[7] == '1' then redis.call('PEXPIRE', KEYS[1], ARGV[6]) end "
    "redis.call('HSET', KEYS[1], 'version', '" VERSION "', 'status', ARGV[1], 'done', ARGV[2], "
    "'total', ARGV[3], 'outcome', ARGV[4], 'lease_until', string.format('%.0f', now + ARGV[5])) "
    "redis.call('PEXPIRE', KEYS[1], ARGV[6]) "
    "return 0";

// Arguments: whether to cancel, the outcome of a job that has lost its replica, and the expiry.
// That outlasts the lease, or the replica's next report could bring the job back.
static const char GET_JOB[] =
    JOB_PREAMBLE "if is_open and redis.call('HGET', KEYS[1], 'version') == '" VERSION "' then "
                 "  local is_lost = now > tonumber(redis.call('HGET', KEYS[1], 'lease_until')) "
                 "  if is_lost or ARGV[1] == '1' then "
                 "    redis.call('PEXPIRE', KEYS[1], ARGV[3]) "
                 "    redis.call('HSET', KEYS[1], 'status', is_lost and 'failed' or 'cancelled', "
                 "               'outcome', is_lost and ARGV[2] or '') "
                 "  end "
                 "end "
                 "local found = redis.call('HMGET', KEYS[1], 'version', 'status', 'done', 'total') "
                 "found[5] = tostring(redis.call('HSTRLEN', KEYS[1], 'outcome')) "
                 "return found";

struct redis_store {
    struct store store;
    struct redis_link link;
    struct reply lost; // The problem that ends a job whose replica has gone.
};

static struct redis_link *link_of(struct store *store) {
    return &((struct redis_store *)store)->link;
}

static long long milliseconds(double seconds) {
    return (long long)ceil(seconds * 1e3);
}

// Frees the reply, and gives -1 for none.
static long long integer_of(redisReply *reply) {
    long long value = reply ? reply->integer : -1;
    freeReplyObject(reply);
    return value;
}

static const char *text_at(const redisReply *list, size_t index) {
    bool is_text = index < list->elements && list->element[index]->type == REDIS_REPLY_STRING;
    return is_text ? list->element[index]->str : "";
}

// 0 for anything but a number from 0 to `most`.
static double number_at(const redisReply *list, size_t index, double most) {
    double value;
    return read_number(text_at(list, index), &value) && value >= 0 && value <= most ? value : 0;
}

static bool fail_unreadable(struct error *error, const char *version) {
    if (strcmp(version, VERSION) == 0)
        return FAIL(error, ERROR_STORE_UNAVAILABLE, "The store's record for this id is damaged.");
    return FAIL(error, ERROR_STORE_UNAVAILABLE,
                "The store's record for this id has format version %.20s, and this server reads "
                "version " VERSION ". Ask a newer replica.",
                version);
}

// A piece of an image's samples, which is a field of its record.
struct piece {
    char field[48];
    uint8_t *bytes;
    size_t size;
};

// Returns false past the last.
static bool find_piece(const struct image *image, size_t index, struct piece *piece) {
    size_t plane_bytes = (size_t)image->y_step * image->height;
    size_t per_plane = divide_up(plane_bytes, PIECE_BYTES);
    size_t channel = index / per_plane, start = index % per_plane * PIECE_BYTES;
    if (channel >= image->channels)
        return false;
    snprintf(piece->field, sizeof piece->field, "plane:%zu:%zu", channel, index % per_plane);
    piece->bytes = image->storage.data + channel * (size_t)image->channel_step + start;
    piece->size = LESSER(PIECE_BYTES, plane_bytes - start);
    return true;
}

static bool put_image(struct store *store, struct stored_image *stored, struct error *error) {
    const struct image *image = &stored->image;
    const char *id = stored->record.id;
    struct piece piece;
    unsigned count = 0;
    for (; !error->code && find_piece(image, count, &piece); count++)
        freeReplyObject(redis_command(link_of(store), error, "EVAL %s 1 " IMAGE_KEY " %s %b %d",
                                      PUT_PIECE, id, piece.field, piece.bytes, piece.size,
                                      UNFINISHED_MILLISECONDS));
    char nodata[32] = "";
    if (image->has_nodata)
        snprintf(nodata, sizeof nodata, "%.17g", image->nodata);
    if (!error->code &&
        !integer_of(redis_command(
            link_of(store), error,
            "EVAL %s 1 " IMAGE_KEY " " VERSION " %lld %s %u %u %u %s %d %s %u %u %u", PUT_HEADER,
            id, milliseconds(stored->record.ttl), image->format, image->width, image->height,
            image->channels, sample_traits[image->type].name, image->has_alpha, nodata,
            image->orientation, image->pages, count)))
        error_set(error, ERROR_STORE_UNAVAILABLE,
                  "The store lost a part of the image while it was written. Send it again.");
    if (error->code) {
        freeReplyObject(redis_command(link_of(store), error, "DEL " IMAGE_KEY, id));
        return false;
    }
    shelf_put(&store->shelf, &stored->record, &(struct error){0});
    return true;
}

static bool read_header(const redisReply *found, struct image *image, struct error *error) {
    *image = (struct image){
        .width = (uint32_t)number_at(found, FIELD_WIDTH, MAX_PIXELS_CEILING),
        .height = (uint32_t)number_at(found, FIELD_HEIGHT, MAX_PIXELS_CEILING),
        .channels = (uint32_t)number_at(found, FIELD_CHANNELS, MAX_CHANNELS),
        .has_alpha = number_at(found, FIELD_ALPHA, 1) > 0,
        .has_nodata = *text_at(found, FIELD_NODATA) != '\0',
        .nodata = strtod(text_at(found, FIELD_NODATA), NULL),
        .orientation = (unsigned)number_at(found, FIELD_ORIENTATION, 8),
        .pages = (unsigned)number_at(found, FIELD_PAGES, UINT32_MAX),
    };
    for (size_t index = 0; decode_format_name(index); index++) {
        if (strcmp(decode_format_name(index), text_at(found, FIELD_FORMAT)) == 0)
            image->format = decode_format_name(index);
    }
    while (image->type < SAMPLE_TYPE_COUNT &&
           strcmp(sample_traits[image->type].name, text_at(found, FIELD_DTYPE)) != 0)
        image->type++;
    uint64_t pixels = (uint64_t)image->width * image->height;
    return (strcmp(text_at(found, FIELD_VERSION), VERSION) == 0 && image->format && pixels &&
            pixels <= MAX_PIXELS_CEILING && image->channels > image->has_alpha &&
            image->type < SAMPLE_TYPE_COUNT) ||
           fail_unreadable(error, text_at(found, FIELD_VERSION));
}

static bool get_header(struct store *store, const char *id, bool renews, struct image *image,
                       double *seconds_left, struct error *error) {
    redisReply *found =
        redis_command(link_of(store), error, "EVAL %s 1 " IMAGE_KEY " %d", GET_HEADER, id, renews);
    if (!found)
        return false;
    bool exists = *text_at(found, FIELD_VERSION);
    if (!exists)
        store_drop_image(store, id);
    *seconds_left = number_at(found, FIELD_COUNT, INFINITY) / 1e3;
    bool is_read = exists ? read_header(found, image, error) : fail_no_image(error, id);
    freeReplyObject(found);
    return is_read;
}

static bool describe_image(struct store *store, const char *id, struct image *image,
                           double *seconds_left, struct error *error) {
    return get_header(store, id, false, image, seconds_left, error);
}

static bool get_samples(struct store *store, const struct stored_image *stored,
                        struct error *error) {
    struct piece piece;
    for (size_t index = 0; !error->code && find_piece(&stored->image, index, &piece); index++) {
        redisReply *found = redis_command(link_of(store), error, "HGET " IMAGE_KEY " %s",
                                          stored->record.id, piece.field);
        if (!found || found->type != REDIS_REPLY_STRING)
            fail_no_image(error, stored->record.id);
        else if (found->len != piece.size)
            fail_unreadable(error, VERSION);
        else
            memcpy(piece.bytes, found->str, piece.size);
        freeReplyObject(found);
    }
    return !error->code;
}

// An image never changes, so the shelf's copy is good for as long as the server knows the id.
static struct stored_image *use_image(struct store *store, const char *id, struct error *error) {
    struct image shape;
    double ttl;
    if (!get_header(store, id, true, &shape, &ttl, error))
        return NULL;
    struct stored_image *stored = store_find_image(store, id, true, NULL);
    if (stored || !(stored = stored_image_create(store, id, ttl, &shape, error)))
        return stored;
    if (get_samples(store, stored, error) && shelf_put(&store->shelf, &stored->record, error))
        return stored;
    record_release(&stored->record);
    return NULL;
}

static bool delete_image(struct store *store, const char *id, struct error *error) {
    store_drop_image(store, id);
    return integer_of(redis_command(link_of(store), error, "UNLINK " IMAGE_KEY, id)) > 0 ||
           fail_no_image(error, id);
}

// hiredis holds up to this many copies of a long value.
enum { COPIES = 2, LONGEST_VALUE = 512 << 20 };

static bool put_job(struct store *store, const char *id, const struct job_state *state,
                    bool *has_ended, struct error *error) {
    size_t size = state->outcome.size, held = size > SMALL_OUTCOME_BYTES ? COPIES * size : 0;
    if (size > LONGEST_VALUE)
        return FAIL(
            error, ERROR_TOO_LARGE,
            "The result has %zu bytes, and the store takes up to %d. Ask for less at a time.", size,
            LONGEST_VALUE);
    if (held && !pool_charge(store->shelf.pool, held, error))
        return false;
    char done[NUMBER_BYTES + 1];
    *print_real(done, state->done) = '\0';
    double ttl = store->job_ttl + (state->status < JOB_DONE ? LEASE_SECONDS : 0);
    long long ended = integer_of(
        redis_command(link_of(store), error, "EVAL %s 1 " JOB_KEY " %s %s %llu %b %lld %lld %d",
                      PUT_JOB, id, job_status_names[state->status], done,
                      (unsigned long long)state->total, size ? state->outcome.data : "", size,
                      milliseconds(LEASE_SECONDS), milliseconds(ttl), !held));
    pool_refund(store->shelf.pool, held);
    *has_ended = ended > 0;
    return ended >= 0;
}

static bool get_outcome(struct store *store, const char *id, size_t size, struct job_state *state,
                        struct error *error) {
    if (!pool_charge(store->shelf.pool, size, error))
        return false;
    redisReply *found = redis_command(link_of(store), error, "HGET " JOB_KEY " outcome", id);
    if (found && found->type == REDIS_REPLY_STRING)
        job_state_keep(state, store->shelf.pool, (struct slice){found->str, found->len}, error);
    else
        fail_no_job(error, id);
    freeReplyObject(found);
    pool_refund(store->shelf.pool, size);
    return !error->code;
}

static bool get_job(struct store *store, const char *id, bool cancels, struct job_state *state,
                    struct error *error) {
    struct text lost = ((struct redis_store *)store)->lost.body;
    redisReply *found =
        redis_command(link_of(store), error, "EVAL %s 1 " JOB_KEY " %d %b %lld", GET_JOB, id,
                      cancels, lost.data, lost.size, milliseconds(store->job_ttl + LEASE_SECONDS));
    if (!found)
        return false;
    int status = find_choice(job_status_names, text_at(found, 1));
    *state =
        (struct job_state){(enum job_status)GREATER(status, 0), number_at(found, 2, MAX_IMAGES),
                           .total = (uint64_t)number_at(found, 3, MAX_IMAGES)};
    size_t size = (size_t)number_at(found, 4, LONGEST_VALUE);
    if (!*text_at(found, 0))
        fail_no_job(error, id);
    else if (strcmp(text_at(found, 0), VERSION) != 0 || status < 0)
        fail_unreadable(error, text_at(found, 0));
    freeReplyObject(found);
    return !error->code && (!size || get_outcome(store, id, size, state, error));
}

static void tend(struct store *store) {
    redis_check(link_of(store));
}

static void close_store(struct store *store) {
    redis_close(link_of(store));
    reply_release(&((struct redis_store *)store)->lost);
    free(store);
}

static const struct store_functions functions = {
    put_image, use_image, describe_image, delete_image, put_job, get_job, tend, close_store,
};

struct store *redis_store_create(const struct store_address *address, struct log *log) {
    struct redis_store *redis = malloc(sizeof *redis);
    if (!redis)
        return NULL;
    struct error lost = {ERROR_BACKEND_FAILURE,
                         "The server that had this job has gone. Send the request again."};
    *redis = (struct redis_store){
        {&functions, "redis", .is_remote = true},
        {address, log, &redis->store.is_down, .lock = PTHREAD_MUTEX_INITIALIZER},
        reply_problem(&lost)};
    if (redis->lost.body.data)
        return &redis->store;
    free(redis);
    return NULL;
}
