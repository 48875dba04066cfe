// What lets a run of commands be taken back as a whole: the keys as they were, and what others
// would have heard, held back until it is known to have happened.
//
// No command knows of it. A key is noted when it is opened for writing or first changed. A value
// that is replaced or deleted is kept instead of freed. One that is changed in place is lent (see
// types/undo.h) if its type records its changes, and otherwise copied first.
//
// It serves MULTI ATOMIC and parallel scripts (script/parallel.h), and never nests.
//
// Ownership:  The executor has one from rollback_begin to rollback_commit or rollback_undo, and
//             holds the locks of all its keys throughout.
// Invariants: 1. A noted key's first value is either in the Undo or lent to exactly one key, which
//                after RENAME or MOVE is another.
//             2. Nothing reaches the journal, another client or a blocked command meanwhile.
#pragma once
#include "commands/call.h"

typedef struct Rollback Rollback;

// At the start of a unit of effects. No key is open at any of these three.
void rollback_begin(Executor *executor);
void rollback_commit(Executor *executor);
void rollback_undo(Executor *executor);

// Sets the executor's Rollback aside for other clients' commands, or brings it back.
void rollback_exchange(Executor *executor, Rollback **other);

// Whether the thread has allocated a megabyte since the beginning, or since this was last true.
bool rollback_has_grown(Rollback *rollback);

size_t rollback_copied_bytes(const Rollback *rollback); // Of the values that were copied whole.

// Something that happens at the commit, in its turn, or not at all.
typedef struct Deferred {
    void (*run)(Executor *executor, const struct Deferred *deferred);
    const void *pointer;
    int64_t number;
    Slice texts[2]; // Copied.
} Deferred;

void rollback_defer(Rollback *rollback, Deferred deferred);

// For key.c. Each comes before the change that it names.
void rollback_note_write(const Call *call, Key *key);
void rollback_note_take(Rollback *rollback, Key *key);

// `value` may be VALUE_NONE. Returns true if it keeps the old value, which is else the caller's.
bool rollback_note_update(Rollback *rollback, Key *key, Value value);
