#include "commands/heavy.h"

#include "base/setting.h"
#include "commands/errand.h"
#include "commands/handler.h"

SETTING(threshold, .name = "heavy-command-threshold", .kind = SETTING_INTEGER, .initial = "8192",
        .min = 0, .max = INT32_MAX,
        .summary = "A command moves to a helper thread if it has more work than replying so many "
                   "small elements.");

// A command whose keys have changed under it so many times in a row runs on the worker instead.
constexpr int ATTEMPTS_MAX = 3;

static bool can_wait(const Call *call) {
    return call->executor->engine->errands && !call->nested && !call->waiter &&
           !(call->session->flags & (SESSION_REPLAY | SESSION_REPLICA)) &&
           call->attempts < ATTEMPTS_MAX;
}

static bool may_move(const Call *call) { return call->command->may_be_heavy && can_wait(call); }

static NOINLINE bool move_if_possible(Call *call) {
    call->work = 0;
    return call->is_heavy = may_move(call);
}

bool call_is_heavy(Call *call, size_t work) {
    if (UNLIKELY(work + call->work > (size_t)setting_number(&threshold)))
        return move_if_possible(call);
    call->work += (uint32_t)work;
    return call->is_heavy;
}

bool call_is_heavy_edit(Call *call, size_t work) {
    return call->is_heavy = work > (size_t)setting_number(&threshold) && can_wait(call);
}

// Counting comes first, since finding the memory of a large value is work in itself.
bool call_is_heavy_value(Call *call, Value value) {
    constexpr int BYTES_PER_WORK_TO_ENCODE = 32;
    if (value.form != VALUE_HEAP && value.form != VALUE_OBJECT) return false;
    const ValueType *type = value_type(value);
    return may_move(call) && (call_is_heavy(call, WORK_TO_LOOK_UP * type->count(value)) ||
                              call_is_heavy(call, value_memory(value) / BYTES_PER_WORK_TO_ENCODE));
}

size_t call_work_limit(const Call *call) {
    constexpr size_t NO_LIMIT = (size_t)1 << 48; // Leaves room to be multiplied.
    return may_move(call) ? (size_t)setting_number(&threshold) + 1 : NO_LIMIT;
}

Replied call_finish(Call *call, Finish *finish, Result result) {
    if (!call_is_on_helper(call)) return finish(call, &result);
    errand_keep_result(call->session, finish, result);
    return REPLIED;
}

static Replied store(Call *call, const Result *result) {
    Key *key = arg_key(call, result->destination);
    if (result->value.form != VALUE_NONE) {
        key_overwrite(call, key, result->value);
        key_changed(call, key, result->class, result->event);
    } else if (key_exists(key)) {
        key_delete(call, key);
        key_changed(call, key, NOTIFY_GENERIC, "del");
    }
    return reply_int(call, result->size);
}

Replied call_store(Call *call, Result result) { return call_finish(call, store, result); }

void call_end_roaming(Call *call) {
    Access *access = call->executor->access;
    if (call_is_on_helper(call) && access->mode != GATE_OUTSIDE) access_leave(access);
}

// Growing a long reply copies it, so that is done ahead of need, while no lock is held.
void call_roam_to(Call *call, uint32_t partition) {
    Access *access = call->executor->access;
    if (call_is_on_helper(call)) {
        call_end_roaming(call);
        buffer_reserve(call->out.buffer, call->out.buffer->size / 8);
        access_enter(access);
    }
    access_roam_to(access, partition);
}
