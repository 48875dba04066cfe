// The encodings that no running peer still writes, and damaged values.
#include "persist/rdb_payload.h"
#include "persist/rdb_value.h"
#include "types/hash.h"
#include "types/set.h"
#include "unit.h"

// `bytes` starts with the type. Gives value_none() if they are refused.
static Value read_value(Slice bytes, unsigned version) {
    RdbReader reader = rdb_reader(slice_from(bytes, 1), version);
    Value value;
    CHECK(rdb_read_value(&reader, bytes.data[0], &value) == !rdb_failed(&reader));
    rdb_reader_free(&reader);
    return value;
}

// "name=value@deadline " for each field, or "member " for each member. Frees the value.
static Slice describe(Value value, Buffer *out) {
    out->size = 0;
    if (value.type == TYPE_SET) {
        SetWalk walk;
        Slice member;
        for (set_walk(&walk, &(Set){value.root}); set_next(&walk, &member);)
            buffer_printf(out, "%.*s ", SLICE_PRINT(member));
    } else {
        Hash hash = hash_of(value);
        Entry field;
        for (TableWalk walk = table_walk(&hash.table); table_next(&walk, &field);) {
            Digits digits;
            Slice text = value_bytes(field.value, &digits);
            buffer_printf(out, "%.*s=%.*s@%d ", SLICE_PRINT(field.key), SLICE_PRINT(text),
                          field.deadline_ms == NEVER ? 0 : (int)field.deadline_ms);
        }
    }
    value_free(value);
    return buffer_slice(out);
}

static Value round_trip(Value value) {
    Buffer payload = {};
    char room[VALUE_PACKED_MAX];
    rdb_payload_write(value, &payload);
    value_free(value);
    CHECK(rdb_payload_read(buffer_slice(&payload), room, &value) == PAYLOAD_OK);
    buffer_free(&payload);
    return value;
}

#define TIME_40 "\x28\0\0\0\0\0\0\0"

TEST(rdb_hashes_and_sets_are_read_in_every_encoding) {
    const struct {
        unsigned version;
        Slice bytes;
        const char *contents;
    } samples[] = {
        {6, SLICE("\2\2\1x\xc0\7"), "x 7 "},
        {6, SLICE("\x0b\x0c\2\0\0\0\2\0\0\0\xfe\xff\1\1"), "-2 257 "},
        {11, SLICE("\x14\x0e\x0e\0\0\0\3\0\5\1\3\1\x81x\2\xff"), "5 3 x "},
        {6, SLICE("\4\1\1k\xc0\7"), "k=7@0 "},
        {6, SLICE("\x09\x0d\2\1k\2\1no?\1j\0\0\xff"), "k=no@0 j=@0 "},
        {6, SLICE("\x0d\x11\x11\0\0\0\x0e\0\0\0\2\0\0\2hi\4\xf3\xff"), "hi=2@0 "},
        {10, SLICE("\x10\x0c\x0c\0\0\0\2\0\x81k\2\7\1\xff"), "k=7@0 "},
        {12, SLICE("\x16\2\x28\1k\xc0\7\0\1j\0"), "k=7@40 j=@0 "},
        {12, SLICE("\x17\x15\x15\0\0\0\6\0\x81k\2\7\1\x28\1\x81j\2\x80\1\0\1\xff"), "k=7@40 j=@0 "},
        {12, SLICE("\x18" TIME_40 "\2\3\1k\xc0\7\0\1j\0"), "k=7@42 j=@0 "},
        {12, SLICE("\x19" TIME_40 "\x0e\x0e\0\0\0\3\0\x81k\2\7\1\x28\1\xff"), "k=7@40 "},
        {RDB_VERSION_VALKEY,
         SLICE("\x16\2\1k\xc0\7" TIME_40 "\1j\0\xff\xff\xff\xff\xff\xff\xff\xff"), "k=7@40 j=@0 "},
    };
    Buffer out = {};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        Slice bytes = samples[i].bytes;
        unsigned version = samples[i].version;
        CHECK_TEXT(describe(read_value(bytes, version), &out), samples[i].contents);
        CHECK_TEXT(describe(round_trip(read_value(bytes, version)), &out), samples[i].contents);
        for (size_t at = 1; at < bytes.size; at++) {
            CHECK(read_value(slice_prefix(bytes, at), version).form == VALUE_NONE);
            // Whatever is accepted after damage can be saved and read again.
            char damaged[64];
            memcpy(damaged, bytes.data, bytes.size);
            for (int byte = 0; byte < 256; byte++) {
                damaged[at] = (char)byte;
                Value value = read_value((Slice){damaged, bytes.size}, version);
                if (value.form != VALUE_NONE) value_free(round_trip(value));
            }
        }
    }
    buffer_free(&out);
}

TEST(rdb_hashes_and_sets_refuse_duplicates) {
    const Slice samples[] = {
        SLICE("\2\2\1\x37\xc0\7"), // The text "7" and the integer.
        SLICE("\x14\x0b\x0b\0\0\0\2\0\5\1\5\1\xff"),
        SLICE("\4\2\1k\0\1k\0"),
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        CHECK(read_value(samples[i], RDB_VERSION_PORTABLE).form == VALUE_NONE);
}
