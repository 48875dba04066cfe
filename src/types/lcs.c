// Let L(i, j) be the size of the answer for the first i bytes of `left` and j of `right`. Along a
// row L rises by one or stays level, so a row is kept as a bit a column, set where it stays level.
// One long addition then gives the next row (Hyyrö, "Bit-parallel LCS-length computation").
#include "types/lcs.h"

typedef struct Grid {
    uint64_t *rows;
    size_t row_words;
} Grid;

// Gives each byte that `left` has a number from 1 on, and returns the highest.
static size_t number_bytes(uint16_t numbers[256], Slice left) {
    uint16_t count = 0;
    for (size_t i = 0; i < left.size; i++) {
        uint16_t *number = &numbers[(uint8_t)left.data[i]];
        if (!*number) *number = ++count;
    }
    return count;
}

static Grid fill_grid(Slice left, Slice right) {
    size_t words = right.size / 64 + 1;
    // For each byte's number, a row with the columns set where `right` has that byte.
    uint16_t numbers[256] = {};
    uint64_t *columns = mem_zalloc((number_bytes(numbers, left) + 1) * words * sizeof *columns);
    for (size_t j = 0; j < right.size; j++)
        columns[numbers[(uint8_t)right.data[j]] * words + j / 64] |= (uint64_t)1 << j % 64;

    uint64_t *rows = mem_alloc((left.size + 1) * words * sizeof *rows);
    memset(rows, 0xff, words * sizeof *rows);
    for (size_t i = 0; i < left.size; i++) {
        const uint64_t *equal = columns + numbers[(uint8_t)left.data[i]] * words,
                       *above = rows + i * words;
        uint64_t *row = rows + (i + 1) * words;
        unsigned __int128 sum = 0;
        for (size_t word = 0; word < words; word++) {
            sum = (sum >> 64) + above[word] + (above[word] & equal[word]);
            row[word] = (uint64_t)sum | (above[word] & ~equal[word]);
        }
    }
    mem_free(columns);
    return (Grid){rows, words};
}

// Whether L(i, j) equals L(i, j - 1).
static bool is_level(Grid grid, size_t i, size_t j) {
    return grid.rows[i * grid.row_words + (j - 1) / 64] >> (j - 1) % 64 & 1;
}

Lcs lcs_find(Slice left, Slice right) {
    Lcs lcs = {};
    if (left.size == 0 || right.size == 0) return lcs;
    Grid grid = fill_grid(left, right);
    for (size_t i = left.size, j = right.size; i > 0 && j > 0;) {
        size_t size = 0;
        for (; i > 0 && j > 0 && left.data[i - 1] == right.data[j - 1]; i--, j--) size++;
        if (size) vector_push(&lcs.matches, (LcsMatch){i, j, size});
        else if (is_level(grid, i, j)) j--;
        else i--;
        lcs.size += size;
    }
    mem_free(grid.rows);
    return lcs;
}

void lcs_free(Lcs *lcs) { vector_free(&lcs->matches); }
