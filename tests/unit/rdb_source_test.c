// A file that is read as it arrives, in parts of any size.
#include "persist/rdb_file.h"
#include "persist/rdb_writer.h"
#include "unit.h"

typedef struct Trickle {
    RdbSource source;
    Slice rest;
    Rng *rng;
} Trickle;

static bool read_some(RdbSource *source, Buffer *out) {
    Trickle *trickle = CONTAINER_OF(source, Trickle, source);
    if (trickle->rest.size == 0) return false;
    Slice part = slice_prefix(trickle->rest, rng_below(trickle->rng, 100));
    buffer_append(out, part);
    trickle->rest = slice_from(trickle->rest, part.size);
    return true;
}

typedef struct Text {
    char bytes[300];
    size_t size;
} Text;

static Slice draw_text(Rng *rng, Text *text) {
    text->size = rng_below(rng, 1 + rng_below(rng, sizeof text->bytes));
    for (size_t i = 0; i < text->size; i++) text->bytes[i] = (char)rng_next(rng);
    return (Slice){text->bytes, text->size};
}

static uint64_t draw_gap(Rng *rng) { return rng_below(rng, 4) ? 0 : rng_below(rng, 200); }

SEEDED_TEST(rdb_strings_from_a_source_last_as_promised_and_the_checksum_holds, rng) {
    constexpr int STRINGS = 3000;
    Rng replay = *rng;
    RdbWriter writer = {};
    rdb_write_raw(&writer, SLICE("REDIS0011"));
    for (int i = 0; i < STRINGS; i++) {
        rdb_write_string(&writer, draw_text(rng, &(Text){}));
        for (uint64_t gap = draw_gap(rng); gap > 0; gap--) rdb_write_time(&writer, i);
    }
    rdb_write_byte(&writer, RDB_OPCODE_END);
    rdb_write_time(&writer, (int64_t)rdb_checksum(0, buffer_slice(&writer.out)));

    Trickle trickle = {{read_some}, buffer_slice(&writer.out), rng};
    RdbFile file = rdb_file_open_source(&trickle.source);
    Text expected[RDB_STRINGS_KEPT] = {};
    Slice lent[RDB_STRINGS_KEPT] = {};
    for (int i = 0; i < STRINGS; i++) {
        draw_text(&replay, &expected[i % RDB_STRINGS_KEPT]);
        CHECK(rdb_read_string(&file.reader, &lent[i % RDB_STRINGS_KEPT]));
        int64_t time_ms;
        for (uint64_t gap = draw_gap(&replay); gap > 0; gap--)
            CHECK(rdb_read_time(&file.reader, &time_ms) && time_ms == i);
        for (int kept = 0; kept <= MIN(i, RDB_STRINGS_KEPT - 1); kept++)
            CHECK(slice_equal(lent[kept], (Slice){expected[kept].bytes, expected[kept].size}));
    }
    CHECK(!rdb_file_next(&file, &(RdbRecord){}) && !rdb_failed(&file.reader));
    CHECK(rdb_file_offset(&file) == writer.out.size);
    rdb_file_close(&file);
    rdb_writer_free(&writer);
}
