// Runs every test, or those whose names match the pattern in the first argument.
#include "unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/keyhash.h"
#include "base/setting.h"
#include "base/vector.h"

REGISTRY_DECLARE(ondol_tests, struct CMUnitTest);

static uint64_t seed;

uint64_t unit_seed() { return seed; }

void unit_fail(const char *condition, const char *file, int line) {
    _assert_true(0, condition, file, line);
    abort();
}

int main(int argc, char **argv) {
    const char *chosen = getenv("SEED");
    if (chosen) seed = strtoull(chosen, nullptr, 10);
    else entropy_fill(&seed, sizeof seed);
    printf("SEED=%" PRIu64 "\n", seed);
    fflush(stdout);
    keyhash_seed(seed);
    settings_reset();

    VECTOR(struct CMUnitTest) tests = {};
    REGISTRY_EACH (ondol_tests, row) vector_push(&tests, **row);
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    int failures = _cmocka_run_group_tests("unit", tests.items, tests.count, nullptr, nullptr);
    vector_free(&tests);
    return failures != 0;
}
