#include "server/migrate.h"

#include <unistd.h>

#include "base/crew.h"
#include "commands/deadline.h"
#include "commands/handler.h"
#include "commands/info.h"
#include "commands/redact.h"
#include "commands/stored_args.h"
#include "persist/rdb_payload.h"
#include "server/migrate_target.h"
#include "server/server.h"
#include "store/view.h"

#define COMMAND_GROUP "generic"

constexpr int AT_KEY = 3;
constexpr int AT_OPTIONS = 6;
constexpr int DEFAULT_TIMEOUT_MS = 1000;
constexpr int THREADS_MAX = 16;
constexpr int PAUSE_POLL_US = 10'000;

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

struct Migrations {
    Crew *crew;            // Null once stopped.
    pthread_mutex_t mutex; // For the executor. It comes before the gate.
    Executor *executor;
};

// One of the keys that exist.
typedef struct Parcel {
    Slice name;
    int64_t ttl_ms; // 0 for none.
    bool has_arrived;
} Parcel;

typedef struct Migration {
    Task task;
    Wait wait;
    Session *owner; // Under the exclusive gate. Null once the client has stopped waiting.
    Server *server;
    StoredArgs stored;
    Options options;
    bool began_on_replica;
    View view;
    VECTOR(Parcel) parcels;
    Target target;
} Migration;

Migrations *migrations_new(Engine *engine) {
    Migrations *migrations = mem_alloc(sizeof *migrations);
    *migrations = (Migrations){crew_new("ondol-migrate", THREADS_MAX), PTHREAD_MUTEX_INITIALIZER,
                               executor_new(engine)};
    return migrations;
}

void migrations_stop(Migrations *migrations) {
    if (migrations->crew) crew_free(migrations->crew);
    migrations->crew = nullptr;
}

void migrations_free(Migrations *migrations) {
    if (migrations) migrations_stop(migrations);
    mem_free(migrations);
}

static Migration *migration_new(Call *call, int64_t timeout_ms) {
    Engine *engine = call->executor->engine;
    Migration *migration = mem_alloc(sizeof *migration);
    *migration =
        (Migration){.server = engine->server,
                    .began_on_replica = engine->obstacles & OBSTACLE_REPLICA,
                    .target = {.exchange.transport.fd = -1,
                               .timeout_ms = timeout_ms > 0 ? (int)MIN(timeout_ms, INT32_MAX)
                                                            : DEFAULT_TIMEOUT_MS,
                               .gives_up = &engine->server->stopping}};
    stored_args_add(&migration->stored, call->args, call->arg_count);
    const Slice *args = stored_args_seal(&migration->stored);
    Options options = migration->options = parse_options(args, call->arg_count);
    migration->view = view_open(engine->store, call->session->db, !options.copies);
    for (size_t i = options.first_key; i < options.end_key; i++) {
        Key *key = arg_key(call, i);
        if (key_exists(key)) {
            int64_t ttl_ms =
                key->deadline_ms == NEVER ? 0 : MAX(key->deadline_ms - call->now_ms, 1);
            vector_push(&migration->parcels, (Parcel){args[i], ttl_ms, false});
            view_add(&migration->view, key);
        }
        keys_close(call);
    }
    return migration;
}

static void migration_free(Migration *migration) {
    engine_close_view(migration->server->engine, &migration->view);
    exchange_close(&migration->target.exchange);
    buffer_free(&migration->target.error);
    vector_free(&migration->parcels);
    stored_args_free(&migration->stored);
    mem_free(migration);
}

static bool log_in(Target *target, const Options *options, Slice db) {
    Slice auth[3] = {SLICE("AUTH")};
    for (size_t i = 0; i < options->credential_count; i++) auth[1 + i] = options->credentials[i];
    if (options->credential_count)
        resp_request(&target->exchange.output, auth, 1 + options->credential_count);
    resp_request(&target->exchange.output, (Slice[]){SLICE("SELECT"), db}, 2);
    return (!options->credential_count || target_expect_ok(target)) && target_expect_ok(target);
}

static void request_restores(Migration *migration) {
    Buffer payload = {};
    VECTOR_EACH (&migration->parcels, parcel) {
        Entry entry;
        table_find(&migration->view.keys, parcel->name, keyhash(parcel->name), &(Spot){}, &entry);
        payload.size = 0;
        rdb_payload_write(entry.value, &payload);
        Slice restore[] = {SLICE("RESTORE"), parcel->name,
                           slice_from_int64(&(Digits){}, parcel->ttl_ms), buffer_slice(&payload),
                           SLICE("REPLACE")};
        resp_request(&migration->target.exchange.output, restore,
                     COUNT_OF(restore) - !migration->options.replaces);
    }
    buffer_free(&payload);
}

static void deliver(Migration *migration) {
    Target *target = &migration->target;
    const Slice *args = migration->stored.args.items;
    if (!target_connect(target, args[1], args[2]) || !log_in(target, &migration->options, args[4]))
        return;
    request_restores(migration);
    VECTOR_EACH (&migration->parcels, parcel) parcel->has_arrived = target_expect_ok(target);
}

// A key goes from here only once the target has said that it has it, and only if that is still what
// the key holds. A write that cannot be parked, as a script's may be, can have changed it.
static void remove_delivered(Migration *migration, Executor *executor) {
    if (migration->options.copies) return;
    Session session = {.db = migration->view.db};
    Call call = call_in_background(executor, &session);
    bool is_demoted =
        executor->engine->obstacles & OBSTACLE_REPLICA && !migration->began_on_replica;
    Buffer *error = &migration->target.error;
    VECTOR_EACH (&migration->parcels, parcel) {
        Key *key = key_open(&call, session.db, parcel->name);
        bool is_due = parcel->has_arrived && key_exists(key);
        if (is_due && !is_demoted && view_agrees(&migration->view, key)) {
            store_will_delete(executor->access, key);
            key_delete_as_del(&call, key);
        } else if (is_due && error->size == 0) {
            buffer_printf(error, "IOERR a key has reached the target and also stays here, since %s",
                          is_demoted ? "this server became a replica" : "it changed meanwhile");
        }
        keys_close(&call);
    }
}

static Replied reply_outcome(Call *call, Migration *migration) {
    Buffer *error = &migration->target.error;
    return error->size > 0 ? reply_error(call, buffer_text(error)) : reply_ok(call);
}

static void answer_owner(Migration *migration, Executor *executor) {
    Buffer reply = {};
    Call call = call_make(executor, migration->owner, nullptr, nullptr, 0);
    call.out.buffer = &reply;
    reply_outcome(&call, migration);
    session_resume(migration->owner, buffer_slice(&reply));
    buffer_free(&reply);
}

static void run(Task *task, void **) {
    Migration *migration = CONTAINER_OF(task, Migration, task);
    Server *server = migration->server;
    Executor *executor = server->migrations->executor;
    deliver(migration);

    pthread_mutex_lock(&server->migrations->mutex);
    executor_enter_exclusive(executor);
    while (server->engine->obstacles & OBSTACLE_PAUSED && !server->stopping) {
        executor_leave(executor);
        usleep(PAUSE_POLL_US);
        executor_enter_exclusive(executor);
    }
    remove_delivered(migration, executor);
    if (migration->owner) answer_owner(migration, executor);
    executor_leave(executor);
    pthread_mutex_unlock(&server->migrations->mutex);
    migration_free(migration);
}

static void abandon(Wait *wait, Executor *, RespWriter out) {
    CONTAINER_OF(wait, Migration, wait)->owner = nullptr;
    resp_error(out, SLICE("IOERR the wait was given up, and the migration goes on"));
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
    const char *mistake = parse_options(call->args, call->arg_count).error;
    if (mistake) return reply_error(call, mistake);
    int64_t timeout_ms;
    if (!arg_int64(call, 5, &timeout_ms) || !arg_int64(call, 4, &(int64_t){})) return REPLIED;
    Migration *migration = migration_new(call, timeout_ms);
    if (migration->parcels.count == 0) {
        reply_status(call, "NOKEY");
    } else if (call->nested || call->session->flags & SESSION_REPLAY) {
        deliver(migration);
        remove_delivered(migration, call->executor);
        reply_outcome(call, migration);
    } else {
        migration->task.run = run;
        migration->wait.abandon = abandon;
        migration->owner = call->session;
        session_suspend(call->session, &migration->wait, 0);
        crew_add(migration->server->migrations->crew, &migration->task);
        return REPLIED;
    }
    migration_free(migration);
    return REPLIED;
}

// Each MIGRATE closes its own connection.
INFO_FIELDS(migrate, INFO_STATS) { info_int(out, "migrate_cached_sockets", 0); }
