#include "base/spelling.h"

constexpr size_t NAME_SIZE_MAX = 64;

// Levenshtein's, one row of the matrix at a time.
size_t spelling_distance(Slice typed, const char *name) {
    typed = slice_prefix(typed, NAME_SIZE_MAX);
    size_t row[NAME_SIZE_MAX + 1];
    for (size_t i = 0; i < COUNT_OF(row); i++) row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= typed.size; i++) {
            size_t replaced = diagonal + (ascii_lower(typed.data[i - 1]) != *name);
            size_t shifted = MIN(row[i], row[i - 1]) + 1;
            diagonal = row[i];
            row[i] = MIN(replaced, shifted);
        }
    }
    return row[typed.size];
}
