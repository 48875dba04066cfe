// Hashes in RDB. Their encodings differ in the container and in where a field's deadline goes:
//
//   type                      header           each field                            no deadline
//   HASH                      count            name, value
//   HASH_DEADLINES_DRAFT      count            deadline, name, value                 0
//   HASH_DEADLINES            earliest, count  deadline - earliest + 1, name, value  0
//   VALKEY_HASH_DEADLINES     count            name, value, deadline                 -1
//   ZIPMAP, ZIPLIST, LISTPACK                  name, value
//   LISTPACK_DEADLINES_DRAFT                   name, value, deadline                 0
//   LISTPACK_DEADLINES        earliest         name, value, deadline                 0
#include "containers/table_draft.h"
#include "persist/packed.h"
#include "persist/rdb_value.h"
#include "types/hash.h"

// Fields go to the draft until it refuses one, and from then on to the hash itself.
typedef struct Filling {
    Hash hash;
    bool is_drafting;
    TableDraft draft;
} Filling;

static_assert(TABLE_DRAFT_MAX <= HASH_ORDERED_MAX);

static void end_draft(Filling *filling) {
    if (filling->is_drafting) filling->hash.table = table_draft_end(&filling->draft);
    filling->is_drafting = false;
}

static bool fail_deadline(RdbReader *reader) {
    return rdb_fail(reader, "a hash field's deadline is out of range");
}

static bool add_field(RdbReader *reader, Filling *filling, Slice name, Slice value,
                      int64_t deadline_ms) {
    if (deadline_ms != NEVER && (deadline_ms < 0 || deadline_ms > HASH_LOADED_MAX_MS))
        return fail_deadline(reader);
    if (filling->is_drafting && deadline_ms == NEVER &&
        table_draft_add(&filling->draft, name, value))
        return true;
    end_draft(filling);
    return hash_set(&filling->hash, name, value, deadline_ms) ||
           rdb_fail(reader, "a hash has a field twice");
}

static bool read_redis_deadline(RdbReader *reader, int64_t earliest_ms, int64_t *deadline_ms) {
    uint64_t offset;
    if (!rdb_read_length(reader, &offset)) return false;
    if (offset == 0) return true;
    if (offset - 1 > HASH_LOADED_MAX_MS || earliest_ms < 0 || earliest_ms > HASH_LOADED_MAX_MS)
        return fail_deadline(reader);
    *deadline_ms = earliest_ms + (int64_t)offset - 1;
    return true;
}

static bool read_valkey_deadline(RdbReader *reader, int64_t *deadline_ms) {
    int64_t time_ms;
    if (!rdb_read_time(reader, &time_ms)) return false;
    if (time_ms != -1) *deadline_ms = MIN(time_ms, HASH_LOADED_MAX_MS);
    return true;
}

static bool read_plain(RdbReader *reader, RdbType type, Filling *filling) {
    bool deadline_leads = type == RDB_HASH_DEADLINES || type == RDB_HASH_DEADLINES_DRAFT;
    int64_t earliest_ms = 1; // With which an offset is the deadline itself.
    uint64_t count;
    if (type == RDB_HASH_DEADLINES && !rdb_read_time(reader, &earliest_ms)) return false;
    if (!rdb_read_count(reader, &count)) return false;
    for (; count > 0; count--) {
        Slice name, text;
        int64_t deadline_ms = NEVER;
        if (deadline_leads && !read_redis_deadline(reader, earliest_ms, &deadline_ms)) return false;
        if (!rdb_read_string(reader, &name) || !rdb_read_string(reader, &text)) return false;
        if (type == RDB_VALKEY_HASH_DEADLINES && !read_valkey_deadline(reader, &deadline_ms))
            return false;
        if (!add_field(reader, filling, name, text, deadline_ms)) return false;
    }
    return true;
}

static bool read_packed(RdbReader *reader, RdbType type, Filling *filling) {
    bool has_deadlines =
        type == RDB_HASH_LISTPACK_DEADLINES || type == RDB_HASH_LISTPACK_DEADLINES_DRAFT;
    PackedFormat format = PACKED_LISTPACK;
    if (type == RDB_HASH_ZIPMAP) format = PACKED_ZIPMAP;
    if (type == RDB_HASH_ZIPLIST) format = PACKED_ZIPLIST;
    if (type == RDB_HASH_LISTPACK_DEADLINES && !rdb_read_time(reader, &(int64_t){})) return false;
    PackedWalk walk;
    if (!rdb_read_packed(reader, format, &walk)) return false;
    for (PackedItem name, text; packed_next(&walk, &name);) {
        int64_t time_ms = 0;
        if (!packed_expect(&walk, &text)) return false;
        if (has_deadlines && !packed_expect_int64(&walk, &time_ms)) return false;
        if (!add_field(reader, filling, packed_text(&name), packed_text(&text),
                       time_ms ? time_ms : NEVER))
            return false;
    }
    return !rdb_failed(reader);
}

static bool read_hash(RdbReader *reader, RdbType type, Value *value) {
    Filling filling; // Too large to be zeroed for each hash.
    filling.is_drafting = true;
    table_draft_begin(&filling.draft);
    bool is_plain = type == RDB_HASH || type == RDB_HASH_DEADLINES_DRAFT ||
                    type == RDB_HASH_DEADLINES || type == RDB_VALKEY_HASH_DEADLINES;
    bool intact = (is_plain ? read_plain : read_packed)(reader, type, &filling);
    end_draft(&filling);
    *value = hash_value(filling.hash);
    return intact;
}

// The due time is only a lower bound, and a hash without deadlines must stay portable.
static int64_t earliest_deadline_ms(const Hash *hash) {
    int64_t earliest_ms = NEVER;
    if (hash_due_ms(hash) == NEVER) return NEVER;
    Entry field;
    for (TableWalk walk = table_walk(&hash->table); table_next(&walk, &field);)
        earliest_ms = MIN(earliest_ms, field.deadline_ms);
    return earliest_ms;
}

static void write_for_valkey(RdbWriter *writer, const Hash *hash) {
    rdb_write_type(writer, RDB_VALKEY_HASH_DEADLINES);
    rdb_write_length(writer, hash_count(hash));
    Entry field;
    for (TableWalk walk = table_walk(&hash->table); table_next(&walk, &field);) {
        rdb_write_string(writer, field.key);
        rdb_write_string_value(writer, field.value);
        rdb_write_time(writer, field.deadline_ms == NEVER ? -1 : field.deadline_ms);
    }
}

static FLATTEN void write_hash(RdbWriter *writer, Value value) {
    Hash hash = hash_of(value);
    int64_t earliest_ms = earliest_deadline_ms(&hash);
    bool has_deadlines = earliest_ms != NEVER;
    if (has_deadlines && writer->is_for_valkey) {
        write_for_valkey(writer, &hash);
        return;
    }
    rdb_write_type(writer, has_deadlines ? RDB_HASH_DEADLINES : RDB_HASH);
    if (has_deadlines) rdb_write_time(writer, earliest_ms);
    rdb_write_length(writer, hash_count(&hash));
    Entry field;
    for (TableWalk walk = table_walk(&hash.table); table_next(&walk, &field);) {
        if (has_deadlines)
            rdb_write_length(writer,
                             field.deadline_ms == NEVER ? 0 : field.deadline_ms - earliest_ms + 1);
        rdb_write_string(writer, field.key);
        rdb_write_string_value(writer, field.value);
    }
}

RDB_READER(RDB_HASH, read_hash);
RDB_READER(RDB_HASH_DEADLINES_DRAFT, read_hash);
RDB_READER(RDB_HASH_DEADLINES, read_hash);
RDB_READER(RDB_VALKEY_HASH_DEADLINES, read_hash);
RDB_READER(RDB_HASH_ZIPMAP, read_hash);
RDB_READER(RDB_HASH_ZIPLIST, read_hash);
RDB_READER(RDB_HASH_LISTPACK, read_hash);
RDB_READER(RDB_HASH_LISTPACK_DEADLINES_DRAFT, read_hash);
RDB_READER(RDB_HASH_LISTPACK_DEADLINES, read_hash);
RDB_WRITER(TYPE_HASH, write_hash);
