// A replica as its primary sees it: a connection whose output is a snapshot and then the stream.
//
// The connection's own worker fills that output a piece at a time, as the socket takes it, so a
// slow replica costs no memory here.
//
// Threads: Under the exclusive gate, but for feed_write and feed_free, which that worker calls
//          outside it. Whoever advances `state` has first set what the new state needs.
#pragma once
#include "server/connection.h"
#include "server/replication.h"
#include "server/save_job.h"

typedef enum {
    FEED_INTRODUCED,   // It has only sent REPLCONF, and is not listed.
    FEED_WAITING,      // For a snapshot to begin.
    FEED_SNAPSHOTTING, // `position`, `reader` and `snapshot` are set.
    FEED_SENDING,      // The snapshot has been announced.
    FEED_ONLINE,
} FeedState;

typedef struct Feed {
    Replication *replication;
    Connection *connection;
    Link link;
    _Atomic FeedState state;

    // What the replica has said.
    char *host;
    int64_t port;
    bool uses_psync, takes_new_id, takes_mark, wants_only_snapshot, wants_only_functions;
    bool is_ondol, has_version, reads_field_deadlines;
    int64_t acked_offset, synced_offset; // The second is in its log, on the disk.
    int64_t acked_ms;                    // On the monotonic clock.

    StreamPosition position; // Where it joins the stream.
    BacklogReader reader;
    SyncForm form;
    SpoolReader snapshot;
    HistoryId mark;  // Ends a streamed snapshot.
    bool awaits_ack; // Redis finds that mark only if nothing follows it.
    bool has_reader, is_answered;
    _Atomic bool owes_sign_of_life;
    Counter sent_ms; // When a piece of the snapshot last went out.
} Feed;

Feed *feed_of(Connection *connection, Replication *replication); // Makes it if need be.
void feed_free(Feed *feed);
void feed_write(Feed *feed); // In place of connection_write.

// Each lists the feed. The first fails unless the backlog goes on from that place.
[[nodiscard]] bool feed_continue(Feed *feed, Slice id, int64_t offset);
void feed_start_over(Feed *feed);

// Steps through the listed feeds that have not been closed, from null to null.
Feed *feeds_next(const Replication *replication, const Feed *after);

int64_t feeds_count_recent(const Replication *replication, int64_t max_lag_s);
int64_t feeds_count_at(const Replication *replication, int64_t offset, bool on_disk);
int64_t feed_lag_s(const Feed *feed);
void feeds_close_all(Replication *replication);
void feeds_tick(Replication *replication);

// For the Saver, which writes one snapshot for all the feeds that wait and want the same form.
const Feed *feeds_first_waiting(const Replication *replication);
void feeds_begin_snapshot(Replication *replication, SyncForm form, Spool *spool);
