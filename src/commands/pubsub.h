// Who subscribes to what, and delivery to them.
//
// Threads: Subscriptions change under the exclusive gate. Publishing only reads them, so it needs
//          no more than to be inside the gate.
#pragma once
#include "commands/executor.h"
#include "commands/session.h"

typedef enum { TOPIC_CHANNEL, TOPIC_PATTERN, TOPIC_SHARD, TOPIC_KINDS } TopicKind;

typedef struct Pubsub Pubsub;

Pubsub *pubsub_new();
void pubsub_free(Pubsub *pubsub);

// Neither minds a repeat. The name must not be borrowed from one of the tables below.
void pubsub_subscribe(Pubsub *pubsub, Session *session, TopicKind kind, Slice name);
void pubsub_unsubscribe(Pubsub *pubsub, Session *session, TopicKind kind, Slice name);
void pubsub_withdraw(Pubsub *pubsub, Session *session); // From everything.

// Tables whose keys are the names that anyone, or one session, subscribes to.
const Table *pubsub_topics(const Pubsub *pubsub, TopicKind kind);
const Table *pubsub_session_topics(const Session *session, TopicKind kind);

size_t pubsub_subscriber_count(const Pubsub *pubsub, TopicKind kind, Slice name);
bool pubsub_has_listeners(const Pubsub *pubsub); // To any channel or pattern.

// To a channel, and the patterns that match it, or to a shard channel. Returns the deliveries.
// While the executor has a Rollback it only counts them, and publishes at the commit.
size_t pubsub_publish(Executor *executor, TopicKind kind, Slice channel, Slice message);

// Posts what publishing has collected. It comes before the publisher's locks are released.
void pubsub_send(Outbox *outbox);
