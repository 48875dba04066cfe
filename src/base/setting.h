// Settings. Each is declared once, with SETTING, in the file that uses it. That row is the only
// source for the configuration file, the command line, CONFIG and the reference docs.
//
// Threads: Settings change at start-up or under the exclusive gate. A number may be read at any
//          time. A text is read inside the gate, unless it cannot change: because the setting is
//          SETTING_FIXED, or while its `obstacle` refuses CONFIG SET.
#pragma once
#include <stdint.h>

#include "base/buffer.h"
#include "base/counter.h"
#include "base/registry.h"

typedef enum {
    SETTING_BOOL,    // yes or no
    SETTING_INTEGER, // from `min` to `max`
    SETTING_BYTES,   // the same, with an optional unit such as "mb"
    SETTING_CHOICE,  // one of `choices`; its number is its position there
    SETTING_TEXT,    // one argument
    SETTING_WORDS,   // any number of arguments, kept with spaces between them
} SettingKind;

enum {
    SETTING_FIXED = 1 << 0,     // Cannot change while the server runs.
    SETTING_ADDS_UP = 1 << 1,   // Each line of a file adds words; an empty one clears them.
    SETTING_PROTECTED = 1 << 2, // CONFIG SET changes it only with enable-protected-configs.
    SETTING_INERT = 1 << 3,     // Does nothing. Another row of the same name takes precedence.
    SETTING_PINNED = 1 << 4,    // Takes only its default; the summary says what Ondol lacks.
    SETTING_SECRET = 1 << 5,    // Its value shows in no log, error, MONITOR or SLOWLOG.
    SETTING_LAST = 1 << 6,      // Its `apply` cannot fail or be undone, so it runs last.
};

typedef struct SettingValue {
    Counter number;
    char *text;
    // For CONFIG REWRITE, which saves what was asked for, not what the server made of it.
    bool is_configured, is_included; // Given at all; given by an included file.
    int64_t given_number;
} SettingValue;

struct Server;

typedef struct Setting {
    const char *name, *alias, *summary;
    const char *initial; // The default, as it would be written in a configuration file.
    SettingKind kind;
    unsigned flags;
    int64_t min, max;
    const char *const *choices;
    // Optional, for a text with a grammar of its own: checks `text` and stores it in `value`,
    // normalised and with any number that it stands for. On failure it says why in `error`.
    bool (*parse)(Slice text, SettingValue *value, Buffer *error);
    // Optional: makes a value that CONFIG SET has stored take effect, or says why it cannot.
    bool (*apply)(struct Server *server, Buffer *error);
    // Optional: why CONFIG SET cannot change it just now, or null. Nothing has been stored yet.
    const char *(*obstacle)(const struct Server *server);
    SettingValue *value;
} Setting;

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, nullptr})

// Declares the file-local SettingValue `variable` and its row.
#define SETTING(variable, ...)                                               \
    static SettingValue variable;                                            \
    static const Setting variable##_row = {.value = &variable, __VA_ARGS__}; \
    REGISTRY_ADD(ondol_settings, Setting, variable##_row)

REGISTRY_DECLARE(ondol_settings, Setting);

static inline int64_t setting_number(const SettingValue *value) {
    return counter_get(&value->number);
}

static inline bool setting_is_on(const SettingValue *value) { return setting_number(value) != 0; }
static inline const char *setting_text(const SettingValue *value) { return value->text; }

// Gives every setting its default. Comes before anything else in a program.
void settings_reset();

const Setting *setting_find(Slice name); // By name or alias, in any case; null if unknown.
const char *setting_nearest_name(Slice name);
bool setting_parse(const Setting *setting, Slice text, Buffer *error); // Unchanged on failure.
void setting_format(const Setting *setting, Buffer *out);
void setting_format_given(const Setting *setting, Buffer *out); // As a person would write it.
void setting_store_text(SettingValue *value, Slice text);
bool setting_parse_bytes(Slice text, int64_t *bytes); // A number with an optional unit.
