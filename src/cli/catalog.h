// What the client knows of commands without asking a server. The build writes the two arrays from
// the server's own tables; see reference_print_catalog.
#pragma once
#include "base/slice.h"

// Texts that a command lacks are empty.
typedef struct CatalogCommand {
    const char *name; // "get" or "client|list".
    const char *group, *syntax, *summary, *since, *replaced_by;
    bool may_hold_secret;
} CatalogCommand;

typedef struct CatalogSetting {
    const char *name;
    bool is_secret;
} CatalogSetting;

// Each is sorted by name, and ends with a row that has none.
extern const CatalogCommand catalog_commands[];
extern const CatalogSetting catalog_settings[];

// The command that the words name, in any case; its subcommand if it has a known one. Else null.
const CatalogCommand *catalog_find(const Slice *words, size_t count);

// Where its own name starts, if it is a subcommand of `parent`. Else null.
const char *catalog_subcommand_name(const CatalogCommand *command, Slice parent);
static inline bool catalog_is_subcommand(const CatalogCommand *command) {
    return strchr(command->name, '|');
}

// The command that an unknown command or subcommand is a likely slip for, or null.
const CatalogCommand *catalog_nearest(const Slice *words, size_t count);

// Whether the words may hold a password, also if the command's name is mistyped.
bool catalog_holds_secret(const Slice *words, size_t count);
