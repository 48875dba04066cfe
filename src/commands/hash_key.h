// How the hash commands open their key, and how fields expire.
//
// Expired fields are removed a batch at a time, in the background and when their hash is opened.
// When very many expire together some remain for a moment, so a read passes over them, and a write
// first removes those that it names: its effect must not depend on the time when it is replayed.
#pragma once
#include "commands/key.h"
#include "types/hash.h"

// The arguments that name fields.
typedef struct Fields {
    size_t first, count, step;
} Fields;

static inline size_t field_index(Fields fields, size_t i) { return fields.first + i * fields.step; }

// The time to judge fields by. Nothing expires while a log is replayed.
static inline int64_t hash_now_ms(const Call *call) {
    return call->session->flags & SESSION_REPLAY ? INT64_MIN : call->now_ms;
}

// Opens the first argument, which must name a hash or nothing.
[[nodiscard]] bool arg_hash_key(Call *call, Key **key);

// For reading: the same, giving the hash, which is empty if the key is missing.
[[nodiscard]] bool arg_hash(Call *call, Hash *hash);

// However many fields have to go first. Where none may, it fills `copy`, which the caller frees.
[[nodiscard]] bool arg_unexpired_hash(Call *call, Hash *hash, Hash *copy);

// For writing: the hash of a key from arg_hash_key, in which none of `fields` is expired.
Hash *hash_for_writing(Call *call, Key *key, Fields fields);

// Removes a batch of expired fields, if the key holds a hash that has any. False if they have to
// stay for now, as they do while the hash is pinned.
bool hash_expire_batch(Call *call, Key *key);

// Names a field in the subkey notification of the next event.
static inline void hash_note_field(Call *call, Slice name) {
    notify_note_subkey(call->executor, name);
}
