#include "server/stop_options.h"

#include <signal.h>

#include "base/setting.h"
#include "base/words.h"

constexpr int SAVE = 1 << 0;
constexpr int NOSAVE = 1 << 1;
constexpr int FORCE = 1 << 2;

static bool parse_options(Slice text, SettingValue *value, Buffer *error) {
    Slices words = {};
    Buffer unquoted = {};
    unsigned options = 0;
    bool ok = words_split(text, &words, &unquoted) && words.count > 0;
    VECTOR_EACH (&words, word) {
        if (slice_is(*word, "save")) options |= SAVE;
        else if (slice_is(*word, "nosave")) options |= NOSAVE;
        else if (slice_is(*word, "force")) options |= FORCE;
        else ok &= slice_is(*word, "default") || slice_is(*word, "now");
    }
    vector_free(&words);
    buffer_free(&unquoted);
    if (!ok || (options & SAVE && options & NOSAVE)) {
        buffer_printf(
            error, "argument(s) must be one of the following: default, save, nosave, now, force");
        return false;
    }
    counter_set(&value->number, options);
    setting_store_text(value, text);
    return true;
}

SETTING(on_sigint, .name = "shutdown-on-sigint", .kind = SETTING_WORDS, .initial = "default",
        .parse = parse_options, .summary = "The options of SHUTDOWN that SIGINT stands for.");
SETTING(on_sigterm, .name = "shutdown-on-sigterm", .kind = SETTING_WORDS, .initial = "default",
        .parse = parse_options, .summary = "The options of SHUTDOWN that SIGTERM stands for.");

StopOptions stop_options_for_signal(int signal_number) {
    int64_t options = setting_number(signal_number == SIGINT ? &on_sigint : &on_sigterm);
    return (StopOptions){
        .saves = options & SAVE, .skips_save = options & NOSAVE, .is_forced = options & FORCE};
}
