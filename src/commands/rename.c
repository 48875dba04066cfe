#include "commands/rename.h"

#include "base/mem.h"

typedef struct Rename {
    char *own_name, *new_name; // In lower case.
} Rename;

static VECTOR(Rename) renames;

const char *rename_new_name(const char *own_name) {
    VECTOR_EACH (&renames, rename) {
        if (strcmp(rename->own_name, own_name) == 0) return rename->new_name;
    }
    return nullptr;
}

const char *rename_own_name(Slice new_name) {
    VECTOR_EACH (&renames, rename) {
        if (new_name.size > 0 && slice_is(new_name, rename->new_name)) return rename->own_name;
    }
    return nullptr;
}

static char *copy_in_lower_case(Slice text) {
    char *copy = mem_copy_text(text);
    for (char *c = copy; *c; c++) *c = ascii_lower(*c);
    return copy;
}

bool rename_declare(Slice name, Slice new_name, Buffer *error) {
    CommandTable *table = command_table_new();
    const Command *command = command_lookup(table, &name, 1);
    const char *fault = nullptr;
    if (!command) fault = "there is no such command";
    else if (command->flags & CMD_RENAMED) fault = "that command has been renamed already";
    else if (new_name.size > 0 && command_lookup(table, &new_name, 1))
        fault = "the new name is that of another command";
    command_table_free(table);

    if (fault) buffer_append(error, slice_of(fault));
    else vector_push(&renames, (Rename){copy_in_lower_case(name), copy_in_lower_case(new_name)});
    return !fault;
}

static const char *new_name_of(const Command *command) {
    return rename_new_name(command->parent ? command->parent : command->name);
}

bool rename_is_removed(const Command *command) {
    return command->flags & CMD_RENAMED && !*new_name_of(command);
}

bool rename_allows(const Command *command, Slice name) {
    return name.size > 0 && slice_is(name, new_name_of(command));
}
