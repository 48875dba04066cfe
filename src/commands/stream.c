#include "commands/stream.h"

#include "commands/blocking.h"

bool key_stream(Call *call, Key *key, Stream **stream) {
    *stream = key_exists(key) ? key->value.root : nullptr;
    return key_allows(call, key, TYPE_STREAM);
}

bool key_existing_stream(Call *call, Key *key, Stream **stream) {
    return key_stream(call, key, stream) && (*stream || refuse(call, ERR_NO_SUCH_KEY));
}

Stream *key_create_stream(Call *call, Key *key) {
    Stream *stream = stream_new();
    key_update(call, key, value_object(TYPE_STREAM, stream));
    return stream;
}

bool arg_group(Call *call, size_t key_index, OpenGroup *open) {
    open->key = arg_key(call, key_index);
    if (!key_stream(call, open->key, &open->stream)) return false;
    open->group =
        open->stream ? stream_group_find(open->stream, arg(call, key_index + 1)) : nullptr;
    return true;
}

bool arg_existing_group(Call *call, size_t key_index, OpenGroup *open) {
    if (!arg_group(call, key_index, open)) return false;
    return open->group ||
           refusef(call, "NOGROUP No such key '%.*s' or consumer group '%.*s'",
                   SLICE_PRINT(arg(call, key_index)), SLICE_PRINT(arg(call, key_index + 1)));
}

Replied reply_no_group(Call *call, size_t key_index) {
    return reply_errorf(call, "NOGROUP No such consumer group '%.*s' for key name '%.*s'",
                        SLICE_PRINT(arg(call, key_index + 1)), SLICE_PRINT(arg(call, key_index)));
}

void stream_state_changed(Call *call, const Key *key, const char *event) {
    call_changed(call);
    if (event) key_notify(call, key, NOTIFY_STREAM, event);
}

void stream_wake_readers(Call *call, const Key *key) { blocking_signal(call->executor, key); }

static bool parse_id(Call *call, Slice text, uint64_t missing_seq, StreamId *id) {
    return slice_to_stream_id(text, missing_seq, id) || refuse(call, ERR_STREAM_ID);
}

static bool parse_position(Call *call, Slice text, uint64_t missing_seq, StreamId *id) {
    if (slice_equal(text, SLICE("-"))) *id = 0;
    else if (slice_equal(text, SLICE("+"))) *id = STREAM_ID_MAX;
    else return parse_id(call, text, missing_seq, id);
    return true;
}

bool arg_stream_id(Call *call, size_t index, StreamId *id) {
    return parse_id(call, arg(call, index), 0, id);
}

bool arg_stream_position(Call *call, size_t index, StreamId *id) {
    return parse_position(call, arg(call, index), 0, id);
}

bool arg_range_start(Call *call, size_t index, StreamId *id) {
    Slice text = arg(call, index);
    if (!slice_starts_with(text, SLICE("("))) return parse_position(call, text, 0, id);
    if (!parse_id(call, slice_from(text, 1), 0, id)) return false;
    if (*id == STREAM_ID_MAX) return refuse(call, "ERR invalid start ID for the interval");
    ++*id;
    return true;
}

bool arg_range_end(Call *call, size_t index, StreamId *id) {
    Slice text = arg(call, index);
    if (!slice_starts_with(text, SLICE("("))) return parse_position(call, text, UINT64_MAX, id);
    if (!parse_id(call, slice_from(text, 1), UINT64_MAX, id)) return false;
    if (*id == 0) return refuse(call, "ERR invalid end ID for the interval");
    --*id;
    return true;
}

bool args_are_ids(Call *call, IdArgs ids) {
    for (size_t i = 0; i < ids.count; i++)
        if (!arg_stream_id(call, ids.first + i, &(StreamId){})) return false;
    return true;
}

StreamId id_args_at(const Call *call, IdArgs ids, size_t index) {
    StreamId id;
    bool is_valid = slice_to_stream_id(arg(call, ids.first + index), 0, &id);
    ASSERT(is_valid);
    return id;
}

bool arg_is_ref_policy(const Call *call, size_t index, StreamRefPolicy *policy) {
    if (arg_is(call, index, "KEEPREF")) *policy = STREAM_KEEP_REFS;
    else if (arg_is(call, index, "DELREF")) *policy = STREAM_DELETE_REFS;
    else if (arg_is(call, index, "ACKED")) *policy = STREAM_ONLY_ACKED;
    else return false;
    return true;
}

Replied reply_stream_id(Call *call, StreamId id) {
    StreamIdText text;
    return reply_bulk(call, slice_from_stream_id(&text, id));
}

// Long replies spend their time here, so room is made once for the entry rather than for each word.
Replied reply_stream_entry_with(Call *call, const StreamEntry *entry, size_t extra_count) {
    constexpr int FRAME_MAX = RESP_HEADER_MAX + 2;
    constexpr int FIELD_EXTRA_MAX = 2 * FRAME_MAX + sizeof(Digits);
    StreamIdText id_text;
    Digits digits;
    size_t room =
        3 * FRAME_MAX + sizeof id_text + entry->packed_size + entry->field_count * FIELD_EXTRA_MAX;
    char *start = buffer_reserve(call->out.buffer, room);
    char *out = resp_put_header(start, '*', (int64_t)(2 + extra_count));
    out = resp_put_bulk(out, slice_from_stream_id(&id_text, entry->id));
    out = resp_put_header(out, '*', (int64_t)(2 * entry->field_count));
    StreamEntry fields = *entry; // A local copy cannot alias the output, and stays in registers.
    for (size_t i = 0; i < fields.field_count; i++) {
        out = resp_put_bulk(out, stream_entry_next_name(&fields));
        out = resp_put_bulk(out, stream_entry_next_value(&fields, &digits));
    }
    call->out.buffer->size += (size_t)(out - start);
    return REPLIED;
}

Replied reply_stream_range(Call *call, const Stream *stream, StreamRange range,
                           StreamDirection direction, size_t limit) {
    constexpr int WORK_PER_ENTRY = 4;
    StreamWalk walk = stream_walk(stream, range, direction);
    size_t count = stream_walk_count(walk, limit);
    size_t entry_bytes = count ? stream->run_bytes / stream->length : 0;
    if (call_is_heavy(call, count * (WORK_PER_ENTRY + entry_bytes / BYTES_PER_WORK)))
        return REPLIED;
    reply_array(call, count);
    for (StreamEntry entry; count && stream_next(&walk, &entry); count--)
        reply_stream_entry(call, &entry);
    return REPLIED;
}
