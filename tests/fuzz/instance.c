#include "instance.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/keyhash.h"
#include "base/setting.h"
#include "commands/batch.h"
#include "commands/expiry.h"
#include "commands/janitor.h"
#include "commands/lease.h"
#include "commands/memory_limit.h"
#include "persist/log_format.h"
#include "persist/rdb_payload.h"
#include "resp/reader.h"
#include "script/scripts.h"
#include "store/keyspace.h"
#include "types/list.h"
#include "types/set.h"
#include "types/stream.h"
#include "types/zset.h"

constexpr int64_t START_MS = 4102444800000; // In the year 2100.
constexpr int STEP_MS = 3;

static Executor *executor;
static Session clients[2], *client;
static Session auditor; // It replays, so nothing expires when it looks.
static RequestBatch batch;
static Buffer journal;
static bool traces;
static int64_t now_ms = START_MS;
static Buffer token;

// The linker puts it in the place of clock_unix_ns.
int64_t __wrap_clock_unix_ns() { return now_ms * 1000000; } // NOLINT(bugprone-reserved-identifier)

static void configure(const char *name, const char *value) {
    bool is_set = setting_parse(setting_find(slice_of(name)), slice_of(value), &(Buffer){});
    ASSERT(is_set);
}

static void keep_effects(void *context, uint32_t first_db, uint32_t, Slice bytes) {
    resp_request(context, (Slice[]){SLICE("SELECT"), slice_from_int64(&(Digits){}, first_db)}, 2);
    buffer_append(context, bytes);
}

// The leak checker cannot see the pointers in packed entries, so it looks once, after this.
static void stop() {
    scripts_free(executor->engine->scripts);
    engine_free(executor->engine);
}

static void start() {
    if (executor) return;
    configure("databases", "2");
    configure("proto-max-bulk-len", "1mb");
    configure("notify-keyspace-events", "AKE");
    configure("list-compress-depth", "1");
    configure("stream-node-max-entries", "8");
    Engine *engine = engine_new(1, nullptr);
    engine->scripts = scripts_new(1);
    engine->journal = (EffectSink){&journal, keep_effects};
    executor = executor_new(engine);
    engine->janitor = janitor_new(engine); // Never started, so that runs can be repeated.
    memory_limit_start(engine);
    traces = getenv("ONDOL_FUZZ_TRACE") != nullptr;
    atexit(stop);
}

const CommandTable *instance_commands() {
    start();
    return executor->engine->commands;
}

static bool is_among(const char *word, const char *const *words) {
    while (*words && strcmp(word, *words) != 0) words++;
    return *words != nullptr;
}

bool instance_allows(const Command *command) {
    if (is_among(command->symbol, CHOICES("flushdb", "flushall", "swapdb", "select", "dbsize",
                                          "memory_usage", "command_getkeysandflags")))
        return true;
    return !(command->flags & CMD_ADMIN) &&
           !is_among(command->symbol, CHOICES("migrate", "wait", "waitaof")) &&
           !is_among(command->group, CHOICES("server", "connection", "scripting", "cluster"));
}

static void trace(const Slice *words, size_t count) {
    if (!traces) return;
    Buffer line = {};
    for (size_t i = 0; i < count; i++) {
        words_quote(slice_prefix(words[i], 400), &line);
        buffer_append_byte(&line, ' ');
    }
    fprintf(stderr, "%s\n", buffer_text(&line));
    buffer_free(&line);
}

// Each argument gets an allocation of its own, so that reading past one is noticed.
static Slice run(Session *session, const Slice *args, size_t count) {
    trace(args, count);
    session_collect_mail(session);
    buffer_clear(&session->output);
    batch.args.count = 0;
    for (size_t i = 0; i < count; i++) {
        char *copy = memcpy(mem_alloc(MAX(args[i].size, 1)), args[i].data, args[i].size);
        vector_push(&batch.args, (Slice){copy, args[i].size});
    }
    batch.count = 1;
    batch.requests[0] = (Request){.arg_count = count};
    size_t done = batch_run(executor, session, &batch);
    ASSERT(done == 1);
    VECTOR_EACH (&batch.args, arg) mem_free((char *)arg->data);

    Slice reply = buffer_slice(&session->output);
    trace(&reply, 1);
    // Only those who subscribe get anything but one whole reply.
    ASSERT(session->halted || session->subscriptions || slice_is(args[0], "unsubscribe") ||
           slice_is(args[0], "punsubscribe") || slice_is(args[0], "sunsubscribe") ||
           slice_is(args[0], "exec") ||
           resp_take_value(&(Slice){reply.data, reply.size}).size == reply.size);
    return reply;
}

Slice instance_call(const Slice *args, size_t count) {
    if (client->halted) client = &clients[client == clients];
    if (client->wait) session_give_up(client, executor);
    now_ms += STEP_MS;
    Slice reply = run(client, args, count), granted = SLICE("*2\r\n$5\r\nlease\r\n");
    if (slice_starts_with(reply, granted)) {
        token.size = 0;
        buffer_append(&token, resp_peek(slice_from(reply, granted.size)).text);
    }
    return reply;
}

void instance_run_lines(Slice lines) {
    Slices words = {};
    Buffer unquoted = {};
    while (lines.size > 0) {
        words.count = unquoted.size = 0;
        if (!words_split(fuzz_take_until(&lines, '\n'), &words, &unquoted) || !words.count)
            continue;
        VECTOR_EACH (&words, word)
            if (token.size > 0 && slice_equal(*word, SLICE("TOKEN"))) *word = buffer_slice(&token);
        const Command *command = command_lookup(instance_commands(), words.items, words.count);
        if (command && instance_allows(command)) instance_call(words.items, words.count);
    }
    vector_free(&words);
    buffer_free(&unquoted);
}

Slice reply_contents(Slice reply) {
    ASSERT(reply.data[0] == '$');
    fuzz_take_until(&reply, '\n');
    return slice_prefix(reply, reply.size - 2);
}

static Key find(uint32_t db, Slice name) {
    Key key = {.name = name, .hash = keyhash(name), .db = db};
    executor_enter_exclusive(executor);
    store_find(executor->access, &key);
    executor_leave(executor);
    return key;
}

Value instance_value(Slice key_name) { return find(0, key_name).value; }

static void check_invariants(Value value) {
    if (value.type == TYPE_LIST) deque_check((const Deque *)&value.root);
    if (value.type == TYPE_SET) set_check((const Set *)&value.root);
    if (value.type == TYPE_ZSET) zset_check((const ZSet *)&value.root);
    if (value.type == TYPE_STREAM) stream_check(value.root);
}

static void check_restorable(Value value) {
    Buffer payload = {};
    rdb_payload_write(value, &payload);
    char room[VALUE_PACKED_MAX];
    Value restored;
    PayloadStatus status = rdb_payload_read(buffer_slice(&payload), room, &restored);
    ASSERT(status == PAYLOAD_OK);
    value_free(restored);
    buffer_free(&payload);
}

// The command that reads all of a value, without its key. With a `group_size`, the reply comes in
// groups of so many items, in any order.
static const struct {
    const char *words[5];
    size_t group_size;
} readings[TYPE_COUNT] = {
    [TYPE_STRING] = {.words = {"GET"}},
    [TYPE_BITMAP] = {.words = {"GET"}},
    [TYPE_LIST] = {.words = {"LRANGE", "0", "-1"}},
    [TYPE_SET] = {.words = {"SMEMBERS"}, .group_size = 1},
    [TYPE_HASH] = {.words = {"HGETALL"}, .group_size = 2},
    [TYPE_ZSET] = {.words = {"ZRANGE", "0", "-1", "WITHSCORES"}},
    [TYPE_STREAM] = {.words = {"XRANGE", "-", "+"}},
    [TYPE_JSON] = {.words = {"JSON.GET"}},
};

static uint64_t mix(uint64_t bits) { return rng_next(&(Rng){bits}); }

// What a replay must give again. A rolled-back transaction journals nothing, so this also shows
// whether it was undone.
static uint64_t fingerprint(const Key *key) {
    uint64_t head = key->hash + key->db + (uint64_t)key->deadline_ms * 1021;
    const char *const *reading = readings[key->value.type].words;
    if (!reading[0]) return mix(head + value_type(key->value)->count(key->value));

    Slice args[COUNT_OF(readings[0].words)] = {slice_of(reading[0]), key->name};
    size_t count = 2, group_size = readings[key->value.type].group_size;
    for (; reading[count - 1]; count++) args[count] = slice_of(reading[count - 1]);
    Slice reply = run(&auditor, args, count);
    if (!group_size) return mix(head + keyhash(reply));
    uint64_t sum = 0;
    for (resp_take(&reply); reply.size > 0;) {
        uint64_t group = 0;
        for (size_t i = 0; i < group_size; i++)
            group = mix(group + keyhash(resp_take(&reply).text));
        sum += group;
    }
    return mix(head + sum);
}

// Nearly all tables are empty, and tracing this loop would take most of a run's time.
__attribute__((no_sanitize("coverage", "address", "undefined"))) static NOINLINE const Table *
next_used_table(const Table *table, const Table *end) {
    while (table < end && !table->root) table++;
    return table;
}

// Sums the fingerprints of a database's keys, and deletes them.
static uint64_t audit_database(uint32_t db, bool checks_values) {
    const Database *database = store_database(executor->engine->store, db);
    const Table *table = database->tables, *end = table + database->table_count;
    uint64_t sum = 0;
    Buffer name = {};
    auditor.db = db;
    while ((table = next_used_table(table, end)) < end) {
        TableWalk walk = table_walk(table);
        Entry entry;
        if (!table_next(&walk, &entry)) UNREACHABLE();
        name.size = 0;
        buffer_append(&name, entry.key);
        Key key = find(db, buffer_slice(&name));
        if (checks_values) check_invariants(key.value);
        if (checks_values) check_restorable(key.value);
        sum += fingerprint(&key);
        run(&auditor, (Slice[]){SLICE("DEL"), key.name}, 2);
    }
    buffer_free(&name);
    return sum;
}

static uint64_t audit_and_empty(bool checks_values) {
    return audit_database(0, checks_values) + audit_database(1, checks_values);
}

// A server refuses to start from a log in which any command fails.
static void replay(Slice commands) {
    RequestBatch requests = {};
    int64_t errors_before = executor->stats.error_replies;
    while (commands.size > 0) {
        request_read_batch(&requests, commands, LOG_REQUEST_LIMITS, &(RequestProgress){});
        ASSERT(requests.count > 0);
        for (size_t i = 0; i < requests.count; i++) {
            run(&auditor, request_args(&requests, i), requests.requests[i].arg_count);
            ASSERT(executor->stats.error_replies == errors_before);
        }
        commands = slice_from(commands, requests.requests[requests.count - 1].end);
    }
    request_batch_free(&requests);
}

void instance_begin(bool resp3) {
    start();
    now_ms = START_MS;
    token.size = 0;
    executor->rng = (Rng){1};
    buffer_clear(&journal);
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        session_init(&clients[i], executor);
        clients[i].resp3 = resp3;
    }
    client = clients;
}

void instance_end() {
    for (size_t i = 0; i < COUNT_OF(clients); i++) session_close(&clients[i], executor);
    executor_enter_exclusive(executor);
    leases_revoke_all(executor);
    executor_leave(executor);
    if (expiry_next_ms(executor, 0) <= executor->now_ms) expiry_run(executor, 0, 1000000);

    session_init(&auditor, executor);
    auditor.flags = SESSION_REPLAY;
    Buffer effects = journal;
    journal = (Buffer){};
    uint64_t before = audit_and_empty(true);
    replay(buffer_slice(&effects));
    uint64_t replayed = audit_and_empty(false);
    ASSERT(replayed == before);
    buffer_free(&effects);
    session_close(&auditor, executor);
}
