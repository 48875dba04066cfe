// Deleting a stream's entries by ID.
//
// The journal gets only XDEL and XACK, which Valkey has too.
#include "commands/stream.h"

COMMAND(xdel, .arity = -3, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STREAM, .undo = UNDO_RECORDED,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .since = "5.0.0", .syntax = "key id ...",
        .summary = "Deletes entries from a stream; pending lists keep their IDs.");

static Replied cmd_xdel(Call *call) {
    IdArgs ids = {2, call->arg_count - 2};
    Stream *stream;
    Key *key = arg_key(call, 1);
    if (!key_stream(call, key, &stream)) return REPLIED;
    if (!stream) return reply_int(call, 0);
    if (!args_are_ids(call, ids)) return REPLIED;

    int64_t deleted = 0;
    for (size_t i = 0; i < ids.count; i++)
        deleted += stream_delete(stream, id_args_at(call, ids, i));
    if (deleted) key_changed(call, key, NOTIFY_STREAM, "xdel");
    return reply_int(call, deleted);
}

static void journal_ack(void *context, const StreamGroup *group, StreamId id) {
    Call *call = context;
    JOURNAL(call, SLICE("XACK"), arg(call, 1), group->name,
            slice_from_stream_id(&(StreamIdText){}, id));
}

StreamWitness stream_ack_journaller(Call *call) { return (StreamWitness){journal_ack, call}; }

// What XDELEX and XACKDEL answer for each ID.
typedef enum { NOT_FOUND = -1, DELETED = 1, STILL_NEEDED = 2 } Outcome;

typedef struct Deletion {
    Call *call;
    OpenGroup from; // XDELEX has no group.
    StreamRefPolicy policy;
    IdArgs ids;
    bool changed_groups;
} Deletion;

static bool parse_deletion(Call *call, size_t first, Deletion *deletion) {
    bool has_policy = false;
    for (size_t i = first; i < call->arg_count; i++) {
        int64_t count;
        if (!has_policy && arg_is_ref_policy(call, i, &deletion->policy)) {
            has_policy = true;
            continue;
        }
        if (!arg_is(call, i, "IDS") || ++i == call->arg_count) return refuse(call, ERR_SYNTAX);
        if (!arg_int64_between(call, i, 1, INT64_MAX,
                               "ERR Number of IDs must be a positive integer", &count))
            return false;
        if ((size_t)count > call->arg_count - 1 - i)
            return refuse(call, "ERR The `numids` parameter must match the number of arguments");
        deletion->ids = (IdArgs){i + 1, (size_t)count};
        i += (size_t)count;
    }
    return deletion->ids.count || refuse(call, "ERR IDS option is required");
}

static Outcome delete_by_policy(Deletion *deletion, StreamId id) {
    Call *call = deletion->call;
    Stream *stream = deletion->from.stream;
    if (deletion->policy == STREAM_ONLY_ACKED &&
        (id > stream_groups_least_read(stream) || stream_groups_await(stream, id)))
        return STILL_NEEDED;
    if (deletion->policy == STREAM_DELETE_REFS)
        deletion->changed_groups |= stream_groups_forget(stream, id, stream_ack_journaller(call));
    if (!stream_delete(stream, id)) return NOT_FOUND;
    JOURNAL(call, SLICE("XDEL"), arg(call, 1), slice_from_stream_id(&(StreamIdText){}, id));
    return DELETED;
}

// An entry that was pending counts as deleted even if it had gone before.
static Outcome acknowledge_and_delete(Deletion *deletion, StreamId id) {
    StreamPending *pending = stream_pending_find(deletion->from.group, id);
    if (!pending) return NOT_FOUND;
    stream_pending_remove(deletion->from.group, pending);
    journal_ack(deletion->call, deletion->from.group, id);
    deletion->changed_groups = true;
    return delete_by_policy(deletion, id) == STILL_NEEDED ? STILL_NEEDED : DELETED;
}

static Replied reply_none_found(Call *call, size_t count) {
    reply_array(call, count);
    for (size_t i = 0; i < count; i++) reply_int(call, NOT_FOUND);
    return REPLIED;
}

static Replied delete_each(Call *call, Deletion *deletion, Outcome (*act)(Deletion *, StreamId)) {
    IdArgs ids = deletion->ids;
    size_t old_length = deletion->from.stream->length;
    if (!args_are_ids(call, ids)) return REPLIED;
    reply_array(call, ids.count);
    for (size_t i = 0; i < ids.count; i++) reply_int(call, act(deletion, id_args_at(call, ids, i)));
    if (deletion->from.stream->length < old_length)
        key_changed(call, deletion->from.key, NOTIFY_STREAM, "xdel");
    else if (deletion->changed_groups) stream_state_changed(call, deletion->from.key, nullptr);
    return REPLIED;
}

COMMAND(xdelex, .arity = -5, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STREAM,
        .undo = UNDO_RECORDED, .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .since = "8.2.0",
        .syntax = "key [<KEEPREF|DELREF|ACKED>] IDS numids id ...",
        .summary = "Deletes entries, with a choice of what that means for consumer groups.");

static Replied cmd_xdelex(Call *call) {
    Deletion deletion = {.call = call, .from.key = arg_key(call, 1)};
    if (!key_stream(call, deletion.from.key, &deletion.from.stream)) return REPLIED;
    if (!parse_deletion(call, 2, &deletion)) return REPLIED;
    if (!deletion.from.stream) return reply_none_found(call, deletion.ids.count);
    return delete_each(call, &deletion, delete_by_policy);
}

COMMAND(xackdel, .arity = -6, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STREAM,
        .undo = UNDO_RECORDED, .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE | KEY_DELETE)},
        .since = "8.2.0", .syntax = "key group [<KEEPREF|DELREF|ACKED>] IDS numids id ...",
        .summary = "Acknowledges pending entries and deletes them from the stream.");

static Replied cmd_xackdel(Call *call) {
    Deletion deletion = {.call = call};
    if (!arg_group(call, 1, &deletion.from) || !parse_deletion(call, 3, &deletion)) return REPLIED;
    if (!deletion.from.group) return reply_none_found(call, deletion.ids.count);
    return delete_each(call, &deletion, acknowledge_and_delete);
}
