#include "server/config_file.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/setting.h"
#include "base/words.h"
#include "commands/rename.h"
#include "persist/file.h"
#include "server/acl_config.h"

constexpr int INCLUDE_DEPTH_MAX = 16;

static bool load_file(const char *path, int depth, Buffer *error);

static bool include(Slice pattern, int depth, Buffer *error) {
    if (depth == INCLUDE_DEPTH_MAX) {
        buffer_printf(error, "files include each other more than %d deep", INCLUDE_DEPTH_MAX);
        return false;
    }
    // A pattern may match nothing, but a plain name must exist.
    char *text = mem_copy_text(pattern);
    glob_t found = {};
    glob(text, GLOB_NOMAGIC, nullptr, &found);
    bool ok = true;
    for (size_t i = 0; ok && i < found.gl_pathc; i++)
        ok = load_file(found.gl_pathv[i], depth + 1, error);
    globfree(&found);
    mem_free(text);
    return ok;
}

static bool refuse_count(Buffer *error) {
    buffer_printf(error, "wrong number of arguments");
    return false;
}

static bool assign(const Setting *setting, const Slice *values, size_t count, int depth,
                   Buffer *error) {
    if (count != 1 && setting->kind != SETTING_WORDS) return refuse_count(error);
    Buffer text = {};
    bool adds = setting->flags & SETTING_ADDS_UP && setting->value->is_configured;
    if (adds && count > 0 && values[0].size > 0) setting_format(setting, &text);
    setting->value->is_included |= depth > 0;
    for (size_t i = 0; i < count; i++) {
        if (i > 0 || text.size > 0) buffer_append_byte(&text, ' ');
        buffer_append(&text, values[i]);
    }
    bool ok = setting_parse(setting, buffer_slice(&text), error);
    buffer_free(&text);
    return ok;
}

// Configurations of Redis 8 load the modules that Ondol has built in.
static bool load_module(Slice path, Buffer *error) {
    char *text = mem_copy_text(path);
    Slice name = slice_of(path_name(text));
    bool is_built_in = slice_is(name, "redisbloom.so") || slice_is(name, "rejson.so") ||
                       slice_is(name, "librejson.so");
    if (!is_built_in)
        buffer_printf(error,
                      "cannot load %s: Ondol loads no modules, though it has Bloom filters "
                      "and JSON built in",
                      text);
    mem_free(text);
    return is_built_in;
}

// A directive is a name and its values.
static bool obey(const Slices *words, int depth, Buffer *error) {
    Slice name = words->items[0];
    const Slice *values = words->items + 1;
    size_t count = words->count - 1;
    // What follows a mistaken "name=" could be a password.
    const char *equals = memchr(name.data, '=', name.size);
    Slice shown = equals ? slice_prefix(name, (size_t)(equals + 1 - name.data)) : name;
    buffer_printf(error, "%.*s: ", SLICE_PRINT(shown));
    const Setting *setting = setting_find(name);
    if (setting) return assign(setting, values, count, depth, error);

    if (slice_is(name, "user")) return acl_declare_user(values, count, error);
    if (slice_is(name, "include"))
        return count == 1 ? include(values[0], depth, error) : refuse_count(error);
    if (slice_is(name, "rename-command"))
        return count == 2 ? rename_declare(values[0], values[1], error) : refuse_count(error);
    if (slice_is(name, "loadmodule"))
        return count > 0 ? load_module(values[0], error) : refuse_count(error);
    // Redis has dropped these, but still passes over them in old configuration files.
    if (slice_is(name, "list-max-ziplist-entries") || slice_is(name, "list-max-ziplist-value") ||
        slice_is(name, "lua-replicate-commands"))
        return true;
    if (slice_is(name, "sentinel")) buffer_printf(error, "Ondol cannot run as a Sentinel");
    else
        buffer_printf(error, "there is no such setting; the nearest is '%s'",
                      setting_nearest_name(name));
    return false;
}

bool config_split_line(Slice line, Slices *words, Buffer *unquoted) {
    line = slice_without_bom(line);
    while (line.size > 0 && isspace((unsigned char)line.data[0])) line = slice_from(line, 1);
    return slice_starts_with(line, SLICE("#")) || words_split(line, words, unquoted);
}

static bool obey_line(Slice line, int depth, Buffer *error) {
    Slices words = {};
    Buffer unquoted = {};
    bool ok = config_split_line(line, &words, &unquoted);
    if (!ok) buffer_printf(error, "unbalanced quotes");
    else if (words.count > 0) ok = obey(&words, depth, error);
    vector_free(&words);
    buffer_free(&unquoted);
    return ok;
}

// `line` has a zero byte after it. Were a lone CR let through, a comment would hide all that
// follows.
static bool is_one_line_of_text(Slice line, Buffer *error) {
    const char *fault = nullptr, *end = strchr(line.data, '\r');
    if (strlen(line.data) < line.size)
        fault = "this is not UTF-8 text; if it is UTF-16, save it as UTF-8";
    else if (end && end[strspn(end, " \t\r\n")])
        fault = "lines end in a lone CR; save the file with LF or CRLF line endings";
    if (fault) buffer_append(error, slice_of(fault));
    return !fault;
}

// Each level adds its place to `error` before it goes deeper, and takes it back on success.
static bool load_lines(FILE *file, const char *path, int depth, Buffer *error) {
    char *text = nullptr;
    size_t capacity = 0, error_start = error->size;
    bool ok = true;
    ssize_t size;
    for (int number = 1; ok && (size = getline(&text, &capacity, file)) >= 0; number++) {
        Slice line = {text, (size_t)size};
        buffer_printf(error, "%s, line %d: ", path, number);
        ok = is_one_line_of_text(line, error) && obey_line(line, depth, error);
        if (ok) error->size = error_start;
    }
    free(text);
    return ok;
}

static bool load_file(const char *path, int depth, Buffer *error) {
    bool is_stdin = strcmp(path, "-") == 0;
    FILE *file = is_stdin ? stdin : fopen(path, "re");
    bool ok = file && load_lines(file, path, depth, error);
    if (!file || ferror(file)) {
        buffer_printf(error, "cannot read %s: %s", path, strerror(errno));
        ok = false;
    }
    if (file && !is_stdin) fclose(file);
    return ok;
}

static bool report(bool ok, Buffer *error) {
    for (size_t i = 0; i < error->size; i++)
        if ((unsigned char)error->data[i] < ' ') error->data[i] = '?';
    if (!ok) fprintf(stderr, "ondol-server: %s\n", buffer_text(error));
    buffer_free(error);
    return ok;
}

bool config_load_file(const char *path) {
    Buffer error = {};
    return report(load_file(path, 0, &error), &error);
}

static bool is_option(const char *word) { return strncmp(word, "--", 2) == 0; }

bool config_load_options(char *const *words, int count) {
    Buffer error = {}, unquoted = {};
    Slices directive = {};
    bool ok = true;
    for (int i = 0; ok && i < count;) {
        directive.count = error.size = 0;
        ok = is_option(words[i]) && words_split(slice_of(words[i] + 2), &directive, &unquoted) &&
             directive.count > 0;
        if (!ok) {
            buffer_printf(&error, "expected --name before '%.*s'; see --help",
                          (int)strcspn(words[i], " ="), words[i]);
            break;
        }
        // The first value may itself start with two dashes, as a password might.
        for (i++; i < count && (!is_option(words[i]) ||
                                (directive.count == 1 && !setting_find(slice_of(words[i] + 2))));
             i++)
            vector_push(&directive, slice_of(words[i]));
        buffer_printf(&error, "--");
        ok = obey(&directive, 0, &error);
    }
    vector_free(&directive);
    buffer_free(&unquoted);
    return report(ok, &error);
}
