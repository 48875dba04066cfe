#include "server/acl_config.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/check.h"
#include "base/log.h"
#include "base/setting.h"
#include "commands/stored_args.h"
#include "containers/name_map.h"
#include "persist/file.h"
#include "server/client_commands.h"
#include "server/server.h"

static bool parse_password(Slice text, SettingValue *value, Buffer *error);
static bool apply_password(Server *server, Buffer *error);

SETTING(password, .name = "requirepass", .kind = SETTING_TEXT, .initial = "",
        .flags = SETTING_SECRET | SETTING_LAST, .parse = parse_password, .apply = apply_password,
        .summary = "The default user's password; empty for none.");
SETTING(file_path, .name = "aclfile", .kind = SETTING_TEXT, .initial = "", .flags = SETTING_FIXED,
        .summary = "A file of users, read at start-up and by ACL LOAD.");

static VECTOR(StoredArgs) declarations;
static SettingValue applied_password; // What the default user last got from `requirepass`.

static bool parse_password(Slice text, SettingValue *value, Buffer *error) {
    if (memchr(text.data, '\0', text.size)) {
        buffer_printf(error, "it cannot hold a zero byte; ACL SETUSER takes such a password");
        return false;
    }
    setting_store_text(value, text);
    return true;
}

// Only a change counts, or a CONFIG SET that fails and is undone could wipe what ACL SETUSER gave.
static bool apply_password(Server *server, Buffer *) {
    if (strcmp(setting_text(&password), setting_text(&applied_password)) == 0) return true;
    Acl *acl = server->engine->acl;
    setting_store_text(&applied_password, slice_of(setting_text(&password)));
    user_set_password(acl->default_user, slice_of(setting_text(&password)));
    acl_note_change(acl);
    return true;
}

const char *acl_name_fault(Slice name) {
    if (name.size == 0) return "Usernames can't be empty";
    return acl_word_is_valid(name) ? nullptr : "Usernames can't contain spaces or null characters";
}

bool acl_declare_user(const Slice *words, size_t count, Buffer *error) {
    const char *fault = acl_name_fault(count > 0 ? words[0] : SLICE(""));
    if (fault) {
        buffer_printf(error, "%s", fault);
        return false;
    }
    StoredArgs stored = {};
    stored_args_add(&stored, words, count);
    vector_push(&declarations, stored);
    return true;
}

// The words are a name and its rules.
static bool define_user(Table *users, const CommandTable *commands, const Slice *words,
                        size_t count, Buffer *error) {
    if (name_map_get(users, words[0])) {
        buffer_printf(error, "Duplicate user '%.*s' found", SLICE_PRINT(words[0]));
        return false;
    }
    User *user = user_new(words[0]);
    name_map_put(users, user->name, user);
    RuleError fault;
    if (user_apply(user, commands, words + 1, count - 1, &fault)) return true;
    buffer_printf(error, "Error in rule %zu of user '%s': %s", fault.first + 1, user->name.data,
                  fault.reason);
    return false;
}

static void define_default_user(Table *users, const CommandTable *commands) {
    const User *given = name_map_get(users, SLICE("default"));
    Slice required = slice_of(setting_text(&password));
    if (given) {
        if (required.size > 0 && (given->rules.needs_no_password ||
                                  (given->rules.is_on && !user_accepts_password(given, required))))
            log_warning("requirepass has no effect, since the default user has rules of its own");
        return;
    }
    const Slice words[] = {SLICE("default"), SLICE("on"), SLICE("~*"), SLICE("&*"), SLICE("+@all")};
    bool ok = define_user(users, commands, words, COUNT_OF(words), &(Buffer){});
    ASSERT(ok);
    user_set_password(name_map_get(users, words[0]), required);
}

// A user who stays keeps its identity, and with that its sessions. `users` is left as scrap.
static void replace_users(Engine *engine, Table *users) {
    Acl *acl = engine->acl;
    define_default_user(users, engine->commands);
    Table result = {};
    Entry entry;
    for (TableWalk walk = table_walk(users); table_next(&walk, &entry);) {
        User *defined = entry.value.root, *known = name_map_remove(&acl->users, entry.key);
        if (known) user_swap_rules(known, defined);
        name_map_put(&result, entry.key, known ? known : user_retain(defined));
    }
    for (TableWalk walk = table_walk(&acl->users); table_next(&walk, &entry);)
        user_mark_deleted(entry.value.root);
    acl_free_users(&acl->users);
    acl->users = result;
    acl_note_change(acl);
}

// Unlike a configuration, an ACL file knows no quotes.
static void split_at_spaces(Slice line, Slices *words) {
    words->count = 0;
    for (size_t start = 0, end = 0; end <= line.size; end++) {
        if (end < line.size && !isspace((unsigned char)line.data[end])) continue;
        if (end > start) vector_push(words, (Slice){line.data + start, end - start});
        start = end + 1;
    }
}

static bool read_line(Table *users, const CommandTable *commands, Slice line, Buffer *error) {
    Slices words = {};
    split_at_spaces(line, &words);
    bool ok = false;
    if (memchr(line.data, '\0', line.size))
        buffer_printf(error, "this is not UTF-8 text; if it is UTF-16, save it as UTF-8");
    else if (words.count == 0 || words.items[0].data[0] == '#') ok = true;
    else if (words.count == 1 || !slice_is(words.items[0], "user"))
        buffer_printf(error, "a line should start with user keyword followed by the username");
    else ok = define_user(users, commands, words.items + 1, words.count - 1, error);
    vector_free(&words);
    return ok;
}

static bool read_lines(Table *users, const CommandTable *commands, Slice text, Buffer *error) {
    text = slice_without_bom(text);
    size_t error_start = error->size;
    for (size_t number = 1; text.size > 0; number++) {
        const char *end = memchr(text.data, '\n', text.size);
        Slice line = end ? slice_prefix(text, (size_t)(end + 1 - text.data)) : text;
        buffer_printf(error, "%s:%zu: ", setting_text(&file_path), number);
        if (!read_line(users, commands, line, error)) return false;
        error->size = error_start;
        text = slice_from(text, line.size);
    }
    return true;
}

bool acl_has_file() { return *setting_text(&file_path); }

bool acl_load_file(Engine *engine, Buffer *error) {
    Buffer text = {};
    Table users = {};
    bool ok = file_read(setting_text(&file_path), &text, error) &&
              read_lines(&users, engine->commands, buffer_slice(&text), error);
    if (ok) replace_users(engine, &users);
    acl_free_users(&users);
    buffer_free(&text);
    return ok;
}

static bool load_declarations(Engine *engine, Buffer *error) {
    Table users = {};
    bool ok = true;
    VECTOR_EACH (&declarations, stored) {
        ok = ok && define_user(&users, engine->commands, stored_args_seal(stored),
                               stored->args.count, error);
        stored_args_free(stored);
    }
    vector_free(&declarations);
    if (ok) replace_users(engine, &users);
    acl_free_users(&users);
    return ok;
}

bool acl_config_start(Engine *engine, Buffer *error) {
    engine->acl = acl_new(client_describe);
    setting_store_text(&applied_password, slice_of(setting_text(&password)));
    if (!acl_has_file()) return load_declarations(engine, error);
    if (declarations.count == 0) return acl_load_file(engine, error);
    buffer_printf(error, "users belong either in the aclfile or in the configuration, not in both");
    return false;
}

static int compare_names(const void *a, const void *b) {
    return slice_compare((*(const User *const *)a)->name, (*(const User *const *)b)->name);
}

Users acl_sorted_users(const Acl *acl) {
    Users users = {};
    Entry entry;
    for (TableWalk walk = table_walk(&acl->users); table_next(&walk, &entry);)
        vector_push(&users, entry.value.root);
    ASSERT(users.items);
    qsort((void *)users.items, users.count, sizeof(const User *), compare_names);
    return users;
}

bool acl_save_file(const Acl *acl, Buffer *error) {
    Buffer text = {};
    Users users = acl_sorted_users(acl);
    VECTOR_EACH (&users, user) {
        user_describe(*user, &text);
        buffer_append_byte(&text, '\n');
    }
    vector_free(&users);
    bool ok = file_replace(setting_text(&file_path), buffer_slice(&text), error);
    buffer_free(&text);
    return ok;
}

// Whether `requirepass` alone gives this user. A line for it would override that setting for good.
static bool is_implied(const User *user, const CommandTable *commands) {
    if (!slice_equal(user->name, SLICE("default"))) return false;
    Table users = {};
    define_default_user(&users, commands);
    Buffer implied = {}, actual = {};
    user_describe(name_map_get(&users, user->name), &implied);
    user_describe(user, &actual);
    bool is_same = slice_equal(buffer_slice(&implied), buffer_slice(&actual));
    buffer_free(&implied);
    buffer_free(&actual);
    acl_free_users(&users);
    return is_same;
}

void acl_write_config_lines(const Server *server, Buffer *out) {
    if (acl_has_file()) return;
    Users users = acl_sorted_users(server->engine->acl);
    Buffer line = {};
    Slices words = {};
    VECTOR_EACH (&users, user) {
        if (is_implied(*user, server->engine->commands)) continue;
        line.size = 0;
        user_describe(*user, &line);
        split_at_spaces(buffer_slice(&line), &words);
        for (size_t i = 0; i < words.count; i++) {
            words_quote(words.items[i], out);
            buffer_append_byte(out, i + 1 < words.count ? ' ' : '\n');
        }
    }
    vector_free(&words);
    buffer_free(&line);
    vector_free(&users);
}
