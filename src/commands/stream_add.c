// Adding entries at a stream's end and trimming them from its start.
//
// The journal gets the ID that was chosen and a trim that does not depend on where runs end.
#include "commands/stream.h"
#include "types/stream_dedup.h"

typedef enum { ID_GIVEN, ID_NEXT_SEQ, ID_AUTOMATIC } IdChoice; // "5-1", "5-*" and "*"

typedef struct Options {
    StreamTrim trim;
    bool has_threshold, has_limit, has_policy;

    // For XADD alone.
    bool needs_stream;
    Slice producer, token; // Empty if not given; the token also with IDMPAUTO.
    IdChoice id_choice;
    StreamId id;
} Options;

typedef enum { OPTION_TAKEN, OPTION_UNKNOWN, OPTION_REFUSED } OptionResult;

// These start at an option's word, and leave `*at` on its last argument.

static bool parse_threshold(Call *call, size_t *at, Options *options) {
    StreamTrim *trim = &options->trim;
    if (options->has_threshold)
        return refuse(call, "ERR syntax error, MAXLEN and MINID options at the same time are not "
                            "compatible");
    options->has_threshold = true;
    trim->has_min_id = arg_is(call, (*at)++, "MINID");
    if (*at + 1 < call->arg_count) {
        trim->is_approximate = arg_is(call, *at, "~");
        *at += trim->is_approximate || arg_is(call, *at, "=");
    }
    if (trim->has_min_id) return arg_stream_id(call, *at, &trim->min_id);

    int64_t max_length;
    if (!arg_int64(call, *at, &max_length)) return false;
    trim->max_length = (size_t)max_length;
    return max_length >= 0 || refuse(call, "ERR The MAXLEN argument must be >= 0.");
}

static bool parse_limit(Call *call, size_t *at, Options *options) {
    int64_t limit;
    if (!arg_int64(call, ++*at, &limit)) return false;
    options->has_limit = true;
    options->trim.limit = (size_t)limit;
    return limit >= 0 || refuse(call, "ERR The LIMIT argument must be >= 0.");
}

static bool parse_producer(Call *call, size_t *at, bool has_token, Options *options) {
    if (options->producer.size)
        return refuse(call, "ERR syntax error, IDMP/IDMPAUTO specified multiple times");
    options->producer = arg(call, ++*at);
    if (!options->producer.size)
        return refusef(call, "ERR syntax error, %s requires a non-empty producer ID",
                       has_token ? "IDMP" : "IDMPAUTO");
    if (!has_token) return true;
    options->token = arg(call, ++*at);
    return options->token.size ||
           refuse(call, "ERR syntax error, IDMP requires a non-empty idempotent ID");
}

static OptionResult taken_if(bool is_valid) { return is_valid ? OPTION_TAKEN : OPTION_REFUSED; }

static OptionResult parse_trim_option(Call *call, size_t *at, Options *options) {
    bool has_value = *at + 1 < call->arg_count;
    if (has_value && (arg_is(call, *at, "MAXLEN") || arg_is(call, *at, "MINID")))
        return taken_if(parse_threshold(call, at, options));
    if (has_value && arg_is(call, *at, "LIMIT")) return taken_if(parse_limit(call, at, options));
    if (options->has_policy || !arg_is_ref_policy(call, *at, &options->trim.policy))
        return OPTION_UNKNOWN;
    options->has_policy = true;
    return OPTION_TAKEN;
}

static OptionResult parse_add_option(Call *call, size_t *at, Options *options) {
    size_t following = call->arg_count - 1 - *at;
    if (arg_is(call, *at, "NOMKSTREAM")) {
        options->needs_stream = true;
        return OPTION_TAKEN;
    }
    if (following >= 1 && arg_is(call, *at, "IDMPAUTO"))
        return taken_if(parse_producer(call, at, false, options));
    if (following >= 2 && arg_is(call, *at, "IDMP"))
        return taken_if(parse_producer(call, at, true, options));
    return parse_trim_option(call, at, options);
}

static bool is_replay(const Call *call) { return call->session->flags & SESSION_REPLAY; }

static bool parse_new_id(Call *call, Slice text, Options *options) {
    options->id_choice = ID_GIVEN;
    if (text.size > 2 && slice_equal(slice_from(text, text.size - 2), SLICE("-*"))) {
        options->id_choice = ID_NEXT_SEQ;
        text.size -= 2;
        if (memchr(text.data, '-', text.size)) return refuse(call, ERR_STREAM_ID);
    }
    if (!slice_to_stream_id(text, 0, &options->id)) return refuse(call, ERR_STREAM_ID);
    if (!options->producer.size || is_replay(call)) return true;
    return refuse(call, "ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs");
}

// A hundred runs, so that one command never has much to do.
static size_t default_limit() {
    constexpr int RUNS = 100;
    constexpr int ENTRIES_IF_UNSET = 100;
    constexpr int ENTRIES_MAX = 10000;
    size_t entries = stream_run_entries_setting();
    return RUNS * (entries ? MIN(entries, ENTRIES_MAX) : ENTRIES_IF_UNSET);
}

static bool settle_limit(Call *call, Options *options) {
    StreamTrim *trim = &options->trim;
    if (trim->limit && !options->has_threshold)
        return refuse(call, "ERR syntax error, LIMIT cannot be used without specifying a trimming "
                            "strategy");
    // Redis journals an approximate trim as an exact one, and leaves the spent LIMIT in.
    if (is_replay(call)) trim->limit = 0;
    else if (trim->is_approximate && !options->has_limit) trim->limit = default_limit();
    else if (!trim->is_approximate && options->has_limit)
        return refuse(call, "ERR syntax error, LIMIT cannot be used without the special ~ option");
    return true;
}

static bool parse_xadd(Call *call, Options *options, StreamFields *fields) {
    size_t at = 2;
    options->id_choice = ID_AUTOMATIC;
    for (; at < call->arg_count && !arg_is(call, at, "*"); at++) {
        OptionResult result = parse_add_option(call, &at, options);
        if (result == OPTION_TAKEN) continue;
        if (result == OPTION_REFUSED || !parse_new_id(call, arg(call, at), options)) return false;
        break;
    }
    if (!settle_limit(call, options)) return false;
    size_t word_count = at < call->arg_count ? call->arg_count - at - 1 : 0, bytes = 0;
    if (word_count == 0 || word_count % 2) return reply_wrong_arity(call), false;
    *fields = (StreamFields){call->args + at + 1, word_count / 2};
    if (options->id_choice == ID_GIVEN && options->id == 0)
        return refuse(call, "ERR The ID specified in XADD must be greater than 0-0");
    for (size_t i = 0; i < word_count; i++) bytes += fields->words[i].size;
    return bytes <= STREAM_ENTRY_BYTES_MAX ||
           refuse(call, "ERR Elements are too large to be stored");
}

static bool choose_id(Call *call, const Options *options, StreamId last_id, StreamId *id) {
    if (last_id == STREAM_ID_MAX)
        return refuse(call, "ERR The stream has exhausted the last possible ID, unable to add more "
                            "items");
    *id = options->id;
    if (options->id_choice == ID_AUTOMATIC)
        *id = MAX(stream_id((uint64_t)call->now_ms, 0), last_id + 1);
    else if (options->id_choice == ID_NEXT_SEQ && stream_id_ms(*id) == stream_id_ms(last_id + 1))
        *id = last_id + 1;
    return *id > last_id || refuse(call, "ERR The ID specified in XADD is equal or smaller than "
                                         "the target stream top item");
}

// The options that repeat a trim exactly.
typedef struct TrimWords {
    Slice words[3];
    size_t count;
    StreamIdText id_text;
    Digits digits;
} TrimWords;

// ACKED, which Valkey lacks, is needed only if the trim has passed over an entry.
static void describe_trim(TrimWords *out, const Stream *stream, StreamRefPolicy policy,
                          StreamTrimmed trimmed) {
    out->count = 0;
    if (!trimmed.count) return;
    bool has_passed_over =
        policy == STREAM_ONLY_ACKED && stream->length && stream_first_id(stream) < trimmed.last_id;
    out->count = has_passed_over ? 3 : 2;
    out->words[2] = SLICE("ACKED");
    // With ACKED some entries are passed over, so a length does not say how far the trim went.
    if (policy == STREAM_ONLY_ACKED && trimmed.last_id < STREAM_ID_MAX) {
        out->words[0] = SLICE("MINID");
        out->words[1] = slice_from_stream_id(&out->id_text, trimmed.last_id + 1);
    } else {
        out->words[0] = SLICE("MAXLEN");
        out->words[1] =
            slice_from_uint64(&out->digits, policy == STREAM_ONLY_ACKED ? 0 : stream->length);
    }
}

static void journal_words(Call *call, const Slice *words, size_t count) {
    for (size_t i = 0; i < count; i++) call_journal_arg(call, words[i]);
}

static void journal_xtrim(Call *call, const TrimWords *trim) {
    if (!trim->count) return;
    call_journal_begin(call, 2 + trim->count);
    journal_words(call, (Slice[]){SLICE("XTRIM"), arg(call, 1)}, 2);
    journal_words(call, trim->words, trim->count);
}

// XADD's own IDMP option would make whoever replays it judge again, by another clock, whether the
// entry is a duplicate. XIDMPRECORD only states the fact, and needs the entry to be there still.
// A trim with ACKED goes by itself, so that Valkey at least gets the entry.
static void journal_xadd(Call *call, const Options *options, Slice id, StreamFields fields,
                         const TrimWords *trim) {
    size_t trim_word_count = options->producer.size || trim->count > 2 ? 0 : trim->count;
    call_journal_begin(call, 3 + trim_word_count + 2 * fields.count);
    journal_words(call, (Slice[]){SLICE("XADD"), arg(call, 1)}, 2);
    journal_words(call, trim->words, trim_word_count);
    call_journal_arg(call, id);
    journal_words(call, fields.words, 2 * fields.count);
    if (options->producer.size)
        JOURNAL(call, SLICE("XIDMPRECORD"), arg(call, 1), options->producer, options->token, id);
    if (!trim_word_count) journal_xtrim(call, trim);
}

// Replies, and returns true, if the producer has sent this message before.
static bool answer_duplicate(Call *call, Stream *stream, const Options *options) {
    if (options->id_choice != ID_AUTOMATIC) return false;
    const StreamRecord *record =
        stream ? stream_dedup_find(stream, options->producer, options->token, call->now_ms)
               : nullptr;
    // Redis journals a "*" only for a duplicate, so then it is one whatever our clock says.
    if (!record && !is_replay(call)) return false;
    if (stream) stream_dedup_need(stream)->duplicate_count++;
    if (record) reply_stream_id(call, record->id);
    else reply_null(call);
    return true;
}

COMMAND(xadd, .arity = -5, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_STREAM,
        .undo = UNDO_RECORDED, .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)},
        .tips = "nondeterministic_output", .since = "5.0.0",
        .syntax = "key [NOMKSTREAM] [<KEEPREF|DELREF|ACKED>] [<IDMPAUTO pid|IDMP pid iid>] "
                  "[<MAXLEN|MINID> [<=|~>] threshold [LIMIT count]] <*|id> <field value> ...",
        .summary = "Adds an entry to the end of a stream, and can trim its start.");

static Replied cmd_xadd(Call *call) {
    Options options = {.trim.witness = stream_ack_journaller(call)};
    StreamFields fields;
    Stream *stream;
    StreamId id;
    char auto_token[STREAM_AUTO_TOKEN_SIZE];
    if (!parse_xadd(call, &options, &fields)) return REPLIED;
    Key *key = arg_key(call, 1);
    if (!key_stream(call, key, &stream)) return REPLIED;
    if (!stream && options.needs_stream) return reply_null(call);
    if (options.producer.size) {
        if (!options.token.size) options.token = stream_auto_token(auto_token, fields);
        if (answer_duplicate(call, stream, &options)) return REPLIED;
    }
    if (!choose_id(call, &options, stream ? stream->last_id : 0, &id)) return REPLIED;

    if (!stream) stream = key_create_stream(call, key);
    stream_append(stream, id, fields);
    if (stream->dedup) stream_dedup_expire(stream, call->now_ms);
    if (options.producer.size) stream_dedup_record(stream, options.producer, options.token, id);
    StreamTrimmed trimmed = {};
    if (options.has_threshold) trimmed = stream_trim(stream, &options.trim);
    key_changed(call, key, NOTIFY_STREAM, "xadd");
    if (trimmed.count) key_notify(call, key, NOTIFY_STREAM, "xtrim");

    StreamIdText text;
    Slice id_text = slice_from_stream_id(&text, id);
    if (call_is_journalled(call)) {
        TrimWords trim;
        describe_trim(&trim, stream, options.trim.policy, trimmed);
        journal_xadd(call, &options, id_text, fields, &trim);
    }
    return reply_bulk(call, id_text);
}

COMMAND(xtrim, .arity = -4, .flags = CMD_WRITE, .acl = ACL_STREAM, .undo = UNDO_RECORDED,
        .keys = {KEY_AT(1, KEY_RW | KEY_DELETE)}, .tips = "nondeterministic_output",
        .since = "5.0.0",
        .syntax = "key <MAXLEN|MINID> [<=|~>] threshold [LIMIT count] [<KEEPREF|DELREF|ACKED>]",
        .summary = "Removes a stream's oldest entries, down to a length or up to an ID.");

static Replied cmd_xtrim(Call *call) {
    Options options = {.trim.witness = stream_ack_journaller(call)};
    Stream *stream;
    for (size_t at = 2; at < call->arg_count; at++) {
        OptionResult result = parse_trim_option(call, &at, &options);
        if (result == OPTION_UNKNOWN) return reply_error(call, ERR_SYNTAX);
        if (result == OPTION_REFUSED) return REPLIED;
    }
    if (!options.has_threshold && !options.trim.limit)
        return reply_error(call, "ERR syntax error, XTRIM must be called with a trimming strategy");
    if (!settle_limit(call, &options)) return REPLIED;
    Key *key = arg_key(call, 1);
    if (!key_stream(call, key, &stream)) return REPLIED;
    if (!stream) return reply_int(call, 0);

    StreamTrimmed trimmed = stream_trim(stream, &options.trim);
    TrimWords trim;
    describe_trim(&trim, stream, options.trim.policy, trimmed);
    journal_xtrim(call, &trim);
    if (trimmed.count) key_changed(call, key, NOTIFY_STREAM, "xtrim");
    return reply_int(call, (int64_t)trimmed.count);
}
