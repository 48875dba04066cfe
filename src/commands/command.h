// The command table. A command is a row and a function, side by side:
//
//   COMMAND(strlen, .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_STRING,
//           .keys = {KEY_AT(1, KEY_RO)}, .since = "2.2.0", .syntax = "key",
//           .summary = "Gives the length of a string in bytes.");
//
//   static Replied cmd_strlen(Call *call) { ... }
//
// The row is the only source for dispatch, arity checks, locking, prefetching, ACL, COMMAND and the
// reference docs. Each file with rows first defines COMMAND_GROUP, as Redis names the group.
#pragma once
#include <stdint.h>

#include "base/registry.h"
#include "base/slice.h"
#include "base/vector.h"
#include "containers/table.h"

typedef struct Call Call;
struct Executor;
struct Engine;

// What a handler returns, and only the reply functions give: a path that sends no reply does not
// compile without a warning.
typedef enum { REPLIED } Replied;

enum {
    // Redis's flags, in the order in which COMMAND lists them.
    CMD_WRITE = 1 << 0,
    CMD_READONLY = 1 << 1,
    CMD_DENYOOM = 1 << 2,
    CMD_MODULE = 1 << 3,
    CMD_ADMIN = 1 << 4,
    CMD_PUBSUB = 1 << 5,
    CMD_NOSCRIPT = 1 << 6,
    CMD_BLOCKING = 1 << 7,
    CMD_LOADING = 1 << 8,
    CMD_STALE = 1 << 9,
    CMD_SKIP_MONITOR = 1 << 10,
    CMD_SKIP_SLOWLOG = 1 << 11,
    CMD_ASKING = 1 << 12,
    CMD_FAST = 1 << 13,
    CMD_NO_AUTH = 1 << 14,
    CMD_NO_MANDATORY_KEYS = 1 << 15,
    CMD_NO_ASYNC_LOADING = 1 << 16,
    CMD_NO_MULTI = 1 << 17,
    CMD_ALLOW_BUSY = 1 << 18,

    // Our own.
    CMD_EXCLUSIVE = 1 << 19,     // Cannot name its keys, so it runs under the exclusive gate.
    CMD_ROAMS = 1 << 20,         // Locks partitions one by one itself, with access_roam_to.
    CMD_SESSION_KEYS = 1 << 21,  // Also needs the keys that its session has watched or queued.
    CMD_NOT_QUEUED = 1 << 22,    // Runs at once inside MULTI.
    CMD_SUBSCRIBED = 1 << 23,    // Allowed on a RESP2 connection that has subscriptions.
    CMD_NO_TOUCH = 1 << 24,      // Looking at a key does not count as using it.
    CMD_MAY_REPLICATE = 1 << 25, // Is no write, yet may have effects, as PUBLISH or EVAL.
    CMD_LINEAR = 1 << 26,        // Not CMD_FAST, yet slow only with a long request or reply.
    CMD_RENAMED = 1 << 27,       // Set by the table; see rename.h.
};

// ACL categories, in Redis's order. A row names those that do not follow from its flags, which
// give read, write, admin and dangerous, pubsub, fast or slow, and blocking.
enum {
    ACL_KEYSPACE = 1 << 0,
    ACL_READ = 1 << 1,
    ACL_WRITE = 1 << 2,
    ACL_SET = 1 << 3,
    ACL_SORTEDSET = 1 << 4,
    ACL_LIST = 1 << 5,
    ACL_HASH = 1 << 6,
    ACL_STRING = 1 << 7,
    ACL_BITMAP = 1 << 8,
    ACL_HYPERLOGLOG = 1 << 9,
    ACL_GEO = 1 << 10,
    ACL_STREAM = 1 << 11,
    ACL_PUBSUB = 1 << 12,
    ACL_ADMIN = 1 << 13,
    ACL_FAST = 1 << 14,
    ACL_SLOW = 1 << 15,
    ACL_BLOCKING = 1 << 16,
    ACL_DANGEROUS = 1 << 17,
    ACL_CONNECTION = 1 << 18,
    ACL_TRANSACTION = 1 << 19,
    ACL_SCRIPTING = 1 << 20,
    ACL_BLOOM = 1 << 21,
    ACL_JSON = 1 << 22,
};

// What a command does with a key, as in Redis's key specifications.
enum {
    KEY_RO = 1 << 0,
    KEY_RW = 1 << 1,
    KEY_OW = 1 << 2,
    KEY_RM = 1 << 3,
    KEY_ACCESS = 1 << 4,
    KEY_UPDATE = 1 << 5,
    KEY_INSERT = 1 << 6,
    KEY_DELETE = 1 << 7,
    KEY_NOT_KEY = 1 << 8,
    KEY_INCOMPLETE = 1 << 9,
    KEY_VARIABLE_FLAGS = 1 << 10,

    KEY_READS = KEY_RO | KEY_ACCESS,
    KEY_MODIFIES = KEY_RW | KEY_ACCESS | KEY_UPDATE,
    KEY_OVERWRITES = KEY_OW | KEY_UPDATE,
    KEY_POPPED = KEY_RW | KEY_ACCESS | KEY_DELETE,
};

// The names of the bits above, lowest first, each list ending in null.
extern const char *const command_flag_names[], *const acl_category_names[], *const key_flag_names[];

// Where some of a command's keys are among its arguments. Written with the macros below.
typedef struct KeySpec {
    uint16_t flags;
    int8_t first;  // The first key, the count of keys, or where the search for `keyword` starts.
    int8_t last;   // Relative to the first key or, if negative, to the end.
    uint8_t step;  // 0 if only `find_keys` can tell.
    uint8_t limit; // With `last` -1: the keys take only one part in so many of what is left.
    bool counted;
    const char *keyword;
} KeySpec;

// clang-format off
#define KEY_AT(index, key_flags) {.flags = (key_flags), .first = (index), .step = 1}
#define KEYS_RANGE(from, to, by, key_flags)                                                        \
    {.flags = (key_flags), .first = (from), .last = (to), .step = (by)}
#define KEYS_COUNTED(count_index, by, key_flags)                                                   \
    {.flags = (key_flags), .first = (count_index), .step = (by), .counted = true}
#define KEYS_AFTER(word, from, to, share, key_flags)                                               \
    {.flags = (key_flags), .keyword = (word), .first = (from), .last = (to), .step = 1,            \
     .limit = (share)}
#define KEYS_UNKNOWN(key_flags) {.flags = (key_flags)}
// clang-format on

// One key among a request's arguments.
typedef struct KeyRef {
    uint32_t index;
    uint16_t flags;
    uint8_t guess; // Filled in by prefetching; see executor_guess.
    uint64_t hash; // Filled in when the request is planned.
} KeyRef;

typedef VECTOR(KeyRef) KeyRefs;

constexpr int KEY_SPECS_MAX = 3;
constexpr int COMMANDS_MAX = 1024;

// Which of a command's arguments are channels that a user needs permission for.
typedef enum { CHANNELS_NONE, CHANNELS_FIRST, CHANNELS_ALL, CHANNELS_PATTERNS } Channels;

// How a command fares in an atomic transaction, which may have to be undone. Few rows need to say.
typedef enum {
    UNDO_BY_FLAGS,   // What it does to its keys is undone; multi_atomic.c says what is refused.
    UNDO_IMPOSSIBLE, // It does more than its flags tell.
    UNDO_NEEDLESS,   // It does less.
    UNDO_RECORDED,   // It records its changes (types/undo.h), though its type does not always.
} UndoKind;

typedef struct Command {
    // With neither, the function's name. A subcommand has both.
    const char *name, *parent;
    int arity; // Arguments with the name; negative means at least so many.
    uint32_t flags, acl;
    KeySpec keys[KEY_SPECS_MAX];
    // Optional: an argument to prefetch inside the first key's value, as HGET's field.
    uint8_t member;
    Channels channels;
    UndoKind undo;
    bool may_be_heavy;  // It can move to a helper thread; see heavy.h.
    bool only_replaces; // A write that sets or deletes whole values, and so can leave one pinned.
    // Optional, where `keys` cannot say it: appends every key that the handler may open. It gets
    // arguments that satisfy the arity and may be wrong in any other way.
    void (*find_keys)(const Slice *args, size_t count, KeyRefs *keys);
    // For a key with KEY_VARIABLE_FLAGS: its flags in one request. It gets what `find_keys` does.
    uint16_t (*key_flags)(const Slice *args, size_t count);
    // Optional: whether a request is CMD_EXCLUSIVE, as SORT with BY is. It gets any arguments.
    bool (*needs_gate)(const Slice *args, size_t count);
    // Optional, for what runs a script: whether that is known to declare no-writes. It is asked
    // inside the gate, about arguments that satisfy the arity.
    bool (*declares_no_writes)(const struct Engine *engine, const Slice *args);
    // Optional, with CMD_EXCLUSIVE: whether a request may try to do with the locks of its keys. It
    // is asked inside the gate, about arguments that satisfy the arity.
    bool (*may_skip_gate)(const struct Executor *executor, const Slice *args);
    // Optional: replaces the secrets in a copy of any arguments; see redact.h.
    void (*redact)(Slice *args, size_t count);
    const char *tips;  // Redis's command tips, with spaces between them.
    const char *since; // The first Redis version with this command.
    // The arguments: `name`, `WORD`, `[optional]`, `<one|other>`, `repeated ...`
    const char *syntax;
    const char *summary;
    const char *replaced_by; // For a deprecated command.

    // Set by the macros.
    const char *group, *symbol;
    Replied (*run)(Call *call); // Null for a container that does nothing without a subcommand.

    // Set in the table's own copy of the row.
    uint32_t id;     // From 0 to the table's count.
    Slice full_name; // "get" or "client|list".
    Table subcommands;
    bool has_one_key; // Always, and at the first spec's `first`.
} Command;

#define COMMAND_ROW(id, ...)                                                              \
    static const Command row_##id = {.group = COMMAND_GROUP, .symbol = #id, __VA_ARGS__}; \
    REGISTRY_ADD(ondol_commands, Command, row_##id)

// The handler is cmd_ID. A name that is no identifier is given with `.name = "bf.add"`.
#define COMMAND(id, ...)                 \
    static Replied cmd_##id(Call *call); \
    COMMAND_ROW(id, .run = cmd_##id, __VA_ARGS__)

// A command that only has subcommands. Its HELP is made from their rows.
#define CONTAINER(id, ...) COMMAND_ROW(id, .arity = -2, __VA_ARGS__)

// The handler is cmd_PARENT_ID. Underscores in ID are hyphens in the name.
#define SUBCOMMAND(parent_id, id, ...)                               \
    static Replied cmd_##parent_id##_##id(Call *call);               \
    COMMAND_ROW(parent_id##_##id, .parent = #parent_id, .name = #id, \
                .run = cmd_##parent_id##_##id, __VA_ARGS__)

// The HELP subcommand of a container.
Replied command_help(Call *call);
#define HELP_SUBCOMMAND(parent_id, acl_categories)                                           \
    COMMAND_ROW(parent_id##_help, .parent = #parent_id, .name = "help", .run = command_help, \
                .arity = 2, .flags = CMD_LOADING | CMD_STALE, .acl = (acl_categories),       \
                .since = "5.0.0", .summary = "Lists the subcommands.")

static inline bool command_accepts(const Command *command, size_t arg_count) {
    return command->arity > 0 ? arg_count == (size_t)command->arity
                              : arg_count >= (size_t)-command->arity;
}

// For a write or a script: whether it needs the values of its keys unpinned.
static inline bool command_changes_in_place(const Command *command) {
    return !command->only_replaces && !command->may_be_heavy;
}

// The flags by which a request is locked for.
static inline uint32_t command_flags_for(const Command *command, const Slice *args, size_t count) {
    bool exclusive = UNLIKELY(command->needs_gate) && command->needs_gate(args, count);
    return command->flags | (exclusive ? CMD_EXCLUSIVE : 0);
}

// What a request does with one of the keys that command_find_keys gave.
static inline uint16_t command_key_flags(const Command *command, const Slice *args, size_t count,
                                         const KeyRef *key) {
    return key->flags & KEY_VARIABLE_FLAGS ? command->key_flags(args, count) : key->flags;
}

// Appends the keys among arguments that satisfy the arity. A key count that is no number or reaches
// past the end gives no keys, so a handler checks the count before it opens any.
void command_find_keys(const Command *command, const Slice *args, size_t count, KeyRefs *keys);

// All the rows, sorted by name. Never changes once made, so any thread may read it.
typedef struct CommandTable CommandTable;

CommandTable *command_table_new();
void command_table_free(CommandTable *table);
size_t command_table_count(const CommandTable *table); // Subcommands included.
const Command *command_table_at(const CommandTable *table, size_t id);

// The command that a request names, in any case; its subcommand if it has a known one. Else null.
const Command *command_lookup(const CommandTable *table, const Slice *args, size_t count);
const Command *command_named(const CommandTable *table, Slice full_name);
