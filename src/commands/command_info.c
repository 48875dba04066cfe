// COMMAND: the table as clients see it.
#include "base/glob.h"
#include "commands/acl_selector.h"
#include "commands/handler.h"
#include "commands/modules.h"
#include "commands/rename.h"
#include "commands/syntax.h"

#define COMMAND_GROUP "server"

constexpr int ANY_TIME = CMD_LOADING | CMD_STALE;

#define ANY_ORDER "nondeterministic_output_order"

static const CommandTable *table_of(const Call *call) { return call->executor->engine->commands; }

static size_t spec_count(const Command *command) {
    size_t count = 0;
    while (count < KEY_SPECS_MAX && command->keys[count].flags) count++;
    return count;
}

// Returns how many it wrote.
static size_t reply_bit_names(Call *call, uint32_t bits, const char *prefix,
                              const char *const *names) {
    size_t count = 0;
    for (size_t bit = 0; names[bit]; bit++) {
        if (!(bits >> bit & 1)) continue;
        buffer_printf(call->out.buffer, "+%s%s\r\n", prefix, names[bit]);
        count++;
    }
    return count;
}

static void reply_bit_set(Call *call, uint32_t bits, const char *prefix, const char *const *names) {
    size_t mark = reply_mark(call);
    reply_set_at(call, mark, reply_bit_names(call, bits, prefix, names));
}

// Starts one half of a key specification, which has `field_count` fields of its own.
static void reply_spec_half(Call *call, const char *half, const char *type, size_t field_count) {
    reply_text(call, half);
    reply_map(call, 2);
    reply_text(call, "type"), reply_text(call, type);
    reply_text(call, "spec"), reply_map(call, field_count);
}

static void reply_key_spec(Call *call, const KeySpec *spec) {
    reply_map(call, 3);
    reply_text(call, "flags");
    reply_bit_set(call, spec->flags, "", key_flag_names);
    if (!spec->step) {
        reply_spec_half(call, "begin_search", "unknown", 0);
        reply_spec_half(call, "find_keys", "unknown", 0);
        return;
    }
    if (spec->keyword) {
        reply_spec_half(call, "begin_search", "keyword", 2);
        reply_text(call, "keyword"), reply_text(call, spec->keyword);
        reply_named_int(call, "startfrom", spec->first);
    } else {
        reply_spec_half(call, "begin_search", "index", 1);
        reply_named_int(call, "index", spec->first);
    }
    if (spec->counted) {
        reply_spec_half(call, "find_keys", "keynum", 3);
        reply_named_int(call, "keynumidx", 0);
        reply_named_int(call, "firstkey", 1);
        reply_named_int(call, "keystep", spec->step);
    } else {
        reply_spec_half(call, "find_keys", "range", 3);
        reply_named_int(call, "lastkey", spec->last);
        reply_named_int(call, "keystep", spec->step);
        reply_named_int(call, "limit", spec->limit);
    }
}

// Older clients know only one range of keys. Keys outside it make a command's keys "movable".
typedef struct LegacyRange {
    int first, last, step;
    bool movable;
} LegacyRange;

static LegacyRange legacy_range(const Command *command) {
    LegacyRange range = {};
    for (const KeySpec *spec = command->keys; spec < command->keys + spec_count(command); spec++) {
        bool is_range = spec->step && !spec->keyword && !spec->counted;
        bool fits = is_range && (!range.step || spec->first == range.last + 1);
        range.movable |= !fits || spec->flags & KEY_INCOMPLETE;
        if (!fits) continue;
        if (!range.step) range.first = (int)spec->first;
        range.last = spec->last < 0 ? spec->last : spec->first + spec->last;
        range.step = spec->step;
    }
    return range;
}

static void reply_tips(Call *call, const char *tips) {
    size_t mark = reply_mark(call), count = 0;
    for (; tips && *tips; count++) {
        size_t size = strcspn(tips, " ");
        reply_bulk(call, (Slice){tips, size});
        tips += size + (tips[size] == ' ');
    }
    reply_set_at(call, mark, count);
}

static void reply_info(Call *call, const Command *command) {
    LegacyRange range = legacy_range(command);
    reply_array(call, 10);
    reply_bulk(call, command->full_name);
    reply_int(call, command->arity);
    size_t mark = reply_mark(call);
    size_t flag_count = reply_bit_names(call, command->flags, "", command_flag_names);
    if (range.movable) reply_status(call, "movablekeys");
    reply_set_at(call, mark, flag_count + range.movable);
    reply_int(call, range.first), reply_int(call, range.last), reply_int(call, range.step);
    reply_bit_set(call, command->acl, "@", acl_category_names);
    reply_tips(call, command->tips);
    reply_set(call, spec_count(command));
    for (size_t i = 0; i < spec_count(command); i++) reply_key_spec(call, &command->keys[i]);

    if (table_is_empty(&command->subcommands)) reply_set(call, 0);
    else reply_array(call, table_count(&command->subcommands));
    Entry entry;
    for (TableWalk walk = table_walk(&command->subcommands); table_next(&walk, &entry);)
        reply_info(call, entry.value.root);
}

// A name says what kind of value it stands for.
static const char *type_of(const Argument *argument, const Command *command) {
    static const char *const keys[] = {"key",     "key1",      "key2", "newkey",
                                       "source",  "sourcekey", "src",  "destination",
                                       "destkey", "dst",       nullptr};
    static const char *const integers[] = {"count",  "numkeys", "numfields",
                                           "numids", "seconds", "milliseconds",
                                           "index",  "db",      nullptr};
    if (argument->kind == ARGUMENT_TOKEN) return "pure-token";
    if (argument->kind == ARGUMENT_CHOICE) return "oneof";
    if (argument->kind == ARGUMENT_BLOCK) return "block";
    if (spec_count(command) > 0 && slice_is_among(argument->name, keys)) return "key";
    if (slice_is_among(argument->name, integers)) return "integer";
    if (slice_starts_with(argument->name, SLICE("unix-time"))) return "unix-time";
    return slice_is(argument->name, "pattern") ? "pattern" : "string";
}

// The first key in the syntax goes with the first key specification, and so on while they last.
static void reply_arguments(Call *call, const Command *command, const Arguments *arguments,
                            size_t *keys_seen) {
    static const char *const flag_names[] = {"optional", "multiple", "multiple_token", nullptr};
    reply_text(call, "arguments"), reply_array(call, arguments->count);
    VECTOR_EACH (arguments, argument) {
        const char *type = type_of(argument, command);
        bool is_key = strcmp(type, "key") == 0, has_token = argument->token.size > 0;
        reply_map(call, 3 + is_key + has_token + !!argument->flags);
        reply_text(call, "name"), reply_bulk(call, argument->name);
        reply_text(call, "type"), reply_text(call, type);
        if (is_key) {
            *keys_seen += *keys_seen < spec_count(command);
            reply_named_int(call, "key_spec_index", (int64_t)*keys_seen - 1);
        }
        if (has_token) reply_text(call, "token"), reply_bulk(call, argument->token);
        if (argument->flags)
            reply_text(call, "flags"), reply_bit_set(call, argument->flags, "", flag_names);
        if (argument->parts.count > 0) reply_arguments(call, command, &argument->parts, keys_seen);
        else reply_text(call, "display_text"), reply_bulk(call, argument->name);
    }
}

// A name, and then its docs.
static void reply_docs(Call *call, const Command *command) {
    bool has_subcommands = !table_is_empty(&command->subcommands);
    reply_bulk(call, command->full_name);
    Arguments arguments = {};
    bool has_arguments = command->syntax && syntax_parse(command->syntax, &arguments);
    reply_map(call,
              2 + !!command->since + 2 * !!command->replaced_by + has_arguments + has_subcommands);
    reply_text(call, "summary"), reply_text(call, command->summary);
    if (command->since) reply_text(call, "since"), reply_text(call, command->since);
    reply_text(call, "group"), reply_text(call, command->group);
    if (command->replaced_by) {
        reply_text(call, "doc_flags"), reply_set(call, 1), reply_status(call, "deprecated");
        reply_text(call, "replaced_by"), reply_text(call, command->replaced_by);
    }
    if (has_arguments) reply_arguments(call, command, &arguments, &(size_t){});
    arguments_free(&arguments);
    if (!has_subcommands) return;
    reply_text(call, "subcommands");
    reply_map(call, table_count(&command->subcommands));
    Entry entry;
    for (TableWalk walk = table_walk(&command->subcommands); table_next(&walk, &entry);)
        reply_docs(call, entry.value.root);
}

// Describes, if `describe` is given, and counts the commands that are not subcommands.
static size_t each_command(Call *call, void (*describe)(Call *, const Command *)) {
    size_t count = 0;
    for (size_t id = 0; id < command_table_count(table_of(call)); id++) {
        const Command *command = command_table_at(table_of(call), id);
        if (command->parent || rename_is_removed(command)) continue;
        if (describe) describe(call, command);
        count++;
    }
    return count;
}

COMMAND(command, .arity = -1, .flags = ANY_TIME, .acl = ACL_CONNECTION, .tips = ANY_ORDER,
        .since = "2.8.13", .summary = "Describes every command's arity, flags and keys.");
HELP_SUBCOMMAND(command, ACL_CONNECTION);

static Replied cmd_command(Call *call) {
    size_t mark = reply_mark(call);
    return reply_array_at(call, mark, each_command(call, reply_info));
}

SUBCOMMAND(command, count, .arity = 2, .flags = ANY_TIME, .acl = ACL_CONNECTION, .since = "2.8.13",
           .summary = "Counts the commands.");

static Replied cmd_command_count(Call *call) {
    return reply_int(call, each_command(call, nullptr));
}

SUBCOMMAND(command, info, .arity = -2, .flags = ANY_TIME, .acl = ACL_CONNECTION, .tips = ANY_ORDER,
           .since = "2.8.13", .syntax = "[command-name ...]",
           .summary = "Describes the arity, flags and keys of some commands, or of all.");

static Replied cmd_command_info(Call *call) {
    if (call->arg_count == 2) return cmd_command(call);
    reply_array(call, call->arg_count - 2);
    for (size_t i = 2; i < call->arg_count; i++) {
        const Command *command = command_named(table_of(call), arg(call, i));
        if (command) reply_info(call, command);
        else reply_null(call);
    }
    return REPLIED;
}

SUBCOMMAND(command, docs, .arity = -2, .flags = ANY_TIME, .acl = ACL_CONNECTION, .tips = ANY_ORDER,
           .since = "7.0.0", .syntax = "[command-name ...]",
           .summary = "Gives the documentation of some commands, or of all.");

static Replied cmd_command_docs(Call *call) {
    size_t mark = reply_mark(call), count = 0;
    if (call->arg_count == 2) count = each_command(call, reply_docs);
    for (size_t i = 2; i < call->arg_count; i++) {
        const Command *command = command_named(table_of(call), arg(call, i));
        if (command) reply_docs(call, command);
        count += command != nullptr;
    }
    return reply_map_at(call, mark, count);
}

static bool passes_filter(const Call *call, const Command *command) {
    if (call->arg_count == 2) return true;
    Slice wanted = arg(call, 4);
    if (arg_is(call, 3, "pattern")) return glob_match_nocase(wanted, command->full_name);
    if (arg_is(call, 3, "module")) return module_has_command(wanted, command);
    return command->acl & acl_category_named(wanted);
}

SUBCOMMAND(command, list, .arity = -2, .flags = ANY_TIME, .acl = ACL_CONNECTION, .tips = ANY_ORDER,
           .since = "7.0.0",
           .syntax = "[FILTERBY <MODULE module-name|ACLCAT category|PATTERN pattern>]",
           .summary = "Lists the names of commands and subcommands.");

static Replied cmd_command_list(Call *call) {
    bool has_filter =
        call->arg_count == 5 && arg_is(call, 2, "filterby") &&
        (arg_is(call, 3, "module") || arg_is(call, 3, "aclcat") || arg_is(call, 3, "pattern"));
    if (call->arg_count > 2 && !has_filter) return reply_error(call, ERR_SYNTAX);
    size_t mark = reply_mark(call), count = 0;
    for (size_t id = 0; id < command_table_count(table_of(call)); id++) {
        const Command *command = command_table_at(table_of(call), id);
        if (!passes_filter(call, command)) continue;
        reply_bulk(call, command->full_name);
        count++;
    }
    return reply_array_at(call, mark, count);
}

static Replied reply_keys(Call *call, bool with_flags) {
    const Slice *args = call->args + 2;
    size_t count = call->arg_count - 2;
    const Command *command = command_lookup(table_of(call), args, count);
    if (!command) return reply_error(call, "ERR Invalid command specified");
    if (spec_count(command) == 0 || command->keys[0].flags & KEY_NOT_KEY)
        return reply_error(call, "ERR The command has no key arguments");
    if (!command_accepts(command, count))
        return reply_error(call, "ERR Invalid number of arguments specified for command");

    KeyRefs keys = {};
    command_find_keys(command, args, count, &keys);
    if (keys.count == 0 && !(command->flags & CMD_NO_MANDATORY_KEYS))
        reply_error(call, "ERR Invalid arguments specified for command");
    else reply_array(call, keys.count);
    VECTOR_EACH (&keys, key) {
        if (with_flags) reply_array(call, 2);
        reply_bulk(call, args[key->index]);
        if (with_flags)
            reply_bit_set(call, command_key_flags(command, args, count, key), "", key_flag_names);
    }
    vector_free(&keys);
    return REPLIED;
}

SUBCOMMAND(command, getkeys, .arity = -3, .flags = ANY_TIME, .acl = ACL_CONNECTION,
           .since = "2.8.13", .syntax = "command [arg ...]",
           .summary = "Picks out the keys of a request.");

static Replied cmd_command_getkeys(Call *call) { return reply_keys(call, false); }

SUBCOMMAND(command, getkeysandflags, .arity = -3, .flags = ANY_TIME, .acl = ACL_CONNECTION,
           .since = "7.0.0", .syntax = "command [arg ...]",
           .summary = "Picks out the keys of a request, each with how it is used.");

static Replied cmd_command_getkeysandflags(Call *call) { return reply_keys(call, true); }
