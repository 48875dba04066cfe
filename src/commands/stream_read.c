// XREAD and XREADGROUP: what is new in some streams, with a wait if there is nothing yet.
#include "commands/blocking.h"
#include "commands/stream_handout.h"
#include "types/stream_lag.h"

typedef struct Read {
    bool is_for_group; // XREADGROUP.
    size_t limit;      // For each stream.
    bool blocks;
    int64_t timeout_ms;
    size_t first_key, key_count; // As many IDs follow the keys.

    size_t group_index; // The consumer's name comes next.
    bool skips_pending; // NOACK.
    bool claims;
    int64_t min_idle_ms;
} Read;

// One of the streams that are read.
typedef struct Source {
    OpenGroup open;
    StreamId after;      // Entries after this are wanted.
    bool is_undelivered; // ">": those after the group's position, whatever that is by then.
} Source;

typedef VECTOR(Source) Sources;

// How many arguments an option has after its word, or -1 if it is none.
static int option_size(Slice word) {
    if (slice_is(word, "COUNT") || slice_is(word, "BLOCK") || slice_is(word, "CLAIM")) return 1;
    return slice_is(word, "GROUP") ? 2 : slice_is(word, "NOACK") ? 0 : -1;
}

// A group or a consumer may be called "streams", so a search for that word will not do.
static void find_read_keys(const Slice *args, size_t count, KeyRefs *keys) {
    size_t at = 1;
    while (at < count && option_size(args[at]) >= 0) at += 1 + (size_t)option_size(args[at]);
    if (at >= count || !slice_is(args[at], "STREAMS") || (count - at - 1) % 2) return;
    for (size_t i = 0; i < (count - at - 1) / 2; i++)
        vector_push(keys, (KeyRef){.index = (uint32_t)(at + 1 + i), .flags = KEY_READS});
}

static bool allows_group_option(Call *call, const Read *read, const char *option) {
    return read->is_for_group ||
           refusef(call,
                   "ERR The %s option is only supported by XREADGROUP. You called XREAD instead.",
                   option);
}

static bool parse_option(Call *call, size_t at, Read *read) {
    if (arg_is(call, at, "COUNT")) {
        int64_t count;
        if (!arg_int64(call, at + 1, &count)) return false;
        read->limit = count > 0 ? (size_t)count : SIZE_MAX;
        return true;
    }
    if (arg_is(call, at, "BLOCK")) {
        read->blocks = true;
        return arg_timeout_ms(call, at + 1, &read->timeout_ms);
    }
    if (arg_is(call, at, "GROUP")) {
        read->group_index = at + 1;
        return allows_group_option(call, read, "GROUP");
    }
    if (arg_is(call, at, "NOACK")) {
        read->skips_pending = true;
        return allows_group_option(call, read, "NOACK");
    }
    read->claims = true;
    if (!allows_group_option(call, read, "CLAIM")) return false;
    if (!slice_to_int64(arg(call, at + 1), &read->min_idle_ms))
        return refuse(call, "ERR min-idle-time is not an integer or out of range");
    return read->min_idle_ms >= 0 || refuse(call, "ERR min-idle-time must be a positive integer");
}

static bool parse_read(Call *call, Read *read) {
    size_t at = 1;
    for (int size; at < call->arg_count && (size = option_size(arg(call, at))) >= 0;) {
        if (at + (size_t)size >= call->arg_count) return refuse(call, ERR_SYNTAX);
        if (!parse_option(call, at, read)) return false;
        at += 1 + (size_t)size;
    }
    if (!arg_is(call, at, "STREAMS") || at + 1 == call->arg_count) return refuse(call, ERR_SYNTAX);
    read->first_key = at + 1;
    read->key_count = (call->arg_count - read->first_key) / 2;
    if ((call->arg_count - read->first_key) % 2)
        return refusef(
            call,
            "ERR Unbalanced '%s' list of streams: for each stream key an ID%s must be specified.",
            read->is_for_group ? "xreadgroup" : "xread",
            read->is_for_group ? " or '>'" : ", '+', or '$'");
    return !read->is_for_group || read->group_index ||
           refuse(call, "ERR Missing GROUP option for XREADGROUP");
}

static size_t id_index(const Read *read, size_t source) {
    return read->first_key + read->key_count + source;
}

// The reply pairs each stream's name with its entries, and leaves out those that have none.

static void reply_source_name(Call *call, const Source *source) {
    if (!call->out.resp3) reply_array(call, 2);
    reply_bulk(call, source->open.key->name);
}

static Replied reply_sources_at(Call *call, size_t mark, size_t count) {
    return call->out.resp3 ? reply_map_at(call, mark, count) : reply_array_at(call, mark, count);
}

static BlockOn block_on(const Read *read) {
    return (BlockOn){.first_key = read->first_key,
                     .key_count = read->key_count,
                     .timeout_ms = read->timeout_ms,
                     .on_any_change = true};
}

static bool has_entries_after(const Stream *stream, StreamId id) {
    return stream && stream_top_id(stream) > id;
}

// XREAD.

static bool open_plain_source(Call *call, const Read *read, size_t number, Source *source) {
    Key *key = source->open.key = arg_key(call, read->first_key + number);
    // A reader that is waiting goes on waiting while its key is of another type.
    bool is_ignored = call->waiter && key->value.type != TYPE_STREAM;
    if (!is_ignored && !key_stream(call, key, &source->open.stream)) return false;

    const Stream *stream = source->open.stream;
    size_t index = id_index(read, number);
    if (arg_is(call, index, ">"))
        return refuse(call, "ERR The > ID can be specified only when calling XREADGROUP using the "
                            "GROUP <group> <consumer> option.");
    if (arg_is(call, index, "$")) source->after = stream ? stream->last_id : 0;
    else if (!arg_is(call, index, "+")) return arg_stream_id(call, index, &source->after);
    else if (has_entries_after(stream, 0)) source->after = stream_top_id(stream) - 1;
    return true;
}

// "$" means the end of the stream as it is now, not as it is when the command runs again.
static Replied wait_for_entries(Call *call, const Read *read, const Sources *sources) {
    if (call->waiter) return call_block(call, block_on(read));
    Slice *args = mem_alloc(call->arg_count * sizeof *args);
    StreamIdText *texts = mem_alloc(sources->count * sizeof *texts);
    memcpy(args, call->args, call->arg_count * sizeof *args);
    for (size_t i = 0; i < sources->count; i++)
        if (arg_is(call, id_index(read, i), "$"))
            args[id_index(read, i)] = slice_from_stream_id(&texts[i], sources->items[i].after);
    BlockOn on = block_on(read);
    on.args = args;
    call_block(call, on);
    mem_free(args);
    mem_free(texts);
    return REPLIED;
}

static Replied serve_plain(Call *call, const Read *read, const Sources *sources) {
    size_t mark = reply_mark(call), count = 0;
    VECTOR_EACH (sources, source) {
        if (!has_entries_after(source->open.stream, source->after)) continue;
        reply_source_name(call, source);
        reply_stream_range(call, source->open.stream,
                           (StreamRange){source->after + 1, STREAM_ID_MAX}, STREAM_FORWARD,
                           read->limit);
        count++;
    }
    if (count) return reply_sources_at(call, mark, count);
    return read->blocks ? wait_for_entries(call, read, sources) : reply_null_array(call);
}

// XREADGROUP.

static bool open_group_source(Call *call, const Read *read, size_t number, Source *source) {
    OpenGroup *open = &source->open;
    Slice group_name = arg(call, read->group_index);
    open->key = arg_key(call, read->first_key + number);
    if (!key_stream(call, open->key, &open->stream)) return false;
    if (!open->stream || !(open->group = stream_group_find(open->stream, group_name)))
        return refusef(
            call,
            "NOGROUP No such key '%.*s' or consumer group '%.*s' in XREADGROUP with GROUP option",
            SLICE_PRINT(open->key->name), SLICE_PRINT(group_name));

    size_t index = id_index(read, number);
    if (arg_is(call, index, "$") || arg_is(call, index, "+")) {
        char sign = arg(call, index).data[0];
        return refusef(
            call,
            "ERR The %c ID is meaningless in the context of XREADGROUP: you want to read the "
            "history of this consumer by specifying a proper ID, or use the > ID to get new "
            "messages. The %c ID would just return an empty result set.",
            sign, sign);
    }
    source->is_undelivered = arg_is(call, index, ">");
    return source->is_undelivered || arg_stream_id(call, index, &source->after);
}

// With CLAIM each entry also says how long it had been idle and how often delivered.
static void reply_with_history(Call *call, const StreamEntry *entry, int64_t idle_ms,
                               int64_t count) {
    reply_stream_entry_with(call, entry, 2);
    reply_int(call, idle_ms);
    reply_int(call, count);
}

// These three reply with up to `limit` entries and return how many.

static size_t deliver_own_pending(Handout *handout, StreamId after, size_t limit) {
    Call *call = handout->call;
    size_t count = 0;
    if (after == STREAM_ID_MAX) return 0;
    STREAM_PENDING_EACH (&handout->consumer->pending, after + 1, pending) {
        StreamEntry entry;
        if (stream_find(handout->from.stream, pending->id, &entry)) {
            reply_stream_entry(call, &entry);
            handout_give(handout, pending->id, handout_redelivery(handout, pending));
        } else {
            reply_array(call, 2);
            reply_stream_id(call, pending->id);
            reply_null_array(call);
        }
        if (++count == limit) break;
    }
    return count;
}

static size_t deliver_idle(Handout *handout, int64_t min_idle_ms, size_t limit) {
    Call *call = handout->call;
    OpenGroup from = handout->from;
    // What is claimed goes to the back of the queue, and must not come round again.
    uint64_t first_new_turn = from.group->next_turn;
    size_t count = 0;
    for (; count < limit; count++) {
        const StreamPending *pending = stream_queue_claimable(from.group);
        if (!pending || pending->turn >= first_new_turn ||
            !stream_pending_is_idle(pending, min_idle_ms, call->now_ms))
            break;
        StreamEntry entry;
        stream_find(from.stream, pending->id, &entry);
        reply_with_history(call, &entry, stream_pending_idle_ms(pending, call->now_ms),
                           pending->delivery.count);
        handout_give(handout, pending->id, handout_redelivery(handout, pending));
        handout->consumer->active_ms = call->now_ms;
    }
    return count;
}

static size_t deliver_new(Handout *handout, const Read *read, size_t limit) {
    Call *call = handout->call;
    OpenGroup from = handout->from;
    if (!has_entries_after(from.stream, from.group->last_id)) return 0;
    StreamRange unread = {from.group->last_id + 1, STREAM_ID_MAX};
    StreamWalk walk = stream_walk(from.stream, unread, STREAM_FORWARD);
    size_t count = 0;
    for (StreamEntry entry; count < limit && stream_next(&walk, &entry); count++) {
        if (read->claims) reply_with_history(call, &entry, 0, 0);
        else reply_stream_entry(call, &entry);
        stream_group_advance(from.group, entry.id);
        if (read->skips_pending) continue;
        handout_give(handout, entry.id, (StreamDelivery){call->now_ms, 1});
        handout->consumer->active_ms = call->now_ms;
    }
    return count;
}

// When CLAIM can next take an entry from this stream, or NEVER.
static int64_t claim_due_ms(const Read *read, OpenGroup from) {
    const StreamPending *pending = read->claims ? stream_queue_claimable(from.group) : nullptr;
    if (!pending) return NEVER;
    int64_t due_ms = pending->delivery.time_ms;
    return !pending->owner || add_int64(&due_ms, read->min_idle_ms) ? due_ms : NEVER;
}

// Returns false, and replies nothing, if the stream has nothing for the consumer.
static bool serve_consumer(Call *call, const Read *read, const Source *source) {
    OpenGroup from = source->open;
    Handout handout;
    handout_begin(&handout, call, from, arg(call, read->group_index + 1));
    if (source->is_undelivered && !has_entries_after(from.stream, from.group->last_id) &&
        claim_due_ms(read, from) > call->now_ms)
        return false;

    reply_source_name(call, source);
    size_t mark = reply_mark(call), count = 0;
    if (source->is_undelivered) {
        if (read->claims) count = deliver_idle(&handout, read->min_idle_ms, read->limit);
        count += deliver_new(&handout, read, read->limit - count);
    } else {
        count = deliver_own_pending(&handout, source->after, read->limit);
    }
    reply_array_at(call, mark, count);
    handout_end(&handout);
    return true;
}

static Replied serve_group(Call *call, const Read *read, const Sources *sources) {
    size_t mark = reply_mark(call), count = 0;
    VECTOR_EACH (sources, source) count += serve_consumer(call, read, source);
    if (count) return reply_sources_at(call, mark, count);
    if (!read->blocks) return reply_null_array(call);

    int64_t due_ms = NEVER;
    VECTOR_EACH (sources, source) {
        int64_t source_due_ms = claim_due_ms(read, source->open);
        due_ms = MIN(due_ms, source_due_ms);
    }
    BlockOn on = block_on(read);
    on.retry_at_ms = due_ms == NEVER ? 0 : due_ms;
    return call_block(call, on);
}

// Every stream is checked before the first is read, so that an error delivers nothing.
static Replied read_streams(Call *call, bool is_for_group) {
    Read read = {.is_for_group = is_for_group, .limit = SIZE_MAX};
    if (!parse_read(call, &read)) return REPLIED;
    Sources sources = {};
    while (sources.count < read.key_count) {
        Source source = {};
        bool is_open = is_for_group ? open_group_source(call, &read, sources.count, &source)
                                    : open_plain_source(call, &read, sources.count, &source);
        if (!is_open) break;
        vector_push(&sources, source);
    }
    if (sources.count == read.key_count)
        (is_for_group ? serve_group : serve_plain)(call, &read, &sources);
    vector_free(&sources);
    return REPLIED;
}

COMMAND(
    xread, .arity = -4, .flags = CMD_READONLY | CMD_BLOCKING, .acl = ACL_STREAM,
    .keys = {KEYS_AFTER("STREAMS", 1, -1, 2, KEY_READS)}, .find_keys = find_read_keys,
    .may_be_heavy = true, .since = "5.0.0",
    .syntax = "[COUNT count] [BLOCK milliseconds] STREAMS key ... id ...",
    .summary = "Reads the entries after an ID from each of some streams, and can wait for them.");

static Replied cmd_xread(Call *call) { return read_streams(call, false); }

COMMAND(xreadgroup, .arity = -7, .flags = CMD_WRITE | CMD_BLOCKING, .acl = ACL_STREAM,
        .keys = {KEYS_AFTER("STREAMS", 4, -1, 2, KEY_READS)}, .find_keys = find_read_keys,
        .since = "5.0.0",
        .syntax = "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] "
                  "[NOACK] STREAMS key ... id ...",
        .summary =
            "Hands a consumer the entries that are new to its group, or its own pending ones "
            "again; can wait, and can claim idle entries.");

static Replied cmd_xreadgroup(Call *call) { return read_streams(call, true); }
