// How the set commands open their keys and reply a whole set.
#pragma once
#include "commands/key.h"
#include "commands/reply.h"
#include "types/set.h"

// For reading. A missing key is an empty set.
[[nodiscard]] static inline bool arg_set(Call *call, size_t index, Set *set) {
    Key *key = arg_key_to_read(call, index);
    *set = set_of(key->value);
    return key_allows(call, key, TYPE_SET);
}

// For writing; see key_object and key_object_or_create.
[[nodiscard]] static inline bool key_set(Call *call, Key *key, Set **set) {
    return key_object(call, key, TYPE_SET, (void **)set);
}

[[nodiscard]] static inline bool key_set_or_create(Call *call, Key *key, Set **set) {
    return key_object_or_create(call, key, TYPE_SET, (void **)set);
}

static inline Replied reply_members(Call *call, const Set *set) {
    reply_set(call, set_count(set));
    SetWalk walk;
    Slice member;
    for (set_walk(&walk, set); set_next(&walk, &member);) reply_bulk(call, member);
    return REPLIED;
}
