// The ordering behind SORT: copies of elements, each weighed by a number or by a text.
//
// A zeroed Sorter is empty. Add the elements, weigh all of them in the same way, then sort.
#pragma once
#include "base/buffer.h"
#include "base/vector.h"

// Bytes in a Sorter's arena, which moves as it grows.
typedef struct SorterText {
    size_t offset, size;
} SorterText;

typedef struct SorterRow {
    uint64_t rank; // Decides most comparisons: an ordered number, or the start of a text.
    size_t element;
} SorterRow;

typedef struct Sorter {
    Buffer arena;
    VECTOR(SorterText) elements;
    VECTOR(SorterText) weights; // By element, if they are weighed by other texts than their own.
    VECTOR(SorterRow) rows;
} Sorter;

void sorter_free(Sorter *sorter);
void sorter_add(Sorter *sorter, Slice element);
static inline size_t sorter_count(const Sorter *sorter) { return sorter->rows.count; }

// The element in that place of the present order. It lasts until the Sorter next changes.
Slice sorter_at(const Sorter *sorter, size_t place);

// Each place is weighed once, in order. Equal numbers are ordered by their elements' bytes. Equal
// texts stay in the order of arrival, and a missing one, null, comes before any other.
void sorter_weigh_number(Sorter *sorter, size_t place, double number);
void sorter_weigh_text(Sorter *sorter, size_t place, const Slice *text);
void sorter_weigh_itself(Sorter *sorter, size_t place);

void sorter_sort(Sorter *sorter, bool descending);
