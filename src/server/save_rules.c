#include "server/save_rules.h"

#include "base/number.h"
#include "base/setting.h"

typedef struct Rule {
    int64_t seconds, changes;
} Rule;

static bool take_number(Slice *text, int64_t *number) {
    const char *space = memchr(text->data, ' ', text->size);
    Slice word = space ? slice_prefix(*text, (size_t)(space - text->data)) : *text;
    *text = slice_from(*text, word.size + (space != nullptr));
    return slice_to_int64(word, number);
}

static bool take_rule(Slice *text, Rule *rule) {
    return take_number(text, &rule->seconds) && take_number(text, &rule->changes) &&
           rule->seconds > 0 && rule->changes >= 0;
}

static bool parse_rules(Slice text, SettingValue *value, Buffer *error) {
    for (Slice rest = text; rest.size > 0;) {
        if (take_rule(&rest, &(Rule){})) continue;
        buffer_printf(error, "Invalid save parameters");
        return false;
    }
    setting_store_text(value, text);
    return true;
}

SETTING(rules, .name = "save", .kind = SETTING_WORDS, .flags = SETTING_ADDS_UP,
        .parse = parse_rules, .initial = "3600 1 300 100 60 10000",
        .summary = "Pairs of seconds and changes: a dump is saved once both of a pair have passed, "
                   "and at shutdown. Empty for never.");

SETTING(stops_writes, .name = "stop-writes-on-bgsave-error", .kind = SETTING_BOOL, .initial = "yes",
        .summary = "With the log off, whether writes are refused while dumps fail.");

SETTING(rewrite_growth, .name = "auto-aof-rewrite-percentage", .kind = SETTING_INTEGER,
        .initial = "100", .min = 0, .max = INT32_MAX,
        .summary = "How much the log may grow before it is rewritten; 0 for without limit.");

SETTING(rewrite_min_size, .name = "auto-aof-rewrite-min-size", .kind = SETTING_BYTES,
        .initial = "64mb", .min = 0, .max = INT64_MAX,
        .summary = "The size below which the log is not rewritten by itself.");

bool save_rules_exist() { return *setting_text(&rules) != '\0'; }

bool save_rules_call_for_dump(int64_t seconds_since_save, int64_t changes) {
    Slice text = slice_of(setting_text(&rules));
    for (Rule rule; take_rule(&text, &rule);)
        if (seconds_since_save >= rule.seconds && changes >= rule.changes) return true;
    return false;
}

bool save_rules_call_for_rewrite(uint64_t log_size, uint64_t size_after_last_rewrite) {
    double growth = (double)setting_number(&rewrite_growth) / 100;
    return growth > 0 && log_size > (uint64_t)setting_number(&rewrite_min_size) &&
           (double)log_size >= (double)size_after_last_rewrite * (1 + growth);
}

bool save_rules_stop_writes() { return save_rules_exist() && setting_is_on(&stops_writes); }
