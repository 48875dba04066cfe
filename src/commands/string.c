// Reading strings, and changing parts of them.
#include "commands/string.h"

#include <xxhash.h>

#include "base/hex.h"
#include "commands/deadline.h"
#include "commands/handler.h"
#include "commands/limits.h"

#define COMMAND_GROUP "string"

// A compressed string is expanded straight into the reply.
static NOINLINE Replied reply_part(Call *call, Bitmap string, size_t start, size_t size) {
    if (call_is_heavy_with(call, size)) return REPLIED;
    if (string.bytes) return reply_bulk(call, (Slice){string.bytes + start, size});
    char *room = resp_bulk_room(call->out, size);
    if (room) bitmap_copy_bytes(string, start, size, room);
    return REPLIED;
}

bool string_reply(Call *call, Key *key) {
    Slice bytes;
    if (!key_exists(key)) {
        reply_null(call);
    } else if (UNLIKELY(key->value.type == TYPE_BITMAP)) {
        Bitmap string = bitmap_of(key->value, nullptr);
        reply_part(call, string, 0, string.size);
    } else {
        if (!key_string(call, key, &bytes)) return false;
        if (!call_is_heavy_with(call, bytes.size)) reply_bulk(call, bytes);
    }
    return true;
}

COMMAND(get, .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "1.0.0", .syntax = "key",
        .summary = "Gives the value of a string.");

FLATTEN static Replied cmd_get(Call *call) {
    string_reply(call, arg_key(call, 1));
    return REPLIED;
}

COMMAND(mget, .arity = -2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEYS_RANGE(1, -1, 1, KEY_READS)}, .tips = "request_policy:multi_shard",
        .may_be_heavy = true, .since = "1.0.0", .syntax = "key ...",
        .summary = "Gives the values of several strings, with null for any other key.");

static Replied cmd_mget(Call *call) {
    reply_array(call, call->arg_count - 1);
    for (size_t i = 1; i < call->arg_count; i++) {
        Key *key = arg_key(call, i);
        if (value_is_string(key->value)) string_reply(call, key);
        else reply_null(call);
        keys_close(call);
    }
    return REPLIED;
}

COMMAND(getdel, .arity = 2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_DELETE)}, .since = "6.2.0", .syntax = "key",
        .summary = "Gives the value of a string and deletes it.");

static Replied cmd_getdel(Call *call) {
    Key *key = arg_key_to_read(call, 1);
    if (string_reply(call, key) && key_exists(key)) key_delete_as_del(call, key);
    return REPLIED;
}

COMMAND(getex, .arity = -2, .flags = CMD_WRITE | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_MODIFIES)}, .since = "6.2.0",
        .syntax = "key [" DEADLINE_SYNTAX "|PERSIST]",
        .summary = "Gives the value of a string, and sets or removes its deadline.");

static Replied cmd_getex(Call *call) {
    DeadlineOption option = {};
    for (size_t i = 2; i < call->arg_count; i++)
        if (!deadline_take_option(call, &i, DEADLINE_PERSIST, &option))
            return reply_error(call, ERR_SYNTAX);

    Key *key = arg_key_to_read(call, 1);
    int64_t deadline_ms;
    if (!key_exists(key)) return reply_null(call);
    if (!key_allows(call, key, TYPE_STRING) || !arg_deadline(call, option, &deadline_ms))
        return REPLIED;

    string_reply(call, key);
    if (deadline_ms != NEVER) key_expire_at(call, key, deadline_ms, option.kind);
    else if (option.kind == DEADLINE_PERSIST) key_persist(call, key);
    return REPLIED;
}

COMMAND(strlen, .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_RO)}, .since = "2.2.0", .syntax = "key",
        .summary = "Gives the length of a string in bytes.");

static Replied cmd_strlen(Call *call) {
    Bitmap string;
    if (!key_bitmap(call, arg_key(call, 1), &string)) return REPLIED;
    return reply_int(call, (int64_t)string.size);
}

Slice string_digest(Digits *digits, Slice bytes) {
    *format_hex(digits->text, XXH3_64bits(bytes.data, bytes.size), STRING_DIGEST_SIZE) = '\0';
    return (Slice){digits->text, STRING_DIGEST_SIZE};
}

COMMAND(digest, .arity = 2, .flags = CMD_READONLY | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "8.4.0", .syntax = "key",
        .summary = "Gives the XXH3 hash of a string, for use with IFDEQ and IFDNE.");

static Replied cmd_digest(Call *call) {
    Key *key = arg_key(call, 1);
    Bitmap string;
    Slice bytes;
    if (!key_exists(key)) return reply_null(call);
    if (!key_bitmap(call, key, &string) || call_is_heavy_with(call, string.size)) return REPLIED;
    if (!key_string(call, key, &bytes)) return REPLIED;
    return reply_bulk(call, string_digest(&(Digits){}, bytes));
}

void string_clamp_range(int64_t size, int64_t first_index, int64_t last_index, uint64_t *first,
                        uint64_t *end) {
    if (first_index < 0) first_index = MAX(first_index + size, 0);
    if (last_index < 0) last_index = MAX(last_index + size, 0);
    *end = (uint64_t)(MIN(last_index, size - 1) + 1);
    *first = MIN((uint64_t)first_index, *end);
}

COMMAND(getrange, .arity = 4, .flags = CMD_READONLY | CMD_LINEAR, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "2.4.0",
        .syntax = "key start end",
        .summary = "Gives part of a string; negative indexes count from its end.");

static Replied cmd_getrange(Call *call) {
    int64_t first_index, last_index;
    Bitmap string;
    if (!arg_int64(call, 2, &first_index) || !arg_int64(call, 3, &last_index)) return REPLIED;
    if (!key_bitmap(call, arg_key(call, 1), &string)) return REPLIED;
    if (first_index < 0 && first_index > last_index) return reply_text(call, "");

    uint64_t first, end;
    string_clamp_range((int64_t)string.size, first_index, last_index, &first, &end);
    return reply_part(call, string, first, end - first);
}

COMMAND_ROW(substr, .run = cmd_getrange, .arity = 4, .flags = CMD_READONLY, .acl = ACL_STRING,
            .keys = {KEY_AT(1, KEY_READS)}, .may_be_heavy = true, .since = "1.0.0",
            .syntax = "key start end", .summary = "Gives part of a string.",
            .replaced_by = "GETRANGE");

bool string_size_is_allowed(const Call *call, uint64_t size) {
    return size <= (uint64_t)limit_bulk_bytes() || call->session->flags & SESSION_REPLAY;
}

// Writes over a string from `offset` on, and replies its new size.
static Replied write_at(Call *call, Key *key, uint64_t offset, Slice bytes, const char *event) {
    if (!string_size_is_allowed(call, offset + bytes.size))
        return reply_error(call, "ERR string exceeds maximum allowed size (proto-max-bulk-len)");
    if (!key_may_expand(call, key, offset + bytes.size)) return REPLIED;
    bytes_copy(key_string_edit_part(call, key, offset, bytes.size) + offset, bytes.data,
               bytes.size);
    reply_int(call, (int64_t)key->value.size);
    key_changed(call, key, NOTIFY_STRING, event);
    return REPLIED;
}

COMMAND(append, .arity = 3, .flags = CMD_WRITE | CMD_DENYOOM | CMD_FAST, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_RW | KEY_INSERT)}, .since = "2.0.0", .syntax = "key value",
        .summary = "Adds bytes to the end of a string; a missing key is empty.");

static Replied cmd_append(Call *call) {
    Key *key = arg_key(call, 1);
    Bitmap string;
    if (!key_bitmap(call, key, &string)) return REPLIED;
    return write_at(call, key, string.size, arg(call, 2), "append");
}

COMMAND(setrange, .arity = 4, .flags = CMD_WRITE | CMD_DENYOOM, .acl = ACL_STRING,
        .keys = {KEY_AT(1, KEY_RW | KEY_UPDATE)}, .since = "2.2.0", .syntax = "key offset value",
        .summary = "Writes over part of a string, padding it with zeros as needed.");

static Replied cmd_setrange(Call *call) {
    int64_t offset;
    if (!arg_int64(call, 2, &offset)) return REPLIED;
    if (offset < 0) return reply_error(call, "ERR offset is out of range");

    Key *key = arg_key(call, 1);
    Bitmap string;
    if (!key_bitmap(call, key, &string)) return REPLIED;
    if (arg(call, 3).size == 0) return reply_int(call, (int64_t)string.size);
    return write_at(call, key, (uint64_t)offset, arg(call, 3), "setrange");
}
