// For commands that name many members of one collection, as HMGET and SADD do.
#pragma once
#include "commands/call.h"
#include "types/type.h"

constexpr int MEMBERS_FETCHED_AT_ONCE = 16;

void members_prefetch(const Call *call, Value collection, size_t index, size_t step);

// Called before each member's lookup, by a loop over every `step`th argument from the third to the
// last. Now and then it fetches the next members together, so that their cache misses overlap.
static inline void members_look_ahead(const Call *call, Value collection, size_t index,
                                      size_t step) {
    if (index + step < call->arg_count && (index - 2) % (MEMBERS_FETCHED_AT_ONCE * step) == 0)
        members_prefetch(call, collection, index, step);
}
