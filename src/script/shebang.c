#include "script/shebang.h"

#include "base/words.h"
#include "commands/admit.h"

const char *const script_flag_names[] = {
    "no-writes", "allow-oom", "allow-stale", "no-cluster", "allow-cross-slot-keys", nullptr};

#define FAIL(error, ...) (buffer_printf(error, __VA_ARGS__), false)

bool script_flag_add(Slice name, unsigned *flags) {
    for (unsigned i = 0; script_flag_names[i]; i++)
        if (slice_is(name, script_flag_names[i])) return *flags |= 1U << i, true;
    return false;
}

typedef struct Shebang {
    Slices words;
    Buffer unquoted;
} Shebang;

static void shebang_free(Shebang *shebang) {
    vector_free(&shebang->words);
    buffer_free(&shebang->unquoted);
}

// Moves `text` to the end of its first line. False if that line does not end.
static bool take_line(Slice *text, Slice *line) {
    const char *end = memchr(text->data, '\n', text->size);
    if (!end) return false;
    *line = slice_prefix(*text, (size_t)(end - text->data));
    *text = slice_from(*text, line->size);
    return true;
}

// Moves `word` past `option`, if it starts with that.
static bool take_option(Slice *word, const char *option) {
    if (!slice_is(slice_prefix(*word, strlen(option)), option)) return false;
    *word = slice_from(*word, strlen(option));
    return true;
}

static bool read_flags(Slice list, unsigned *flags, Buffer *error) {
    while (list.size > 0) {
        const char *comma = memchr(list.data, ',', list.size);
        Slice name = comma ? slice_prefix(list, (size_t)(comma - list.data)) : list;
        if (!script_flag_add(name, flags))
            return FAIL(error, "Unexpected flag in script shebang: %.*s", SLICE_PRINT(name));
        list = slice_from(list, name.size + (comma != nullptr));
    }
    return true;
}

static bool read_script_options(const Slices *words, unsigned *flags, Buffer *error) {
    if (!slice_is(words->items[0], "#!lua"))
        return FAIL(error, "Unexpected engine in script shebang: %.*s",
                    SLICE_PRINT(words->items[0]));
    for (size_t i = 1; i < words->count; i++) {
        Slice word = words->items[i];
        if (!take_option(&word, "flags="))
            return FAIL(error, "Unknown lua shebang option: %.*s", SLICE_PRINT(word));
        if (!read_flags(word, flags, error)) return false;
    }
    return true;
}

bool shebang_read_script(Slice text, Slice *code, unsigned *flags, Buffer *error) {
    Slice line;
    *code = slice_without_bom(text);
    bool has_shebang = slice_starts_with(*code, SLICE("#!"));
    *flags = has_shebang ? 0 : SCRIPT_UNDECLARED;
    if (!has_shebang) return true;
    if (!take_line(code, &line)) return FAIL(error, "Invalid script shebang");
    Shebang shebang = {};
    bool is_valid = words_split(line, &shebang.words, &shebang.unquoted)
                        ? read_script_options(&shebang.words, flags, error)
                        : FAIL(error, "Invalid engine in script shebang");
    shebang_free(&shebang);
    return is_valid;
}

static bool read_library_options(const Slices *words, Buffer *name, Buffer *error) {
    bool is_named = false;
    for (size_t i = 1; i < words->count; i++) {
        Slice word = words->items[i];
        if (!take_option(&word, "name="))
            return FAIL(error, "Invalid metadata value given: %.*s", SLICE_PRINT(word));
        if (is_named)
            return FAIL(error, "Invalid metadata value, name argument was given multiple times");
        buffer_append(name, word);
        is_named = true;
    }
    if (!is_named) return FAIL(error, "Library name was not given");
    Slice engine = slice_from(words->items[0], strlen("#!"));
    return slice_is(engine, "lua") || FAIL(error, "Engine '%.*s' not found", SLICE_PRINT(engine));
}

bool shebang_read_library(Slice text, Slice *code, Buffer *name, Buffer *error) {
    Slice line;
    *code = slice_without_bom(text);
    if (!slice_starts_with(*code, SLICE("#!"))) return FAIL(error, "Missing library metadata");
    Shebang shebang = {};
    bool is_valid = take_line(code, &line) && words_split(line, &shebang.words, &shebang.unquoted)
                        ? read_library_options(&shebang.words, name, error)
                        : FAIL(error, "Invalid library metadata");
    shebang_free(&shebang);
    return is_valid;
}
