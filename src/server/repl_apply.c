// Applies the primary's stream, passes it on to the backlog, and acknowledges it.
//
// Invariant: The backlog gets bytes in the round that applies them, and a transaction's only with
//            its EXEC. So a link that breaks anywhere can go on from the backlog's end.
#include <poll.h>

#include "base/log.h"
#include "base/number.h"
#include "commands/batch.h"
#include "commands/relay.h"
#include "persist/log_format.h"
#include "resp/reader.h"
#include "server/persistence.h"
#include "server/repl_upstream.h"
#include "server/server.h"

// An offset that has moved is acknowledged sooner, which shortens a failover.
constexpr int ACK_IDLE_MS = 1000;
constexpr int ACK_NEWS_MS = 100;
constexpr int REPORTS_PER_SECOND = 10;

typedef struct Applier {
    Relay relay;
    Upstream *upstream;
    Persistence *persistence;
    RequestBatch batch;
    RequestProgress progress;
    size_t batch_start, batch_done; // Where it is in the input, and how many requests have run.
    size_t applied;                 // So much of the input has gone to the backlog,
    int64_t offset;                 // which ends here.
    int64_t errors_before;

    int64_t acked_ms, acked_offset, acked_synced;
    int64_t synced;           // Our log has the stream up to here on the disk,
    int64_t syncing;          // and will have it up to here
    uint64_t syncing_journal; // once the journal is synced so far.
    int64_t report_second, reports;
} Applier;

static size_t request_start(const Applier *applier, size_t index) {
    return applier->batch_start + (index ? applier->batch.requests[index - 1].end : 0);
}

// The replies to the requests that have just run are in the output, one for each but blank ones.
static NOINLINE void report_failures(Applier *applier, size_t done) {
    Slice replies = buffer_slice(&applier->relay.session.output);
    if (applier->report_second != clock_monotonic_ms() / 1000) applier->reports = 0;
    applier->report_second = clock_monotonic_ms() / 1000;
    for (size_t i = applier->batch_done; i < done && replies.size > 0; i++) {
        size_t arg_count = applier->batch.requests[i].arg_count;
        if (arg_count == 0) continue;
        Slice reply = resp_take_value(&replies);
        const char *error =
            reply.data[0] == '-' ? reply.data : memmem(reply.data, reply.size, "\n-", 2);
        if (!error || applier->reports++ >= REPORTS_PER_SECOND) continue;
        error += error[0] == '-' ? 1 : 2;
        const char *end = memchr(error, '\r', (size_t)(reply.data + reply.size - error));
        const Slice *args = request_args(&applier->batch, i);
        log_warning("THIS REPLICA MAY DIFFER FROM ITS PRIMARY. It cannot apply %.*s %.*s: %.*s",
                    SLICE_PRINT(args[0]), SLICE_PRINT(arg_count > 1 ? args[1] : SLICE("")),
                    (int)(end - error), error);
    }
}

static void begin_round(Relay *relay) {
    Applier *applier = CONTAINER_OF(relay, Applier, relay);
    Upstream *upstream = applier->upstream;
    if (upstream->is_called_off || upstream->executor->engine->obstacles & OBSTACLE_STOPPING)
        relay->session.halted |= HALT_CLOSING;
    applier->errors_before = upstream->executor->stats.error_replies;
}

// Where the last request ends that is not part of an open transaction.
static size_t end_of_whole_units(const Applier *applier, size_t done) {
    if (!(applier->relay.session.flags & SESSION_IN_MULTI)) return request_start(applier, done);
    for (size_t i = done; i-- > applier->batch_done;)
        if (applier->batch.requests[i].arg_count > 0 &&
            slice_is(request_args(&applier->batch, i)[0], "multi"))
            return request_start(applier, i);
    return applier->applied;
}

static void end_round(Relay *relay, size_t done) {
    Applier *applier = CONTAINER_OF(relay, Applier, relay);
    Upstream *upstream = applier->upstream;
    int64_t errors = upstream->executor->stats.error_replies - applier->errors_before;
    if (UNLIKELY(errors > 0)) {
        counter_add(&upstream->failed_commands, errors);
        report_failures(applier, done);
    }
    if (done == applier->batch_done) return;
    size_t end = end_of_whole_units(applier, done);
    Slice whole = {upstream->wire.input.data + applier->applied, end - applier->applied};
    backlog_append_relayed(upstream->replication->backlog, whole, relay->session.db);
    applier->offset += (int64_t)whole.size;
    applier->applied = end;
    applier->batch_done = done;
    buffer_clear(&relay->session.output);
}

// Waits without any lock for a key that a snapshot or a heavy command is reading.
static void await_unpark(Executor *executor) {
    Mailbox *mailbox = &executor->mailbox;
    mailbox_arm(mailbox);
    if (!atomic_exchange(&mailbox->unparked, false))
        poll(&(struct pollfd){.fd = mailbox->bell, .events = POLLIN}, 1, ACK_NEWS_MS);
    mailbox_silence_bell(mailbox);
}

static bool apply_input(Applier *applier) {
    Wire *wire = &applier->upstream->wire;
    Session *session = &applier->relay.session;
    for (;;) {
        Slice input = slice_from(buffer_slice(&wire->input), applier->batch_start);
        if (!request_read_batch(&applier->batch, input, LOG_REQUEST_LIMITS, &applier->progress))
            return wire_fail(wire, "its stream is malformed: %s", applier->batch.error);
        if (applier->batch.count == 0) break;
        applier->batch_done = 0;
        Executor *executor = applier->upstream->executor;
        Wants wants = session_unpark(session);
        size_t done = batch_run(executor, session, &applier->batch);
        wants_give_up(&wants, executor->engine);
        if (session->halted & HALT_CLOSING) return wire_fail(wire, "it was called off");
        if (session->halted) await_unpark(executor);
        applier->batch_start = request_start(applier, done);
    }
    if (applier->applied > 0) buffer_drop(&wire->input, applier->applied);
    applier->batch_start -= applier->applied;
    applier->applied = 0;
    if (wire->input.size == 0 && wire->input.capacity > 4 << 20) buffer_free(&wire->input);
    return true;
}

static void follow_log(Applier *applier) {
    Journal *journal = applier->persistence->journal;
    access_enter(applier->upstream->executor->access);
    bool has_log = saver_log_is_sound(&applier->persistence->saver);
    access_leave(applier->upstream->executor->access);
    if (!has_log || journal_synced(journal) < applier->syncing_journal) return;
    applier->synced = applier->syncing;
    applier->syncing = applier->offset;
    applier->syncing_journal = journal_end(journal);
    if (journal_synced(journal) >= applier->syncing_journal) applier->synced = applier->offset;
}

// As with a reply to a client, the log has first what is acknowledged.
static bool acknowledge(Applier *applier) {
    Upstream *upstream = applier->upstream;
    bool is_logged = journal_commit(applier->persistence->journal);
    follow_log(applier);
    int64_t now_ms = clock_monotonic_ms(),
            offset = is_logged ? applier->offset : applier->acked_offset;
    bool has_news = offset != applier->acked_offset || applier->synced != applier->acked_synced;
    if (!upstream->owes_ack && now_ms - applier->acked_ms < (has_news ? ACK_NEWS_MS : ACK_IDLE_MS))
        return true;
    upstream->owes_ack = false;
    applier->acked_ms = now_ms;
    applier->acked_offset = offset;
    applier->acked_synced = applier->synced;
    Digits digits[2];
    return WIRE_SEND(&upstream->wire, SLICE("REPLCONF"), SLICE("ACK"),
                     slice_from_int64(&digits[0], offset), SLICE("FACK"),
                     slice_from_int64(&digits[1], applier->synced));
}

void upstream_apply_stream(Upstream *upstream) {
    if (!upstream_enter(upstream)) return;
    StreamPosition position = replication_position(upstream->replication);
    Applier applier = {.relay = {.begin_round = begin_round, .end_round = end_round},
                       .upstream = upstream,
                       .persistence = upstream->executor->engine->server->persistence,
                       .offset = position.offset,
                       .synced = -1,
                       .syncing = -1};
    Session *session = &applier.relay.session;
    session_init(session, upstream->executor);
    session->flags = SESSION_REPLAY | SESSION_UPSTREAM;
    session->db = position.db;
    upstream->owes_ack = true;
    upstream->session = session;
    executor_leave(upstream->executor);
    while (apply_input(&applier) && acknowledge(&applier) &&
           wire_receive(&upstream->wire, ACK_NEWS_MS)) {
    }
    executor_enter_exclusive(upstream->executor);
    upstream->session = nullptr;
    executor_leave(upstream->executor);
    request_batch_free(&applier.batch);
    session_close(session, upstream->executor);
}
