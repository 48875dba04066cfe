#include "types/stream_trim.h"

#include "types/undo.h"

typedef struct Trimmer {
    Stream *stream;
    const StreamTrim *trim;
    StreamId last_allowed; // No entry above this may go.
    StreamId last_seen;
    StreamTrimmed trimmed;
} Trimmer;

static bool is_wholly_due(const Trimmer *trimmer, const StreamRun *run) {
    if (trimmer->stream->length - run->count < trimmer->trim->max_length) return false;
    // Redis judges a run by its last entry even if that was deleted, which "~" makes visible.
    StreamId last =
        trimmer->trim->is_approximate ? run->newest : stream_run_id(run, run->count - 1);
    return last <= trimmer->last_allowed;
}

static bool is_pending(const Stream *stream, StreamId id) {
    bool is_known = id >= stream->all_pending.first && id <= stream->all_pending.last;
    return is_known || stream_groups_await(stream, id);
}

static void trim_entries(Trimmer *trimmer, StreamRun *run) {
    Stream *stream = trimmer->stream;
    StreamRefPolicy policy = trimmer->trim->policy;
    if (undo_is_on()) stream_record_run(stream, run->base);
    for (size_t i = 0; i < run->count && stream->length > trimmer->trim->max_length;) {
        StreamId id = stream_run_id(run, i);
        if (id > trimmer->last_allowed) break;
        trimmer->last_seen = id;
        if (policy == STREAM_ONLY_ACKED && is_pending(stream, id)) {
            i++;
            continue;
        }
        if (policy == STREAM_DELETE_REFS) stream_groups_forget(stream, id, trimmer->trim->witness);
        stream_run_remove(run, i);
        stream->length--;
        trimmer->trimmed.count++;
        trimmer->trimmed.last_id = id;
    }
    if (!run->count) stream_drop_run(stream, run);
}

// The run to look at after the one with this base. Runs that are known to be all pending are
// passed over, but not near the goal, where the first run that cannot go whole ends the trimming.
static StreamRun *next_run(const Trimmer *trimmer, StreamId base) {
    const Stream *stream = trimmer->stream;
    StreamRun *run = wide_tree_after(&stream->runs, base);
    StreamId last_known = MIN(stream->all_pending.last, trimmer->last_allowed);
    bool may_jump = run && trimmer->trim->policy == STREAM_ONLY_ACKED &&
                    run->base >= stream->all_pending.first && run->base < last_known &&
                    stream->length >= trimmer->trim->max_length + STREAM_RUN_ENTRIES_MAX;
    return may_jump ? wide_tree_floor(&stream->runs, last_known) : run;
}

static void trim_runs(Trimmer *trimmer) {
    Stream *stream = trimmer->stream;
    const StreamTrim *trim = trimmer->trim;
    StreamRun *run = wide_tree_first(&stream->runs);
    while (run && stream->length > trim->max_length) {
        if (trim->limit && trimmer->trimmed.count + run->count > trim->limit) return;
        bool is_due = is_wholly_due(trimmer, run);
        StreamId base = run->base;
        if (trim->policy == STREAM_KEEP_REFS && is_due) {
            trimmer->trimmed.count += run->count;
            stream_drop_run(stream, run);
        } else if (trim->policy != STREAM_KEEP_REFS || !trim->is_approximate) {
            trim_entries(trimmer, run);
        }
        if (!is_due) return;
        run = next_run(trimmer, base);
    }
}

StreamTrimmed stream_trim(Stream *stream, const StreamTrim *trim) {
    Trimmer trimmer = {.stream = stream, .trim = trim, .last_allowed = STREAM_ID_MAX};
    if (trim->has_min_id) trimmer.last_allowed = trim->min_id ? trim->min_id - 1 : 0;
    if (trim->policy == STREAM_ONLY_ACKED) {
        StreamId least_read = stream_groups_least_read(stream);
        trimmer.last_allowed = MIN(trimmer.last_allowed, least_read);
    }
    trim_runs(&trimmer);
    // What is left of the entries that were looked at is all pending.
    if (trim->policy == STREAM_ONLY_ACKED && trimmer.last_seen >= stream->all_pending.last)
        stream->all_pending = (StreamRange){0, trimmer.last_seen};
    return trimmer.trimmed;
}
