// The HELP subcommands, made from the command table.
#include <ctype.h>

#include "commands/handler.h"

static void append_upper(Buffer *line, const char *name) {
    for (; *name; name++) buffer_append_byte(line, (char)toupper(*name));
}

static void reply_line(Call *call, Buffer *line) {
    resp_status(call->out, buffer_slice(line));
    line->size = 0;
}

Replied command_help(Call *call) {
    const CommandTable *table = call->executor->engine->commands;
    const char *parent = call->command->parent;
    Buffer *line = &call->executor->scratch;
    size_t mark = reply_mark(call), count = 1;
    line->size = 0;
    append_upper(line, parent);
    buffer_printf(line, " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
    reply_line(call, line);
    for (size_t id = 0; id < command_table_count(table); id++) {
        const Command *command = command_table_at(table, id);
        if (!command->parent || strcmp(command->parent, parent) != 0) continue;
        append_upper(line, command->name);
        if (command->syntax) buffer_printf(line, " %s", command->syntax);
        reply_line(call, line);
        buffer_printf(line, "    %s", command->summary);
        reply_line(call, line);
        count += 2;
    }
    return reply_array_at(call, mark, count);
}
