// Sets in RDB: a count and the members, an intset, or a listpack.
#include "persist/packed.h"
#include "persist/rdb_value.h"
#include "types/set.h"

static Set *start_set(Value *value) {
    *value = set_value((Set){});
    return (Set *)&value->root;
}

static bool fail_duplicate(RdbReader *reader) {
    return rdb_fail(reader, "a set has a member twice");
}

static bool read_plain(RdbReader *reader, RdbType, Value *value) {
    Set *set = start_set(value);
    uint64_t count;
    if (!rdb_read_count(reader, &count)) return false;
    for (Slice member; count > 0; count--) {
        if (!rdb_read_string(reader, &member)) return false;
        if (!set_add(set, member)) return fail_duplicate(reader);
    }
    return true;
}

static bool read_packed(RdbReader *reader, RdbType type, Value *value) {
    Set *set = start_set(value);
    bool is_list = type == RDB_SET_LISTPACK;
    PackedWalk walk;
    if (!rdb_read_packed(reader, is_list ? PACKED_LISTPACK : PACKED_INTSET, &walk)) return false;
    for (PackedItem item; packed_next(&walk, &item);) {
        Slice member = packed_text(&item);
        if (!(is_list ? set_append(set, member) : set_add(set, member)))
            return fail_duplicate(reader);
    }
    return !rdb_failed(reader);
}

// Whoever loads a plain set sorts the integers at its start. Only a listpack keeps their order.
static bool needs_listpack(const Set *set) {
    constexpr size_t MEMBER_SIZE_MAX = 4096;
    SetWalk walk;
    Slice member;
    set_walk(&walk, set);
    if (!set_is_list(set) || !set_next(&walk, &member) || !slice_to_int64(member, &(int64_t){}))
        return false;
    while (set_next(&walk, &member))
        if (member.size > MEMBER_SIZE_MAX) return false;
    return true;
}

static void write_set(RdbWriter *writer, Value value) {
    Set set = set_of(value);
    SetWalk walk;
    Slice member;
    set_walk(&walk, &set);
    if (needs_listpack(&set)) {
        Listpack listpack = {};
        while (set_next(&walk, &member)) listpack_add(&listpack, member);
        rdb_write_type(writer, RDB_SET_LISTPACK);
        rdb_write_listpack(writer, &listpack);
        listpack_free(&listpack);
    } else {
        rdb_write_type(writer, RDB_SET);
        rdb_write_length(writer, set_count(&set));
        while (set_next(&walk, &member)) rdb_write_string(writer, member);
    }
}

RDB_READER(RDB_SET, read_plain);
RDB_READER(RDB_SET_INTSET, read_packed);
RDB_READER(RDB_SET_LISTPACK, read_packed);
RDB_WRITER(TYPE_SET, write_set);
