#include "commands/acl_selector.h"

#include <ctype.h>

#include "base/glob.h"
#include "base/setting.h"

#define ERR_UNKNOWN "Unknown command or category name in ACL"

constexpr int RIGHT_READ = 1;
constexpr int RIGHT_WRITE = 2;
constexpr int RIGHT_BOTH = 3;

SETTING(all_channels_at_first, .name = "acl-pubsub-default", .kind = SETTING_CHOICE,
        .initial = "resetchannels", .choices = CHOICES("resetchannels", "allchannels"),
        .summary = "Whether a new user may use no channel, or all of them.");

Selector selector_make() {
    return (Selector){.channels.is_all = setting_is_on(&all_channels_at_first)};
}

static void patterns_reset(AclPatterns *patterns, bool is_all) {
    VECTOR_EACH (&patterns->list, pattern) mem_free((char *)pattern->text.data);
    vector_free(&patterns->list);
    patterns->is_all = is_all;
}

static AclPatterns patterns_copy(const AclPatterns *patterns) {
    AclPatterns copy = {.is_all = patterns->is_all};
    VECTOR_EACH (&patterns->list, pattern) vector_push(&copy.list, *pattern);
    VECTOR_EACH (&copy.list, pattern) pattern->text.data = mem_copy_text(pattern->text);
    return copy;
}

static void commands_reset(Selector *selector, bool allows_all) {
    VECTOR_EACH (&selector->rules, rule) mem_free(rule->first_arg);
    vector_free(&selector->rules);
    selector->starts_with_all = allows_all;
    memset(selector->allowed, allows_all ? 0xff : 0, sizeof selector->allowed);
}

Selector selector_copy(const Selector *selector) {
    Selector copy = {.keys = patterns_copy(&selector->keys),
                     .channels = patterns_copy(&selector->channels),
                     .starts_with_all = selector->starts_with_all};
    memcpy(copy.allowed, selector->allowed, sizeof copy.allowed);
    VECTOR_EACH (&selector->rules, rule) vector_push(&copy.rules, *rule);
    VECTOR_EACH (&copy.rules, rule) {
        if (rule->first_arg) rule->first_arg = mem_copy_text(slice_of(rule->first_arg));
    }
    return copy;
}

void selector_free(Selector *selector) {
    patterns_reset(&selector->keys, false);
    patterns_reset(&selector->channels, false);
    commands_reset(selector, false);
}

bool acl_word_is_valid(Slice word) {
    for (size_t i = 0; i < word.size; i++)
        if (!word.data[i] || isspace((unsigned char)word.data[i])) return false;
    return true;
}

static void add_pattern(AclPatterns *patterns, Slice text, uint8_t rights) {
    VECTOR_EACH (&patterns->list, pattern) {
        if (!slice_equal(pattern->text, text)) continue;
        pattern->rights |= rights;
        return;
    }
    const char *copy = mem_copy_text(text);
    size_t plain = strcspn(copy, "*?[\\");
    bool is_prefix = plain + 1 == text.size && copy[plain] == '*';
    vector_push(&patterns->list, (AclPattern){{copy, text.size}, rights, is_prefix});
}

static const char *add_key_rule(Selector *selector, Slice rule) {
    if (selector->keys.is_all)
        return "Adding a pattern after the * pattern (or the 'allkeys' flag) is not valid and does "
               "not have any effect. Try 'resetkeys' to start with an empty list of patterns";
    uint8_t rights = rule.data[0] == '~' ? RIGHT_BOTH : 0;
    size_t at = rule.data[0] == '%';
    for (; at < rule.size && rule.data[at] != '~'; at++) {
        char letter = ascii_lower(rule.data[at]);
        uint8_t right = letter == 'r' ? RIGHT_READ : letter == 'w' ? RIGHT_WRITE : 0;
        if (!right) return ACL_ERR_SYNTAX;
        rights |= right;
    }
    if (!rights) return ACL_ERR_SYNTAX;
    // Without a tilde the pattern is empty, as in Redis.
    add_pattern(&selector->keys, slice_from(rule, MIN(at + 1, rule.size)), rights);
    return nullptr;
}

static const char *add_channel_rule(Selector *selector, Slice pattern) {
    if (selector->channels.is_all)
        return "Adding a pattern after the * pattern (or the 'allchannels' flag) is not valid and "
               "does not have any effect. Try 'resetchannels' to start with an empty list of "
               "channels";
    add_pattern(&selector->channels, pattern, RIGHT_BOTH);
    return nullptr;
}

static bool covers(const CommandRule *rule, const Command *command) {
    if (rule->category) return command->acl & rule->category;
    return command->id == rule->command->id ||
           (command->parent && slice_is(rule->command->full_name, command->parent));
}

// Whether `old` would make no difference with `rule` after it.
static bool supersedes(const CommandRule *rule, const CommandRule *old) {
    if (rule->category || old->category) return rule->category == old->category;
    return covers(rule, old->command) &&
           (!rule->first_arg || (old->first_arg && strcmp(rule->first_arg, old->first_arg) == 0));
}

static void push_rule(Selector *selector, const CommandTable *commands, CommandRule rule) {
    size_t kept = 0;
    VECTOR_EACH (&selector->rules, old) {
        if (supersedes(&rule, old)) mem_free(old->first_arg);
        else selector->rules.items[kept++] = *old;
    }
    selector->rules.count = kept;
    vector_push(&selector->rules, rule);
    for (size_t id = 0; !rule.first_arg && id < command_table_count(commands); id++) {
        if (!covers(&rule, command_table_at(commands, id))) continue;
        uint64_t *word = &selector->allowed[id / 64], bit = (uint64_t)1 << id % 64;
        *word = rule.allows ? *word | bit : *word & ~bit;
    }
}

uint32_t acl_category_named(Slice name) {
    for (size_t i = 0; acl_category_names[i]; i++)
        if (slice_is(name, acl_category_names[i])) return 1U << i;
    return 0;
}

// "select|1" is SELECT with that first argument.
static const char *parse_first_arg(const CommandTable *commands, Slice name, CommandRule *rule) {
    const char *bar = memrchr(name.data, '|', name.size);
    if (!bar || !rule->allows) return ERR_UNKNOWN;
    size_t size = (size_t)(bar - name.data);
    rule->command = command_named(commands, slice_prefix(name, size));
    if (!rule->command) return ERR_UNKNOWN;
    if (rule->command->parent) return "Allowing first-arg of a subcommand is not supported";
    if (size + 1 == name.size) return ACL_ERR_SYNTAX;
    if (!table_is_empty(&rule->command->subcommands)) return ERR_UNKNOWN;
    rule->first_arg = mem_copy_text(slice_from(name, size + 1));
    for (char *c = rule->first_arg; *c; c++) *c = ascii_lower(*c);
    return nullptr;
}

static const char *add_command_rule(Selector *selector, const CommandTable *commands, bool allows,
                                    Slice name) {
    CommandRule rule = {.allows = allows};
    const char *error = nullptr;
    if (slice_starts_with(name, SLICE("@"))) {
        // Redis has this category, for commands that we lack, so rules may well name it.
        if (slice_is(name, "@array")) return nullptr;
        if (!(rule.category = acl_category_named(slice_from(name, 1)))) error = ERR_UNKNOWN;
    } else if (!(rule.command = command_named(commands, name))) {
        error = parse_first_arg(commands, name, &rule);
    }
    if (!error) push_rule(selector, commands, rule);
    return error;
}

const char *selector_apply(Selector *selector, const CommandTable *commands, Slice rule) {
    if (rule.size == 0 || !acl_word_is_valid(rule)) return ACL_ERR_SYNTAX;
    char sign = rule.data[0];
    Slice rest = slice_from(rule, 1);
    if (slice_is(rule, "allkeys") || slice_is(rule, "~*")) patterns_reset(&selector->keys, true);
    else if (slice_is(rule, "resetkeys")) patterns_reset(&selector->keys, false);
    else if (slice_is(rule, "allchannels") || slice_is(rule, "&*"))
        patterns_reset(&selector->channels, true);
    else if (slice_is(rule, "resetchannels")) patterns_reset(&selector->channels, false);
    else if (slice_is(rule, "allcommands") || slice_is(rule, "+@all"))
        commands_reset(selector, true);
    else if (slice_is(rule, "nocommands") || slice_is(rule, "-@all"))
        commands_reset(selector, false);
    else if (sign == '~' || sign == '%') return add_key_rule(selector, rule);
    else if (sign == '&') return add_channel_rule(selector, rest);
    else if (sign == '+' || sign == '-')
        return add_command_rule(selector, commands, sign == '+', rest);
    else return ACL_ERR_SYNTAX;
    return nullptr;
}

void selector_describe_commands(const Selector *selector, Buffer *out) {
    buffer_printf(out, "%c@all", selector->starts_with_all ? '+' : '-');
    VECTOR_EACH (&selector->rules, rule) {
        buffer_printf(out, " %c", rule->allows ? '+' : '-');
        if (rule->command) buffer_append(out, rule->command->full_name);
        else buffer_printf(out, "@%s", acl_category_names[__builtin_ctz(rule->category)]);
        if (rule->first_arg) buffer_printf(out, "|%s", rule->first_arg);
    }
}

static void describe_patterns(const AclPatterns *patterns, char sign, Buffer *out) {
    static const char *const rights[] = {"", "%R", "%W", ""};
    if (patterns->is_all) buffer_printf(out, "%c*", sign);
    VECTOR_EACH (&patterns->list, pattern) {
        // Read back, a plain "~*" would have no patterns after it.
        bool is_star = pattern->rights == RIGHT_BOTH && slice_is(pattern->text, "*");
        buffer_printf(out, "%s%s%c%s", pattern > patterns->list.items ? " " : "",
                      is_star ? "%RW" : rights[pattern->rights], sign, pattern->text.data);
    }
}

void selector_describe_keys(const Selector *selector, Buffer *out) {
    describe_patterns(&selector->keys, '~', out);
}

void selector_describe_channels(const Selector *selector, Buffer *out) {
    describe_patterns(&selector->channels, '&', out);
}

void selector_describe(const Selector *selector, Buffer *out) {
    size_t start = out->size;
    selector_describe_keys(selector, out);
    if (out->size > start) buffer_append_byte(out, ' ');
    if (!selector->channels.is_all) buffer_printf(out, "resetchannels ");
    start = out->size;
    selector_describe_channels(selector, out);
    if (out->size > start) buffer_append_byte(out, ' ');
    selector_describe_commands(selector, out);
}

static NOINLINE bool allows_first_arg(const Selector *selector, const AclRequest *request) {
    for (size_t i = selector->rules.count; i > 0 && request->arg_count > 1; i--) {
        const CommandRule *rule = &selector->rules.items[i - 1];
        if (covers(rule, request->command) &&
            (!rule->first_arg || slice_is(request->args[1], rule->first_arg)))
            return rule->allows;
    }
    return false;
}

static bool allows_command(const Selector *selector, const AclRequest *request) {
    uint32_t id = request->command->id;
    return selector->allowed[id / 64] >> id % 64 & 1 || request->command->flags & CMD_NO_AUTH ||
           allows_first_arg(selector, request);
}

static bool any_matches(const AclPatterns *patterns, Slice name, uint8_t rights) {
    VECTOR_EACH (&patterns->list, pattern) {
        Slice text = pattern->text;
        if ((pattern->rights & rights) == rights &&
            (pattern->is_prefix ? slice_starts_with(name, slice_prefix(text, text.size - 1))
                                : glob_match(text, name)))
            return true;
    }
    return false;
}

static bool allows_key(const Selector *selector, const AclRequest *request, const KeyRef *key) {
    uint16_t flags = command_key_flags(request->command, request->args, request->arg_count, key);
    uint8_t rights = (flags & KEY_ACCESS ? RIGHT_READ : 0) |
                     (flags & (KEY_INSERT | KEY_UPDATE | KEY_DELETE) ? RIGHT_WRITE : 0);
    return flags & KEY_NOT_KEY || any_matches(&selector->keys, request->args[key->index], rights);
}

// Which channels a pattern reaches cannot be told, so it must be one of the selector's own.
bool selector_allows_channel(const Selector *selector, Slice name, bool is_pattern) {
    if (selector->channels.is_all) return true;
    if (!is_pattern) return any_matches(&selector->channels, name, RIGHT_BOTH);
    VECTOR_EACH (&selector->channels.list, pattern) {
        if (slice_equal(pattern->text, name)) return true;
    }
    return false;
}

static bool deny(Denial *denial, DenialKind kind, size_t index) {
    *denial = (Denial){kind, index};
    return false;
}

bool selector_allows(const Selector *selector, const AclRequest *request, Denial *denial) {
    if (!allows_command(selector, request)) return deny(denial, DENIED_COMMAND, 0);
    for (const KeyRef *key = request->keys; !selector->keys.is_all && key < request->keys_end;
         key++)
        if (!allows_key(selector, request, key)) return deny(denial, DENIED_KEY, key->index);

    Channels channels = request->command->channels;
    if (channels == CHANNELS_NONE) return true;
    for (size_t i = 1; i < (channels == CHANNELS_FIRST ? 2 : request->arg_count); i++)
        if (!selector_allows_channel(selector, request->args[i], channels == CHANNELS_PATTERNS))
            return deny(denial, DENIED_CHANNEL, i);
    return true;
}

bool selector_reads_key(const Selector *selector, Slice name) {
    return selector->keys.is_all || any_matches(&selector->keys, name, RIGHT_READ);
}

bool selector_reads_any_key(const Selector *selector) {
    VECTOR_EACH (&selector->keys.list, pattern) {
        if (pattern->rights & RIGHT_READ && slice_is(pattern->text, "*")) return true;
    }
    return selector->keys.is_all;
}

bool selector_allows_everything(const Selector *selector) {
    VECTOR_EACH (&selector->rules, rule) {
        if (!rule->allows) return false;
    }
    return selector->starts_with_all && selector->keys.is_all && selector->channels.is_all;
}
