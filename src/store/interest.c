#include "store/interest.h"

#include "base/check.h"
#include "containers/name_map.h"

Partition *interests_partition(const Access *access, uint64_t hash) {
    uint32_t index = store_partition_of(access->store, hash);
    ASSERT(access_holds(access, index));
    return &access->store->partitions[index];
}

Interests *interests_make(Partition *partition) {
    if (!partition->interests) partition->interests = mem_zalloc(sizeof(Interests));
    return partition->interests;
}

void interests_tidy(Partition *partition) {
    Interests *interests = partition->interests;
    if (interests->is_in_all || !table_is_empty(&interests->readers)) return;
    for (size_t kind = 0; kind < INTEREST_KINDS; kind++)
        if (!table_is_empty(&interests->queues[kind])) return;
    mem_free(interests);
    partition->interests = nullptr;
}

void interests_set_in_all(Store *store, bool is_in_all) {
    for (uint32_t i = 0; i < store->partition_count; i++) {
        interests_make(&store->partitions[i])->is_in_all = is_in_all;
        interests_tidy(&store->partitions[i]);
    }
}

InterestQueue *interest_queue(const Access *access, InterestKind kind, Slice name, uint64_t hash) {
    const Interests *interests = interests_partition(access, hash)->interests;
    return interests ? name_map_get(&interests->queues[kind], name) : nullptr;
}

void interest_add(Access *access, Interest *interest, InterestKind kind, uint32_t db, Slice name) {
    uint64_t hash = keyhash(name);
    InterestQueue *queue = interest_queue(access, kind, name, hash);
    if (!queue) {
        queue = mem_alloc(sizeof *queue + name.size);
        *queue =
            (InterestQueue){.kind = kind, .hash = hash, .name = {(char *)(queue + 1), name.size}};
        link_init(&queue->members);
        bytes_copy(queue + 1, name.data, name.size);

        name_map_put(&interests_make(interests_partition(access, hash))->queues[kind], name, queue);
    }
    *interest = (Interest){.queue = queue, .db = db};
    link_append(&queue->members, &interest->link);
}

void interest_remove(Access *access, Interest *interest) {
    InterestQueue *queue = interest->queue;
    Partition *partition = interests_partition(access, queue->hash);
    link_remove(&interest->link);
    if (!link_is_alone(&queue->members)) return;
    name_map_remove(&partition->interests->queues[queue->kind], queue->name);
    mem_free(queue);
    interests_tidy(partition);
}

void interest_each_queue(const Access *access, InterestKind kind,
                         void (*visit)(InterestQueue *queue, void *context), void *context) {
    ASSERT(access_is_exclusive(access));
    for (uint32_t i = 0; i < access->store->partition_count; i++) {
        const Interests *interests = access->store->partitions[i].interests;
        if (!interests) continue;
        Entry entry;
        for (TableWalk walk = table_walk(&interests->queues[kind]); table_next(&walk, &entry);)
            visit(entry.value.root, context);
    }
}
