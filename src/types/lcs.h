// The longest common subsequence of two strings. Of several, it finds the one that Redis does.
// Time and memory are those of one bit for each pair of bytes; the caller limits that product.
#pragma once
#include "base/slice.h"
#include "base/vector.h"

// A run of bytes that are in the subsequence and next to each other in both strings.
typedef struct LcsMatch {
    size_t left_start, right_start, size;
} LcsMatch;

typedef struct Lcs {
    VECTOR(LcsMatch) matches; // From the last to the first.
    size_t size;
} Lcs;

Lcs lcs_find(Slice left, Slice right);
void lcs_free(Lcs *lcs);
