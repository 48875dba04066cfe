#include "commands/members.h"

void members_prefetch(const Call *call, Value collection, size_t index, size_t step) {
    constexpr int CACHED_COUNT_MAX = 1024; // A collection this small has few misses to overlap.
    const ValueType *type = value_type(collection);
    if (type->count(collection) <= CACHED_COUNT_MAX) return;
    uint64_t hashes[MEMBERS_FETCHED_AT_ONCE];
    size_t count = 0;
    for (; count < COUNT_OF(hashes) && index < call->arg_count; index += step)
        hashes[count++] = keyhash(call->args[index]);
    for (PrefetchStage stage = PREFETCH_BUCKET; stage <= PREFETCH_ENTRY; stage++)
        for (size_t i = 0; i < count; i++) type->prefetch(collection, hashes[i], stage);
}
