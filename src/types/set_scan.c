// A scan goes through a set's integers in order and then through its table. A cursor's range says
// which part it is in:
//
//   below 2^32     the table of a set that has no IntSet
//   from 2^32      the table of a set whose integers are done
//   around 2^51    the integers, from the one that it stands for
//
// A cursor that no longer suits the set's form starts that form over. All are below 2^53, because
// JavaScript and Lua programs keep them in doubles.
#include "types/set_parts.h"

constexpr uint64_t AFTER_INTEGERS = (uint64_t)1 << 32;
constexpr uint64_t AT_ZERO = (uint64_t)1 << 51;

// Sets of up to this many integers come in one step, as Redis's intsets do.
constexpr size_t WHOLE_INTEGERS_MAX = 512;

// An integer's cursor is like a floating-point number: in order, and exact up to 46 bits. Larger
// neighbours share a cursor, and then come in the same step.
constexpr int MANTISSA_BITS = 45;
constexpr int SHIFT_MAX = 63 - (MANTISSA_BITS + 1);
constexpr uint64_t CODE_COUNT = (uint64_t)(SHIFT_MAX + 2) << MANTISSA_BITS;

static uint64_t code_of(uint64_t magnitude) {
    uint64_t excess = magnitude >> (MANTISSA_BITS + 1);
    uint64_t shift = excess ? 64 - __builtin_clzll(excess) : 0;
    return (shift << MANTISSA_BITS) + (magnitude >> shift);
}

// The least magnitude with that code; 2^63 for CODE_COUNT.
static uint64_t magnitude_of(uint64_t code) {
    uint64_t shift = MAX(code >> MANTISSA_BITS, 1) - 1;
    return (code - (shift << MANTISSA_BITS)) << shift;
}

static uint64_t cursor_of(int64_t integer) {
    return integer >= 0 ? AT_ZERO + code_of(integer) : AT_ZERO - 1 - code_of(~integer);
}

static int64_t least_integer_at(uint64_t cursor) {
    if (cursor < AT_ZERO - CODE_COUNT || cursor >= AT_ZERO + CODE_COUNT) return INT64_MIN;
    return (int64_t)(cursor >= AT_ZERO ? magnitude_of(cursor - AT_ZERO)
                                       : -magnitude_of(AT_ZERO - cursor));
}

typedef struct Scan {
    SetParts parts;
    size_t count;
    SetVisit *visit;
    void *context;
} Scan;

static uint64_t scan_integers(const Scan *scan, uint64_t cursor) {
    const IntSet *integers = &scan->parts.integers;
    size_t wanted = int_set_count(integers) <= WHOLE_INTEGERS_MAX ? SIZE_MAX : scan->count;
    IntSetWalk walk;
    int_set_walk(&walk, integers, least_integer_at(cursor));
    int64_t integer, previous = 0;
    for (size_t met = 0; int_set_next(&walk, &integer); met++, previous = integer) {
        if (met >= wanted && cursor_of(integer) != cursor_of(previous)) return cursor_of(integer);
        scan->visit(scan->context, slice_from_int64(&(Digits){}, integer));
    }
    return table_is_empty(&scan->parts.texts) ? 0 : AFTER_INTEGERS;
}

static uint32_t scan_texts(const Scan *scan, uint32_t cursor) {
    size_t met = 0;
    do {
        Entry entry;
        TableWalk walk = table_scan(&scan->parts.texts, &cursor);
        for (; table_next(&walk, &entry); met++) scan->visit(scan->context, entry.key);
    } while (cursor && met < scan->count);
    return cursor;
}

uint64_t set_scan(const Set *set, uint64_t cursor, size_t count, SetVisit *visit, void *context) {
    Scan scan = {set_parts(set), MAX(count, 1), visit, context};
    if (int_set_is_empty(&scan.parts.integers))
        return scan_texts(&scan, cursor < AFTER_INTEGERS ? cursor : 0);
    if (cursor / AFTER_INTEGERS != 1) return scan_integers(&scan, cursor);
    uint32_t next = scan_texts(&scan, cursor % AFTER_INTEGERS);
    return next ? AFTER_INTEGERS + next : 0;
}
