#include "cli/catalog.h"

#include <stdint.h>

#include "base/spelling.h"

const char *catalog_subcommand_name(const CatalogCommand *command, Slice parent) {
    const char *bar = strchr(command->name, '|');
    bool is_child = bar && (size_t)(bar - command->name) == parent.size &&
                    strncasecmp(command->name, parent.data, parent.size) == 0;
    return is_child ? bar + 1 : nullptr;
}

const CatalogCommand *catalog_find(const Slice *words, size_t count) {
    const CatalogCommand *found = nullptr;
    for (const CatalogCommand *command = catalog_commands; command->name && count > 0; command++) {
        const char *own_name = catalog_subcommand_name(command, words[0]);
        if (own_name && count > 1 && slice_is(words[1], own_name)) return command;
        if (slice_is(words[0], command->name) && !catalog_is_subcommand(command)) found = command;
    }
    return found;
}

static bool is_swap_of(Slice typed, const char *name) {
    if (typed.size != strlen(name)) return false;
    size_t at = 0;
    while (at < typed.size && ascii_lower(typed.data[at]) == name[at]) at++;
    return at + 1 < typed.size && ascii_lower(typed.data[at]) == name[at + 1] &&
           ascii_lower(typed.data[at + 1]) == name[at] &&
           slice_is(slice_from(typed, at + 2), name + at + 2);
}

// In half letters, so that two swapped neighbours are likelier than any other slip.
static size_t slip_size(Slice typed, const char *name) {
    return is_swap_of(typed, name) ? 1 : 2 * spelling_distance(typed, name);
}

const CatalogCommand *catalog_nearest(const Slice *words, size_t count) {
    bool is_parent_known = catalog_find(words, MIN(count, 1));
    if (count <= is_parent_known) return nullptr;
    Slice typed = words[is_parent_known];
    const CatalogCommand *nearest = nullptr;
    size_t least = 2 * MIN(typed.size / 3, 3) + 1;
    for (const CatalogCommand *command = catalog_commands; command->name; command++) {
        const char *name =
            is_parent_known ? catalog_subcommand_name(command, words[0]) : command->name;
        size_t size = name ? slip_size(typed, name) : SIZE_MAX;
        if (size < least) least = size, nearest = command;
    }
    return least > 0 ? nearest : nullptr;
}

// One that is unknown may be a secret one, mistyped.
static bool is_plain_setting(Slice name) {
    for (const CatalogSetting *setting = catalog_settings; setting->name; setting++)
        if (slice_is(name, setting->name)) return !setting->is_secret;
    return false;
}

bool catalog_holds_secret(const Slice *words, size_t count) {
    if (count < 2) return false;
    if (slice_is(words[0], "sentinel")) return true; // Of Redis's, which we do not know in detail.
    const CatalogCommand *command = catalog_find(words, count);
    if (command && strcmp(command->name, "config|set") == 0) {
        for (size_t i = 2; i < count; i += 2)
            if (!is_plain_setting(words[i])) return true;
        return false;
    }
    if (command && strcmp(command->name, "hello") == 0) return count > 2;
    if (command && (command->may_hold_secret || catalog_is_subcommand(command)))
        return command->may_hold_secret;

    const CatalogCommand *meant = catalog_nearest(words, count);
    if (!meant || meant->may_hold_secret || catalog_is_subcommand(meant))
        return meant && meant->may_hold_secret;
    meant = catalog_find((Slice[]){slice_of(meant->name), words[1]}, 2);
    return meant && meant->may_hold_secret;
}
