#include "types/stream_group.h"

#include <stdlib.h>

#include "base/check.h"
#include "containers/name_map.h"
#include "types/undo.h"

// Groups and consumers both start with their name, whose bytes follow the struct.

static void *named_add(Table *map, Slice name, size_t struct_size) {
    if (name_map_get(map, name)) return nullptr;
    char *named = mem_zalloc(struct_size + name.size);
    bytes_copy(named + struct_size, name.data, name.size);
    *(Slice *)named = (Slice){named + struct_size, name.size};
    name_map_put(map, name, named);
    return named;
}

static void *named_next(TableWalk *walk) {
    Entry entry;
    return table_next(walk, &entry) ? entry.value.root : nullptr;
}

static int compare_names(const void *left, const void *right) {
    return slice_compare(**(const Slice *const *)left, **(const Slice *const *)right);
}

// Returns a new array of all `count` in the map.
static void *named_sort(const Table *map, size_t count) {
    if (!count) return nullptr;
    void **sorted = mem_alloc(count * sizeof *sorted);
    TableWalk walk = table_walk(map);
    for (size_t i = 0; i < count; i++) sorted[i] = named_next(&walk);
    qsort(sorted, count, sizeof *sorted, compare_names);
    return sorted;
}

// ---- Pending entries

static Wide queue_key(const StreamPending *pending) {
    if (pending->is_parked) return wide_of(UINT64_MAX, pending->turn);
    return wide_of(pending->owner ? (uint64_t)pending->delivery.time_ms + 1 : 0, pending->turn);
}

static void join_owner(StreamGroup *group, StreamPending *pending) {
    if (pending->owner) wide_tree_put(&pending->owner->pending, pending->id, pending);
    else group->released_count++;
}

static void leave_owner(StreamGroup *group, const StreamPending *pending) {
    if (pending->owner) wide_tree_remove(&pending->owner->pending, pending->id);
    else group->released_count--;
}

void stream_pending_set(StreamGroup *group, StreamId id, StreamConsumer *owner,
                        StreamDelivery delivery) {
    StreamPending *pending = stream_pending_find(group, id);
    bool changes_owner = !pending || pending->owner != owner;
    if (pending) {
        wide_tree_remove(&group->queue, queue_key(pending));
        if (changes_owner) leave_owner(group, pending);
    } else {
        pending = mem_alloc(sizeof *pending);
        wide_tree_put(&group->pending, id, pending);
        group->stream->pending_count++;
    }
    *pending =
        (StreamPending){.id = id, .delivery = delivery, .owner = owner, .turn = group->next_turn++};
    if (changes_owner) join_owner(group, pending);
    wide_tree_put(&group->queue, queue_key(pending), pending);
}

// Cuts the range at `id` and keeps the wider side.
static void exclude(StreamRange *range, StreamId id) {
    if (id < range->first || id > range->last) return;
    if (range->first == range->last) *range = (StreamRange){};
    else if (id - range->first > range->last - id) range->last = id - 1;
    else range->first = id + 1;
}

// As stream_pending_set, but the entry gets the place in the queue that `model` has.
static void reinstate(StreamGroup *group, const StreamPending *model, StreamConsumer *owner) {
    uint64_t next_turn = group->next_turn;
    group->next_turn = model->turn;
    stream_pending_set(group, model->id, owner, model->delivery);
    group->next_turn = next_turn;
}

// The texts are the group's name, and the entry with its owner's name after it.
static void undo_removal(Value *value, const UndoStep *step) {
    StreamGroup *group = stream_group_find(value->root, step->texts[0]);
    StreamPending model;
    memcpy(&model, step->texts[1].data, sizeof model);
    Slice owner_name = slice_from(step->texts[1], sizeof model);
    reinstate(group, &model, model.owner ? stream_consumer_find(group, owner_name) : nullptr);
}

static NOINLINE void record_removal(const StreamGroup *group, const StreamPending *pending) {
    Buffer entry = {};
    buffer_append(&entry, (Slice){(const char *)pending, sizeof *pending});
    buffer_append(&entry, stream_pending_owner_name(pending));
    undo_record(undo_of(group->stream),
                (UndoStep){.apply = undo_removal, .texts = {group->name, buffer_slice(&entry)}});
    buffer_free(&entry);
}

void stream_pending_remove(StreamGroup *group, StreamPending *pending) {
    if (undo_is_on()) record_removal(group, pending);
    exclude(&group->stream->all_pending, pending->id);
    group->stream->pending_count--;
    leave_owner(group, pending);
    wide_tree_remove(&group->queue, queue_key(pending));
    wide_tree_remove(&group->pending, pending->id);
    mem_free(pending);
}

StreamPending *stream_queue_next(const StreamGroup *group, const StreamPending *previous) {
    return previous ? wide_tree_after(&group->queue, queue_key(previous))
                    : wide_tree_first(&group->queue);
}

StreamPending *stream_queue_claimable(StreamGroup *group) {
    StreamPending *pending;
    while ((pending = wide_tree_first(&group->queue)) && !pending->is_parked) {
        if (stream_has(group->stream, pending->id)) return pending;
        wide_tree_remove(&group->queue, queue_key(pending));
        pending->is_parked = true;
        wide_tree_put(&group->queue, queue_key(pending), pending);
    }
    return nullptr;
}

// ---- Consumers

StreamConsumer *stream_consumer_add(StreamGroup *group, Slice name, int64_t now_ms) {
    StreamConsumer *consumer = named_add(&group->consumers, name, sizeof *consumer);
    if (!consumer) return nullptr;
    consumer->seen_ms = now_ms;
    consumer->active_ms = STREAM_UNKNOWN;
    return consumer;
}

StreamConsumer *stream_consumer_find(const StreamGroup *group, Slice name) {
    return name_map_get(&group->consumers, name);
}

StreamConsumers stream_consumers_by_name(const StreamGroup *group) {
    size_t count = table_count(&group->consumers);
    return (StreamConsumers){named_sort(&group->consumers, count), count, count};
}

static void consumer_free(Value value) {
    StreamConsumer *consumer = value.root;
    wide_tree_free(&consumer->pending, nullptr);
    mem_free(consumer);
}

void stream_consumer_remove(StreamGroup *group, StreamConsumer *consumer) {
    while (consumer->pending.count)
        stream_pending_remove(group, wide_tree_first(&consumer->pending));
    mem_free(name_map_remove(&group->consumers, consumer->name));
}

// ---- Groups

StreamGroup *stream_group_add(Stream *stream, Slice name, StreamId last_id, int64_t read_count) {
    StreamGroup *group = named_add(&stream->groups, name, sizeof *group);
    if (!group) return nullptr;
    group->stream = stream;
    group->last_id = last_id;
    group->read_count = read_count;
    return group;
}

StreamGroup *stream_group_find(const Stream *stream, Slice name) {
    return name_map_get(&stream->groups, name);
}

void stream_group_detach(StreamGroup *group) {
    Stream *stream = group->stream;
    stream->all_pending = (StreamRange){};
    stream->pending_count -= group->pending.count;
    name_map_remove(&stream->groups, group->name);
}

void stream_group_free(void *detached) {
    StreamGroup *group = detached;
    table_free(&group->consumers, consumer_free);
    wide_tree_free(&group->queue, nullptr);
    wide_tree_free(&group->pending, mem_free);
    mem_free(group);
}

static void group_free(Value value) { stream_group_free(value.root); }

static void group_copy(Stream *to, const StreamGroup *group) {
    StreamGroup *copy = stream_group_add(to, group->name, group->last_id, group->read_count);
    TableWalk walk = table_walk(&group->consumers);
    for (const StreamConsumer *consumer; (consumer = named_next(&walk));)
        stream_consumer_add(copy, consumer->name, consumer->seen_ms)->active_ms =
            consumer->active_ms;
    for (const StreamPending *pending = nullptr; (pending = stream_queue_next(group, pending));) {
        const StreamConsumer *owner = pending->owner;
        reinstate(copy, pending, owner ? stream_consumer_find(copy, owner->name) : nullptr);
    }
    copy->next_turn = group->next_turn;
}

static size_t group_memory(Value value) {
    const StreamGroup *group = value.root;
    constexpr int TREES_PER_PENDING = 3;
    constexpr size_t TYPICAL_NAME_SIZE = 16;
    return mem_size(group) + table_memory(&group->consumers, SAMPLES_MANY, value_string_memory) +
           table_count(&group->consumers) * (sizeof(StreamConsumer) + TYPICAL_NAME_SIZE) +
           group->pending.count * sizeof(StreamPending) +
           TREES_PER_PENDING * wide_tree_memory(&group->pending);
}

static void group_check(const StreamGroup *group) {
    size_t owned_count = 0, released_count = 0;
    wide_tree_check(&group->pending);
    wide_tree_check(&group->queue);
    TableWalk walk = table_walk(&group->consumers);
    for (const StreamConsumer *consumer; (consumer = named_next(&walk));) {
        wide_tree_check(&consumer->pending);
        owned_count += consumer->pending.count;
    }
    for (const StreamPending *pending = nullptr; (pending = stream_queue_next(group, pending));) {
        ASSERT(stream_pending_find(group, pending->id) == pending);
        ASSERT(pending->delivery.time_ms >= 0 && pending->delivery.count >= 0);
        if (pending->owner) ASSERT(wide_tree_get(&pending->owner->pending, pending->id) == pending);
        else released_count++;
    }
    ASSERT(group->queue.count == group->pending.count && released_count == group->released_count);
    ASSERT(owned_count + released_count == group->pending.count);
}

// ---- All of a stream's groups

void stream_groups_free(Stream *stream) { table_free(&stream->groups, group_free); }

void stream_groups_copy(Stream *to, const Stream *from) {
    TableWalk walk = table_walk(&from->groups);
    for (const StreamGroup *group; (group = named_next(&walk));) group_copy(to, group);
}

size_t stream_groups_memory(const Stream *stream) {
    return table_memory(&stream->groups, SAMPLES_MANY, group_memory);
}

void stream_groups_check(const Stream *stream) {
    TableWalk walk = table_walk(&stream->groups);
    size_t pending_count = 0;
    for (const StreamGroup *group; (group = named_next(&walk));) {
        ASSERT(group->stream == stream);
        group_check(group);
        pending_count += group->pending.count;
    }
    ASSERT(pending_count == stream->pending_count);
    StreamWalk entries = stream_walk(stream, stream->all_pending, STREAM_FORWARD);
    for (StreamEntry entry; stream_next(&entries, &entry);)
        ASSERT(stream_groups_await(stream, entry.id));
}

StreamGroups stream_groups_by_name(const Stream *stream) {
    size_t count = table_count(&stream->groups);
    return (StreamGroups){named_sort(&stream->groups, count), count, count};
}

StreamId stream_groups_least_read(const Stream *stream) {
    StreamId least = STREAM_ID_MAX;
    TableWalk walk = table_walk(&stream->groups);
    for (const StreamGroup *group; (group = named_next(&walk));) least = MIN(least, group->last_id);
    return least;
}

bool stream_groups_await(const Stream *stream, StreamId id) {
    TableWalk walk = table_walk(&stream->groups);
    for (const StreamGroup *group; (group = named_next(&walk));)
        if (stream_pending_find(group, id)) return true;
    return false;
}

bool stream_groups_forget(Stream *stream, StreamId id, StreamWitness witness) {
    bool was_pending = false;
    TableWalk walk = table_walk(&stream->groups);
    for (StreamGroup *group; (group = named_next(&walk));) {
        StreamPending *pending = stream_pending_find(group, id);
        if (!pending) continue;
        stream_pending_remove(group, pending);
        if (witness.on_forget) witness.on_forget(witness.context, group, id);
        was_pending = true;
    }
    return was_pending;
}
