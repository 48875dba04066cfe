// One set of permissions: the commands, keys and channels that a request may use together.
//
// Ownership: A selector copies its patterns, and borrows from the command table.
// Invariant: Of the command rules that cover a request, the last decides. `allowed` has the answer
//            for each command, leaving aside the rules about first arguments.
#pragma once
#include "base/buffer.h"
#include "commands/command.h"

#define ACL_ERR_SYNTAX "Syntax error"

typedef struct CommandRule {
    bool allows;
    uint32_t category; // Or 0, and then it is about `command` with its subcommands.
    const Command *command;
    char *first_arg; // Null for any.
} CommandRule;

typedef struct AclPattern {
    Slice text;
    uint8_t rights;
    bool is_prefix; // Plain bytes and then a star, as most are.
} AclPattern;

typedef struct AclPatterns {
    bool is_all;
    VECTOR(AclPattern) list;
} AclPatterns;

typedef struct Selector {
    uint64_t allowed[COMMANDS_MAX / 64]; // By command id.
    AclPatterns keys, channels;
    bool starts_with_all; // +@all rather than -@all comes before the rules.
    VECTOR(CommandRule) rules;
} Selector;

Selector selector_make(); // Allows nothing but the channels of acl-pubsub-default.
Selector selector_copy(const Selector *selector);
void selector_free(Selector *selector);

// Applies a rule such as "+@read" or "%R~cache:*". Returns null, or why it cannot.
const char *selector_apply(Selector *selector, const CommandTable *commands, Slice rule);

// Each appends rules, with spaces between them. Those of the last would rebuild the selector.
void selector_describe_commands(const Selector *selector, Buffer *out);
void selector_describe_keys(const Selector *selector, Buffer *out);
void selector_describe_channels(const Selector *selector, Buffer *out);
void selector_describe(const Selector *selector, Buffer *out);

// A request that satisfies its command's arity.
typedef struct AclRequest {
    const Command *command;
    const Slice *args;
    size_t arg_count;
    const KeyRef *keys, *keys_end;
} AclRequest;

// Of the first three, a later one means that the request came nearer to being allowed.
typedef enum {
    DENIED_COMMAND,
    DENIED_KEY,
    DENIED_CHANNEL,
    DENIED_AUTH,
    DENIED_TLS_CERT,
    DENIAL_KINDS,
} DenialKind;

typedef struct Denial {
    DenialKind kind;
    size_t index; // Of the key or channel, among the arguments.
} Denial;

bool selector_allows(const Selector *selector, const AclRequest *request, Denial *denial);
bool selector_allows_channel(const Selector *selector, Slice name, bool is_pattern);
bool selector_reads_key(const Selector *selector, Slice name);
bool selector_reads_any_key(const Selector *selector);
bool selector_allows_everything(const Selector *selector);

uint32_t acl_category_named(Slice name); // 0 if there is none such.

// Whether rules can hold it and still be written on a line, with spaces between them.
bool acl_word_is_valid(Slice word);
