#include "commands/reply.h"

#include <ctype.h>

#include "commands/error_stats.h"

static Replied send_error(Call *call, Slice text) {
    call->failed = true;
    error_stats_add(call->executor, text);
    resp_error(call->out, text);
    return REPLIED;
}

Replied reply_error(Call *call, const char *text) { return send_error(call, slice_of(text)); }

Replied reply_errorf(Call *call, const char *format, ...) {
    Buffer text = {};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    // As in Redis, line breaks at the end of quoted text are dropped instead of becoming spaces.
    while (text.data[text.size - 1] == '\r' || text.data[text.size - 1] == '\n') text.size--;
    send_error(call, buffer_slice(&text));
    buffer_free(&text);
    return REPLIED;
}

Replied reply_wrong_arity(Call *call) {
    return reply_errorf(call, "ERR wrong number of arguments for '%s' command",
                        call->command->full_name.data);
}

Replied reply_subcommand_syntax(Call *call) {
    char parent[32] = "";
    for (size_t i = 0; i < MIN(call->args[0].size, sizeof parent - 1); i++)
        parent[i] = (char)toupper((unsigned char)call->args[0].data[i]);
    return reply_errorf(
        call, "ERR unknown subcommand or wrong number of arguments for '%.*s'. Try %s HELP.",
        SLICE_PRINT(slice_prefix(call->args[1], 128)), parent);
}
