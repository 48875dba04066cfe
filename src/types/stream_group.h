// Consumer groups. A group remembers how far it has read, and which of the entries that it handed
// out are pending, that is, not yet acknowledged. A pending entry belongs to one consumer, or to
// none after it was released (XNACK). It can outlive the stream's entry.
//
// Each pending entry is in up to three trees, so that every operation on it is O(log n).
//
// Ownership:  The stream owns its groups, and a group its consumers and pending entries. None of
//             them ever moves.
// Invariants: 1. `pending` and `queue` of a group hold the same entries.
//             2. A consumer's `pending` holds exactly those that name it as their owner.
#pragma once
#include "base/vector.h"
#include "types/stream.h"

constexpr int STREAM_UNKNOWN = -1; // For a count or a time.

typedef struct StreamConsumer {
    Slice name;
    int64_t seen_ms;   // When it last asked for entries.
    int64_t active_ms; // When it last got some, or STREAM_UNKNOWN.
    WideTree pending;  // By ID.
} StreamConsumer;

// When an entry was last handed out (0 once released), and how often so far. Neither is negative.
typedef struct StreamDelivery {
    int64_t time_ms, count;
} StreamDelivery;

typedef struct StreamPending {
    StreamId id;
    StreamDelivery delivery;
    StreamConsumer *owner;  // Null if released.
    uint64_t turn : 63;     // Orders the entries of one millisecond in the queue.
    uint64_t is_parked : 1; // See stream_queue_claimable.
} StreamPending;

typedef struct StreamGroup {
    Slice name;
    Stream *stream;
    StreamId last_id;   // The last entry that was handed out.
    int64_t read_count; // Its position among all entries ever added, or STREAM_UNKNOWN.
    WideTree pending;   // By ID.
    WideTree queue;     // Released entries in the order of release, then the others by idle time.
    size_t released_count;
    uint64_t next_turn;
    Table consumers; // A name map.
} StreamGroup;

typedef VECTOR(StreamGroup *) StreamGroups;
typedef VECTOR(StreamConsumer *) StreamConsumers;

// All of a stream's groups.
void stream_groups_free(Stream *stream);
void stream_groups_copy(Stream *to, const Stream *from);
size_t stream_groups_memory(const Stream *stream);
void stream_groups_check(const Stream *stream);
StreamGroups stream_groups_by_name(const Stream *stream);    // The caller frees the vector.
StreamId stream_groups_least_read(const Stream *stream);     // STREAM_ID_MAX without groups.
bool stream_groups_await(const Stream *stream, StreamId id); // Whether it is pending in any.

// Hears of each entry that leaves a group's pending list.
typedef struct StreamWitness {
    void (*on_forget)(void *context, const StreamGroup *group, StreamId id); // May be null.
    void *context;
} StreamWitness;

// Takes the entry out of every pending list. True if it was in any.
bool stream_groups_forget(Stream *stream, StreamId id, StreamWitness witness);

// Adding returns null if the name is taken, and finding if it is not.
StreamGroup *stream_group_add(Stream *stream, Slice name, StreamId last_id, int64_t read_count);
StreamGroup *stream_group_find(const Stream *stream, Slice name);

// Takes a group out of its stream. Any thread may then free it.
void stream_group_detach(StreamGroup *group);
void stream_group_free(void *detached);

StreamConsumer *stream_consumer_add(StreamGroup *group, Slice name, int64_t now_ms);
StreamConsumer *stream_consumer_find(const StreamGroup *group, Slice name);
StreamConsumers stream_consumers_by_name(const StreamGroup *group); // The caller frees the vector.

// Its pending entries go with it.
void stream_consumer_remove(StreamGroup *group, StreamConsumer *consumer);

static inline StreamPending *stream_pending_find(const StreamGroup *group, StreamId id) {
    return wide_tree_get(&group->pending, id);
}

static inline Slice stream_pending_owner_name(const StreamPending *pending) {
    return pending->owner ? pending->owner->name : SLICE("");
}

static inline int64_t stream_pending_idle_ms(const StreamPending *pending, int64_t now_ms) {
    return MAX(now_ms - pending->delivery.time_ms, 0);
}

// A released entry is idle enough for anyone.
static inline bool stream_pending_is_idle(const StreamPending *pending, int64_t min_idle_ms,
                                          int64_t now_ms) {
    return !pending->owner || stream_pending_idle_ms(pending, now_ms) >= min_idle_ms;
}

// Loops over the `pending` tree of a group or consumer, from the ID `first` on. The body must not
// remove the entry that it is given.
#define STREAM_PENDING_EACH(tree, first, pending)                          \
    for (StreamPending *pending = wide_tree_ceiling(tree, first); pending; \
         pending = wide_tree_after(tree, pending->id))

// Makes `id` pending for `owner`, whoever had it before. With no owner it is released.
void stream_pending_set(StreamGroup *group, StreamId id, StreamConsumer *owner,
                        StreamDelivery delivery);
void stream_pending_remove(StreamGroup *group, StreamPending *pending);

// The entry after `previous` in the queue, or with null the first. Null at the end.
StreamPending *stream_queue_next(const StreamGroup *group, const StreamPending *previous);

// The first in the queue whose entry the stream still has, or null. Those that it passes over are
// parked at the back, so that a backlog which was trimmed away is looked at only once.
StreamPending *stream_queue_claimable(StreamGroup *group);
