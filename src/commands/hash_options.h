// The arguments of the hash commands that have a FIELDS clause. Each helper that returns false has
// already sent the error, in the words that Redis has for that command.
#pragma once
#include "commands/deadline.h"
#include "commands/hash_key.h"

typedef enum { IF_ANYTHING, IF_NO_DEADLINE, IF_DEADLINE, IF_LATER, IF_EARLIER } DeadlineCondition;
typedef enum { ANY_FIELDS, ONLY_NEW_FIELDS, ONLY_OLD_FIELDS } FieldCondition;

// The keyword of each DeadlineCondition; null for IF_ANYTHING.
extern const char *const deadline_condition_words[];

typedef struct FieldOptions {
    Fields fields;
    DeadlineKind kind;
    int64_t deadline_ms; // NEVER unless one is given.
    DeadlineCondition deadline_condition;
    bool conditions_clash; // An error, but one that any other comes before.
    FieldCondition field_condition;
    bool always_deletes; // For HGETDEL.
} FieldOptions;

[[nodiscard]] bool args_only_fields(Call *call, Fields *fields); // "key FIELDS numfields field ..."
[[nodiscard]] bool args_of_hexpire(Call *call, DeadlineKind kind, FieldOptions *options);
[[nodiscard]] bool args_of_hgetex(Call *call, FieldOptions *options);
[[nodiscard]] bool args_of_hsetex(Call *call, FieldOptions *options);
