#include "commands/acl_user.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include "base/hex.h"

static void rules_free(UserRules *rules) {
    VECTOR_EACH (&rules->selectors, selector) selector_free(selector);
    vector_free(&rules->selectors);
    vector_free(&rules->passwords);
}

static void rules_reset(UserRules *rules) {
    rules_free(rules);
    *rules = (UserRules){};
    vector_push(&rules->selectors, selector_make());
}

static UserRules rules_copy(const UserRules *rules) {
    UserRules copy = {.is_on = rules->is_on,
                      .needs_no_password = rules->needs_no_password,
                      .skips_sanitizing = rules->skips_sanitizing};
    VECTOR_EACH (&rules->passwords, hash) vector_push(&copy.passwords, *hash);
    VECTOR_EACH (&rules->selectors, each) vector_push(&copy.selectors, selector_copy(each));
    return copy;
}

User *user_new(Slice name) {
    User *user = mem_zalloc(sizeof *user);
    user->name = (Slice){mem_copy_text(name), name.size};
    rules_reset(&user->rules);
    return user_retain(user);
}

User *user_retain(User *user) {
    user->references++;
    return user;
}

void user_release(User *user) {
    if (!user || --user->references > 0) return;
    rules_free(&user->rules);
    mem_free((char *)user->name.data);
    mem_free(user);
}

void user_swap_rules(User *a, User *b) {
    UserRules rules = a->rules;
    a->rules = b->rules;
    b->rules = rules;
}

void user_mark_deleted(User *user) {
    rules_reset(&user->rules);
    user->is_deleted = true;
}

static PasswordHash hash_of(Slice password) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)password.data, password.size, digest);
    PasswordHash hash;
    format_hex_bytes(hash.hex, digest, sizeof digest);
    return hash;
}

static bool parse_hash(Slice text, PasswordHash *hash) {
    if (text.size != sizeof hash->hex) return false;
    for (size_t i = 0; i < text.size; i++)
        if (!hex_is_digit(text.data[i])) return false;
    memcpy(hash->hex, text.data, text.size);
    return true;
}

static PasswordHash *find_hash(const UserRules *rules, const PasswordHash *wanted) {
    VECTOR_EACH (&rules->passwords, hash) {
        if (CRYPTO_memcmp(hash, wanted, sizeof *hash) == 0) return hash;
    }
    return nullptr;
}

// The password is hashed even for nobody, so that timing does not tell which users exist.
bool user_accepts_password(const User *user, Slice password) {
    PasswordHash hash = hash_of(password);
    return user && user->rules.is_on &&
           (user->rules.needs_no_password || find_hash(&user->rules, &hash));
}

static void drop_passwords(UserRules *rules, bool needs_none) {
    rules->passwords.count = 0;
    rules->needs_no_password = needs_none;
}

void user_set_password(User *user, Slice password) {
    drop_passwords(&user->rules, password.size == 0);
    if (password.size > 0) vector_push(&user->rules.passwords, hash_of(password));
}

static const char *change_password(UserRules *rules, char sign, Slice text) {
    PasswordHash hash;
    if (sign == '>' || sign == '<') hash = hash_of(text);
    else if (!parse_hash(text, &hash))
        return "The password hash must be exactly 64 characters and contain only lowercase "
               "hexadecimal characters";
    PasswordHash *found = find_hash(rules, &hash);
    if (sign == '>' || sign == '#') {
        if (!found) vector_push(&rules->passwords, hash);
        rules->needs_no_password = false;
        return nullptr;
    }
    if (!found) return "The password you are trying to remove from the user does not exist";
    const PasswordHash *last = &rules->passwords.items[--rules->passwords.count];
    memmove(found, found + 1, (size_t)(last - found) * sizeof *found);
    return nullptr;
}

static const char *apply_rule(UserRules *rules, const CommandTable *commands, Slice rule) {
    if (rule.size == 0) return nullptr;
    char sign = rule.data[0];
    if (sign == '>' || sign == '<' || sign == '#' || sign == '!')
        return change_password(rules, sign, slice_from(rule, 1));
    if (slice_is(rule, "on")) rules->is_on = true;
    else if (slice_is(rule, "off")) rules->is_on = false;
    else if (slice_is(rule, "nopass")) drop_passwords(rules, true);
    else if (slice_is(rule, "resetpass")) drop_passwords(rules, false);
    else if (slice_is(rule, "sanitize-payload")) rules->skips_sanitizing = false;
    else if (slice_is(rule, "skip-sanitize-payload")) rules->skips_sanitizing = true;
    else if (slice_is(rule, "alldbs")) return nullptr; // Valkey writes it into every user's line.
    else if (slice_is(rule, "reset")) rules_reset(rules);
    else if (!slice_is(rule, "clearselectors"))
        return selector_apply(&rules->selectors.items[0], commands, rule);
    else
        while (rules->selectors.count > 1)
            selector_free(&rules->selectors.items[--rules->selectors.count]);
    return nullptr;
}

static bool closes_selector(Slice word) { return word.size > 0 && word.data[word.size - 1] == ')'; }

static const char *apply_spaced(Selector *selector, const CommandTable *commands, Slice text) {
    for (size_t start = 0, end = 0; end <= text.size; end++) {
        if (end < text.size && text.data[end] != ' ') continue;
        Slice rule = {text.data + start, end - start};
        start = end + 1;
        // In a file, such a pattern would end its selector early.
        if (closes_selector(rule)) return ACL_ERR_SYNTAX;
        const char *error = rule.size > 0 ? selector_apply(selector, commands, rule) : nullptr;
        if (error) return error;
    }
    return nullptr;
}

// The words start with "(" and end with ")".
static const char *add_selector(UserRules *rules, const CommandTable *commands, const Slice *words,
                                size_t count) {
    vector_push(&rules->selectors, selector_make());
    Selector *selector = &rules->selectors.items[rules->selectors.count - 1];
    const char *error = nullptr;
    for (size_t i = 0; i < count && !error; i++) {
        Slice text = slice_from(words[i], i == 0);
        text.size -= i == count - 1;
        error = apply_spaced(selector, commands, text);
    }
    return error;
}

static bool apply_words(UserRules *rules, const CommandTable *commands, const Slice *words,
                        size_t count, RuleError *error) {
    for (size_t first = 0, end; first < count; first = end) {
        end = first + 1;
        bool is_selector = slice_starts_with(words[first], SLICE("("));
        while (is_selector && end < count && !closes_selector(words[end - 1])) end++;
        *error = (RuleError){.first = first,
                             .end = end,
                             .is_unclosed = is_selector && !closes_selector(words[end - 1])};
        error->reason = error->is_unclosed ? "Unmatched parenthesis in acl selector"
                        : is_selector ? add_selector(rules, commands, words + first, end - first)
                                      : apply_rule(rules, commands, words[first]);
        if (error->reason) return false;
    }
    return true;
}

bool user_apply(User *user, const CommandTable *commands, const Slice *words, size_t count,
                RuleError *error) {
    UserRules rules = rules_copy(&user->rules);
    if (!apply_words(&rules, commands, words, count, error)) {
        rules_free(&rules);
        return false;
    }
    VECTOR_EACH (&rules.selectors, each) rules.is_unrestricted |= selector_allows_everything(each);
    rules_free(&user->rules);
    user->rules = rules;
    return true;
}

size_t user_flags(const User *user, const char *flags[static 3]) {
    size_t count = 0;
    flags[count++] = user->rules.is_on ? "on" : "off";
    if (user->rules.needs_no_password) flags[count++] = "nopass";
    flags[count++] = user->rules.skips_sanitizing ? "skip-sanitize-payload" : "sanitize-payload";
    return count;
}

void user_describe(const User *user, Buffer *out) {
    const char *flags[3];
    buffer_printf(out, "user %s", user->name.data);
    for (size_t i = 0, count = user_flags(user, flags); i < count; i++)
        buffer_printf(out, " %s", flags[i]);
    VECTOR_EACH (&user->rules.passwords, hash)
        buffer_printf(out, " #%.*s", (int)sizeof hash->hex, hash->hex);
    VECTOR_EACH (&user->rules.selectors, selector) {
        bool is_first = selector == user->rules.selectors.items;
        buffer_append(out, is_first ? SLICE(" ") : SLICE(" ("));
        selector_describe(selector, out);
        if (!is_first) buffer_append_byte(out, ')');
    }
}

// If none allows it, the denial is that of the selector that came nearest.
bool user_allows(const User *user, const AclRequest *request, Denial *denial) {
    *denial = (Denial){DENIED_COMMAND, 0};
    VECTOR_EACH (&user->rules.selectors, selector) {
        Denial own;
        if (selector_allows(selector, request, &own)) return true;
        if (own.kind > denial->kind || (own.kind == denial->kind && own.index > denial->index))
            *denial = own;
    }
    return false;
}

bool user_allows_channel(const User *user, Slice name, bool is_pattern) {
    VECTOR_EACH (&user->rules.selectors, selector) {
        if (selector_allows_channel(selector, name, is_pattern)) return true;
    }
    return false;
}
