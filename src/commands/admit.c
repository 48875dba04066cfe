#include "commands/admit.h"

#include <ctype.h>

#include "commands/handler.h"
#include "commands/transaction.h"

enum { QUOTED_MAX = 128 };

static NOINLINE bool refuse_unknown(Call *call) {
    Buffer text = {0};
    const Command *parent = command_lookup(call->executor->engine->commands, call->args, 1);
    if (parent) {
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

static bool is_well_formed(Call *call) {
    if (UNLIKELY(!call->command)) return refuse_unknown(call);
    if (LIKELY(command_accepts(call->command, call->arg_count))) return true;
    reply_wrong_arity(call);
    return false;
}

static bool suits_session(Call *call) {
    const Session *session = call->session;
    if (session->flags & SESSION_IN_MULTI && call->flags & CMD_NO_MULTI)
        return refuse(call, "ERR Command not allowed inside a transaction");
    if (session->flags & SESSION_SUBSCRIBED && !session->resp3 && !(call->flags & CMD_SUBSCRIBED))
        return refusef(call,
                       "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / "
                       "QUIT / RESET are allowed in this context",
                       call->command->full_name.data);
    return true;
}

// A refusal dooms the transaction that it is part of. That of EXEC itself ends it, and says so.
static NOINLINE void note_refusal(Call *call, size_t reply_start) {
    Session *session = call->session;
    if (call->command) call->executor->command_stats[call->command->id].rejected++;
    if (session->flags & SESSION_IN_MULTI) session->transaction->spoiled = true;
    if (!call->command || !slice_is(call->command->full_name, "exec")) return;

    Buffer *output = call->out.buffer;
    Slice error = slice_from(buffer_slice(output), reply_start + 1);
    error.size -= 2;
    if (slice_starts_with(error, SLICE("ERR "))) error = slice_from(error, 4);
    char *reason = mem_copy_text(error);
    output->size = reply_start;
    buffer_printf(output, "-EXECABORT Transaction discarded because of: %s\r\n", reason);
    mem_free(reason);
    transaction_end(session, call->executor);
}

Admission admit(Call *call) {
    size_t reply_start = reply_mark(call);
    if (LIKELY(is_well_formed(call) && suits_session(call))) return ADMIT_RUN;
    note_refusal(call, reply_start);
    return ADMIT_REFUSED;
}

bool admit_queued(Call *call) { return command_accepts(call->command, call->arg_count); }
