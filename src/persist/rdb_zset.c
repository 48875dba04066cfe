// Sorted sets in RDB. All four encodings list members with their scores, in any order.
#include <math.h>

#include "base/real.h"
#include "persist/listpack.h"
#include "persist/packed.h"
#include "persist/rdb_value.h"
#include "types/zset.h"

static ZSet *start_zset(Value *value) {
    *value = value_object(TYPE_ZSET, nullptr);
    return (ZSet *)&value->root;
}

static bool add_member(RdbReader *reader, ZSet *zset, Slice member, double score) {
    if (isnan(score)) return rdb_fail(reader, "a sorted set has a score that is not a number");
    return zset_set(zset, member, score) || rdb_fail(reader, "a sorted set has a member twice");
}

static bool read_plain(RdbReader *reader, RdbType type, Value *value) {
    ZSet *zset = start_zset(value);
    uint64_t count;
    if (!rdb_read_count(reader, &count)) return false;
    for (; count > 0; count--) {
        Slice member;
        double score;
        if (!rdb_read_string(reader, &member)) return false;
        bool has_score = type == RDB_ZSET ? rdb_read_double(reader, &score)
                                          : rdb_read_text_double(reader, &score);
        if (!has_score || !add_member(reader, zset, member, score)) return false;
    }
    return true;
}

static bool read_packed(RdbReader *reader, RdbType type, Value *value) {
    ZSet *zset = start_zset(value);
    PackedFormat format = type == RDB_ZSET_ZIPLIST ? PACKED_ZIPLIST : PACKED_LISTPACK;
    PackedWalk walk;
    if (!rdb_read_packed(reader, format, &walk)) return false;
    for (PackedItem member; packed_next(&walk, &member);) {
        double score;
        if (!packed_expect_double(&walk, &score)) return false;
        if (!add_member(reader, zset, packed_text(&member), score)) return false;
    }
    return !rdb_failed(reader);
}

static void write_listpack(RdbWriter *writer, const ZSet *zset) {
    Listpack listpack = {};
    Scored item;
    for (ScoredCursor at = zset_at(zset, 0); zset_next(&at, &item);) {
        listpack_add(&listpack, item.member);
        listpack_add(&listpack, slice_from_double(&(Digits){}, item.score));
    }
    rdb_write_type(writer, RDB_ZSET_LISTPACK);
    rdb_write_listpack(writer, &listpack);
    listpack_free(&listpack);
}

// From the last member to the first, which is the order that a skip list loads fastest.
static void write_plain(RdbWriter *writer, const ZSet *zset) {
    rdb_write_type(writer, RDB_ZSET);
    rdb_write_length(writer, zset_count(zset));
    Scored item;
    for (ScoredCursor at = zset_at(zset, zset_count(zset)); zset_previous(&at, &item);) {
        rdb_write_string(writer, item.member);
        rdb_write_double(writer, item.score);
    }
}

static void write_zset(RdbWriter *writer, Value value) {
    ZSet zset = {value.root};
    if (zset_suits_listpack(&zset)) write_listpack(writer, &zset);
    else write_plain(writer, &zset);
}

RDB_READER(RDB_ZSET_TEXT_SCORES, read_plain);
RDB_READER(RDB_ZSET, read_plain);
RDB_READER(RDB_ZSET_ZIPLIST, read_packed);
RDB_READER(RDB_ZSET_LISTPACK, read_packed);
RDB_WRITER(TYPE_ZSET, write_zset);
