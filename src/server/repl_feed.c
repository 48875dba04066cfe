#include "server/repl_feed.h"

#include <inttypes.h>

#include "base/check.h"
#include "base/log.h"
#include "server/persistence.h"
#include "server/server.h"
#include "server/worker.h"

// A piece is below SESSION_OUTPUT_PAUSE, so acknowledgements are always read.
constexpr int PIECE_BYTES = 128 << 10;
constexpr int PIECES_PER_TURN = 32;

static void wake(Feed *feed) { inbox_post(&feed->connection->session.inbox, SLICE(""), false); }
static void wake_reader(BacklogReader *reader) { wake(CONTAINER_OF(reader, Feed, reader)); }
static void wake_snapshot(SpoolReader *reader) { wake(CONTAINER_OF(reader, Feed, snapshot)); }

static void close_because(Feed *feed, const char *reason) {
    log_warning("Closing the link to replica %s:%" PRId64 ": %s", feed->host, feed->port, reason);
    connection_kill(feed->connection);
}

Feed *feed_of(Connection *connection, Replication *replication) {
    if (connection->feed) return connection->feed;
    Buffer address = {};
    connection_address(connection, false, &address);
    const char *text = buffer_text(&address);
    size_t brackets = text[0] == '[', size = (size_t)(strrchr(text, ':') - text) - 2 * brackets;
    Feed *feed = connection->feed = mem_alloc(sizeof *feed);
    *feed = (Feed){.replication = replication,
                   .connection = connection,
                   .host = mem_copy_text((Slice){text + brackets, size}),
                   .acked_offset = -1,
                   .synced_offset = -1,
                   .reader.wake = wake_reader,
                   .snapshot.wake = wake_snapshot};
    link_init(&feed->link);
    buffer_free(&address);
    return feed;
}

void feed_free(Feed *feed) {
    Replication *replication = feed->replication;
    Access *access = feed->connection->worker->executor->access;
    access_enter_exclusive(access);
    if (feed->state != FEED_INTRODUCED)
        log_notice("Replica %s:%" PRId64 " has gone", feed->host, feed->port);
    if (feed->has_reader) backlog_detach(replication->backlog, &feed->reader);
    link_remove(&feed->link);
    replication_review(replication);
    access_leave(access);
    spool_detach(&feed->snapshot);
    mem_free(feed->host);
    mem_free(feed);
}

// ---- Filling the output

static void answer_psync(Feed *feed, FeedState state, Buffer *out) {
    const StreamPosition *position = &feed->position;
    if (state != FEED_ONLINE)
        buffer_printf(out, "+FULLRESYNC %s %" PRId64 "\r\n", position->id.text, position->offset);
    else if (feed->takes_new_id) buffer_printf(out, "+CONTINUE %s\r\n", position->id.text);
    else buffer_printf(out, "+CONTINUE\r\n");
    feed->is_answered = true;
}

static void announce_snapshot(Feed *feed, uint64_t size, Buffer *out) {
    feed->mark = history_id_draw();
    if (feed->form.is_streamed) buffer_printf(out, "$EOF:%s\r\n", feed->mark.text);
    else buffer_printf(out, "$%" PRIu64 "\r\n", size);
    counter_set(&feed->sent_ms, clock_monotonic_ms());
    feed->state = FEED_SENDING;
}

static void end_snapshot(Feed *feed, Buffer *out) {
    spool_detach(&feed->snapshot);
    if (feed->form.is_streamed) buffer_append(out, slice_of(feed->mark.text));
    feed->awaits_ack = feed->form.is_streamed;
    if (feed->wants_only_snapshot) feed->connection->session.halted |= HALT_CLOSING;
    else feed->state = FEED_ONLINE;
}

static void add_snapshot_piece(Feed *feed, Buffer *out) {
    SpoolState spool = spool_state(&feed->snapshot);
    if (spool.progress == SPOOL_FAILED) {
        close_because(feed, "its snapshot was not written");
        return;
    }
    if (feed->state == FEED_SNAPSHOTTING) {
        if (spool.progress != SPOOL_WHOLE && !feed->form.is_streamed) return;
        announce_snapshot(feed, spool.size, out);
    }
    size_t size = MIN(spool.size - feed->snapshot.offset, PIECE_BYTES);
    if (size > 0) counter_set(&feed->sent_ms, feed->connection->worker->turn_ms);
    if (size > 0 && !spool_read(&feed->snapshot, out, size))
        close_because(feed, "its snapshot cannot be read");
    else if (spool.progress == SPOOL_WHOLE && feed->snapshot.offset == spool.size)
        end_snapshot(feed, out);
}

static void fill(Feed *feed, Buffer *out) {
    FeedState state = feed->state;
    if (state > FEED_WAITING && feed->uses_psync && !feed->is_answered)
        answer_psync(feed, state, out);
    if (state < FEED_SENDING && atomic_exchange(&feed->owes_sign_of_life, false))
        buffer_append_byte(out, '\n');
    if (state == FEED_SNAPSHOTTING || state == FEED_SENDING) add_snapshot_piece(feed, out);
    else if (state == FEED_ONLINE && !feed->awaits_ack &&
             !backlog_read(feed->replication->backlog, &feed->reader, out, PIECE_BYTES))
        close_because(feed, "it has fallen too far behind (see repl-lag-limit)");
}

// It ends with output left to send, with the reader waiting, or with nothing to do in this state.
void feed_write(Feed *feed) {
    Connection *connection = feed->connection;
    Session *session = &connection->session;
    for (int pieces = 0; pieces < PIECES_PER_TURN; pieces++) {
        connection_write(connection);
        if (connection->deaf && feed->state != FEED_INTRODUCED) connection->killed = true;
        if (session_unsent(session) > 0 || connection->killed || session->halted & HALT_CLOSING)
            return;
        fill(feed, &session->output);
        if (session_unsent(session) == 0) return;
    }
}

// ---- Starting

static bool is_valkey(const Feed *feed) { return feed->has_version && !feed->is_ondol; }

static void enlist(Feed *feed, FeedState state) {
    Engine *engine = feed->replication->engine;
    if (!feed->wants_only_snapshot && !feed->is_ondol)
        *(is_valkey(feed) ? &engine->has_fed_valkey : &engine->has_fed_redis) = true;
    feed->connection->session.flags |= SESSION_REPLICA;
    feed->acked_ms = clock_monotonic_ms();
    counter_set(&feed->sent_ms, feed->acked_ms);
    link_append(&feed->replication->feeds, &feed->link);
    feed->state = state;
}

bool feed_continue(Feed *feed, Slice id, int64_t offset) {
    Replication *replication = feed->replication;
    bool is_our_past = slice_is(id, replication->id.text) ||
                       (id.size > 0 && slice_is(id, replication->previous_id.text) &&
                        offset <= replication->previous_end);
    feed->has_reader = is_our_past && !feed->wants_only_snapshot &&
                       backlog_attach(replication->backlog, &feed->reader, offset);
    if (!feed->has_reader) return false;
    log_notice("Replica %s:%" PRId64 " goes on from offset %" PRId64, feed->host, feed->port,
               offset);
    feed->position = (StreamPosition){.id = replication->id, .offset = offset};
    enlist(feed, FEED_ONLINE);
    return true;
}

void feed_start_over(Feed *feed) {
    log_notice("Replica %s:%" PRId64 " needs a snapshot", feed->host, feed->port);
    feed->form = (SyncForm){.is_for_valkey = is_valkey(feed),
                            .is_streamed = feed->takes_mark && feed->reads_field_deadlines,
                            .has_only_functions = feed->wants_only_functions};
    enlist(feed, FEED_WAITING);
    bell_ring(&feed->replication->engine->server->persistence->bell);
}

const Feed *feeds_first_waiting(const Replication *replication) {
    const Feed *feed = nullptr;
    while ((feed = feeds_next(replication, feed)) && feed->state != FEED_WAITING) {
    }
    return feed;
}

static bool is_same_form(SyncForm a, SyncForm b) {
    return a.is_for_valkey == b.is_for_valkey && a.is_streamed == b.is_streamed &&
           a.has_only_functions == b.has_only_functions;
}

void feeds_begin_snapshot(Replication *replication, SyncForm form, Spool *spool) {
    backlog_select_again(replication->backlog);
    for (Feed *feed = nullptr; (feed = feeds_next(replication, feed));) {
        if (feed->state != FEED_WAITING || !is_same_form(feed->form, form)) continue;
        feed->position = replication_position(replication);
        feed->has_reader =
            !feed->wants_only_snapshot &&
            backlog_attach(replication->backlog, &feed->reader, feed->position.offset);
        ASSERT(feed->has_reader || feed->wants_only_snapshot);
        spool_attach(spool, &feed->snapshot);
        feed->state = FEED_SNAPSHOTTING;
        wake(feed);
    }
}

// ---- All the feeds

Feed *feeds_next(const Replication *replication, const Feed *after) {
    const Link *list = &replication->feeds;
    for (Link *link = after ? after->link.next : list->next; link != list; link = link->next) {
        Feed *feed = CONTAINER_OF(link, Feed, link);
        if (!feed->connection->killed) return feed;
    }
    return nullptr;
}

int64_t feed_lag_s(const Feed *feed) { return (clock_monotonic_ms() - feed->acked_ms) / 1000; }

int64_t feeds_count_recent(const Replication *replication, int64_t max_lag_s) {
    int64_t count = 0;
    for (const Feed *feed = nullptr; (feed = feeds_next(replication, feed));)
        count += feed->state == FEED_ONLINE && feed_lag_s(feed) <= max_lag_s;
    return count;
}

int64_t feeds_count_at(const Replication *replication, int64_t offset, bool on_disk) {
    int64_t count = 0;
    for (const Feed *feed = nullptr; (feed = feeds_next(replication, feed));)
        count += feed->state == FEED_ONLINE &&
                 (on_disk ? feed->synced_offset : feed->acked_offset) >= offset;
    return count;
}

void feeds_close_all(Replication *replication) {
    for (Feed *feed = nullptr; (feed = feeds_next(replication, feed));)
        connection_kill(feed->connection);
}

// One that came with SYNC never says anything.
void feeds_tick(Replication *replication) {
    for (Feed *feed = nullptr; (feed = feeds_next(replication, feed));) {
        FeedState state = feed->state;
        int64_t alive_ms =
            MAX(counter_get(&feed->sent_ms), counter_get(&feed->connection->active_ms));
        if (state < FEED_SENDING) {
            feed->owes_sign_of_life = true;
            wake(feed);
        } else if ((state == FEED_SENDING || feed->uses_psync) &&
                   clock_monotonic_ms() - alive_ms > replication_timeout_ms()) {
            close_because(feed, "it has been silent for repl-timeout");
        }
    }
}
