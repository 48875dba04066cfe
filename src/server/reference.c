#include "server/reference.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/check.h"
#include "base/setting.h"
#include "base/words.h"
#include "commands/command.h"

typedef VECTOR(const Command *) Commands;
typedef VECTOR(const Setting *) Settings;

// A bar would end the table's cell, even inside backticks.
static void print_cell(const char *text) {
    for (; *text; text++) printf(*text == '|' ? "\\%c" : "%c", *text);
}

static void print_command(const Command *command) {
    printf("| `");
    for (const char *c = command->full_name.data; *c; c++) putchar(*c == '|' ? ' ' : toupper(*c));
    if (command->syntax) putchar(' '), print_cell(command->syntax);
    printf("` | "), print_cell(command->summary);
    if (command->replaced_by)
        printf(" Superseded by "), print_cell(command->replaced_by), putchar('.');
    printf(" |\n");
}

static int compare_commands(const void *a, const void *b) {
    const Command *left = *(const Command *const *)a, *right = *(const Command *const *)b;
    int order = strcmp(left->group, right->group);
    return order ? order : slice_compare(left->full_name, right->full_name);
}

void reference_print_commands() {
    CommandTable *table = command_table_new();
    Commands commands = {};
    for (size_t id = 0; id < command_table_count(table); id++)
        if (command_table_at(table, id)->run) vector_push(&commands, command_table_at(table, id));
    ASSERT(commands.count > 0);
    qsort(commands.items, commands.count, sizeof(const Command *), compare_commands);

    printf("# Commands\n\n"
           "`make docs` writes this page from `ondol-server --help commands`. In the syntax,\n"
           "`[a]` is optional, `<a|b>` is a choice, and `...` repeats the item before it.\n"
           "[compatibility.md](compatibility.md) lists the differences from Redis.\n");
    const char *group = "";
    VECTOR_EACH (&commands, command) {
        if (strcmp(group, (*command)->group) != 0)
            printf("\n## %s\n\n| Command | What it does |\n|---|---|\n", group = (*command)->group);
        print_command(*command);
    }
    vector_free(&commands);
    command_table_free(table);
}

static void print_names(const Setting *setting) {
    printf("`%s`", setting->name);
    if (setting->alias) printf(" or `%s`", setting->alias);
}

static void print_values(const Setting *setting) {
    if (setting->kind == SETTING_BOOL) printf("yes, no");
    if (setting->kind == SETTING_BYTES) printf("size");
    if (setting->kind == SETTING_TEXT) printf("text");
    if (setting->kind == SETTING_WORDS) printf("words");
    if (setting->kind == SETTING_INTEGER) {
        if (setting->min < INT32_MIN + 1) printf("integer");
        else if (setting->max >= INT32_MAX) printf("%" PRId64 " or more", setting->min);
        else printf("%" PRId64 " to %" PRId64, setting->min, setting->max);
    }
    for (size_t i = 0; setting->kind == SETTING_CHOICE && setting->choices[i]; i++)
        printf("%s%s", i ? ", " : "", setting->choices[i]);
}

static void print_setting(const Setting *setting) {
    printf("| "), print_names(setting);
    printf(" | `%s` | ", *setting->initial ? setting->initial : "\"\""), print_values(setting);
    printf(" | "), print_cell(setting->summary);
    printf("%s |\n", setting->flags & SETTING_FIXED ? " Set at start-up only." : "");
}

// Those with one reason share a row.
static void print_reasons(const Settings *settings, const char *heading) {
    printf("\n## %s\n\n| Reason | Settings |\n|---|---|", heading);
    const char *reason = "";
    VECTOR_EACH (settings, setting) {
        if (strcmp(reason, (*setting)->summary) == 0) printf(", ");
        else printf("%s\n| %s | ", *reason ? " |" : "", (*setting)->summary);
        reason = (*setting)->summary;
        print_names(*setting);
    }
    printf(" |\n");
}

static int compare_settings(const void *a, const void *b) {
    const Setting *left = *(const Setting *const *)a, *right = *(const Setting *const *)b;
    int order = left->flags & SETTING_INERT ? strcmp(left->summary, right->summary) : 0;
    return order ? order : strcmp(left->name, right->name);
}

static Settings sorted_settings(unsigned inert_flags) {
    Settings settings = {};
    REGISTRY_EACH (ondol_settings, row) {
        if (((*row)->flags & (SETTING_INERT | SETTING_PINNED)) == inert_flags &&
            setting_find(slice_of((*row)->name)) == *row)
            vector_push(&settings, *row);
    }
    if (settings.count > 0)
        qsort(settings.items, settings.count, sizeof(const Setting *), compare_settings);
    return settings;
}

void reference_print_settings() {
    Settings working = sorted_settings(0), ignored = sorted_settings(SETTING_INERT),
             pinned = sorted_settings(SETTING_INERT | SETTING_PINNED);
    printf("# Settings\n\n"
           "`make docs` writes this page from `ondol-server --help settings`.\n"
           "[configuration.md](configuration.md) says how to give them.\n\n"
           "| Name | Default | Values | Meaning |\n|---|---|---|---|\n");
    VECTOR_EACH (&working, setting) print_setting(*setting);
    print_reasons(&ignored, "Accepted and reported back, with no effect");
    print_reasons(&pinned, "Accepted only with the default value");
    vector_free(&working);
    vector_free(&ignored);
    vector_free(&pinned);
}

// As a C string and a comma. The tables are in printable ASCII, where the escapes are the same.
static void print_literal(const char *text) {
    Buffer literal = {};
    words_quote_always(slice_of(text ? text : ""), &literal);
    printf("%s, ", buffer_text(&literal));
    buffer_free(&literal);
}

void reference_print_catalog() {
    printf("#include \"cli/catalog.h\"\n\nconst CatalogCommand catalog_commands[] = {\n");
    CommandTable *table = command_table_new();
    for (size_t id = 0; id < command_table_count(table); id++) {
        const Command *command = command_table_at(table, id);
        const char *texts[] = {command->full_name.data, command->group, command->syntax,
                               command->summary,        command->since, command->replaced_by};
        printf("    {");
        for (size_t i = 0; i < COUNT_OF(texts); i++) print_literal(texts[i]);
        printf("%s},\n", command->redact ? "true" : "false");
    }
    command_table_free(table);
    printf("    {},\n};\n\nconst CatalogSetting catalog_settings[] = {\n");
    Settings settings = sorted_settings(0);
    VECTOR_EACH (&settings, setting) {
        printf("    {"), print_literal((*setting)->name);
        printf("%s},\n", (*setting)->flags & SETTING_SECRET ? "true" : "false");
    }
    vector_free(&settings);
    printf("    {},\n};\n");
}
