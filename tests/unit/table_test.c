#include "containers/table.h"

#include <stdio.h>

#include "base/mem.h"
#include "unit.h"

constexpr int KEYS = 3000;
constexpr int TEXT_MAX = 400;

typedef struct Text {
    char bytes[TEXT_MAX];
} Text;

typedef struct Row {
    bool present;
    uint64_t version;
    int64_t deadline_ms;
} Row;

// Starts with the number, and has a size that reaches every way of packing.
static Slice text_of(Text *text, uint64_t number) {
    size_t size = (size_t)snprintf(text->bytes, TEXT_MAX, "%u", (unsigned)number);
    size_t padded = number % 3 == 0 ? 0 : number % 3 == 1 ? number % 40 : number % TEXT_MAX;
    for (; size < padded; size++) text->bytes[size] = 'x';
    return (Slice){text->bytes, size};
}

static size_t number_of(Slice key) {
    size_t number = 0;
    for (size_t i = 0; i < key.size && key.data[i] != 'x'; i++)
        number = number * 10 + (size_t)(key.data[i] - '0');
    return number;
}

static void put(Table *table, TableShape shape, size_t number, const Row *row) {
    Text key, value;
    Entry old, entry = {text_of(&key, number), value_string(text_of(&value, row->version)),
                        row->deadline_ms, false};
    Spot spot;
    if (table_find(table, entry.key, keyhash(entry.key), &spot, &old)) {
        table_update(table, &spot, &entry);
        value_string_free(old.value);
    } else {
        table_insert(table, shape, keyhash(entry.key), &entry, (uint16_t)number);
    }
}

static void add(Table *table, TableShape shape, size_t number) {
    put(table, shape, number, &(Row){.deadline_ms = NEVER});
}

static void drop(Table *table, size_t number) {
    Text text;
    Slice key = text_of(&text, number);
    Spot spot;
    Entry entry;
    if (!table_find(table, key, keyhash(key), &spot, &entry)) return;
    table_remove(table, &spot);
    value_string_free(entry.value);
}

static void check_row(const Table *table, size_t number, const Row *row) {
    Text text;
    Slice key = text_of(&text, number);
    Spot spot;
    Entry entry;
    CHECK(table_find(table, key, keyhash(key), &spot, &entry) == row->present);
    if (!row->present) return;
    CHECK(slice_equal(value_bytes(entry.value, &(Digits){}), text_of(&text, row->version)));
    CHECK(entry.deadline_ms == row->deadline_ms && spot_stamp(&spot) == number);
}

static int64_t random_deadline(Rng *rng) {
    return rng_below(rng, 2) ? NEVER : (int64_t)rng_next(rng) >> rng_below(rng, 64) & ~1;
}

SEEDED_TEST(table_agrees_with_an_array, rng) {
    Row *model = mem_zalloc(KEYS * sizeof *model);
    Table table = {};
    size_t count = 0;
    for (int step = 0; step < 120000; step++) {
        size_t number = rng_below(rng, KEYS);
        Row *row = &model[number];
        check_row(&table, number, row);
        bool growing = step / 30000 % 2 == 0, keep = growing && rng_below(rng, 5);
        count = count + keep - row->present;
        *row = (Row){keep, rng_next(rng), random_deadline(rng)};
        if (keep) put(&table, (TableShape){.stamped = true}, number, row);
        else drop(&table, number);
        CHECK(table_count(&table) == count);
        if (step % 2000) continue;

        Table copy = table_copy(&table, value_string_copy);
        table_free(&table, value_string_free);
        table = copy;
        table_check(&table);
    }
    table_free(&table, value_string_free);
    mem_free(model);
}

TEST(table_keeps_insertion_order_while_small) {
    constexpr int ORDERED = 512;
    const TableShape shape = {.ordered_max = ORDERED};
    Table table = {};
    for (size_t number = 0; number < ORDERED; number++) add(&table, shape, number);
    put(&table, shape, 7, &(Row){.version = 200, .deadline_ms = 5});
    Entry entry;
    size_t next = 0;
    for (TableWalk walk = table_walk(&table); table_next(&walk, &entry);)
        CHECK(number_of(entry.key) == next++);
    CHECK(next == ORDERED);
    add(&table, shape, ORDERED);
    CHECK(table_bucket_count(&table) > 1);
    table_check(&table);
    table_free(&table, value_string_free);
}

SEEDED_TEST(table_scan_meets_what_stays_while_the_rest_comes_and_goes, rng) {
    constexpr int STAYING = 200;
    Table table = {};
    for (size_t number = 0; number < STAYING; number++) add(&table, (TableShape){}, number);
    for (size_t round = 0, end = STAYING; round < 20; round++) {
        bool met[STAYING] = {};
        uint32_t cursor = 0;
        do {
            Entry entry;
            for (TableWalk walk = table_scan(&table, &cursor); table_next(&walk, &entry);)
                if (number_of(entry.key) < STAYING) met[number_of(entry.key)] = true;
            size_t goal = STAYING + (rng_below(rng, 2000) >> rng_below(rng, 6));
            while (end < goal) add(&table, (TableShape){}, end++);
            while (end > goal) drop(&table, --end);
        } while (cursor);
        for (size_t number = 0; number < STAYING; number++) CHECK(met[number]);
    }
    table_free(&table, value_string_free);
}

SEEDED_TEST(table_due_buckets_hold_every_due_entry, rng) {
    Table table = {};
    for (size_t number = 0; number < KEYS; number++)
        put(&table, (TableShape){}, number, &(Row){.deadline_ms = (int64_t)rng_below(rng, 500)});
    for (int64_t now_ms = 0; now_ms < 500; now_ms += 7) {
        while (table_due_ms(&table) <= now_ms) {
            size_t due[64], due_count = 0;
            int64_t next_ms = NEVER;
            Entry entry;
            TableWalk walk = table_walk_due(&table);
            while (table_next(&walk, &entry)) {
                if (entry.deadline_ms <= now_ms) due[due_count++] = number_of(entry.key);
                else next_ms = MIN(next_ms, entry.deadline_ms);
            }
            table_set_due(&table, &walk, next_ms);
            while (due_count) drop(&table, due[--due_count]);
        }
        Entry entry;
        for (TableWalk walk = table_walk(&table); table_next(&walk, &entry);)
            CHECK(entry.deadline_ms > now_ms);
        table_check(&table);
    }
    table_free(&table, value_string_free);
}

SEEDED_TEST(table_random_picks_are_fair, rng) {
    constexpr int COUNT = 100;
    constexpr int EACH = 2000;
    Table table = {};
    int picks[COUNT] = {};
    for (size_t number = 0; number < COUNT; number++) add(&table, (TableShape){}, number);
    for (int step = 0; step < COUNT * EACH; step++) {
        Spot spot;
        Entry entry;
        table_random(&table, rng, &spot, &entry);
        picks[number_of(entry.key)]++;
    }
    // Seven standard deviations.
    for (size_t number = 0; number < COUNT; number++)
        CHECK(picks[number] > EACH - 315 && picks[number] < EACH + 315);
    table_free(&table, value_string_free);
}
