#include "commands/admit.h"

#include <ctype.h>

#include "base/log.h"
#include "commands/acl.h"
#include "commands/busy.h"
#include "commands/handler.h"
#include "commands/memory_limit.h"
#include "commands/pause.h"
#include "commands/rename.h"
#include "commands/tracking.h"
#include "commands/transaction.h"
#include "commands/write_wait.h"

constexpr int QUOTED_MAX = 128;

// A web page can make a browser send HTTP to any port, and the body's lines would run as commands.
static bool hang_up_on_http(Call *call) {
    constexpr int WARNING_PAUSE_MS = 60000;
    static _Atomic int64_t warned_ms;
    if (call->nested || !call->session->user) return false;
    if (!arg_is(call, 0, "post") && !arg_is(call, 0, "host:")) return false;
    call->session->halted |= HALT_CLOSING;
    if (call->now_ms - warned_ms < WARNING_PAUSE_MS) return true;
    warned_ms = call->now_ms;
    log_warning("Possible SECURITY ATTACK: closing a connection that speaks HTTP");
    return true;
}

static NOINLINE bool refuse_unknown(Call *call) {
    if (hang_up_on_http(call)) return false;
    Buffer text = {};
    const Command *parent = command_lookup(call->executor->engine->commands, call->args, 1);
    if (parent && (!(parent->flags & CMD_RENAMED) || rename_allows(parent, arg(call, 0)))) {
        buffer_printf(&text, "unknown subcommand '%.*s'. Try ",
                      SLICE_PRINT(slice_prefix(arg(call, 1), QUOTED_MAX)));
        for (const char *c = parent->name; *c; c++) buffer_append_byte(&text, (char)toupper(*c));
        buffer_printf(&text, " HELP.");
    } else {
        buffer_printf(&text, "unknown command '%.*s'%s",
                      SLICE_PRINT(slice_prefix(arg(call, 0), QUOTED_MAX)),
                      call->arg_count > 1 ? ", with args beginning with: " : "");
        size_t end = text.size + QUOTED_MAX;
        for (size_t i = 1; i < call->arg_count && text.size < end; i++)
            buffer_printf(&text, "'%.*s' ",
                          SLICE_PRINT(slice_prefix(arg(call, i), end - text.size)));
    }
    reply_errorf(call, "ERR %s", buffer_text(&text));
    buffer_free(&text);
    return false;
}

// From here on a renamed command has its own name again, in the caller's array of arguments.
static NOINLINE bool restore_name(Call *call) {
    const Command *command = call->command;
    if (!(call->session->flags & SESSION_REPLAY) && !rename_allows(command, arg(call, 0)))
        return false;
    ((Slice *)call->args)[0] = slice_of(command->parent ? command->parent : command->name);
    return true;
}

NOINLINE void admit_take_back(Call *call) {
    if (call->flags & CMD_RENAMED)
        ((Slice *)call->args)[0] = slice_of(rename_new_name(call->args[0].data));
}

static inline bool is_known(Call *call) {
    return call->command && (LIKELY(!(call->flags & CMD_RENAMED)) || restore_name(call));
}

static bool is_well_formed(Call *call) {
    if (UNLIKELY(!is_known(call))) return refuse_unknown(call);
    if (LIKELY(command_accepts(call->command, call->arg_count))) return true;
    reply_wrong_arity(call);
    return false;
}

// EXEC does what its queue does.
static Transaction *transaction_to_run(const Call *call) {
    bool runs_queue =
        call->session->flags & SESSION_IN_MULTI && slice_is(call->command->full_name, "exec");
    return runs_queue ? call->session->transaction : nullptr;
}

// A write's bytes are copied to the value, to the effects, and from those to the journal.
static bool may_be_copied(Call *call, size_t bytes) {
    return call_may_take(call, call_is_journalled(call) ? 3 * bytes : bytes);
}

static NOINLINE bool fits_memory(Call *call) {
    const Session *session = call->session;
    if (session->flags & SESSION_IN_MULTI && call->flags & CMD_SESSION_KEYS) {
        const Transaction *transaction = transaction_to_run(call);
        return !transaction || !(transaction->flags & CMD_DENYOOM) ||
               may_be_copied(call, transaction->stored.bytes.size);
    }
    size_t bytes = 0;
    for (size_t i = 0; i < call->arg_count; i++) bytes += call->args[i].size;
    return !(call->flags & CMD_DENYOOM) || may_be_copied(call, bytes);
}

static bool suits_session(Call *call) {
    const Session *session = call->session;
    if (LIKELY(!(session->flags &
                 (SESSION_SCREENED | SESSION_IN_MULTI | SESSION_SUBSCRIBED | SESSION_LARGE_INPUT))))
        return true;
    if (session->flags & SESSION_SCREENED && !acl_admits(call, ACL_DIRECT)) return false;
    if (session->flags & SESSION_IN_MULTI && call->flags & CMD_NO_MULTI)
        return refuse(call, "ERR Command not allowed inside a transaction");
    if (session->flags & SESSION_SUBSCRIBED && !session->resp3 && !(call->flags & CMD_SUBSCRIBED))
        return refusef(call,
                       "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / "
                       "QUIT / RESET are allowed in this context",
                       call->command->full_name.data);
    bool may_be_large = session->flags & SESSION_LARGE_INPUT ||
                        (call->flags & CMD_SESSION_KEYS && session->transaction &&
                         session->transaction->stored.bytes.size >= MEMORY_LARGE_BYTES);
    return !may_be_large || fits_memory(call);
}

static uint32_t effective_flags(const Call *call) {
    const Transaction *transaction = transaction_to_run(call);
    return transaction ? transaction->flags : call->flags;
}

static bool suits_busy_script(Call *call, unsigned obstacles) {
    if (call->scripted) return true;
    if (!(call->flags & CMD_ALLOW_BUSY)) return refuse(call, busy_error(obstacles));
    // WATCH opens its keys, which must not expire under the script.
    if (call->keys) call->now_ms = 0;
    return true;
}

// Eviction stands still during some obstacles, which have their own answer.
static bool lacks_memory(const Call *call, unsigned obstacles) {
    unsigned first = OBSTACLE_LOADING | (call->scripted ? 0 : OBSTACLE_BUSY | OBSTACLE_PAUSED);
    return obstacles & OBSTACLE_OUT_OF_MEMORY && effective_flags(call) & CMD_DENYOOM &&
           !(obstacles & first) && memory_is_exhausted(call->executor->engine);
}

static bool may_be_replayed(const Call *call) {
    return call->flags & CMD_WRITE || !(call->flags & CMD_ADMIN) ||
           (call->session->flags & SESSION_UPSTREAM &&
            slice_is(call->command->full_name, "replconf"));
}

// Whether the command has the flag. For EXEC, whether all of its queue has.
static bool is_all(const Call *call, uint32_t flag) {
    const Transaction *transaction = transaction_to_run(call);
    return transaction ? !(transaction->lacked_flags & flag) : call->flags & flag;
}

static bool refuse_as_stale(Call *call) {
    return refuse(call, call->scripted ? "ERR Can not execute the command on a stale replica"
                                       : "MASTERDOWN Link with MASTER is down and "
                                         "replica-serve-stale-data is set to 'no'.");
}

static bool suits_role(Call *call, unsigned obstacles, bool writes) {
    if (writes && obstacles & OBSTACLE_FEW_REPLICAS)
        return refuse(call, "NOREPLICAS Not enough good replicas to write.");
    // A failover may yet be given up, so until it ends the write is held instead.
    if (writes && obstacles & OBSTACLE_READ_ONLY &&
        (call->nested || !(obstacles & OBSTACLE_PAUSED)))
        return refuse(call, "READONLY You can't write against a read only replica.");
    return !(obstacles & OBSTACLE_STALE) || is_all(call, CMD_STALE) || refuse_as_stale(call);
}

static NOINLINE bool passes_obstacles(Call *call) {
    const Engine *engine = call->executor->engine;
    unsigned obstacles = engine->obstacles;
    if (call->session->flags & SESSION_REPLAY)
        return may_be_replayed(call) ||
               refusef(call, "ERR '%s' has no place in a log", call->command->full_name.data);
    if (lacks_memory(call, obstacles)) return refuse(call, ERR_OUT_OF_MEMORY);
    bool writes = effective_flags(call) & CMD_WRITE;
    if (writes && obstacles & OBSTACLE_LOG_FAILS)
        return refusef(call, ERR_LOG_FAILS, strerror(engine->log_error));
    if (writes && obstacles & OBSTACLE_DUMP_FAILS)
        return refuse(call, "MISCONF The dump cannot be saved, so writes are refused until it can "
                            "(see stop-writes-on-bgsave-error). The server's log has the reason.");
    if (!suits_role(call, obstacles, writes)) return false;
    if (obstacles & OBSTACLE_LOADING && !is_all(call, CMD_LOADING))
        return refuse(call, "LOADING Redis is loading the dataset in memory");
    if (obstacles & OBSTACLE_BUSY && !suits_busy_script(call, obstacles)) return false;
    return true;
}

static bool is_acknowledgement(const Call *call) {
    return call->session->flags & SESSION_REPLICA && slice_is(call->command->full_name, "replconf");
}

static NOINLINE bool must_park(const Call *call) {
    const Session *session = call->session;
    bool is_queued = session->flags & SESSION_IN_MULTI && !(call->flags & CMD_NOT_QUEUED);
    uint32_t flags = effective_flags(call);
    unsigned obstacles = call->executor->engine->obstacles;
    if (obstacles & OBSTACLE_BUSY) return false;
    if (session->flags & SESSION_REPLAY)
        return session->flags & SESSION_UPSTREAM && !is_queued &&
               write_must_wait(call, transaction_to_run(call));
    if (obstacles & OBSTACLE_PAUSED && pause_holds_back(call, transaction_to_run(call)))
        return !is_acknowledgement(call);
    if (is_queued) return false;
    if (obstacles & OBSTACLE_STOPPING) return flags & (CMD_WRITE | CMD_MAY_REPLICATE | CMD_ADMIN);
    if (flags & CMD_DENYOOM &&
        call->executor->engine->obstacles & (OBSTACLE_FREEING | OBSTACLE_COMPACTING))
        return true;
    return flags & (CMD_WRITE | CMD_MAY_REPLICATE) &&
           write_must_wait(call, transaction_to_run(call));
}

// A refusal dooms the transaction that it is part of. That of EXEC itself ends it, and says so.
static NOINLINE void note_refusal(Call *call, size_t reply_start) {
    Session *session = call->session;
    if (call->command) call->executor->command_stats[call->command->id].rejected++;
    tracking_end_call(call);
    if (session->flags & SESSION_IN_MULTI) session->transaction->spoiled = true;
    if (!call->command || !slice_is(call->command->full_name, "exec")) return;

    Buffer *output = call->out.buffer;
    Slice error = reply_error_since(output, reply_start);
    if (slice_starts_with(error, SLICE("ERR "))) error = slice_from(error, 4);
    char *reason = mem_copy_text(error);
    output->size = reply_start;
    buffer_printf(output, "-EXECABORT Transaction discarded because of: %s\r\n", reason);
    mem_free(reason);
    transaction_end(session, call->executor);
}

Admission admit(Call *call) {
    size_t reply_start = reply_mark(call);
    const Engine *engine = call->executor->engine;
    bool has_obstacles = atomic_load_explicit(&engine->obstacles, memory_order_acquire) != 0;
    if (LIKELY(is_well_formed(call) && suits_session(call) &&
               (LIKELY(!has_obstacles) || passes_obstacles(call)))) {
        bool may_wait = has_obstacles || store_is_guarded(engine->store);
        return UNLIKELY(may_wait) && must_park(call) ? ADMIT_PARK : ADMIT_RUN;
    }
    note_refusal(call, reply_start);
    return ADMIT_REFUSED;
}

bool admit_queued(Call *call) {
    return LIKELY(!(call->session->flags & SESSION_SCREENED)) || acl_admits(call, ACL_QUEUED);
}

static bool meets_obstacles(const Call *call) {
    return UNLIKELY(atomic_load_explicit(&call->executor->engine->obstacles, memory_order_acquire));
}

static NOINLINE bool passes_obstacles_with(Call *call, uint32_t flags) {
    uint32_t own_flags = call->flags;
    call->flags = flags;
    bool passes = passes_obstacles(call);
    call->flags = own_flags;
    return passes;
}

static bool may_write_as_declared(Call *call, ScriptRights *rights) {
    bool declares_writes = !(rights->flags & (SCRIPT_UNDECLARED | SCRIPT_NO_WRITES));
    if (call->flags & CMD_READONLY) rights->flags |= SCRIPT_NO_WRITES;
    if (!declares_writes) return true;
    if (call->flags & CMD_READONLY)
        return refuse(call, "ERR Can not execute a script with write flag using *_ro command.");
    // A script that declares that it may write is refused at its start if a write would be.
    uint32_t as_write = CMD_WRITE | (rights->flags & SCRIPT_ALLOW_OOM ? 0 : CMD_DENYOOM);
    return !meets_obstacles(call) || passes_obstacles_with(call, call->flags | as_write);
}

bool admit_script(Call *call, ScriptRights *rights) {
    return may_write_as_declared(call, rights) &&
           (LIKELY(!(call->executor->engine->obstacles & OBSTACLE_STALE)) ||
            rights->flags & SCRIPT_ALLOW_STALE || call->session->flags & SESSION_REPLAY ||
            refuse_as_stale(call));
}

static bool suits_script(Call *call, const ScriptRights *rights) {
    if (!is_known(call)) return refuse(call, "ERR Unknown Redis command called from script");
    if (!command_accepts(call->command, call->arg_count))
        return refuse(call, "ERR Wrong number of args calling Redis command from script");
    if (call->flags & CMD_NOSCRIPT)
        return refuse(call, "ERR This Redis command is not allowed from script");
    if (call->session->flags & SESSION_SCREENED && !acl_admits(call, ACL_SCRIPTED)) return false;
    if (rights->flags & SCRIPT_NO_WRITES && call->flags & (CMD_WRITE | CMD_MAY_REPLICATE))
        return refuse(call, "ERR Write commands are not allowed from read-only scripts.");
    return true;
}

// Memory was settled at the start for a script that has declared its flags.
static bool passes_obstacles_in_script(Call *call, const ScriptRights *rights) {
    uint32_t waived = rights->flags & SCRIPT_UNDECLARED ? 0 : CMD_DENYOOM;
    return passes_obstacles_with(call, call->flags & ~waived);
}

static bool leaves_process_alive(Call *call) {
    Executor *executor = call->executor;
    return LIKELY(!(call->flags & CMD_DENYOOM && memory_check_is_overdue(executor))) ||
           call->session->flags & SESSION_REPLAY || !memory_is_critical(executor) ||
           refuse(call, ERR_OUT_OF_MEMORY);
}

bool admit_from_script(Call *call, const ScriptRights *rights) {
    // Once a script has written, no obstacle stops it half-way.
    if (LIKELY(suits_script(call, rights) && leaves_process_alive(call) &&
               (!meets_obstacles(call) || rights->has_written ||
                passes_obstacles_in_script(call, rights))))
        return true;
    if (call->command) call->executor->command_stats[call->command->id].rejected++;
    return false;
}

bool admit_would_permit(Call *call) {
    Buffer reason = {};
    bool permits = !call->session->user || acl_would_allow(call->session->user, call, &reason);
    buffer_free(&reason);
    return permits;
}
