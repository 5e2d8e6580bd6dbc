// A heap that fails on demand. The linker sends the program's own calls here.
#include <cjson/cJSON.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/faults/controls.h"

static struct controls unshared;
struct controls *controls = &unshared;

// Relaxed, or ThreadSanitizer would take every allocation for synchronisation.
static bool fails(void) {
    int64_t number = atomic_fetch_add_explicit(&controls->allocations, 1, memory_order_relaxed);
    if (number < atomic_load_explicit(&controls->fail_from, memory_order_relaxed) ||
        number >= atomic_load_explicit(&controls->fail_until, memory_order_relaxed))
        return false;
    errno = ENOMEM;
    return true;
}

#define WRAP(name, parameters, arguments)                                                          \
    void *__real_##name parameters, *__wrap_##name parameters;                                     \
    void *__wrap_##name parameters {                                                               \
        return fails() ? NULL : __real_##name arguments;                                           \
    }

// NOLINTBEGIN(bugprone-macro-parentheses)
WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(realloc, (void *data, size_t size), (data, size))
WRAP(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
// NOLINTEND(bugprone-macro-parentheses)

void controls_open(void) {
    cJSON_InitHooks(&(cJSON_Hooks){__wrap_malloc, free});
    const char *path = getenv("FAULT_CONTROLS");
    if (!path)
        return;
    int file = open(path, O_RDWR | O_CLOEXEC);
    controls = mmap(NULL, sizeof *controls, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (controls == MAP_FAILED)
        abort();
    close(file);
}
