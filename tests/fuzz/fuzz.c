#include "fuzz.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/keyhash.h"
#include "base/setting.h"

REGISTRY_DECLARE(ondol_fuzz_targets, FuzzTarget);

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t size_max);

static const FuzzTarget *target;
static const char *seed_folder;

void fuzz_add_seed(Slice input) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/seed-%llx", seed_folder, (unsigned long long)keyhash(input));
    FILE *file = fopen(path, "we");
    ASSERT(file);
    fwrite(input.data, 1, input.size, file);
    fclose(file);
}

Slice fuzz_take_until(Slice *rest, char separator) {
    const char *end = memchr(rest->data, separator, rest->size);
    Slice taken = end ? slice_prefix(*rest, (size_t)(end - rest->data)) : *rest;
    *rest = slice_from(*rest, taken.size + (end != nullptr));
    return taken;
}

uint8_t fuzz_take_byte(Slice *rest) {
    if (rest->size == 0) return 0;
    *rest = slice_from(*rest, 1);
    return (uint8_t)rest->data[-1];
}

// Without a target, it lists them.
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc, (void)argv;
    const char *name = getenv("ONDOL_FUZZ_TARGET");
    REGISTRY_EACH (ondol_fuzz_targets, row) {
        if (!name) puts((*row)->name);
        else if (strcmp((*row)->name, name) == 0) target = *row;
    }
    if (name && !target) fprintf(stderr, "There is no target named %s.\n", name);
    if (!target) exit(name ? EXIT_FAILURE : EXIT_SUCCESS);

    keyhash_seed(1);
    settings_reset();
    seed_folder = getenv("ONDOL_FUZZ_SEEDS");
    if (seed_folder) target->seed();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target->run((Slice){(const char *)data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t size_max, unsigned seed) {
    Rng rng = {seed};
    if (!target->mutate || rng_below(&rng, 3) == 0) return LLVMFuzzerMutate(data, size, size_max);
    Buffer changed = {};
    target->mutate((Slice){(const char *)data, size}, &rng, &changed);
    Slice kept = slice_prefix(buffer_slice(&changed), size_max);
    memcpy(data, kept.data, kept.size);
    buffer_free(&changed);
    return kept.size;
}
