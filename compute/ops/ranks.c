#include "compute/ops/ranks.h"

// A pass has about 2^SLOT_BITS counters, which fit a GPU's shared memory and a CPU's first cache.
enum { SLOT_BITS = 13, FEWEST_DIGIT_BITS = 6 };

// A lone plane of so few samples is counted here sooner than a GPU answers each pass.
enum { FEW_SAMPLES = 2048 };

struct search {
    const struct ranks_task *task;
    unsigned unknown_bits;
    uint64_t *keys;     // The bits found so far, for each rank.
    uint64_t *prefixes; // The same without repeats.
    uint64_t *samples;  // If they are counted here: the keys of those that can still matter.
    uint32_t sample_count;
};

static unsigned bit_length(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static void find_in_value_counts(const struct ranks_task *task) {
    enum sample_type type = task->channel->plane.type;
    uint32_t seen = 0, found = 0;
    for (unsigned order = 0; order < 256; order++) {
        seen += task->channel->value_counts[byte_slot(type, order)];
        while (found < task->count && task->ranks[found] <= seen)
            task->values[found++] = byte_value(type, byte_slot(type, order));
    }
}

// The bits that the lowest and highest sample share are known from the start.
static bool begin(struct arena *arena, const struct ranks_task *task, struct search *search) {
    const struct channel *channel = task->channel;
    uint64_t lowest = sample_key(channel->plane.type, channel->extremes.min);
    uint64_t highest = sample_key(channel->plane.type, channel->extremes.max);
    *search =
        (struct search){task, bit_length(lowest ^ highest), ARENA_NEW(arena, uint64_t, task->count),
                        .prefixes = ARENA_NEW(arena, uint64_t, task->count)};
    for (uint32_t index = 0; search->keys && index < task->count; index++)
        search->keys[index] = search->unknown_bits < 64 ? lowest >> search->unknown_bits : 0;
    return search->keys && search->prefixes;
}

static bool fetch_samples(struct lane *lane, struct search *search) {
    const struct plane *plane = &search->task->channel->plane;
    struct scene scene = {&plane->samples, 1, plane_size(plane), 1, .type = plane->type};
    struct read_task read = {&scene, .part = {0, 0, scene.width, 1}};
    search->samples = ARENA_NEW(&lane->host, uint64_t, scene.width);
    if (!search->samples || !lane->call->read(lane, &read, 1))
        return false;
    for (uint32_t index = 0; index < scene.width; index++) {
        double value = sample_read(plane->type, read.samples, index);
        if (isfinite(value))
            search->samples[search->sample_count++] = sample_key(plane->type, value);
    }
    return true;
}

static bool count_here(struct arena *arena, struct search *search, struct bins_task *pass) {
    uint32_t kept = 0;
    pass->counts = ARENA_NEW(arena, uint32_t, pass->rule.slots);
    for (uint32_t index = 0; pass->counts && index < search->sample_count; index++) {
        uint32_t slot = digits_slot(&pass->rule, search->samples[index]);
        pass->counts[slot]++;
        search->samples[kept] = search->samples[index];
        kept += slot < pass->rule.slots - 1;
    }
    search->sample_count = kept;
    return pass->counts;
}

static struct bin_rule next_rule(struct search *search) {
    uint32_t distinct = 0;
    for (uint32_t index = 0; index < search->task->count; index++) {
        if (!distinct || search->prefixes[distinct - 1] != search->keys[index])
            search->prefixes[distinct++] = search->keys[index];
    }
    int room = (int)LESSER(SLOT_BITS, bit_length(search->task->channel->extremes.count));
    unsigned bits = (unsigned)GREATER(FEWEST_DIGIT_BITS, room - (int)bit_length(distinct - 1));
    bits = LESSER(bits, search->unknown_bits);
    return bin_rule_digits(search->prefixes, distinct, search->unknown_bits - bits, bits);
}

static void take_digits(struct search *search, const struct bins_task *pass) {
    uint32_t group = 0, digit = 0, before = 0;
    for (uint32_t index = 0; index < search->task->count; index++) {
        if (search->prefixes[group] != search->keys[index]) {
            group++;
            digit = before = 0;
        }
        const uint32_t *counts = pass->counts + (group << pass->rule.digit_bits);
        uint32_t *rank = &search->task->ranks[index];
        while (before + counts[digit] < *rank)
            before += counts[digit++];
        *rank -= before;
        search->keys[index] = search->keys[index] << pass->rule.digit_bits | digit;
    }
    search->unknown_bits = pass->rule.shift;
}

// Writes out the searches that are complete, and returns how many others are left.
static size_t retire(struct search *searches, size_t count) {
    size_t left = 0;
    for (size_t index = 0; index < count; index++) {
        const struct ranks_task *task = searches[index].task;
        if (searches[index].unknown_bits) {
            searches[left++] = searches[index];
            continue;
        }
        for (uint32_t rank = 0; rank < task->count; rank++)
            task->values[rank] =
                sample_of_key(task->channel->plane.type, searches[index].keys[rank]);
    }
    return left;
}

bool ranks_find(struct lane *lane, const struct ranks_task *tasks, size_t count) {
    struct search *searches = ARENA_NEW(&lane->host, struct search, count);
    struct bins_task *passes = ARENA_NEW(&lane->host, struct bins_task, count);
    if (!searches || !passes)
        return false;
    size_t open = 0;
    for (const struct ranks_task *task = tasks; task < tasks + count; task++) {
        if (task->channel->value_counts)
            find_in_value_counts(task);
        else if (!begin(&lane->host, task, &searches[open++]))
            return false;
    }
    const struct plane *first = open ? &searches->task->channel->plane : NULL;
    bool is_here = open == 1 && !first->mask && plane_size(first) <= FEW_SAMPLES;
    if (is_here && !fetch_samples(lane, searches))
        return false;
    while ((open = retire(searches, open))) {
        for (size_t index = 0; index < open; index++) {
            passes[index].plane = searches[index].task->channel->plane;
            passes[index].rule = next_rule(&searches[index]);
        }
        if (!(is_here ? count_here(&lane->host, searches, passes)
                      : lane->call->bins(lane, passes, open)))
            return false;
        for (size_t index = 0; index < open; index++)
            take_digits(&searches[index], &passes[index]);
    }
    return true;
}
