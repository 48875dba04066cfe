// Handing entries to one consumer, as XREADGROUP, XCLAIM and XAUTOCLAIM do.
//
// Those commands depend on the clock, so the journal gets their effects instead: XCLAIM with the
// exact time and count, one for all neighbours that share them; XACK for what left the pending
// list; XGROUP for a new consumer and for the group's position.
#pragma once
#include "commands/stream.h"

constexpr int HANDOUT_BATCH_MAX = 128;

typedef struct Handout {
    Call *call;
    OpenGroup from;
    StreamConsumer *consumer;
    StreamId first_position; // The group's, at the start.

    // Handed out, and not yet journalled.
    StreamDelivery batch_delivery;
    size_t batch_count;
    StreamId batch[HANDOUT_BATCH_MAX];
} Handout;

// Makes the consumer if it is new, and notes that it was seen.
void handout_begin(Handout *handout, Call *call, OpenGroup from, Slice consumer_name);
void handout_end(Handout *handout);

// Makes an entry of the stream pending for the consumer.
void handout_give(Handout *handout, StreamId id, StreamDelivery delivery);

// Removes a pending entry that the stream no longer has.
void handout_drop(Handout *handout, StreamPending *pending);

// The delivery after `pending`'s last. The count stops at its maximum, which XNACK FATAL sets.
static inline StreamDelivery handout_redelivery(const Handout *handout,
                                                const StreamPending *pending) {
    int64_t count = pending->delivery.count;
    return (StreamDelivery){handout->call->now_ms, count + (count < INT64_MAX)};
}
