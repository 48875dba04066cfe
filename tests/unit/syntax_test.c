#include "commands/syntax.h"

#include "commands/command.h"
#include "unit.h"

static bool parses(const char *text) {
    Arguments arguments = {};
    bool ok = syntax_parse(text, &arguments);
    arguments_free(&arguments);
    return ok;
}

TEST(syntax_of_every_command_parses) {
    CommandTable *table = command_table_new();
    for (size_t id = 0; id < command_table_count(table); id++) {
        const Command *command = command_table_at(table, id);
        if (command->syntax && !parses(command->syntax))
            fail_msg("%s: %s", command->full_name.data, command->syntax);
    }
    command_table_free(table);
}

TEST(syntax_that_is_malformed_is_refused) {
    const char *texts[] = {"", "[a", "a]", "<a|>", "[a>", "a|b", "...", "a ..", "[]"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) CHECK(!parses(texts[i]));
}
