#include "base/mem.h"
#include "base/number.h"
#include "containers/table.h"
#include "unit.h"

constexpr TableShape SHAPE = {.stamped = true};

typedef uint8_t Packed[ENTRY_MAX + TABLE_STAMP_SIZE];

static int64_t deadline_of(int64_t number) { return number % 5 ? NEVER : 1000 + number; }

static LooseEntry pack(Packed packed, int64_t number) {
    Entry entry = {.key = slice_from_int64(&(Digits){}, number),
                   .value = value_integer(-number),
                   .deadline_ms = deadline_of(number)};
    size_t size = entry_pack(packed, &entry, nullptr);
    store_u16(packed + size, (uint16_t)number);
    return (LooseEntry){.packed = packed,
                        .hash = keyhash(entry.key),
                        .due_ms = entry.deadline_ms,
                        .size = (uint8_t)(size + TABLE_STAMP_SIZE)};
}

// It must also be able to shrink to nothing, as if it had grown by insertions.
static void check_and_empty(Table *table, size_t count) {
    table_check(table);
    CHECK(table_count(table) == count && table_due_ms(table) == deadline_of(0));
    for (int64_t number = 0; number < (int64_t)count; number++) {
        Slice key = slice_from_int64(&(Digits){}, number);
        Spot spot;
        Entry entry;
        CHECK(table_find(table, key, keyhash(key), &spot, &entry));
        CHECK(entry.value.integer == -number && entry.deadline_ms == deadline_of(number));
        CHECK(spot_stamp(&spot) == number);
        table_remove(table, &spot);
    }
    CHECK(table_is_empty(table));
}

SEEDED_TEST(table_built_at_once_has_every_entry_or_names_a_repeat, rng) {
    for (int round = 0; round < 300; round++) {
        size_t count = 1 + rng_below(rng, 1 << rng_below(rng, 13));
        Packed *packed = mem_alloc((count + 1) * sizeof *packed);
        LooseEntry *entries = mem_alloc((count + 1) * sizeof *entries);
        int64_t twice = (int64_t)rng_below(rng, count);
        for (size_t i = 0; i <= count; i++)
            entries[i] = pack(packed[i], i < count ? (int64_t)i : twice);
        Table table = {};
        Slice repeated;
        CHECK(!table_build(&table, SHAPE, entries, count + 1, &repeated) && table_is_empty(&table));
        CHECK(slice_equal(repeated, slice_from_int64(&(Digits){}, twice)));
        CHECK(table_build(&table, SHAPE, entries, count, &repeated));
        mem_free(entries);
        mem_free(packed);
        check_and_empty(&table, count);
    }
}
