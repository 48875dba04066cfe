// Unit tests, on cmocka. A test declares itself, so a new file needs no list to be added to.
#pragma once
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/registry.h"
#include "base/rng.h"
#include "base/slice.h"

[[noreturn]] void unit_fail(const char *condition, const char *file, int line);

#define CHECK(condition) ((condition) ? (void)0 : unit_fail(#condition, __FILE__, __LINE__))
#define CHECK_TEXT(slice, text) CHECK(slice_equal(slice, slice_of(text)))

// The seed of this run, which is printed at its start. SEED=<n> replays one.
uint64_t unit_seed();

#define TEST(test)                                                                          \
    static void test();                                                                     \
    static void test##_entry(void **state) { (void)state, test(); }                         \
    static const struct CMUnitTest test##_row = {.name = #test, .test_func = test##_entry}; \
    REGISTRY_ADD(ondol_tests, struct CMUnitTest, test##_row);                               \
    static void test(void)

// The body gets `Rng *rng`, started from the run's seed.
#define SEEDED_TEST(test, rng)                         \
    static void test##_seeded(Rng *rng);               \
    TEST(test) { test##_seeded(&(Rng){unit_seed()}); } \
    static void test##_seeded(Rng *rng)
