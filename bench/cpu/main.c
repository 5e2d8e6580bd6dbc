// Times the CPU backend through batch_measure, from pixels in memory to results, and prints the
// shortest times in milliseconds as a Markdown table. Those of one thread are processor time.
#include <stdio.h>
#include <stdlib.h>

#include "bench/cpu/workload.h"
#include "compute/base/clock.h"
#include "compute/base/threads.h"
#include "compute/cpu/cpu.h"

enum { SETS = SETTING_COUNT, SECONDS, OPTION_COUNT, MAX_COLUMNS = 8, FEWEST_RUNS = 2 };
static const size_t MEMORY = (size_t)8 << 30;

static struct option {
    const char *name, *values, *help;
    bool is_given;
} options[OPTION_COUNT] = {
    [OPERATION] =
        {"operation", "minmax,stats,histogram,zncc",
         "also locations, luma, fine_bins, edges, percentiles, row_means, row_maxima,"
         " column_means, column_maxima, sharpness, compare, ssd, lssd, sad, zsad, lsad, shd",
         true},
    [TYPE] = {"type", "u8", "of the samples", false},
    [SIZE] = {"size", "1920x1080", "of the image", false},
    [CHANNELS] = {"channels", "1", "interleaved", false},
    [CONTENT] = {"content", "noise",
                 "flat, or a file of bytes, which are repeated to fill the image", false},
    [VIEW] = {"view", "whole", "roi: all but the edge; turned; mirrored; nodata: without zeros",
              false},
    [MASK] = {"mask", "no", "yes: an ellipse, on the template if there is one", false},
    [TEMPLATE] = {"template", "64x64", "its size; it is cut from the image's middle", false},
    [TEMPLATES] = {"templates", "1", "how many are searched for at once", false},
    [BATCH] = {"batch", "1", "how many images are measured at once", false},
    [SETS] = {"sets", "", "columns: instruction sets on one thread, and `all` cores", false},
    [SECONDS] = {"seconds", "0.2", "spent on each time", false},
};

struct column {
    const char *name;
    struct backend *backend;
    struct lane *lane;
};

struct table {
    struct column columns[MAX_COLUMNS];
    size_t column_count;
    struct arena arena;
    struct error error;
};

struct delivery {
    const struct workload *workload;
    struct error *error;
};

static void deliver(struct item *item, void *context) {
    const struct delivery *delivery = context;
    const struct error *error = workload_error(delivery->workload, item);
    if (error)
        *delivery->error = *error;
}

// Unlike the time of day, this leaves out the turns that other programs take.
static double thread_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static double shortest_seconds(const struct column *column, const struct workload *workload,
                               struct error *error) {
    double (*timer)(void) = strcmp(column->name, "all") == 0 ? clock_seconds : thread_seconds;
    double shortest = INFINITY, end = clock_seconds() + strtod(options[SECONDS].values, NULL);
    for (int run = 0; !error->code && (run < FEWEST_RUNS || clock_seconds() < end); run++) {
        double start = timer();
        batch_measure(column->lane, workload->items, workload->item_count, deliver,
                      &(struct delivery){workload, error});
        shortest = fmin(shortest, timer() - start);
    }
    return shortest;
}

static void print_row(struct table *table, const char *const settings[SETTING_COUNT]) {
    struct workload workload;
    if (workload_make(&table->arena, settings, &workload)) {
        for (size_t index = 0; index < SETTING_COUNT; index++) {
            if (options[index].is_given)
                printf("| %s ", settings[index]);
        }
        for (size_t index = 0; index < table->column_count && !table->error.code; index++) {
            double time = shortest_seconds(&table->columns[index], &workload, &table->error);
            printf("| %.4g ", table->error.code ? NAN : 1000 * time);
        }
        printf("|\n");
        fflush(stdout);
    }
    arena_clear(&table->arena);
}

// Copies the word at `list` and returns the rest, or NULL after the last.
static const char *take_word(const char *list, char *word, size_t room) {
    size_t length = strcspn(list, ",");
    snprintf(word, room, "%.*s", (int)length, list);
    return list[length] ? list + length + 1 : NULL;
}

// Counts through the lists like an odometer.
static void print_rows(struct table *table) {
    char words[SETTING_COUNT][256];
    const char *settings[SETTING_COUNT], *rests[SETTING_COUNT];
    for (size_t first = 0; !table->error.code;) {
        for (size_t index = first; index < SETTING_COUNT; index++) {
            rests[index] = take_word(options[index].values, words[index], sizeof *words);
            settings[index] = words[index];
        }
        print_row(table, settings);
        for (first = SETTING_COUNT; first && !rests[first - 1];)
            first--;
        if (!first)
            return;
        rests[first - 1] = take_word(rests[first - 1], words[first - 1], sizeof *words);
    }
}

static void add_column(struct table *table, const char *name, struct cpu_settings settings) {
    if (*options[SETS].values && !strstr(options[SETS].values, name))
        return;
    struct backend *backend = cpu_backend_open(&settings, &table->error);
    struct lane *lane = backend ? backend->open_lane(backend, &table->error) : NULL;
    if (lane)
        table->columns[table->column_count++] = (struct column){name, backend, lane};
    else if (backend)
        backend->close(backend);
}

static void print_heading(const struct table *table) {
    size_t cells = table->column_count;
    for (size_t index = 0; index < SETTING_COUNT; index++) {
        if (options[index].is_given)
            printf("| %s ", options[index].name);
        cells += options[index].is_given;
    }
    for (size_t index = 0; index < table->column_count; index++)
        printf("| %s ", table->columns[index].name);
    printf("|\n");
    while (cells--)
        printf("|---");
    printf("|\n");
}

static bool read_argument(const char *argument) {
    for (struct option *option = options; option < options + OPTION_COUNT; option++) {
        size_t length = strlen(option->name);
        if (strncmp(argument, option->name, length) == 0 && argument[length] == '=') {
            option->values = argument + length + 1;
            option->is_given = true;
            return true;
        }
    }
    fprintf(stderr, "usage: bench_cpu [NAME=VALUE,VALUE...]...\nEvery combination is timed.\n");
    for (const struct option *option = options; option < options + OPTION_COUNT; option++)
        fprintf(stderr, "  %s=%s (%s)\n", option->name, option->values, option->help);
    return false;
}

int main(int argc, char **argv) {
    for (int index = 1; index < argc; index++) {
        if (!read_argument(argv[index]))
            return EXIT_FAILURE;
    }
    struct table table = {0};
    for (size_t index = 0; cpu_instruction_set(index); index++)
        add_column(&table, cpu_instruction_set(index),
                   (struct cpu_settings){1, MEMORY, cpu_instruction_set(index)});
    add_column(&table, "all", (struct cpu_settings){usable_cores(), MEMORY, NULL});
    if (table.column_count) {
        table.arena =
            (struct arena){table.columns->backend->host_pool, &table.error, .block_bytes = 1 << 20};
        print_heading(&table);
        print_rows(&table);
    } else {
        error_set(&table.error, ERROR_INVALID_PARAMETER, "This processor has none of those sets.");
    }
    for (struct column *column = table.columns; column < table.columns + table.column_count;
         column++) {
        column->lane->call->close(column->lane);
        column->backend->close(column->backend);
    }
    if (table.error.code)
        fprintf(stderr, "%s\n", table.error.detail);
    return table.error.code ? EXIT_FAILURE : EXIT_SUCCESS;
}
