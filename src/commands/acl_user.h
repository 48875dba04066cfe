// A user: a name, passwords, and the selectors of which any one may allow a request.
//
// Ownership: Counted references. The list of users has one, and so has each session.
// Threads:   Its rules change under the exclusive gate, and may be read inside the gate.
#pragma once
#include "commands/acl_selector.h"

typedef struct PasswordHash {
    char hex[64]; // SHA-256.
} PasswordHash;

typedef struct UserRules {
    bool is_on, needs_no_password;
    bool skips_sanitizing; // Only reported back: every payload is checked.
    bool is_unrestricted;
    VECTOR(PasswordHash) passwords;
    VECTOR(Selector) selectors; // The first is that of the rules outside parentheses.
} UserRules;

typedef struct User {
    Slice name; // Followed by a zero byte.
    UserRules rules;
    bool is_deleted; // Then it is allowed nothing, while its connections close.
    _Atomic size_t references;
} User;

User *user_new(Slice name); // Off, and allowed nothing.
User *user_retain(User *user);
void user_release(User *user); // From any thread. Null does nothing.

typedef struct RuleError {
    const char *reason;
    size_t first, end; // Of the words at fault.
    bool is_unclosed;
} RuleError;

// Applies all the rules, or none. A selector may be one word or several.
bool user_apply(User *user, const CommandTable *commands, const Slice *words, size_t count,
                RuleError *error);

void user_swap_rules(User *a, User *b);
void user_set_password(User *user, Slice password); // As its only one. If empty, it needs none.
void user_mark_deleted(User *user);

// Its flags, as ACL GETUSER lists them. Returns how many.
size_t user_flags(const User *user, const char *flags[static 3]);
void user_describe(const User *user, Buffer *out); // "user NAME RULES", as in an ACL file.

bool user_accepts_password(const User *user, Slice password); // `user` may be null.
bool user_allows(const User *user, const AclRequest *request, Denial *denial);
bool user_allows_channel(const User *user, Slice name, bool is_pattern);
