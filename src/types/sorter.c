#include "types/sorter.h"

#include <stdlib.h>

// In place of a weight's offset.
constexpr size_t MISSING = SIZE_MAX;

void sorter_free(Sorter *sorter) {
    buffer_free(&sorter->arena);
    vector_free(&sorter->elements);
    vector_free(&sorter->weights);
    vector_free(&sorter->rows);
}

static SorterText keep(Sorter *sorter, Slice text) {
    buffer_append(&sorter->arena, text);
    return (SorterText){sorter->arena.size - text.size, text.size};
}

static Slice text_of(const Sorter *sorter, SorterText text) {
    return (Slice){sorter->arena.data + text.offset, text.size};
}

void sorter_add(Sorter *sorter, Slice element) {
    vector_push(&sorter->rows, (SorterRow){.element = sorter->elements.count});
    vector_push(&sorter->elements, keep(sorter, element));
}

Slice sorter_at(const Sorter *sorter, size_t place) {
    return text_of(sorter, sorter->elements.items[sorter->rows.items[place].element]);
}

void sorter_weigh_number(Sorter *sorter, size_t place, double number) {
    // The bits of doubles order as their magnitudes do.
    const uint64_t sign = (uint64_t)1 << 63;
    uint64_t magnitude = load_u64(&number) & ~sign;
    sorter->rows.items[place].rank = number < 0 ? sign - magnitude : sign + magnitude;
}

static uint64_t rank_of_text(Slice text) {
    return __builtin_bswap64(load_uint(text.data, MIN(text.size, sizeof(uint64_t))));
}

void sorter_weigh_text(Sorter *sorter, size_t place, const Slice *text) {
    vector_push(&sorter->weights, text ? keep(sorter, *text) : (SorterText){.offset = MISSING});
    sorter->rows.items[place].rank = text ? rank_of_text(*text) : 0;
}

void sorter_weigh_itself(Sorter *sorter, size_t place) {
    sorter->rows.items[place].rank = rank_of_text(sorter_at(sorter, place));
}

typedef struct Ordering {
    const Sorter *sorter;
    const SorterText *texts; // By element: what decides between equal ranks.
    int direction;
} Ordering;

static int compare_texts(const Sorter *sorter, SorterText a, SorterText b) {
    if (a.offset == MISSING || b.offset == MISSING)
        return (a.offset != MISSING) - (b.offset != MISSING);
    int order = slice_compare(text_of(sorter, a), text_of(sorter, b));
    return (order > 0) - (order < 0);
}

static int compare_rows(const void *left, const void *right, void *context) {
    const Ordering *ordering = context;
    const SorterRow *a = left, *b = right;
    if (a->rank != b->rank) return (a->rank > b->rank ? 1 : -1) * ordering->direction;
    int order =
        compare_texts(ordering->sorter, ordering->texts[a->element], ordering->texts[b->element]);
    return order ? order * ordering->direction : a->element > b->element ? 1 : -1;
}

// A stable sort on one byte of the ranks after another, lowest first, that skips those bytes in
// which all agree. `flip` is XORed into each rank. Returns whichever array ends up with the rows.
static SorterRow *sort_by_rank(SorterRow *rows, SorterRow *spare, size_t count, uint64_t flip) {
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++) differing |= rows[i].rank ^ rows[0].rank;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if ((uint8_t)(differing >> shift) == 0) continue;
        size_t starts[256 + 1] = {};
        for (size_t i = 0; i < count; i++) starts[(uint8_t)((rows[i].rank ^ flip) >> shift) + 1]++;
        for (size_t byte = 1; byte < 256; byte++) starts[byte] += starts[byte - 1];
        for (size_t i = 0; i < count; i++)
            spare[starts[(uint8_t)((rows[i].rank ^ flip) >> shift)]++] = rows[i];
        SorterRow *sorted = spare;
        spare = rows;
        rows = sorted;
    }
    return rows;
}

void sorter_sort(Sorter *sorter, bool descending) {
    constexpr size_t FEW_ROWS = 64; // Comparing so few is quicker than counting bytes.
    SorterRow *rows = sorter->rows.items;
    size_t count = sorter->rows.count;
    if (count > FEW_ROWS) {
        SorterRow *spare = mem_alloc(count * sizeof *rows);
        memmove(rows, sort_by_rank(rows, spare, count, descending ? UINT64_MAX : 0),
                count * sizeof *rows);
        mem_free(spare);
    }
    Ordering ordering = {sorter, sorter->elements.items, descending ? -1 : 1};
    if (sorter->weights.count) ordering.texts = sorter->weights.items;
    for (size_t start = 0, end; start < count; start = end) {
        end = count > FEW_ROWS ? start + 1 : count;
        while (end < count && rows[end].rank == rows[start].rank) end++;
        if (end - start > 1)
            qsort_r(rows + start, end - start, sizeof *rows, compare_rows, &ordering);
    }
}
