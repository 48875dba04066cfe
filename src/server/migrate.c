// MIGRATE. As in Redis, a key is at no moment in both places or in neither, so its lock is held for
// the whole exchange. That is the one exception to the rule against I/O under a lock.
#include <poll.h>

#include "commands/handler.h"
#include "commands/info.h"
#include "commands/redact.h"
#include "net/dial.h"
#include "net/exchange.h"
#include "persist/rdb_payload.h"
#include "server/tls.h"

#define COMMAND_GROUP "generic"

constexpr int AT_KEY = 3;
constexpr int AT_OPTIONS = 6;
constexpr int DEFAULT_TIMEOUT_MS = 1000;
constexpr int REPLY_MAX = 64 << 10;

typedef struct Options {
    bool copies, replaces;
    const Slice *credentials;
    size_t credential_count;
    size_t first_key, end_key;
    const char *error;
} Options;

static size_t credential_count_after(Slice word) {
    return slice_is(word, "auth") ? 1 : slice_is(word, "auth2") ? 2 : 0;
}

static Options parse_options(const Slice *args, size_t count) {
    Options options = {.first_key = AT_KEY, .end_key = AT_KEY + 1};
    for (size_t i = AT_OPTIONS; i < count && !options.error; i++) {
        size_t credential_count = credential_count_after(args[i]);
        if (slice_is(args[i], "copy")) {
            options.copies = true;
        } else if (slice_is(args[i], "replace")) {
            options.replaces = true;
        } else if (credential_count && i + credential_count < count) {
            options.credentials = &args[i + 1];
            options.credential_count = credential_count;
            i += credential_count;
        } else if (!slice_is(args[i], "keys")) {
            options.error = ERR_SYNTAX;
        } else if (args[AT_KEY].size > 0) {
            options.error = "ERR When using MIGRATE KEYS option, the key argument must be set to "
                            "the empty string";
        } else {
            options.first_key = i + 1;
            options.end_key = i = count;
        }
    }
    return options;
}

static void find_keys(const Slice *args, size_t count, KeyRefs *keys) {
    Options options = parse_options(args, count);
    for (size_t i = options.first_key; i < options.end_key; i++)
        vector_push(keys,
                    (KeyRef){.index = (uint32_t)i, .flags = KEY_RW | KEY_ACCESS | KEY_DELETE});
}

// Unlike parse_options it reads on after a mistake.
static void redact_credentials(Slice *args, size_t count) {
    for (size_t i = AT_OPTIONS; i < count && !slice_is(args[i], "keys"); i++) {
        size_t size = credential_count_after(args[i]);
        redact_range(args, i + 1, MIN(i + 1 + size, count));
        i += size;
    }
}

// The exchange with the other server. Each of its replies is one line.
typedef struct Target {
    Exchange exchange;
    int timeout_ms;
} Target;

static bool await(const Target *target, int fd, short events) {
    return poll(&(struct pollfd){fd, events, 0}, 1, target->timeout_ms) > 0;
}

static bool await_connection(int fd, void *target) { return await(target, fd, POLLOUT); }

static bool target_connect(Target *target, Slice host, Slice port) {
    uint64_t number;
    if (!slice_to_uint64(port, &number) || number > UINT16_MAX) return false;
    char *host_text = mem_copy_text(host);
    Transport *transport = &target->exchange.transport;
    transport->fd = dial_tcp(host_text, (int)number, await_connection, target, &(const char *){});
    mem_free(host_text);
    return transport->fd >= 0 &&
           (!tls_for_migration() || transport_connect_tls(transport, tls_new(TLS_CONNECTS)));
}

// The line lasts until the next is read.
static bool target_reply(Target *target, Slice *line) {
    for (Exchange *exchange = &target->exchange;;) {
        Slice unread = exchange_unread(exchange);
        const char *end = memmem(unread.data, unread.size, "\r\n", 2);
        if (end) {
            *line = slice_prefix(unread, (size_t)(end - unread.data));
            exchange->taken += line->size + 2;
            return true;
        }
        if (unread.size > REPLY_MAX ||
            !await(target, exchange->transport.fd, exchange_events(exchange)) ||
            !exchange_step(exchange))
            return false;
    }
}

// False after sending the client an error, unless it has had one.
static bool expect_ok(Call *call, Target *target, bool *is_lost) {
    Slice line;
    *is_lost = !target_reply(target, &line);
    if (!*is_lost && slice_starts_with(line, SLICE("+"))) return true;
    if (call->failed) return false;
    if (*is_lost) return refuse(call, "IOERR error or timeout reading to target instance");
    return refusef(call, "ERR Target instance replied with error: %.*s",
                   SLICE_PRINT(slice_from(line, line.size > 0)));
}

static bool log_in(Call *call, Target *target, const Options *options) {
    Slice auth[3] = {SLICE("AUTH")};
    for (size_t i = 0; i < options->credential_count; i++) auth[1 + i] = options->credentials[i];
    if (options->credential_count)
        resp_request(&target->exchange.output, auth, 1 + options->credential_count);
    resp_request(&target->exchange.output, (Slice[]){SLICE("SELECT"), arg(call, 4)}, 2);
    return (!options->credential_count || expect_ok(call, target, &(bool){})) &&
           expect_ok(call, target, &(bool){});
}

static void request_restore(Call *call, Target *target, const Key *key, bool replaces) {
    Buffer *payload = &call->executor->scratch;
    payload->size = 0;
    rdb_payload_write(key->value, payload);
    int64_t ttl_ms = key->deadline_ms == NEVER ? 0 : MAX(key->deadline_ms - call->now_ms, 1);
    Slice restore[] = {SLICE("RESTORE"), key->name, slice_from_int64(&(Digits){}, ttl_ms),
                       buffer_slice(payload), SLICE("REPLACE")};
    resp_request(&target->exchange.output, restore, COUNT_OF(restore) - !replaces);
}

typedef VECTOR(Key *) Keys;

// A key goes from here only once the target has said that it has it.
static void move_keys(Call *call, Target *target, const Keys *keys, const Options *options) {
    VECTOR_EACH (keys, key) request_restore(call, target, *key, options->replaces);
    bool is_lost = false;
    for (size_t i = 0; i < keys->count && !is_lost; i++) {
        Key *key = keys->items[i];
        if (!expect_ok(call, target, &is_lost) || options->copies || !key_exists(key)) continue;
        key_delete(call, key);
        key_changed(call, key, NOTIFY_GENERIC, "del");
        JOURNAL(call, SLICE("DEL"), key->name);
    }
    if (!call->failed) reply_ok(call);
}

COMMAND(migrate, .arity = -6, .undo = UNDO_IMPOSSIBLE, .flags = CMD_WRITE,
        .acl = ACL_KEYSPACE | ACL_DANGEROUS,
        .keys = {KEY_AT(AT_KEY, KEY_RW | KEY_ACCESS | KEY_DELETE),
                 KEYS_AFTER("KEYS", -2, -1, 0, KEY_RW | KEY_ACCESS | KEY_DELETE | KEY_INCOMPLETE)},
        .find_keys = find_keys, .redact = redact_credentials, .tips = "nondeterministic_output",
        .since = "2.6.0",
        .syntax = "host port key destination-db timeout [COPY] [REPLACE] "
                  "[AUTH password|AUTH2 username password] [KEYS key ...]",
        .summary = "Moves keys to another server, which may be Redis or Valkey.");

static Replied cmd_migrate(Call *call) {
    Options options = parse_options(call->args, call->arg_count);
    if (options.error) return reply_error(call, options.error);
    int64_t timeout_ms;
    if (!arg_int64(call, 5, &timeout_ms) || !arg_int64(call, 4, &(int64_t){})) return REPLIED;
    Keys keys = {};
    for (size_t i = options.first_key; i < options.end_key; i++) {
        Key *key = arg_key(call, i);
        if (key_exists(key)) vector_push(&keys, key);
    }
    Target target = {.exchange.transport.fd = -1,
                     .timeout_ms =
                         timeout_ms > 0 ? (int)MIN(timeout_ms, INT32_MAX) : DEFAULT_TIMEOUT_MS};
    if (keys.count == 0) {
        reply_status(call, "NOKEY");
    } else if (!target_connect(&target, arg(call, 1), arg(call, 2))) {
        reply_error(call, "IOERR error or timeout connecting to the client");
    } else if (log_in(call, &target, &options)) {
        move_keys(call, &target, &keys, &options);
    }
    exchange_close(&target.exchange);
    vector_free(&keys);
    return REPLIED;
}

// Each MIGRATE closes its own connection.
INFO_FIELDS(migrate, INFO_STATS) { info_int(out, "migrate_cached_sockets", 0); }
