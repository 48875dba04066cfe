// Sets in RDB: a count and the members, an intset, or a listpack.
#include "base/vector.h"
#include "persist/listpack.h"
#include "persist/packed.h"
#include "persist/rdb_value.h"
#include "types/set_parts.h"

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

static bool read_listpack(RdbReader *reader, RdbType, Value *value) {
    Set *set = start_set(value);
    PackedWalk walk;
    if (!rdb_read_packed(reader, PACKED_LISTPACK, &walk)) return false;
    for (PackedItem item; packed_next(&walk, &item);)
        if (!set_append(set, packed_text(&item))) return fail_duplicate(reader);
    return !rdb_failed(reader);
}

// The walk refuses members that do not ascend.
static bool read_intset(RdbReader *reader, RdbType, Value *value) {
    Set *set = start_set(value);
    PackedWalk walk;
    if (!rdb_read_packed(reader, PACKED_INTSET, &walk)) return false;
    VECTOR(int64_t) members = {};
    for (PackedItem item; packed_next(&walk, &item);) vector_push(&members, item.integer);
    *set = set_from_integers(int_set_from_sorted(members.items, members.count));
    vector_free(&members);
    return !rdb_failed(reader);
}

// A reader holds all of an intset at once, so a larger set is written member by member.
static bool suits_intset(const Set *set) {
    constexpr int MEMBERS_MAX = 1 << 16;
    SetParts parts = set_parts(set);
    return table_is_empty(&parts.texts) && set_count(set) <= MEMBERS_MAX;
}

static void write_intset(RdbWriter *writer, IntSet integers) {
    size_t count = int_set_count(&integers);
    int64_t *members = mem_alloc(count * sizeof *members);
    int_set_read(&integers, INT64_MIN, members, count);
    int64_t largest = MAX(~members[0], members[count - 1]);
    size_t width = largest <= INT16_MAX ? 2 : largest <= INT32_MAX ? 4 : 8;
    // Narrowed in place: each store ends before the next member begins.
    for (size_t i = 0; i < count; i++) store_u64((char *)members + i * width, (uint64_t)members[i]);

    uint32_t header[] = {(uint32_t)width, (uint32_t)count};
    rdb_write_type(writer, RDB_SET_INTSET);
    rdb_write_length(writer, sizeof header + count * width);
    rdb_write_raw(writer, (Slice){(const char *)header, sizeof header});
    rdb_write_raw(writer, (Slice){(const char *)members, count * width});
    mem_free(members);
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
    if (suits_intset(&set)) {
        write_intset(writer, set_parts(&set).integers);
    } else if (needs_listpack(&set)) {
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
RDB_READER(RDB_SET_INTSET, read_intset);
RDB_READER(RDB_SET_LISTPACK, read_listpack);
RDB_WRITER(TYPE_SET, write_set);
