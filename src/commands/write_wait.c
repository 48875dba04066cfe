#include "commands/write_wait.h"

// One of the keys that a request may write, or that a write reads.
typedef struct Target {
    const Call *call;
    const Command *command;
    const Slice *args;
    const KeyRef *key;
    Pins *pins;
    uint64_t name; // For its marks.
} Target;

typedef bool TargetTest(const Target *target);

// A script is taken to write the keys that it declares.
static bool all_keys(const Call *call, const Command *command, const Slice *args,
                     const KeyRef *keys, size_t count, TargetTest *test) {
    bool is_script = command->acl & ACL_SCRIPTING && command->flags & CMD_MAY_REPLICATE;
    if (!(command->flags & CMD_WRITE) && !is_script) return true;
    Pins *pins = &call->executor->engine->store->pins;
    for (size_t i = 0; i < count; i++) {
        uint64_t name = pins_name(call->session->db, keys[i].hash);
        if (!test(&(Target){call, command, args, &keys[i], pins, name})) return false;
    }
    return true;
}

static bool all_targets(const Call *call, Transaction *transaction, TargetTest *test) {
    if (!transaction)
        return all_keys(call, call->command, call->args, call->keys,
                        (size_t)(call->keys_end - call->keys), test);
    const Slice *args = stored_args_seal(&transaction->stored);
    const KeyRef *keys = transaction->keys.items;
    if (!args || !keys) return true;
    VECTOR_EACH (&transaction->queue, queued) {
        if (!all_keys(call, queued->command, args, keys, queued->key_count, test)) return false;
        args += queued->arg_count;
        keys += queued->key_count;
    }
    return true;
}

static bool is_only_read(const Target *target) {
    return target->command->may_be_heavy && target->key->flags & KEY_RO;
}

static bool is_free(const Target *target) {
    Access *access = target->call->executor->access;
    const KeyRef *key = target->key;
    uint32_t db = target->call->session->db;
    if (!is_only_read(target) && pins_is_marked(target->pins, MARK_RESERVED, target->name))
        return false;
    return command_changes_in_place(target->command)
               ? store_prepare_change(access, db, target->args[key->index], key->hash)
               : store_prepare_delete(access, db, key->hash);
}

static bool prepare(const Target *target) {
    const Executor *executor = target->call->executor;
    auto declares_no_writes = target->command->declares_no_writes;
    return is_free(target) || (declares_no_writes && access_is_exclusive(executor->access) &&
                               declares_no_writes(executor->engine, target->args));
}

static bool has_no_heavy_reader(const Target *target) {
    return is_only_read(target) || !pins_is_marked(target->pins, MARK_READ, target->name);
}

static bool want(const Target *target) {
    if (is_only_read(target)) return true;
    pins_mark(target->pins, MARK_WANTED, target->name);
    vector_push(&target->call->session->wants, target->name);
    return true;
}

// A write that waits wants all its keys, or heavy commands could take turns at keeping it out.
bool write_must_wait(const Call *call, Transaction *transaction) {
    if (store_is_overrun(call->executor->engine->store)) return true;
    if (all_targets(call, transaction, prepare)) return false;
    if (!all_targets(call, transaction, has_no_heavy_reader)) all_targets(call, transaction, want);
    return true;
}
