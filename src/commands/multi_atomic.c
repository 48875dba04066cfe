#include "commands/multi_atomic.h"

#include "base/setting.h"
#include "commands/memory_limit.h"
#include "commands/reply.h"
#include "commands/reply_guard.h"
#include "commands/rollback.h"

SETTING(multi_atomic, .name = "multi-atomic", .kind = SETTING_BOOL, .initial = "no",
        .summary = "Whether every MULTI is MULTI ATOMIC, and so undone if a command in it fails.");

#define ERR_NO_ROOM "OOM the transaction and the means to undo it do not fit in 'maxmemory'."

// What a journal holds has happened, whatever it meets here.
Atomicity multi_atomic_default(const Session *session) {
    bool is_atomic = setting_number(&multi_atomic) && !(session->flags & SESSION_REPLAY);
    return is_atomic ? ATOMIC_BY_SETTING : ATOMIC_NOT;
}

// What changes the state of a connection or of the server is closed to scripts too, or is for
// administrators. A write without keys changes databases or functions as a whole.
bool multi_atomic_can_undo(const Command *command) {
    if (command->undo != UNDO_BY_FLAGS) return command->undo != UNDO_IMPOSSIBLE;
    if (command->flags & CMD_ADMIN) return false;
    bool has_keys = command->keys[0].flags != 0;
    if (command->flags & CMD_WRITE) return has_keys;
    return !(command->flags & CMD_NOSCRIPT) || (has_keys && command->acl & ACL_SCRIPTING);
}

static bool refuse_lasting(Call *call, const Command *command) {
    return refusef(call, "ERR '%s' cannot be undone, so it is not allowed in an atomic transaction",
                   command->full_name.data);
}

// The setting leaves alone a transaction that only administers the server. Sentinel sends one for
// each change of role, and goes on whether or not its CONFIG REWRITE fails.
bool multi_atomic_may_queue(Call *call, Transaction *transaction) {
    bool administers = call->flags & CMD_ADMIN;
    bool is_first = transaction->queue.count == 0 && !transaction->spoiled;
    if (transaction->atomicity == ATOMIC_BY_SETTING && is_first && administers)
        transaction->atomicity = ATOMIC_WAIVED;
    if (transaction->atomicity == ATOMIC_WAIVED)
        return administers || refuse_lasting(call, transaction->queue.items[0].command);
    return multi_atomic_can_undo(call->command) || refuse_lasting(call, call->command);
}

// The last command needs no check after it, since the commit frees what undoing would have needed.
bool multi_atomic_may_run(Call *call) {
    if (call->scripted && !multi_atomic_can_undo(call->command))
        return refuse_lasting(call, call->command);
    return !rollback_has_grown(call->executor->rollback) || memory_has_room(0) ||
           refuse(call, ERR_NO_ROOM);
}

bool multi_atomic_abort_on_failure(Call *exec, const Command *command, size_t index,
                                   SessionMarks marks) {
    Buffer *output = exec->out.buffer;
    bool is_lost = exec->session->flags & SESSION_REPLY_LOST;
    if (LIKELY(!is_lost && output->data[marks.command_reply] != '-')) return false;
    rollback_undo(exec->executor);
    exec->session->db = marks.db;

    Slice error = SLICE("OOM its reply does not fit in 'maxmemory'.");
    if (is_lost) {
        reply_guard_report(exec, marks.exec_reply);
        if (exec->session->halted & HALT_CLOSING) return true;
    } else {
        error = reply_error_since(output, marks.command_reply);
    }
    char *reason = mem_copy_text(error);
    output->size = marks.exec_reply;
    reply_errorf(exec, "EXECABORT Transaction rolled back because command %zu ('%s') failed: %s",
                 index + 1, command->full_name.data, reason);
    mem_free(reason);
    return true;
}
