// Deadlines, as commands give them and as they are put on keys.
#pragma once
#include "commands/key.h"

// Named after the options of SET and GETEX. The first four are followed by a time.
typedef enum {
    DEADLINE_NONE,
    DEADLINE_EX,
    DEADLINE_PX,
    DEADLINE_EXAT,
    DEADLINE_PXAT,
    DEADLINE_KEEPTTL,
    DEADLINE_PERSIST,
} DeadlineKind;

#define DEADLINE_SYNTAX \
    "EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds"

typedef struct DeadlineOption {
    DeadlineKind kind;
    size_t time_index; // The argument with the time, or 0.
} DeadlineOption;

DeadlineKind deadline_kind_named(Slice word); // DEADLINE_NONE for any other word.

static inline bool deadline_has_time(DeadlineKind kind) {
    return kind >= DEADLINE_EX && kind <= DEADLINE_PXAT;
}

static inline bool deadline_is_relative(DeadlineKind kind) {
    return kind == DEADLINE_EX || kind == DEADLINE_PX;
}

static inline bool deadline_is_in_seconds(DeadlineKind kind) {
    return kind == DEADLINE_EX || kind == DEADLINE_EXAT;
}

static inline int64_t deadline_unit_ms(DeadlineKind kind) {
    return deadline_is_in_seconds(kind) ? 1000 : 1;
}

// Takes the option at `*index`, if it is one with a time or is `timeless` (KEEPTTL or PERSIST), and
// moves `*index` to its last argument. An option may be repeated, but not joined by another.
bool deadline_take_option(const Call *call, size_t *index, DeadlineKind timeless,
                          DeadlineOption *option);

// These give Unix milliseconds, or NEVER for an option without a time.
// The first takes only a positive time; the second any, as EXPIRE does.
[[nodiscard]] bool arg_deadline(Call *call, DeadlineOption option, int64_t *deadline_ms);
[[nodiscard]] bool arg_any_deadline(Call *call, DeadlineOption option, int64_t *deadline_ms);

// Each of these changes a key that exists, and notifies and journals that.
// A deadline that is past deletes the key.
void key_expire_at(Call *call, Key *key, int64_t deadline_ms, DeadlineKind kind);
bool key_persist(Call *call, Key *key); // False if it had no deadline.
void key_delete_as_del(Call *call, Key *key);
