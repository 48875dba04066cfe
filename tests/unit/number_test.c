#include "base/number.h"

#include <inttypes.h>
#include <stdio.h>

#include "unit.h"

SEEDED_TEST(number_text_agrees_with_printf, rng) {
    for (int step = 0; step < 200000; step++) {
        int64_t value = (int64_t)rng_next(rng) >> rng_below(rng, 64), parsed;
        char expected[32];
        snprintf(expected, sizeof expected, "%" PRId64, value);
        CHECK_TEXT(slice_from_int64(&(Digits){}, value), expected);
        CHECK(slice_to_int64(slice_of(expected), &parsed) && parsed == value);
    }
}

TEST(number_parsing_accepts_only_canonical_text) {
    const char *refused[] = {"",
                             "-",
                             "-0",
                             "+1",
                             "01",
                             " 1",
                             "1 ",
                             "1.0",
                             "9223372036854775808",
                             "--1",
                             "-9223372036854775809",
                             "18446744073709551617"};
    int64_t value;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        CHECK(!slice_to_int64(slice_of(refused[i]), &value));
    CHECK(slice_to_int64(SLICE("-9223372036854775808"), &value) && value == INT64_MIN);
    CHECK_TEXT(slice_from_int64(&(Digits){}, INT64_MIN), "-9223372036854775808");
    CHECK_TEXT(slice_from_uint64(&(Digits){}, UINT64_MAX), "18446744073709551615");
}
