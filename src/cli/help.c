#include "cli/help.h"

#include <ctype.h>
#include <unistd.h>

#include "base/version.h"
#include "cli/console.h"

// As people write it: "CLIENT LIST".
static void append_title(const CatalogCommand *command, Buffer *out) {
    for (const char *c = command->name; *c; c++)
        buffer_append_byte(out, *c == '|' ? ' ' : (char)toupper(*c));
}

static void print_command(const CatalogCommand *command) {
    Buffer *out = console_output();
    const char *faint = console_style(STYLE_FAINT), *plain = console_style(STYLE_PLAIN);
    buffer_printf(out, "\n  %s", console_style(STYLE_BOLD));
    append_title(command, out);
    buffer_printf(out, "%s%s%s\n", plain, *command->syntax ? " " : "", command->syntax);
    const char *fields[][2] = {{"summary", command->summary},
                               {"superseded by", command->replaced_by},
                               {"since", command->since},
                               {"group", command->group}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (*fields[i][1])
            buffer_printf(out, "  %s%s:%s %s\n", faint, fields[i][0], plain, fields[i][1]);
}

static bool is_listed(const CatalogCommand *command, Slice group, const CatalogCommand *parent) {
    if (parent) return catalog_subcommand_name(command, slice_of(parent->name));
    return slice_is(group, command->group) && !catalog_is_subcommand(command);
}

// A line for each of a parent's subcommands or, without one, of a group's commands.
static bool print_list(Slice group, const CatalogCommand *parent) {
    Buffer *out = console_output();
    size_t width = 0;
    for (const CatalogCommand *command = catalog_commands; command->name; command++)
        if (is_listed(command, group, parent)) width = MAX(width, strlen(command->name));
    if (width > 0) buffer_append_byte(out, '\n');
    for (const CatalogCommand *command = catalog_commands; command->name; command++) {
        if (!is_listed(command, group, parent)) continue;
        buffer_printf(out, "  %s", console_style(STYLE_BOLD));
        append_title(command, out);
        buffer_printf(out, "%s%*s  %s\n", console_style(STYLE_PLAIN),
                      (int)(width - strlen(command->name)), "", command->summary);
    }
    return width > 0;
}

// The first in alphabetical order after `group`, or null.
static const char *group_after(const char *group) {
    const char *next = nullptr;
    for (const CatalogCommand *command = catalog_commands; command->name; command++)
        if (strcmp(command->group, group) > 0 && (!next || strcmp(command->group, next) < 0))
            next = command->group;
    return next;
}

static void print_overview() {
    Buffer *out = console_output();
    buffer_printf(out, "ondol-cli " ONDOL_VERSION "\n\n"
                       "  help COMMAND   its arguments, and what it does\n"
                       "  help @GROUP    the commands of a group\n"
                       "  Tab            completes a command or an option\n"
                       "  Up, Ctrl-R     earlier commands\n"
                       "  5 COMMAND      runs it five times\n"
                       "  Ctrl-C         stops waiting, monitoring or listening\n"
                       "  clear, quit\n\nGroups:");
    size_t columns = console_columns(STDOUT_FILENO), used = columns;
    for (const char *group = group_after(""); group; group = group_after(group)) {
        size_t width = strlen(" @") + strlen(group);
        if (used + width >= columns) buffer_append(out, SLICE("\n ")), used = 1;
        buffer_printf(out, " @%s", group);
        used += width;
    }
    buffer_append_byte(out, '\n');
}

bool help_print(const Slice *words, size_t count) {
    const CatalogCommand *command = catalog_find(words, count);
    if (count == 0) {
        print_overview();
    } else if (command) {
        print_command(command);
        print_list(SLICE(""), command);
    } else if (!print_list(slice_from(words[0], slice_starts_with(words[0], SLICE("@"))),
                           nullptr)) {
        console_note("There is no command or group '%.*s'.", SLICE_PRINT(words[0]));
        help_suggest(words, count);
        return false;
    }
    buffer_append_byte(console_output(), '\n');
    return true;
}

void help_suggest(const Slice *words, size_t count) {
    const CatalogCommand *nearest = catalog_nearest(words, count);
    if (!nearest) return;
    Buffer title = {};
    append_title(nearest, &title);
    console_note("Did you mean %s?", buffer_text(&title));
    buffer_free(&title);
}
