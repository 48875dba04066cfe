#include "commands/pubsub.h"

#include "base/glob.h"
#include "commands/rollback.h"
#include "containers/name_map.h"

struct Pubsub {
    Table topics[TOPIC_KINDS]; // From name to Topic.
};

typedef struct Topic {
    Link subscriptions;
    size_t count;
} Topic;

typedef struct Subscription {
    Link link;
    Session *session;
} Subscription;

typedef struct Subscriptions {
    Table topics[TOPIC_KINDS]; // From name to Subscription.
} Subscriptions;

Pubsub *pubsub_new() { return mem_zalloc(sizeof(Pubsub)); }

void pubsub_free(Pubsub *pubsub) { mem_free(pubsub); }

const Table *pubsub_topics(const Pubsub *pubsub, TopicKind kind) { return &pubsub->topics[kind]; }

const Table *pubsub_session_topics(const Session *session, TopicKind kind) {
    static const Table none;
    return session->subscriptions ? &session->subscriptions->topics[kind] : &none;
}

size_t pubsub_subscriber_count(const Pubsub *pubsub, TopicKind kind, Slice name) {
    const Topic *topic = name_map_get(&pubsub->topics[kind], name);
    return topic ? topic->count : 0;
}

bool pubsub_has_listeners(const Pubsub *pubsub) {
    return !table_is_empty(&pubsub->topics[TOPIC_CHANNEL]) ||
           !table_is_empty(&pubsub->topics[TOPIC_PATTERN]);
}

void pubsub_subscribe(Pubsub *pubsub, Session *session, TopicKind kind, Slice name) {
    if (name_map_get(pubsub_session_topics(session, kind), name)) return;
    if (!session->subscriptions) session->subscriptions = mem_zalloc(sizeof(Subscriptions));
    session->flags |= SESSION_SUBSCRIBED;

    Topic *topic = name_map_get(&pubsub->topics[kind], name);
    if (!topic) {
        topic = mem_zalloc(sizeof *topic);
        link_init(&topic->subscriptions);
        name_map_put(&pubsub->topics[kind], name, topic);
    }
    Subscription *subscription = mem_alloc(sizeof *subscription);
    subscription->session = session;
    link_append(&topic->subscriptions, &subscription->link);
    topic->count++;
    name_map_put(&session->subscriptions->topics[kind], name, subscription);
}

static void leave_topic(Pubsub *pubsub, TopicKind kind, Slice name, Subscription *subscription) {
    link_remove(&subscription->link);
    mem_free(subscription);
    Topic *topic = name_map_get(&pubsub->topics[kind], name);
    if (--topic->count == 0) mem_free(name_map_remove(&pubsub->topics[kind], name));
}

void pubsub_unsubscribe(Pubsub *pubsub, Session *session, TopicKind kind, Slice name) {
    if (!session->subscriptions) return;
    Table *topics = session->subscriptions->topics;
    Subscription *subscription = name_map_remove(&topics[kind], name);
    if (!subscription) return;
    leave_topic(pubsub, kind, name, subscription);
    for (TopicKind other = 0; other < TOPIC_KINDS; other++)
        if (!table_is_empty(&topics[other])) return;
    pubsub_withdraw(pubsub, session);
}

void pubsub_withdraw(Pubsub *pubsub, Session *session) {
    if (!session->subscriptions) return;
    for (TopicKind kind = 0; kind < TOPIC_KINDS; kind++) {
        Table *topics = &session->subscriptions->topics[kind];
        Entry entry;
        for (TableWalk walk = table_walk(topics); table_next(&walk, &entry);)
            leave_topic(pubsub, kind, entry.key, entry.value.root);
        table_free(topics, nullptr);
    }
    mem_free(session->subscriptions);
    session->subscriptions = nullptr;
    session->flags &= ~SESSION_SUBSCRIBED;
}

// A message is encoded once: the two protocols differ only in its first byte.
void pubsub_send(Outbox *outbox) {
    const Link *head = &outbox->topic->subscriptions;
    for (Link *link = head->next; link != head; link = link->next) {
        Session *session = CONTAINER_OF(link, Subscription, link)->session;
        char type = session->resp3 ? '>' : '*';
        if (outbox->bytes.data[0] != type)
            VECTOR_EACH (&outbox->starts, start) outbox->bytes.data[*start] = type;
        inbox_post(&session->inbox, buffer_slice(&outbox->bytes), false);
    }
    outbox->topic = nullptr;
    buffer_clear(&outbox->bytes);
    outbox->starts.count = 0;
}

static size_t deliver(Executor *executor, const Topic *topic, const Slice *parts, size_t count) {
    if (UNLIKELY(executor->rollback)) return topic->count;
    Outbox *outbox = &executor->outbox;
    if (outbox->topic && outbox->topic != topic) pubsub_send(outbox);
    outbox->topic = topic;
    vector_push(&outbox->starts, outbox->bytes.size);
    resp_request(&outbox->bytes, parts, count);
    // Under the exclusive gate, the next command may change who subscribes.
    if (access_is_exclusive(executor->access)) pubsub_send(outbox);
    return topic->count;
}

static void publish_deferred(Executor *executor, const Deferred *deferred) {
    pubsub_publish(executor, (TopicKind)deferred->number, deferred->texts[0], deferred->texts[1]);
}

size_t pubsub_publish(Executor *executor, TopicKind kind, Slice channel, Slice message) {
    if (UNLIKELY(executor->rollback))
        rollback_defer(executor->rollback,
                       (Deferred){publish_deferred, .number = kind, .texts = {channel, message}});
    const Pubsub *pubsub = executor->engine->pubsub;
    size_t deliveries = 0;
    const Topic *topic = name_map_get(&pubsub->topics[kind], channel);
    if (topic) {
        Slice parts[] = {kind == TOPIC_SHARD ? SLICE("smessage") : SLICE("message"), channel,
                         message};
        deliveries += deliver(executor, topic, parts, COUNT_OF(parts));
    }
    if (kind == TOPIC_SHARD) return deliveries;

    Entry entry;
    for (TableWalk walk = table_walk(&pubsub->topics[TOPIC_PATTERN]); table_next(&walk, &entry);) {
        if (!glob_match(entry.key, channel)) continue;
        Slice parts[] = {SLICE("pmessage"), entry.key, channel, message};
        deliveries += deliver(executor, entry.value.root, parts, COUNT_OF(parts));
    }
    return deliveries;
}
