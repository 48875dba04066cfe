#include "types/lcs.h"

#include "unit.h"

constexpr int TEXT_MAX = 200;

static Slice random_text(Rng *rng, char *bytes) {
    size_t size = rng_below(rng, TEXT_MAX + 1), letters = 1 + rng_below(rng, 30);
    for (size_t i = 0; i < size; i++) bytes[i] = (char)(120 + rng_below(rng, letters));
    return (Slice){bytes, size};
}

static size_t size_by_table(Slice left, Slice right) {
    static unsigned sizes[TEXT_MAX + 1][TEXT_MAX + 1];
    for (size_t i = 0; i < left.size; i++)
        for (size_t j = 0; j < right.size; j++)
            sizes[i + 1][j + 1] = left.data[i] == right.data[j]
                                      ? sizes[i][j] + 1
                                      : MAX(sizes[i][j + 1], sizes[i + 1][j]);
    return sizes[left.size][right.size];
}

SEEDED_TEST(lcs_is_common_and_as_long_as_the_plain_table_says, rng) {
    for (int round = 0; round < 500; round++) {
        char left_bytes[TEXT_MAX], right_bytes[TEXT_MAX];
        Slice left = random_text(rng, left_bytes), right = random_text(rng, right_bytes);
        Lcs lcs = lcs_find(left, right);
        CHECK(lcs.size == size_by_table(left, right));

        size_t total = 0;
        VECTOR_EACH (&lcs.matches, match) {
            CHECK(match->left_start + match->size <= left.size);
            CHECK(match->right_start + match->size <= right.size);
            CHECK(bytes_equal(left.data + match->left_start, right.data + match->right_start,
                              match->size));
            left.size = match->left_start;
            right.size = match->right_start;
            total += match->size;
        }
        CHECK(total == lcs.size);
        lcs_free(&lcs);
    }
}
