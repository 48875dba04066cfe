#include "rdb_mutator.h"

#include "persist/listpack.h"
#include "persist/packed.h"

static int64_t boundary_number(Rng *rng) {
    static const int64_t centres[] = {0, 0, 2, 64, INT32_MAX, UINT32_MAX, 1LL << 48, INT64_MAX};
    return (int64_t)((uint64_t)centres[rng_below(rng, COUNT_OF(centres))] + rng_below(rng, 3) - 1);
}

// Each item is kept, mostly, or else dropped, doubled or replaced.
static void rewrite_listpack(PackedWalk *walk, Rng *rng, RdbWriter *writer) {
    Listpack listpack = {};
    uint64_t odds = 6 + 4 * MIN(walk->declared_count, 100);
    for (PackedItem item; packed_next(walk, &item);) {
        uint64_t fate = rng_below(rng, odds);
        if (fate == 1 || fate == 2) listpack_add_int64(&listpack, boundary_number(rng));
        if (fate == 3) listpack_add(&listpack, slice_prefix(walk->rest, rng_below(rng, 300)));
        if (fate == 4) listpack_add(&listpack, packed_text(&item));
        if (fate >= 4) listpack_add(&listpack, packed_text(&item));
    }
    rdb_write_listpack(writer, &listpack);
    listpack_free(&listpack);
}

// Rewrites the first listpack at or after `start`. False if there is none.
static bool mutate_listpack(Slice input, size_t start, Rng *rng, RdbWriter *writer) {
    bool found = false;
    for (size_t at = start; !found && at + 6 < input.size; at++) {
        // Its own header repeats the string's length, which takes one byte or two.
        uint8_t first = (uint8_t)input.data[at];
        size_t size_at = at + 1 + (first >= RDB_LENGTH_14);
        if (load_u32(input.data + size_at) > input.size || !input.data[size_at]) continue;
        RdbReader reader = rdb_reader(slice_from(input, at), RDB_VERSION_REDIS_MAX);
        PackedWalk walk;
        found = rdb_read_packed(&reader, PACKED_LISTPACK, &walk);
        if (found) {
            Slice after = reader.rest;
            rdb_write_raw(writer, slice_prefix(input, at));
            rewrite_listpack(&walk, rng, writer);
            rdb_write_raw(writer, after);
        }
        rdb_reader_free(&reader);
    }
    return found;
}

// Takes the bytes at `at` for a length or for a time, and puts a boundary in its place.
static void mutate_number(Slice input, size_t at, Rng *rng, RdbWriter *writer) {
    RdbReader reader = rdb_reader(slice_from(input, at), RDB_VERSION_REDIS_MAX);
    rdb_write_raw(writer, slice_prefix(input, at));
    if (rng_below(rng, 3) > 0) {
        if (rdb_read_length(&reader, &(uint64_t){}))
            rdb_write_length(writer, (uint64_t)boundary_number(rng));
    } else if (rdb_read_time(&reader, &(int64_t){})) {
        rdb_write_time(writer, boundary_number(rng));
    }
    rdb_write_raw(writer, reader.rest);
    rdb_reader_free(&reader);
}

void mutate_rdb(Slice input, Rng *rng, Buffer *out) {
    RdbWriter writer = {.out = *out};
    size_t at = rng_below(rng, input.size);
    if (rng_below(rng, 2) || !mutate_listpack(input, rng_below(rng, 2) * at, rng, &writer))
        mutate_number(input, at, rng, &writer);
    *out = writer.out;
}
