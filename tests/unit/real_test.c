#include "base/real.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "unit.h"

// Each text is what Redis 8.8 prints.
TEST(real_prints_as_redis_does) {
    static const struct {
        double value;
        const char *text;
    } cases[] = {
        {0.0, "0"},
        {-0.0, "-0"},
        {-3, "-3"},
        {0.1, "0.1"},
        {0.1 + 0.2, "0.30000000000000004"},
        {0.000001, "0.000001"},
        {1e-7, "1e-7"},
        {0.00001234, "1.234e-5"},
        {1e18, "1000000000000000000"},
        {1e19, "1e+19"},
        {1e22, "1e+22"},
        {1e23, "99999999999999990000000"},
        {123456789012345678901.0, "123456789012345680000"},
        {5e-324, "5e-324"},
        {-1.7976931348623157e308, "-1.7976931348623157e+308"},
        {INFINITY, "inf"},
        {-INFINITY, "-inf"},
        {NAN, "nan"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_TEXT(slice_from_double(&(Digits){}, cases[i].value), cases[i].text);
}

SEEDED_TEST(real_text_reads_back_as_the_same_double, rng) {
    for (int i = 0; i < 100000; i++) {
        uint64_t bits = rng_next(rng);
        double value, back;
        memcpy(&value, &bits, sizeof value);
        if (i % 2) value = (double)(int64_t)bits / pow(10, (double)rng_below(rng, 25));
        if (isnan(value)) continue;
        CHECK(slice_to_double(slice_from_double(&(Digits){}, value), &back) && back == value);
    }
}

SEEDED_TEST(real_reads_plain_decimals_as_strtod_does, rng) {
    for (int i = 0; i < 200000; i++) {
        char text[24] = {};
        size_t size = 2 + rng_below(rng, 20);
        for (size_t at = 0; at < size; at++) text[at] = (char)('0' + rng_below(rng, 10));
        text[rng_below(rng, size)] = '.';
        double value;
        CHECK(slice_to_double(slice_of(text), &value) && value == strtod(text, nullptr));
    }
}

TEST(real_refuses_what_is_no_number) {
    double value;
    const char *const never[] = {"nan", "-", ".", "1.2.3", "1 ", "1e", "x"};
    for (size_t i = 0; i < COUNT_OF(never); i++) {
        CHECK(!slice_to_double(slice_of(never[i]), &value));
        CHECK(!slice_to_double_loosely(slice_of(never[i]), &value));
    }
    const char *const loosely[] = {"", " 1", "1e999", "1e-999"};
    for (size_t i = 0; i < COUNT_OF(loosely); i++) {
        CHECK(!slice_to_double(slice_of(loosely[i]), &value));
        CHECK(slice_to_double_loosely(slice_of(loosely[i]), &value));
    }
}
