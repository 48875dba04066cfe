#include "commands/stream_handout.h"

void handout_begin(Handout *handout, Call *call, OpenGroup from, Slice consumer_name) {
    handout->call = call;
    handout->from = from;
    handout->first_position = from.group->last_id;
    handout->batch_count = 0;
    handout->consumer = stream_consumer_find(from.group, consumer_name);
    if (handout->consumer) {
        handout->consumer->seen_ms = call->now_ms;
        return;
    }
    handout->consumer = stream_consumer_add(from.group, consumer_name, call->now_ms);
    JOURNAL(call, SLICE("XGROUP"), SLICE("CREATECONSUMER"), from.key->name, from.group->name,
            consumer_name);
    stream_state_changed(call, from.key, "xgroup-createconsumer");
}

static void journal_batch(Handout *handout) {
    if (!handout->batch_count) return;
    Call *call = handout->call;
    StreamIdText id_text;
    Slice head[] = {SLICE("XCLAIM"), handout->from.key->name, handout->from.group->name,
                    handout->consumer->name, SLICE("0")};
    Slice tail[] = {
        SLICE("TIME"),       slice_from_int64(&(Digits){}, handout->batch_delivery.time_ms),
        SLICE("RETRYCOUNT"), slice_from_int64(&(Digits){}, handout->batch_delivery.count),
        SLICE("FORCE"),      SLICE("JUSTID")};
    call_journal_begin(call, COUNT_OF(head) + handout->batch_count + COUNT_OF(tail));
    for (size_t i = 0; i < COUNT_OF(head); i++) call_journal_arg(call, head[i]);
    for (size_t i = 0; i < handout->batch_count; i++)
        call_journal_arg(call, slice_from_stream_id(&id_text, handout->batch[i]));
    for (size_t i = 0; i < COUNT_OF(tail); i++) call_journal_arg(call, tail[i]);
    handout->batch_count = 0;
}

void handout_give(Handout *handout, StreamId id, StreamDelivery delivery) {
    stream_pending_set(handout->from.group, id, handout->consumer, delivery);
    stream_state_changed(handout->call, handout->from.key, nullptr);
    if (!call_is_journalled(handout->call)) return;
    bool fits = handout->batch_count && handout->batch_count < HANDOUT_BATCH_MAX &&
                delivery.time_ms == handout->batch_delivery.time_ms &&
                delivery.count == handout->batch_delivery.count;
    if (!fits) journal_batch(handout);
    handout->batch_delivery = delivery;
    handout->batch[handout->batch_count++] = id;
}

void handout_drop(Handout *handout, StreamPending *pending) {
    OpenGroup from = handout->from;
    StreamIdText id_text;
    JOURNAL(handout->call, SLICE("XACK"), from.key->name, from.group->name,
            slice_from_stream_id(&id_text, pending->id));
    stream_pending_remove(from.group, pending);
    stream_state_changed(handout->call, from.key, nullptr);
}

void handout_end(Handout *handout) {
    const StreamGroup *group = handout->from.group;
    StreamIdText id_text;
    Digits digits;
    journal_batch(handout);
    if (group->last_id == handout->first_position) return;
    JOURNAL(handout->call, SLICE("XGROUP"), SLICE("SETID"), handout->from.key->name, group->name,
            slice_from_stream_id(&id_text, group->last_id), SLICE("ENTRIESREAD"),
            slice_from_int64(&digits, group->read_count));
    stream_state_changed(handout->call, handout->from.key, nullptr);
}
