#include "commands/command.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/check.h"
#include "base/number.h"
#include "commands/rename.h"
#include "containers/name_map.h"

REGISTRY_DECLARE(ondol_commands, Command);

// clang-format off
const char *const command_flag_names[] = {
    "write", "readonly", "denyoom", "module", "admin", "pubsub", "noscript", "blocking", "loading",
    "stale", "skip_monitor", "skip_slowlog", "asking", "fast", "no_auth", "no_mandatory_keys",
    "no_async_loading", "no_multi", "allow_busy", nullptr};

const char *const acl_category_names[] = {
    "keyspace", "read", "write", "set", "sortedset", "list", "hash", "string", "bitmap",
    "hyperloglog", "geo", "stream", "pubsub", "admin", "fast", "slow", "blocking", "dangerous",
    "connection", "transaction", "scripting", "bloom", "json", nullptr};

const char *const key_flag_names[] = {
    "RO", "RW", "OW", "RM", "access", "update", "insert", "delete", "not_key", "incomplete",
    "variable_flags", nullptr};
// clang-format on

constexpr int SLOT_BITS = 11;
constexpr int SLOTS = 1 << SLOT_BITS;
constexpr int NAME_MAX_SIZE = 64;

// Open addressing over the first eight bytes of a name, which for most names are all of it.
typedef struct Slot {
    uint64_t start;     // In lower case.
    uint64_t case_bits; // The bits by which a capital would differ from it.
    size_t size;
    const Command *command;
} Slot;

struct CommandTable {
    VECTOR(Command) rows;
    Slot slots[SLOTS];
};

constexpr uint64_t EVERY_CASE_BIT = 0x2020202020202020;

static uint64_t start_of(Slice name) { return load_uint(name.data, MIN(name.size, 8)); }

static Slot slot_for(const Command *command) {
    Slice name = command->full_name;
    // Of the bytes in names, only letters have 0x40 set along with the case bit.
    uint64_t start = start_of(name);
    return (Slot){start, start & start >> 1 & EVERY_CASE_BIT, name.size, command};
}

static size_t home_of(uint64_t start, size_t size) {
    return ((start | EVERY_CASE_BIT) + size) * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
}

static bool starts_alike(const Slot *slot, uint64_t start, size_t size) {
    return (start | slot->case_bits) == slot->start && size == slot->size;
}

// The slot that has the name, or the empty one where it belongs.
static Slot *find_slot(const CommandTable *table, Slice name) {
    uint64_t start = start_of(name);
    for (size_t i = home_of(start, name.size);; i = (i + 1) % SLOTS) {
        const Slot *slot = &table->slots[i];
        if (!slot->command || (starts_alike(slot, start, name.size) &&
                               (name.size <= 8 || slice_is(name, slot->command->name))))
            return (Slot *)slot;
    }
}

static const Command *find_subcommand(const Command *parent, Slice name) {
    char lower[NAME_MAX_SIZE];
    if (name.size > sizeof lower) return nullptr;
    for (size_t i = 0; i < name.size; i++) lower[i] = ascii_lower(name.data[i]);
    return name_map_get(&parent->subcommands, (Slice){lower, name.size});
}

static const Command *find_renamed(const CommandTable *table, Slice name) {
    const char *own_name = rename_own_name(name);
    return own_name ? find_slot(table, slice_of(own_name))->command : nullptr;
}

static NOINLINE const Command *search(const CommandTable *table, const Slice *args, size_t count) {
    const Command *command = find_slot(table, args[0])->command;
    if (!command && !(command = find_renamed(table, args[0]))) return nullptr;
    if (table_is_empty(&command->subcommands) || count == 1) return command;
    return find_subcommand(command, args[1]);
}

// Most names are short, and in the first slot that is tried.
const Command *command_lookup(const CommandTable *table, const Slice *args, size_t count) {
    Slice name = args[0];
    if (LIKELY(name.size >= 3 && name.size <= 8)) {
        uint64_t start = start_of(name);
        const Slot *slot = &table->slots[home_of(start, name.size)];
        if (LIKELY(starts_alike(slot, start, name.size) &&
                   table_is_empty(&slot->command->subcommands)))
            return slot->command;
    }
    return search(table, args, count);
}

const Command *command_named(const CommandTable *table, Slice full_name) {
    const char *bar = memchr(full_name.data, '|', full_name.size);
    if (!bar) return command_lookup(table, &full_name, 1);
    size_t size = (size_t)(bar - full_name.data);
    const Command *parent = find_slot(table, slice_prefix(full_name, size))->command;
    return parent ? find_subcommand(parent, slice_from(full_name, size + 1)) : nullptr;
}

static uint32_t implied_categories(const Command *row) {
    uint32_t acl = row->flags & CMD_FAST ? ACL_FAST : ACL_SLOW;
    if (row->flags & CMD_WRITE) acl |= ACL_WRITE;
    if (row->flags & CMD_READONLY && !(row->acl & ACL_SCRIPTING)) acl |= ACL_READ;
    if (row->flags & CMD_ADMIN) acl |= ACL_ADMIN | ACL_DANGEROUS;
    if (row->flags & CMD_PUBSUB) acl |= ACL_PUBSUB;
    if (row->flags & CMD_BLOCKING) acl |= ACL_BLOCKING;
    return acl;
}

static Command complete_row(Command row) {
    Buffer name = {};
    if (row.parent) buffer_printf(&name, "%s|", row.parent);
    size_t own_start = name.size;
    for (const char *c = row.name ? row.name : row.symbol; *c; c++)
        buffer_append_byte(&name, row.parent && *c == '_' ? '-' : *c);
    row.name = buffer_text(&name) + own_start;
    row.full_name = buffer_slice(&name);
    ASSERT(name.size <= NAME_MAX_SIZE);
    if (rename_new_name(row.parent ? row.parent : row.name)) row.flags |= CMD_RENAMED;
    row.acl |= implied_categories(&row);
    const KeySpec *spec = row.keys;
    row.has_one_key = spec->step && !spec->last && !spec->keyword && !spec->counted &&
                      spec->first < abs(row.arity) && !spec[1].flags && !row.find_keys;
    return row;
}

static int compare_names(const void *a, const void *b) {
    return slice_compare(((const Command *)a)->full_name, ((const Command *)b)->full_name);
}

static void index_row(CommandTable *table, Command *row) {
    Slot *slot = find_slot(table, row->parent ? slice_of(row->parent) : row->full_name);
    ASSERT(!slot->command == !row->parent);
    if (!row->parent) *slot = slot_for(row);
    else name_map_put((Table *)&slot->command->subcommands, slice_of(row->name), row);
}

CommandTable *command_table_new() {
    CommandTable *table = mem_zalloc(sizeof *table);
    REGISTRY_EACH (ondol_commands, row) vector_push(&table->rows, complete_row(**row));
    ASSERT(table->rows.count > 0 && table->rows.count < MIN((size_t)SLOTS, COMMANDS_MAX));
    qsort(table->rows.items, table->rows.count, sizeof(Command), compare_names);

    VECTOR_EACH (&table->rows, row) row->id = (uint32_t)(row - table->rows.items);

    // Short names are the most used, so they get the first pick of the slots. In this order a
    // parent also comes before its subcommands.
    for (size_t size = 1; size <= NAME_MAX_SIZE; size++) {
        VECTOR_EACH (&table->rows, row) {
            if (row->full_name.size == size) index_row(table, row);
        }
    }
    return table;
}

void command_table_free(CommandTable *table) {
    VECTOR_EACH (&table->rows, row) {
        table_free(&row->subcommands, nullptr);
        mem_free((char *)row->full_name.data);
    }
    vector_free(&table->rows);
    mem_free(table);
}

size_t command_table_count(const CommandTable *table) { return table->rows.count; }

const Command *command_table_at(const CommandTable *table, size_t id) {
    ASSERT(id < table->rows.count);
    return &table->rows.items[id];
}

// The argument after the keyword, or `count` if there is none.
static int64_t after_keyword(const KeySpec *spec, const Slice *args, int64_t count) {
    int direction = spec->first > 0 ? 1 : -1;
    for (int64_t i = spec->first > 0 ? spec->first : count + spec->first; i > 0 && i < count;
         i += direction)
        if (slice_is(args[i], spec->keyword)) return i + 1;
    return count;
}

static void find_spec_keys(const KeySpec *spec, const Slice *args, int64_t count, KeyRefs *keys) {
    int64_t first = spec->keyword ? after_keyword(spec, args, count) : spec->first, last;
    if (spec->counted) {
        int64_t key_count;
        if (first >= count || !slice_to_int64(args[first++], &key_count)) return;
        if (key_count < 0 || key_count > count) return;
        last = first + (key_count - 1) * spec->step;
    } else if (spec->last >= 0) {
        last = first + spec->last;
    } else {
        last = (spec->limit ? first + (count - first) / spec->limit : count) + spec->last;
    }
    if (last >= count) return;
    for (int64_t i = first; i <= last; i += spec->step)
        vector_push(keys, (KeyRef){.index = (uint32_t)i, .flags = spec->flags});
}

static NOINLINE void find_any_keys(const Command *command, const Slice *args, size_t count,
                                   KeyRefs *keys) {
    if (command->find_keys) {
        command->find_keys(args, count, keys);
        return;
    }
    for (size_t i = 0; i < KEY_SPECS_MAX && command->keys[i].step; i++)
        find_spec_keys(&command->keys[i], args, (int64_t)count, keys);
}

void command_find_keys(const Command *command, const Slice *args, size_t count, KeyRefs *keys) {
    const KeySpec *spec = command->keys;
    if (LIKELY(command->has_one_key))
        vector_push(keys, (KeyRef){.index = (uint32_t)spec->first, .flags = spec->flags});
    else if (spec->flags) find_any_keys(command, args, count, keys);
}
