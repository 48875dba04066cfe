#include "base/glob.h"

#include "base/mem.h"
#include "unit.h"

static bool matches(const char *pattern, const char *text) {
    return glob_match(slice_of(pattern), slice_of(text));
}

TEST(glob_knows_stars_sets_and_escapes) {
    CHECK(matches("", "") && !matches("", "a") && matches("*", "") && !matches("?", ""));
    CHECK(matches("user:*:name", "user:7:name") && !matches("user:*:name", "user:name"));
    CHECK(matches("h[ae]llo", "hallo") && !matches("h[ae]llo", "hillo"));
    CHECK(matches("h[^e]llo", "hallo") && !matches("h[^e]llo", "hello"));
    CHECK(matches("[a-c]", "b") && !matches("[a-c]", "-") && matches("[\\]]", "]"));
    CHECK(matches("a\\*", "a*") && !matches("a\\*", "ab") && matches("*[*]*", "a*b"));
    CHECK(glob_match(SLICE("a\0*"), SLICE("a\0b")) && !glob_match(SLICE("a\0*"), SLICE("ab")));
}

TEST(glob_reads_odd_patterns_as_redis_does) {
    CHECK(matches("[ab", "b") && !matches("[", "[") && matches("[^", "x"));
    CHECK(matches("[c-a]", "b") && matches("[a-]", "_") && !matches("[a-]", "-"));
    CHECK(!matches("[]", "]") && matches("[^]", "]") && matches("a\\", "a\\"));
}

TEST(glob_can_ignore_case) {
    CHECK(glob_match_nocase(SLICE("MAX*M[n-p]RY*"), SLICE("maxmemOry-policy")));
    CHECK(!matches("MAX*", "maxmemory"));
}

// For patterns of letters, `?` and `*`.
static bool match_by_search(const char *pattern, const char *text) { // NOLINT(misc-no-recursion)
    if (*pattern == '*')
        return match_by_search(pattern + 1, text) || (*text && match_by_search(pattern, text + 1));
    if (!*pattern || !*text) return *pattern == *text;
    return (*pattern == '?' || *pattern == *text) && match_by_search(pattern + 1, text + 1);
}

SEEDED_TEST(glob_agrees_with_an_exhaustive_search, rng) {
    for (int round = 0; round < 50000; round++) {
        char pattern[9] = {}, text[11] = {};
        for (size_t i = rng_below(rng, sizeof pattern); i-- > 0;)
            pattern[i] = "ab?**"[rng_below(rng, 5)];
        for (size_t i = rng_below(rng, sizeof text); i-- > 0;) text[i] = "ab"[rng_below(rng, 2)];
        bool expected = match_by_search(pattern, text);
        CHECK(matches(pattern, text) == expected);
        CHECK(glob_match_nocase(slice_of(pattern), slice_of(text)) == expected);
    }
}

TEST(glob_finishes_with_a_million_stars) {
    constexpr int SIZE = 2000000;
    char *pattern = mem_alloc(SIZE), *text = mem_alloc(SIZE);
    memset(text, 'a', SIZE);
    for (size_t i = 0; i < SIZE; i++) pattern[i] = "*a"[i % 2];
    CHECK(glob_match((Slice){pattern, SIZE}, (Slice){text, SIZE}));
    pattern[SIZE - 1] = 'b';
    CHECK(!glob_match((Slice){pattern, SIZE}, (Slice){text, SIZE}));
    mem_free(pattern);
    mem_free(text);
}
