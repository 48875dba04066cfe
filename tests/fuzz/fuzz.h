// The targets of one libFuzzer program. ONDOL_FUZZ_TARGET names the one that runs.
#pragma once
#include "base/buffer.h"
#include "base/check.h"
#include "base/registry.h"
#include "base/rng.h"

typedef struct FuzzTarget {
    const char *name;
    void (*run)(Slice input); // Stops the process if it finds a fault.
    void (*seed)();           // Calls fuzz_add_seed with valid inputs.
    // Optional: makes a better guess at a changed input than libFuzzer's, which it mostly replaces.
    void (*mutate)(Slice input, Rng *rng, Buffer *out);
} FuzzTarget;

#define FUZZ_TARGET(id, ...)                                          \
    static const FuzzTarget id##_target = {.name = #id, __VA_ARGS__}; \
    REGISTRY_ADD(ondol_fuzz_targets, FuzzTarget, id##_target)

void fuzz_add_seed(Slice input);

// Takes what comes before the first `separator`, or everything, off the front of `rest`.
Slice fuzz_take_until(Slice *rest, char separator);
uint8_t fuzz_take_byte(Slice *rest); // 0 if there is none.
