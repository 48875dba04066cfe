#include <stdlib.h>

#include "persist/listpack.h"
#include "persist/packed.h"
#include "persist/rdb_payload.h"
#include "types/type.h"
#include "unit.h"

static uint64_t any_magnitude(Rng *rng) { return rng_next(rng) >> rng_below(rng, 64); }

// Integers of every size and sign, and text of every size that may or may not compress.
static Slice any_string(Rng *rng, Buffer *room) {
    buffer_clear(room);
    if (rng_below(rng, 2)) {
        buffer_append(room, slice_from_int64(&(Digits){}, zigzag_decode(any_magnitude(rng))));
    } else {
        uint64_t variety = rng_below(rng, 2) ? 2 : 256;
        for (size_t size = rng_below(rng, 1 << rng_below(rng, 16)); size > 0; size--)
            buffer_append_byte(room, (char)rng_below(rng, variety));
    }
    return buffer_slice(room);
}

TEST(rdb_checksum_is_crc64_jones) {
    CHECK(rdb_checksum(rdb_checksum(0, SLICE("1234")), SLICE("56789")) == 0xe9c6d914c4b8d9ca);
}

TEST(rdb_module_ids_hold_a_name_and_a_version) {
    char name[RDB_MODULE_NAME_SIZE + 1];
    CHECK(rdb_module_id("ReJSON-RL", 4) == 0x45e25238df912c04);
    rdb_module_name(0x3016e5a289bef804, name);
    CHECK_TEXT(slice_of(name), "MBbloom--");
    CHECK(rdb_module_version(0x3016e5a289bef804) == 4);
}

SEEDED_TEST(rdb_primitives_read_back, rng) {
    constexpr int STEPS = 2000;
    Rng replay = *rng;
    Buffer room = {};
    RdbWriter writer = {.compresses = true};
    for (int step = 0; step < STEPS; step++) {
        rdb_write_length(&writer, any_magnitude(rng));
        Value value = value_string(any_string(rng, &room));
        rdb_write_string_value(&writer, value);
        value_string_free(value);
    }
    RdbReader reader = rdb_reader(buffer_slice(&writer.out), RDB_VERSION_PORTABLE);
    for (int step = 0; step < STEPS; step++) {
        uint64_t length;
        Slice string;
        CHECK(rdb_read_length(&reader, &length) && length == any_magnitude(&replay));
        CHECK(rdb_read_string(&reader, &string) && slice_equal(string, any_string(&replay, &room)));
    }
    CHECK(reader.rest.size == 0);
    rdb_reader_free(&reader);
    rdb_writer_free(&writer);
    buffer_free(&room);
}

SEEDED_TEST(rdb_listpacks_read_back, rng) {
    constexpr int ITEMS = 2000;
    Rng replay = *rng;
    Buffer room = {};
    Listpack listpack = {};
    RdbWriter writer = {};
    for (int i = 0; i < ITEMS; i++) listpack_add(&listpack, any_string(rng, &room));
    rdb_write_listpack(&writer, &listpack);

    RdbReader reader = rdb_reader(buffer_slice(&writer.out), RDB_VERSION_PORTABLE);
    PackedWalk walk;
    PackedItem item;
    CHECK(rdb_read_packed(&reader, PACKED_LISTPACK, &walk));
    for (int i = 0; i < ITEMS; i++)
        CHECK(packed_next(&walk, &item) &&
              slice_equal(packed_text(&item), any_string(&replay, &room)));
    CHECK(!packed_next(&walk, &item) && !rdb_failed(&reader));
    rdb_reader_free(&reader);
    rdb_writer_free(&writer);
    listpack_free(&listpack);
    buffer_free(&room);
}

// Lists the items, each followed by a space. The input is a copy that the sanitizer guards.
static bool list_items(PackedFormat format, Slice bytes, Buffer *out) {
    char *copy = malloc(bytes.size + !bytes.size);
    memcpy(copy, bytes.data, bytes.size);
    RdbReader reader = {};
    PackedWalk walk;
    PackedItem item;
    buffer_clear(out);
    if (packed_open(&reader, format, (Slice){copy, bytes.size}, &walk)) {
        while (packed_next(&walk, &item)) {
            buffer_append(out, packed_text(&item));
            buffer_append_byte(out, ' ');
        }
    }
    bool is_whole = !rdb_failed(&reader);
    rdb_reader_free(&reader);
    free(copy);
    return is_whole;
}

TEST(rdb_packed_formats_are_read_and_never_overrun) {
    const struct {
        PackedFormat format;
        Slice bytes;
        const char *items;
    } samples[] = {
        {PACKED_LISTPACK, SLICE("\x10\0\0\0\3\0\x82hi\3\5\1\xdf\xff\2\xff"), "hi 5 -1 "},
        {PACKED_ZIPLIST, SLICE("\x19\0\0\0\x13\0\0\0\4\0\0\2hi\4\xf3\2\xfe\xfb\3\xf0\0\0\x80\xff"),
         "hi 2 -5 -8388608 "},
        {PACKED_ZIPMAP, SLICE("\2\1k\2\1no?\1j\0\0\xff"), "k no j  "},
        {PACKED_INTSET, SLICE("\2\0\0\0\2\0\0\0\xfe\xff\1\1"), "-2 257 "},
    };
    Buffer out = {};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        Slice bytes = samples[i].bytes;
        CHECK(list_items(samples[i].format, bytes, &out));
        CHECK_TEXT(buffer_slice(&out), samples[i].items);
        for (size_t at = 0; at < bytes.size; at++) {
            CHECK(!list_items(samples[i].format, slice_prefix(bytes, at), &out));
            char changed[32];
            memcpy(changed, bytes.data, bytes.size);
            for (int byte = 0; byte < 256; byte++) {
                changed[at] = (char)byte;
                list_items(samples[i].format, (Slice){changed, bytes.size}, &out);
            }
        }
    }
    buffer_free(&out);
}

TEST(rdb_declared_sizes_allocate_nothing) {
    const Slice strings[] = {SLICE("\x81\x7f\0\0\0\0\0\0\0"), SLICE("\xc3\2\x80\x7f\0\0\0\0x")};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        RdbReader reader = rdb_reader(strings[i], RDB_VERSION_PORTABLE);
        Slice string;
        CHECK(!rdb_read_string(&reader, &string) && reader.strings[0].capacity == 0);
        rdb_reader_free(&reader);
    }
}

TEST(rdb_payloads_are_checked) {
    Buffer payload = {};
    char room[VALUE_PACKED_MAX];
    Value value;
    rdb_payload_write(value_integer(10), &payload);
    CHECK(slice_starts_with(buffer_slice(&payload), SLICE("\0\xc0\n\x0b\0")));
    CHECK(rdb_payload_read(buffer_slice(&payload), room, &value) == PAYLOAD_OK);
    CHECK(value.form == VALUE_INTEGER && value.integer == 10);
    payload.data[2]++;
    CHECK(rdb_payload_read(buffer_slice(&payload), room, &value) == PAYLOAD_BAD_FOOTER);
    buffer_free(&payload);
}
