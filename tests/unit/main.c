// The unit tests. `unit_tests --help` lists the suites and the ways to run a part of them.
#include <CUnit/Basic.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/harness/backends.h"
#include "tests/unit/harness/suite.h"

static const struct suite {
    const char *name;
    const struct test *tests;
} suites[] = {
    {"number", number_tests},
    {"memory", memory_tests},
    {"threads", thread_tests},
    {"reductions", reduction_tests},
    {"match", match_tests},
    {"hard_reductions", hard_reduction_tests},
    {"hard_match", hard_match_tests},
    {"budget", budget_tests},
    {"hits", hit_tests},
    {"objects", object_tests},
};

#define FOR_EACH_TEST(suite, test)                                                                 \
    for (const struct suite *(suite) = suites; (suite) < suites + COUNT_OF(suites); (suite)++)     \
        for (const struct test *(test) = (suite)->tests; (test)->name; (test)++)

static bool names(const char *word, const struct suite *suite, const struct test *test) {
    return strcmp(word, suite->name) == 0 || strcmp(word, test->name) == 0;
}

static bool names_a_test(const char *word) {
    FOR_EACH_TEST(suite, test) {
        if (names(word, suite, test))
            return true;
    }
    return false;
}

static void run_current_test(void) {
    FOR_EACH_TEST(suite, test) {
        if (strcmp(CU_get_current_test()->pName, test->name) == 0)
            run_rounds(test);
    }
}

static void print_help(void) {
    printf("usage: unit_tests [SUITE | TEST]... [BACKEND]\n\n"
           "BACKEND, or PIXGAUGE_TEST_BACKEND: cuda, cpu, or an instruction set such as avx2.\n"
           "  The best CPU backend always runs too, as the one whose bits the others must give.\n"
           "PIXGAUGE_TEST_SCALE multiplies the number of random rounds.\n"
           "PIXGAUGE_TEST_SEED runs only the round with that seed.\n");
    FOR_EACH_TEST(suite, test) {
        if (test == suite->tests)
            printf("\n%s:", suite->name);
        printf(" %s", test->name);
    }
    printf("\n");
}

static void register_tests(char **words, int count) {
    FOR_EACH_TEST(suite, test) {
        bool chosen = !count;
        for (int index = 0; index < count; index++)
            chosen |= names(words[index], suite, test);
        if (!chosen)
            continue;
        CU_pSuite group = CU_get_suite(suite->name);
        CU_add_test(group ? group : CU_add_suite(suite->name, NULL, NULL), test->name,
                    run_current_test);
    }
}

int main(int argc, char **argv) {
    const char *backend = getenv("PIXGAUGE_TEST_BACKEND");
    int chosen = 0;
    for (int index = 1; index < argc; index++) {
        if (argv[index][0] == '-') {
            print_help();
            return strcmp(argv[index], "--help") == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        }
        if (names_a_test(argv[index]))
            argv[++chosen] = argv[index];
        else
            backend = argv[index];
    }
    setvbuf(stdout, NULL, _IONBF, 0);
    bool passed =
        subjects_open(backend && *backend ? backend : NULL) && CU_initialize_registry() == 0;
    if (passed) {
        register_tests(argv + 1, chosen);
        CU_basic_set_mode(CU_BRM_VERBOSE);
        passed = CU_basic_run_tests() == CUE_SUCCESS && !CU_get_number_of_failures();
        CU_cleanup_registry();
    }
    subjects_close();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
