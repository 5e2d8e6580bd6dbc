#include "server/settings.h"

#include <arpa/inet.h>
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

static const char *parse_address(const struct setting *setting, const char *text, void *value) {
    static const char expected[] = "HOST:PORT with a host that resolves, as in 127.0.0.1:8080";
    struct address *address = value;
    const char *colon = strrchr(text, ':');
    double port;
    (void)setting;
    if (!colon || !read_number(colon + 1, &port) || port < 0 || port > UINT16_MAX)
        return expected;
    bool bracketed = text[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(address->host, sizeof address->host, "%.*s", (int)(colon - text), text);
    snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);
    // "localhost" often resolves to ::1 first, where clients that try 127.0.0.1 would find nothing.
    struct addrinfo *found, hints = {.ai_flags = AI_NUMERICSERV,
                                     .ai_family = bracketed ? AF_INET6 : AF_INET,
                                     .ai_socktype = SOCK_STREAM};
    if (getaddrinfo(host, colon + 1, &hints, &found) != 0)
        return expected;
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    address->is_loopback =
        bracketed ? IN6_IS_ADDR_LOOPBACK(&((struct sockaddr_in6 *)&address->socket)->sin6_addr)
                  : ntohl(((struct sockaddr_in *)&address->socket)->sin_addr.s_addr) >> 24 == 127;
    return NULL;
}

#define AT(member) offsetof(struct settings, member)

static const struct setting table[] = {
    {"listen", "HOST:PORT", parse_address, AT(listen), "127.0.0.1:8080",
     .help = "Where to listen. Beyond loopback this needs --api-key or --no-auth."},
    {"backend", "NAME", parse_backend, AT(backend), "auto",
     .help = "cuda, cpu, or auto: the CPU only where there is no NVIDIA driver or device."},
    {"api-key", "KEY", parse_text, AT(api_key), "(none)",
     .help = "Require \"Authorization: Bearer KEY\" on all but the probes."},
    {"no-auth", NULL, parse_flag, AT(no_auth), "false",
     .help = "Allow listening beyond loopback without a key."},
    {"max-body", "SIZE", parse_size, AT(max_body), "512M", "The largest request body, in bytes.", 1,
     UINT64_C(1) << 40},
    {"max-pixels", "COUNT", parse_size, AT(max_pixels), "256M",
     "The most pixels in one image, checked from its header.", 1, MAX_PIXELS_CEILING},
    {"max-requests", "COUNT", parse_size, AT(max_requests), "1024",
     "Requests that may wait or run at once; more get 503.", 1, 1 << 20},
    {"memory", "SIZE", parse_size, AT(memory), "(half of RAM or of the cgroup's limit)",
     "The budget for bodies, decoded pixels and scratch memory.", 16 << 20, UINT64_C(1) << 50},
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
    fputs("Usage: pixgauge [OPTION]...\nMeasures images sent over HTTP.\n", stream);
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
    opterr = optind = 0;
    for (int found, index; (found = getopt_long(argc, argv, "+:", options, &index)) != -1;) {
        const char *word = argv[GREATER(optind - 1, 1)];
        if (found)
            return FAIL(error, ERROR_INVALID_PARAMETER, "%.*s %s. See pixgauge --help.",
                        (int)strcspn(word, "="), word,
                        found == ':' ? "needs a value" : "is not an option");
        flags[index] = optarg ? optarg : "true";
    }
    if (optind < argc)
        return FAIL(error, ERROR_INVALID_PARAMETER, "%s is not an option. See pixgauge --help.",
                    argv[optind]);

    *settings = (struct settings){.memory = usable_memory() / 2, .threads = usable_cores()};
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
    return settings->listen.is_loopback || settings->api_key || settings->no_auth ||
           settings->help || settings->version ||
           FAIL(error, ERROR_INVALID_PARAMETER,
                "%s can be reached from other machines. Set --api-key, or --no-auth if something "
                "else guards it.",
                settings->listen.host);
}
