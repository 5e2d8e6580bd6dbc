#include "server/settings.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/parameter.h"
#include "compute/base/threads.h"
#include "compute/image.h"

struct setting {
    const char *name;
    const char *placeholder; // NULL for a flag that takes no value.
    // Returns NULL, or what it expected.
    const char *(*parse)(const struct setting *setting, const char *text, void *value);
    size_t offset;
    const char *fallback; // The default; in brackets if it is only described.
    const char *help;
    uint64_t low, high;
};

static const char *parse_size(const struct setting *setting, const char *text, void *value) {
    static const char units[] = "KMGT";
    static char expected[96];
    char *end;
    double size = strtod(text, &end);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        size *= (double)(UINT64_C(1024) << 10 * (unit - units));
        end += 1 + strspn(end + 1, "iBb");
    }
    snprintf(expected, sizeof expected, "a number from %ju to %ju, with K, M or G if you like",
             setting->low, setting->high);
    if (*end || !(size >= (double)setting->low && size <= (double)setting->high))
        return expected;
    *(uint64_t *)value = (uint64_t)size;
    return NULL;
}

// `low` and `high` are in milliseconds.
static const char *parse_seconds(const struct setting *setting, const char *text, void *value) {
    static char expected[96];
    double low = (double)setting->low / 1e3, high = (double)setting->high / 1e3, *seconds = value;
    snprintf(expected, sizeof expected, "a number of seconds from %g to %.0f", low, high);
    return read_number(text, seconds) && *seconds >= low && *seconds <= high ? NULL : expected;
}

static const char *parse_text(const struct setting *setting, const char *text, void *value) {
    (void)setting;
    *(const char **)value = text;
    return *text ? NULL : "some text";
}

static const char *parse_flag(const struct setting *setting, const char *text, void *value) {
    (void)setting;
    int choice = find_choice(CHOICES("false", "true", "0", "1", "no", "yes"), text);
    *(bool *)value = choice % 2 == 1;
    return choice < 0 ? "true or false" : NULL;
}

static const char *parse_backend(const struct setting *setting, const char *text, void *value) {
    (void)setting;
    int choice = find_choice(CHOICES("auto", "cuda", "cpu"), text);
    *(enum backend_choice *)value = (enum backend_choice)choice;
    return choice < 0 ? "auto, cuda or cpu" : NULL;
}

static const char *parse_log(const struct setting *setting, const char *text, void *value) {
    (void)setting;
    int choice = find_choice(CHOICES("text", "json", "off"), text);
    *(enum log_format *)value = (enum log_format)choice;
    return choice < 0 ? "text, json or off" : NULL;
}

static const char *parse_devices(const struct setting *setting, const char *text, void *value) {
    struct device_list *list = value;
    (void)setting;
    if (strcasecmp(text, "all") == 0)
        return NULL;
    for (char *end; list->count < MAX_DEVICES; text = end + 1) {
        unsigned long index = strtoul(text, &end, 10);
        if (end == text || index > UINT16_MAX || (*end && *end != ','))
            break;
        list->indexes[list->count++] = (unsigned)index;
        if (!*end)
            return NULL;
    }
    return "all, or up to 16 GPU indexes, as in 0,1";
}

static const char *parse_address(const struct setting *setting, const char *text, void *value) {
    (void)setting;
    return address_parse(text, value);
}

static const char *parse_store(const struct setting *setting, const char *text, void *value) {
    (void)setting;
    return store_address_parse(text, value);
}

#define AT(member) offsetof(struct settings, member)
#define A_WEEK (7 * 86400 * 1000)

static const struct setting table[] = {
    {"listen", "HOST:PORT", parse_address, AT(listen), "127.0.0.1:8080",
     .help = "Where to listen, or unix:PATH. Beyond loopback this needs a key or --no-auth."},
    {"backend", "NAME", parse_backend, AT(backend), "auto",
     .help = "cuda, cpu, or auto: the CPU only where there is no NVIDIA driver or device."},
    {"devices", "LIST", parse_devices, AT(devices), "all", .help = "The GPUs' indexes, as in 0,1."},
    {"api-key", "KEY", parse_text, AT(api_key), "(none)",
     .help = "Require \"Authorization: Bearer KEY\" on all but the probes."},
    {"api-key-file", "PATH", parse_text, AT(api_key_file), "(none)",
     .help = "The same, for each key in this file: one a line."},
    {"cors-origin", "LIST", parse_text, AT(cors_origin), "(none)",
     .help = "Origins whose pages may call from a browser, as in https://example.com, or *."},
    {"no-auth", NULL, parse_flag, AT(no_auth), "false",
     .help = "Allow listening beyond loopback without a key."},
    {"max-body", "SIZE", parse_size, AT(max_body), "512M", "The largest request body, in bytes.", 1,
     UINT64_C(1) << 40},
    {"max-pixels", "COUNT", parse_size, AT(max_pixels), "256M",
     "The most pixels in one image, checked from its header.", 1, MAX_PIXELS_CEILING},
    {"max-requests", "COUNT", parse_size, AT(max_requests), "1024",
     "Requests that may wait or run at once; more get 503.", 1, 1 << 20},
    {"memory", "SIZE", parse_size, AT(memory), "(half of RAM or of the cgroup's limit)",
     "The budget for bodies, decoded pixels, scratch memory and replies.", 16 << 20,
     UINT64_C(1) << 50},
    {"device-memory", "SIZE", parse_size, AT(device_memory), "(80% of what is free at the start)",
     "The budget on each GPU.", 16 << 20, UINT64_C(1) << 50},
    {"timeout", "SECONDS", parse_seconds, AT(timeout), "30",
     "For a request's upload, wait and work; each MiB received adds a second for the upload.", 1,
     A_WEEK},
    {"max-wait", "SECONDS", parse_seconds, AT(max_wait), "5",
     "A request that waits this long for memory or for its turn gets 503.", 1, A_WEEK},
    {"drain-delay", "SECONDS", parse_seconds, AT(drain_delay), "0",
     "After SIGTERM, serve on for this long with /readyz failing.", 0, A_WEEK},
    {"hang-timeout", "SECONDS", parse_seconds, AT(hang_timeout), "60",
     "Exit if a GPU is busy this long with no sign of life.", 100, A_WEEK},
    {"store", "URL", parse_store, AT(store), "memory",
     .help =
         "Where stored images and jobs are: memory, or redis://:PASSWORD@HOST:PORT to share them."},
    {"job-timeout", "SECONDS", parse_seconds, AT(job_timeout), "3600",
     "For an asynchronous job's wait and work.", 1, A_WEEK},
    {"job-ttl", "SECONDS", parse_seconds, AT(job_ttl), "3600",
     "How long a job is kept after its end.", 1, A_WEEK},
    {"max-jobs", "COUNT", parse_size, AT(max_jobs), "1024",
     "Jobs that may be unfinished at once; more get 503.", 1, 1 << 14},
    {"log", "FORMAT", parse_log, AT(log), "text",
     .help = "text, json, or off for no line per request."},
    {"threads", "COUNT", parse_size, AT(threads), "(the cores)",
     "Threads for decoding, and as many for the CPU backend.", 1, 1024},
    {"cpu-isa", "NAME", parse_text, AT(cpu_isa), "(the best)",
     .help = "The CPU backend's instruction set: baseline, avx2 or avx512."},
    {"version", NULL, parse_flag, AT(version), .help = "Print the version."},
    {"help", NULL, parse_flag, AT(help), .help = "Print this."},
};

static const char *variable_name(const struct setting *setting, char name[static 64]) {
    char *end = stpcpy(name, "PIXGAUGE_");
    for (const char *letter = setting->name; *letter; letter++)
        *end++ = (char)(*letter == '-' ? '_' : toupper(*letter));
    *end = '\0';
    return name;
}

void settings_print_help(FILE *stream) {
    fputs(
        "Usage: pixgauge [OPTION]...         Measures images sent over HTTP.\n"
        "       pixgauge health [OPTION]...  Exits with 0 if the daemon at --listen is healthy.\n",
        stream);
    for (const struct setting *row = table; row < table + COUNT_OF(table); row++) {
        char name[64];
        fprintf(stream, "\n  --%s %s\n      %s\n", row->name,
                row->placeholder ? row->placeholder : "", row->help);
        if (row->fallback)
            fprintf(stream, "      Default: %s. Variable: %s\n", row->fallback,
                    variable_name(row, name));
    }
}

static uint64_t usable_memory(void) {
    uint64_t bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    const char *const *path =
        CHOICES("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes");
    for (; *path; path++) {
        char line[32] = "";
        FILE *file = fopen(*path, "re");
        uint64_t limit = file && fgets(line, sizeof line, file) ? strtoull(line, NULL, 10) : 0;
        bytes = limit ? LESSER(bytes, limit) : bytes;
        if (file)
            fclose(file);
    }
    return bytes;
}

static bool apply(struct settings *settings, const struct setting *row, const char *text,
                  bool from_variable, struct error *error) {
    char name[64];
    const char *expected = row->parse(row, text, (char *)settings + row->offset);
    if (row->parse == parse_store)
        text = "(not shown, as it may hold a password)";
    return !expected || FAIL(error, ERROR_INVALID_PARAMETER, "%s%s must be %s, but it is \"%s\".",
                             from_variable ? "" : "--",
                             from_variable ? variable_name(row, name) : row->name, expected, text);
}

bool settings_read(struct settings *settings, int argc, char **argv, struct error *error) {
    struct option options[COUNT_OF(table) + 1] = {0};
    const char *flags[COUNT_OF(table)] = {0};
    for (size_t index = 0; index < COUNT_OF(table); index++)
        options[index] =
            (struct option){table[index].name, table[index].placeholder != NULL, NULL, 0};
    bool probes = false;
    opterr = optind = 0;
    for (int found, index; (found = getopt_long(argc, argv, "-:", options, &index)) != -1;) {
        const char *word = argv[GREATER(optind - 1, 1)];
        if (found == 1 && !probes && (probes = strcmp(word, "health") == 0))
            continue;
        if (found)
            return FAIL(error, ERROR_INVALID_PARAMETER, "%.*s %s. See pixgauge --help.",
                        (int)strcspn(word, "="), word,
                        found == ':' ? "needs a value" : "is not an option");
        flags[index] = optarg ? optarg : "true";
    }
    if (optind < argc)
        return FAIL(error, ERROR_INVALID_PARAMETER, "%s is not an option. See pixgauge --help.",
                    argv[optind]);

    *settings = (struct settings){
        .memory = usable_memory() / 2, .threads = usable_cores(), .probes = probes};
    for (size_t index = 0; index < COUNT_OF(table); index++) {
        const struct setting *row = &table[index];
        char name[64];
        const char *variable = row->fallback ? getenv(variable_name(row, name)) : NULL;
        const char *fallback = row->fallback && row->fallback[0] != '(' ? row->fallback : NULL;
        const char *text = flags[index]            ? flags[index]
                           : variable && *variable ? variable
                                                   : fallback;
        if (text && !apply(settings, row, text, text == variable, error))
            return false;
    }
    return settings->listen.is_local || settings->api_key || settings->api_key_file ||
           settings->no_auth || settings->help || settings->version || probes ||
           FAIL(error, ERROR_INVALID_PARAMETER,
                "%s can be reached from other machines. Set --api-key, or --no-auth if something "
                "else guards it.",
                settings->listen.text);
}
