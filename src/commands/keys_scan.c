// Finding keys without knowing their names. These pass over expired keys and leave them in place.
#include "base/check.h"
#include "commands/handler.h"
#include "commands/scan.h"

#define COMMAND_GROUP "generic"

static Database *current_database(const Call *call) {
    return store_database(call->executor->engine->store, call->session->db);
}

static uint32_t partition_count(const Call *call) {
    return call->executor->engine->store->partition_count;
}

// Goes on to the first partition from `*partition` on that may have keys. Null if there is none.
static const Table *roam_to_table(Call *call, uint32_t *partition) {
    // A helper is outside the gate at first, where the database may be freed at any time.
    if (call->executor->access->mode == GATE_OUTSIDE) call_roam_to(call, *partition);
    *partition = database_next_used(current_database(call), *partition);
    if (*partition == partition_count(call)) return nullptr;
    call_roam_to(call, *partition);
    Database *database = current_database(call);
    database_note_if_empty(database, *partition);
    return &database->tables[*partition];
}

// Adds the wanted keys to the reply, and returns how many it looked at.
static size_t add_keys(Call *call, Scan *scan, TableWalk walk) {
    size_t seen = 0;
    for (Entry entry; table_next(&walk, &entry); seen++) {
        if (call_has_expired(call, entry.deadline_ms) || !scan_matches(scan, entry.key)) continue;
        if (!scan->type.data || slice_is(scan->type, value_type(entry.value)->name))
            scan_add(call, scan, entry.key);
    }
    return seen;
}

COMMAND(keys, .arity = 2, .flags = CMD_READONLY | CMD_ROAMS, .acl = ACL_KEYSPACE | ACL_DANGEROUS,
        .tips = "request_policy:all_shards nondeterministic_output_order", .may_be_heavy = true,
        .since = "1.0.0", .syntax = "pattern",
        .summary = "Lists every key that matches a pattern.");

static Replied cmd_keys(Call *call) {
    Scan scan = {.pattern = arg(call, 1), .mark = reply_mark(call)};
    const Table *table;
    for (uint32_t partition = 0; (table = roam_to_table(call, &partition)); partition++) {
        if (call_is_heavy(call, table_count(table))) return REPLIED;
        add_keys(call, &scan, table_walk(table));
    }
    call_end_roaming(call);
    return reply_array_at(call, scan.mark, scan.replied);
}

COMMAND(scan, .arity = -2, .flags = CMD_READONLY | CMD_ROAMS, .acl = ACL_KEYSPACE,
        .tips = "nondeterministic_output request_policy:special response_policy:special",
        .may_be_heavy = true, .since = "2.8.0",
        .syntax = "cursor [MATCH pattern] [COUNT count] [TYPE type]",
        .summary = "Lists some keys, and gives the cursor at which to go on.");

// Returns the next cursor. That is a partition plus a multiple of their number, which is the cursor
// in its table. It stays small enough for clients that hold it in a double. Empty partitions cost
// nothing against COUNT, so a small database comes in one reply, as it does from Redis.
static uint64_t scan_tables(Call *call, Scan *scan) {
    uint64_t partitions = partition_count(call);
    uint32_t position = (uint32_t)(scan->cursor / partitions);
    size_t seen = 0;
    uint32_t first = scan->cursor % partitions;
    const Table *table;
    for (uint32_t partition = first; (table = roam_to_table(call, &partition)); partition++) {
        if (partition != first) position = 0;
        do {
            if (seen >= scan->count && !table_is_empty(table))
                return position * partitions + partition;
            size_t in_bucket = add_keys(call, scan, table_scan(table, &position));
            if (call_is_heavy(call, in_bucket)) return 0;
            seen += in_bucket;
        } while (position != 0);
    }
    return 0;
}

static Replied cmd_scan(Call *call) {
    Scan scan;
    if (!scan_parse_cursor(call, 1, &scan)) return REPLIED;
    if (!scan_parse_options(call, 2, SCAN_MATCH | SCAN_TYPE, &scan)) return REPLIED;
    uint64_t next_cursor = scan_tables(call, &scan);
    call_end_roaming(call);
    return scan_reply(call, &scan, next_cursor);
}

static const Table *table_of_nth_key(Database *database, uint64_t rank) {
    for (uint32_t partition = 0;; partition++) {
        partition = database_next_used(database, partition);
        ASSERT(partition < database->table_count);
        database_note_if_empty(database, partition);
        const Table *table = &database->tables[partition];
        if (rank < table_count(table)) return table;
        rank -= table_count(table);
    }
}

// A table is accepted in proportion to its size, up to a size that hardly any table exceeds. With
// few keys, counting through them is quicker.
static const Table *pick_table(Database *database, uint64_t key_count, Rng *rng) {
    constexpr uint64_t COUNTED_MAX = 64;
    if (key_count <= COUNTED_MAX) return table_of_nth_key(database, rng_below(rng, key_count));
    uint64_t full = 2 * key_count / database->table_count + 3;
    const Table *table;
    do table = &database->tables[rng_below(rng, database->table_count)];
    while (table_is_empty(table) || rng_below(rng, full) >= table_count(table));
    return table;
}

static Replied reply_first_live_key(Call *call, const Database *database) {
    Entry entry;
    for (uint32_t partition = 0; partition < database->table_count; partition++)
        for (TableWalk walk = table_walk(&database->tables[partition]); table_next(&walk, &entry);)
            if (!call_has_expired(call, entry.deadline_ms)) return reply_bulk(call, entry.key);
    return reply_null(call);
}

COMMAND(randomkey, .arity = 1, .flags = CMD_READONLY | CMD_EXCLUSIVE, .acl = ACL_KEYSPACE,
        .tips = "request_policy:all_shards response_policy:special nondeterministic_output",
        .since = "1.0.0", .summary = "Gives a key chosen at random.");

static Replied cmd_randomkey(Call *call) {
    constexpr int EXPIRED_PICKS_MAX = 100;
    Database *database = current_database(call);
    Rng *rng = &call->executor->rng;
    int64_t key_count = store_tally(call->executor->access, call->session->db).keys;
    if (key_count == 0) return reply_null(call);
    for (int picks = 0; picks < EXPIRED_PICKS_MAX; picks++) {
        Entry entry;
        table_random(pick_table(database, (uint64_t)key_count, rng), rng, &(Spot){}, &entry);
        if (!call_has_expired(call, entry.deadline_ms)) return reply_bulk(call, entry.key);
    }
    return reply_first_live_key(call, database);
}
