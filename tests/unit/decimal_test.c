#include "base/decimal.h"

#include <stdio.h>

#include "unit.h"

static Decimal parsed(const char *text) {
    Decimal number;
    CHECK(slice_to_decimal(slice_of(text), &number));
    return number;
}

static bool sum_is(const char *a, const char *b, const char *expected) {
    DecimalText text;
    Slice sum = slice_from_decimal(&text, decimal_add(parsed(a), parsed(b)));
    return slice_equal(sum, slice_of(expected));
}

TEST(decimal_sums_are_exact_where_they_fit) {
    CHECK(sum_is("128", "0.1", "128.1"));
    CHECK(sum_is("5.0e3", "2.0E2", "5200"));
    CHECK(sum_is("+.5", "-1.", "-0.5"));
    CHECK(sum_is("-0.1", "0.1", "0"));
    CHECK(sum_is("1e20", "1e-17", "100000000000000000000.00000000000000001"));
    CHECK(sum_is("0e99999", "0.100000000000000000000", "0.1"));
}

TEST(decimal_falls_back_on_long_doubles) {
    CHECK(sum_is("0x10", "0.5", "16.5"));
    CHECK(sum_is("-1e-30", "0", "0"));
    CHECK(sum_is("9e20", "9e20", "1800000000000000000000"));
    CHECK(!decimal_is_finite(parsed("inf")));
    CHECK(!decimal_is_finite(decimal_add(parsed("1e4932"), parsed("1e4932"))));
    CHECK(decimal_compare(parsed("-inf"), parsed("1")) < 0);
    CHECK(decimal_compare(decimal_negate(parsed("0x2")), parsed("-2")) == 0);
}

TEST(decimal_refuses_what_is_not_a_number) {
    const char *refused[] = {"",    " 1",    "1 ",  ".",       "-", "1e",
                             "1e+", "1.2.3", "nan", "1e99999", "e1"};
    Decimal number;
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        CHECK(!slice_to_decimal(slice_of(refused[i]), &number));
    CHECK(!slice_to_decimal(SLICE("1\0"), &number));
}

SEEDED_TEST(decimal_keeps_a_running_total_of_cents, rng) {
    DecimalText total_text;
    Slice total = SLICE("0");
    long long cents = 0;
    for (int step = 0; step < 10000; step++) {
        char text[32];
        Decimal before;
        long long delta = (long long)rng_below(rng, 2000001) - 1000000;
        snprintf(text, sizeof text, "%llde-2", delta);
        CHECK(slice_to_decimal(total, &before));
        Decimal after = decimal_add(before, parsed(text));
        total = slice_from_decimal(&total_text, after);
        snprintf(text, sizeof text, "%llde-2", cents += delta);
        CHECK(decimal_compare(after, parsed(text)) == 0);
    }
}
