#include "commands/transaction.h"

#include "commands/admit.h"
#include "commands/handler.h"
#include "commands/info.h"
#include "commands/key_count.h"
#include "commands/multi_atomic.h"
#include "commands/rollback.h"
#include "commands/tracking.h"
#include "containers/name_map.h"
#include "store/interest.h"

#define COMMAND_GROUP "transactions"

constexpr int CONTROL = CMD_NOSCRIPT | CMD_LOADING | CMD_STALE;
constexpr int QUICK = CMD_FAST | CMD_ALLOW_BUSY;

typedef struct Watch {
    Interest interest;
    Transaction *transaction;
} Watch;

static Transaction *transaction_of(Session *session) {
    if (!session->transaction) session->transaction = mem_zalloc(sizeof(Transaction));
    return session->transaction;
}

void transaction_free(Transaction *transaction) {
    if (!transaction) return;
    ASSERT(transaction->watches.count == 0);
    vector_free(&transaction->queue);
    stored_args_free(&transaction->stored);
    vector_free(&transaction->keys);
    vector_free(&transaction->watches);
    mem_free(transaction);
}

void transaction_queue(Call *call) {
    Transaction *transaction = call->session->transaction;
    if (transaction->atomicity != ATOMIC_NOT && !multi_atomic_may_queue(call, transaction)) {
        call->executor->command_stats[call->command->id].rejected++;
        transaction->spoiled = true;
        return;
    }
    reply_status(call, "QUEUED");
    if (transaction->spoiled) return;
    size_t key_count = (size_t)(call->keys_end - call->keys);
    vector_push(&transaction->queue, (Queued){call->command, call->arg_count, key_count});
    stored_args_add(&transaction->stored, call->args, call->arg_count);
    for (size_t i = 0; i < key_count; i++) vector_push(&transaction->keys, call->keys[i]);
    transaction->flags |= command_flags_for(call->command, call->args, call->arg_count);
    transaction->lacked_flags |= ~call->flags;
}

static void unwatch_all(Transaction *transaction, Executor *executor) {
    if (transaction->watches.count == 0) return;
    VECTOR_EACH (&transaction->watches, watch) {
        interest_remove(executor->access, &(*watch)->interest);
        mem_free(*watch);
    }
    vector_clear(&transaction->watches);
    table_free(&transaction->watched_names, nullptr);
    transaction->disturbed = false;
}

void transaction_end(Session *session, Executor *executor) {
    Transaction *transaction = session->transaction;
    if (!transaction) return;
    session->flags &= ~SESSION_IN_MULTI;
    unwatch_all(transaction, executor);
    vector_clear(&transaction->queue);
    stored_args_clear(&transaction->stored);
    vector_clear(&transaction->keys);
    transaction->flags = transaction->lacked_flags = 0;
    transaction->spoiled = false;
}

uint64_t transaction_watch_hash(const Transaction *transaction, size_t index) {
    return transaction->watches.items[index]->interest.queue->hash;
}

static void disturb(InterestQueue *queue, uint32_t db) {
    for (Link *link = queue->members.next; link != &queue->members; link = link->next) {
        Watch *watch = CONTAINER_OF(link, Watch, interest.link);
        if (watch->interest.db == db) watch->transaction->disturbed = true;
    }
}

void transaction_signal(Executor *executor, const Key *key) {
    InterestQueue *queue = interest_queue(executor->access, INTEREST_WATCH, key->name, key->hash);
    if (queue) disturb(queue, key->db);
}

typedef struct DatabaseSignal {
    Executor *executor;
    uint32_t db, other_db;
} DatabaseSignal;

static void disturb_if_present(InterestQueue *queue, void *context) {
    const DatabaseSignal *signal = context;
    Key key = {.name = queue->name, .hash = queue->hash, .db = signal->other_db};
    store_find(signal->executor->access, &key);
    // A key that expired after it was watched counts, as its deletion would have.
    bool live = key.deadline_ms >= signal->executor->now_ms || signal->db == signal->other_db;
    if (key_exists(&key) && live) disturb(queue, signal->db);
}

void transaction_signal_database(Executor *executor, uint32_t db, uint32_t other_db) {
    interest_each_queue(executor->access, INTEREST_WATCH, disturb_if_present,
                        &(DatabaseSignal){executor, db, other_db});
}

COMMAND(multi, .arity = -1, .flags = CONTROL | QUICK | CMD_NOT_QUEUED, .acl = ACL_TRANSACTION,
        .since = "1.2.0", .syntax = "[ATOMIC]",
        .summary = "Starts queuing commands for EXEC. With ATOMIC, which only Ondol has, all are "
                   "undone if one fails.");

static Replied cmd_multi(Call *call) {
    Session *session = call->session;
    bool asks = call->arg_count > 1;
    if (UNLIKELY(asks) && (call->arg_count > 2 || !arg_is(call, 1, "atomic"))) {
        // Redis finds this mistake before it queues anything.
        if (session->flags & SESSION_IN_MULTI) session->transaction->spoiled = true;
        return reply_wrong_arity(call);
    }
    if (session->flags & SESSION_IN_MULTI)
        return reply_error(call, "ERR MULTI calls can not be nested");
    transaction_of(session)->atomicity = asks ? ATOMIC_BY_REQUEST : multi_atomic_default(session);
    session->flags |= SESSION_IN_MULTI;
    return reply_ok(call);
}

COMMAND(discard, .arity = 1, .flags = CONTROL | QUICK | CMD_NOT_QUEUED | CMD_SESSION_KEYS,
        .acl = ACL_TRANSACTION, .since = "2.0.0",
        .summary = "Drops the queued commands and the watches.");

static Replied cmd_discard(Call *call) {
    if (!(call->session->flags & SESSION_IN_MULTI))
        return reply_error(call, "ERR DISCARD without MULTI");
    transaction_end(call->session, call->executor);
    return reply_ok(call);
}

// Opening the watched keys expires those that are due, which disturbs the watch as any change does.
static bool is_disturbed(Call *call, Transaction *transaction) {
    VECTOR_EACH (&transaction->watches, watch) {
        key_open(call, (*watch)->interest.db, (*watch)->interest.queue->name);
        keys_close(call);
    }
    return transaction->disturbed;
}

ALWAYS_INLINE void run_queue(Call *call, Transaction *transaction, bool is_atomic) {
    const Slice *args = stored_args_seal(&transaction->stored);
    size_t first_key = 0;
    SessionMarks marks = {.exec_reply = call->out.buffer->size, .db = call->session->db};
    if (is_atomic) rollback_begin(call->executor);
    reply_array(call, transaction->queue.count);
    VECTOR_EACH (&transaction->queue, queued) {
        Call inner =
            call_make(call->executor, call->session, queued->command, args, queued->arg_count);
        call_plan_keys(&inner, &transaction->keys, first_key, queued->key_count);
        inner.nested = true;
        marks.command_reply = call->out.buffer->size;
        if (admit_queued(&inner) && (!is_atomic || multi_atomic_may_run(&inner))) call_run(&inner);
        size_t index = (size_t)(queued - transaction->queue.items);
        if (is_atomic && multi_atomic_abort_on_failure(call, queued->command, index, marks)) return;
        args += queued->arg_count;
        first_key += queued->key_count;
    }
    if (is_atomic) rollback_commit(call->executor);
}

COMMAND(exec, .arity = 1,
        .flags = CONTROL | CMD_SKIP_SLOWLOG | CMD_NOT_QUEUED | CMD_SESSION_KEYS | CMD_NO_TOUCH |
                 CMD_LINEAR,
        .acl = ACL_TRANSACTION, .since = "1.2.0",
        .summary = "Runs the queued commands as one, unless a watched key has changed.");

static Replied cmd_exec(Call *call) {
    Transaction *transaction = call->session->transaction;
    if (!(call->session->flags & SESSION_IN_MULTI))
        return reply_error(call, "ERR EXEC without MULTI");
    if (transaction->spoiled)
        reply_error(call, "EXECABORT Transaction discarded because of previous errors.");
    else if (is_disturbed(call, transaction)) reply_null_array(call);
    else if (transaction->atomicity >= ATOMIC_BY_SETTING) run_queue(call, transaction, true);
    else run_queue(call, transaction, false);
    transaction_end(call->session, call->executor);
    tracking_end_call(call); // The queue may have turned tracking on.
    return REPLIED;
}

static void watch_key(Call *call, Transaction *transaction, const Key *key) {
    Buffer *id = &call->executor->scratch;
    id->size = 0;
    buffer_append(id, (Slice){(const char *)&key->db, sizeof key->db});
    buffer_append(id, key->name);
    if (name_map_get(&transaction->watched_names, buffer_slice(id))) return;

    Watch *watch = mem_alloc(sizeof *watch);
    watch->transaction = transaction;
    interest_add(call->executor->access, &watch->interest, INTEREST_WATCH, key->db, key->name);
    vector_push(&transaction->watches, watch);
    name_map_put(&transaction->watched_names, buffer_slice(id), watch);
}

COMMAND(watch, .arity = -2, .flags = CONTROL | QUICK | CMD_NOT_QUEUED | CMD_NO_TOUCH,
        .acl = ACL_TRANSACTION, .keys = {KEYS_RANGE(1, -1, 1, KEY_RO)}, .since = "2.2.0",
        .syntax = "key ...", .summary = "Makes the next EXEC fail if any of the keys changes.");

static Replied cmd_watch(Call *call) {
    if (call->session->flags & SESSION_IN_MULTI)
        return reply_error(call, "ERR WATCH inside MULTI is not allowed");
    for (size_t i = 1; i < call->arg_count; i++)
        watch_key(call, transaction_of(call->session), arg_key(call, i));
    return reply_ok(call);
}

COMMAND(unwatch, .arity = 1, .undo = UNDO_NEEDLESS, .flags = CONTROL | QUICK | CMD_SESSION_KEYS,
        .acl = ACL_TRANSACTION, .since = "2.2.0", .summary = "Stops watching all keys.");

static Replied cmd_unwatch(Call *call) {
    if (call->session->transaction) unwatch_all(call->session->transaction, call->executor);
    return reply_ok(call);
}

static void count_watched(InterestQueue *queue, void *count) {
    for (Link *link = queue->members.next; link != &queue->members; link = link->next)
        key_count_add(count, CONTAINER_OF(link, Interest, link), queue);
}

INFO_FIELDS(watches, INFO_CLIENTS) {
    KeyCount watched = key_count_begin(executor->engine->store);
    interest_each_queue(executor->access, INTEREST_WATCH, count_watched, &watched);
    info_int(out, "total_watched_keys", key_count_end(&watched));
}
