#include "types/stream.h"

#include "base/check.h"
#include "base/mem.h"
#include "base/setting.h"
#include "types/stream_dedup.h"
#include "types/stream_group.h"
#include "types/undo.h"

SETTING(run_max_bytes, .name = "stream-node-max-bytes", .kind = SETTING_BYTES, .initial = "4096",
        .max = INT64_MAX,
        .summary = "The size at which a stream starts a new run of entries; 0 or more than 32 KB "
                   "means 32 KB.");
SETTING(run_max_entries, .name = "stream-node-max-entries", .kind = SETTING_INTEGER,
        .initial = "100", .max = INT64_MAX,
        .summary = "The entries in a run of a stream, which is what `~` trims at a time; 0 or more "
                   "than 1,000 means 1,000.");

Stream *stream_new() {
    Stream *stream = mem_zalloc(sizeof *stream);
    stream_dedup_use_defaults(stream);
    return stream;
}

void stream_free(Stream *stream) {
    if (!stream) return;
    stream_groups_free(stream);
    stream_dedup_free(stream);
    wide_tree_free(&stream->runs, stream_run_free);
    mem_free(stream);
}

// Enters a run that is new, or that has moved or grown from `old_capacity`.
static void file_run(Stream *stream, StreamRun *run, size_t old_capacity) {
    wide_tree_put(&stream->runs, run->base, run);
    stream->tail = wide_tree_last(&stream->runs);
    stream->run_bytes += run->capacity - old_capacity;
}

static StreamRun *run_after(const Stream *stream, const StreamRun *run) {
    return wide_tree_after(&stream->runs, run->base);
}

Stream *stream_copy(const Stream *stream) {
    Stream *copy = stream_new();
    copy->last_id = stream->last_id;
    copy->max_deleted_id = stream->max_deleted_id;
    copy->added_count = stream->added_count;
    copy->length = stream->length;
    for (const StreamRun *run = wide_tree_first(&stream->runs); run; run = run_after(stream, run))
        file_run(copy, stream_run_copy(run), 0);
    stream_groups_copy(copy, stream);
    stream_dedup_copy(copy, stream);
    return copy;
}

// ---- Undoing. A step's texts are these, and the whole run as it was, if it was there.

typedef struct RunContext {
    StreamId base, last_id, max_deleted_id;
    uint64_t added_count;
    size_t length;
} RunContext;

static void undo_run(Value *value, const UndoStep *step) {
    Stream *stream = value->root;
    RunContext before;
    memcpy(&before, step->texts[0].data, sizeof before);
    StreamRun *now = wide_tree_get(&stream->runs, before.base);
    if (now) stream_drop_run(stream, now);
    Slice run = step->texts[1];
    if (run.size) file_run(stream, memcpy(mem_alloc(run.size), run.data, run.size), 0);
    stream->last_id = before.last_id;
    stream->max_deleted_id = before.max_deleted_id;
    stream->added_count = before.added_count;
    stream->length = before.length;
    stream->all_pending = (StreamRange){};
}

NOINLINE void stream_record_run(Stream *stream, StreamId base) {
    RunContext context = {base, stream->last_id, stream->max_deleted_id, stream->added_count,
                          stream->length};
    const StreamRun *run = wide_tree_get(&stream->runs, base);
    Slice bytes = {(const char *)run, run ? offsetof(StreamRun, bytes) + run->capacity : 0};
    undo_record(
        undo_of(stream),
        (UndoStep){.apply = undo_run, .texts = {{(const char *)&context, sizeof context}, bytes}});
}

// ---- Adding

size_t stream_run_entries_setting() { return (size_t)setting_number(&run_max_entries); }

static size_t limit_from(const SettingValue *setting, size_t highest) {
    size_t limit = (size_t)setting_number(setting);
    return limit ? MIN(limit, highest) : highest;
}

static bool has_room(const StreamRun *run, StreamFields fields) {
    size_t size = stream_run_used_bytes(run);
    for (size_t i = 0; i < 2 * fields.count; i++) size += fields.words[i].size;
    return size < limit_from(&run_max_bytes, STREAM_RUN_BYTES_MAX) &&
           run->appended < limit_from(&run_max_entries, STREAM_RUN_ENTRIES_MAX);
}

static void shrink_run(Stream *stream, StreamRun *run) {
    size_t old_capacity = run->capacity;
    run = stream_run_shrink(run);
    if (run->capacity != old_capacity) file_run(stream, run, old_capacity);
}

static void count_added(Stream *stream, StreamId id) {
    // XSETID can take `last_id` back, so a new entry may land where the pending ones were.
    if (UNLIKELY(id <= stream->all_pending.last)) stream->all_pending = (StreamRange){};
    stream->last_id = id;
    if (stream->added_count < INT64_MAX) stream->added_count++;
    stream->length++;
}

void stream_append_run(Stream *stream, StreamId id, StreamFields fields) {
    if (undo_is_on()) stream_record_run(stream, id);
    // A run is mostly as large as the one before it, so it seldom needs to grow.
    size_t expected_bytes = 0;
    if (stream->tail) {
        shrink_run(stream, stream->tail);
        if (stream->tail->count > 1) expected_bytes = stream_run_used_bytes(stream->tail);
    }
    file_run(stream, stream_run_new(id, fields, expected_bytes), 0);
    count_added(stream, id);
}

void stream_append(Stream *stream, StreamId id, StreamFields fields) {
    if (!stream->tail || !has_room(stream->tail, fields)) {
        stream_append_run(stream, id, fields);
        return;
    }
    if (undo_is_on()) stream_record_run(stream, stream->tail->base);
    size_t old_capacity = stream->tail->capacity;
    StreamRun *run = stream_run_append(stream->tail, id, fields);
    if (run->capacity != old_capacity) file_run(stream, run, old_capacity);
    count_added(stream, id);
}

// ---- Finding and removing

// The run that holds `id`, or null.
static StreamRun *locate(const Stream *stream, StreamId id, size_t *index) {
    StreamRun *run = wide_tree_floor(&stream->runs, id);
    if (!run) return nullptr;
    *index = stream_run_rank(run, id);
    return *index < run->count && stream_run_id(run, *index) == id ? run : nullptr;
}

bool stream_find(const Stream *stream, StreamId id, StreamEntry *entry) {
    size_t index;
    const StreamRun *run = locate(stream, id, &index);
    if (run) stream_run_read(run, index, entry);
    return run;
}

bool stream_has(const Stream *stream, StreamId id) { return locate(stream, id, &(size_t){}); }

void stream_drop_run(Stream *stream, StreamRun *run) {
    if (undo_is_on()) stream_record_run(stream, run->base);
    stream->length -= run->count;
    stream->run_bytes -= run->capacity;
    wide_tree_remove(&stream->runs, run->base);
    if (run == stream->tail) stream->tail = wide_tree_last(&stream->runs);
    stream_run_free(run);
}

bool stream_delete(Stream *stream, StreamId id) {
    size_t index;
    StreamRun *run = locate(stream, id, &index);
    if (!run) return false;
    if (undo_is_on()) stream_record_run(stream, run->base);
    stream_run_remove(run, index);
    stream->length--;
    stream->max_deleted_id = MAX(stream->max_deleted_id, id);
    // Shrinking each time that a run is down to a power of two costs O(1) an entry. A queue that
    // deletes from the front will soon free the whole run, and needs none of it.
    bool has_halved = (run->count & (run->count - 1)) == 0;
    if (!run->count) stream_drop_run(stream, run);
    else if (has_halved && run != wide_tree_first(&stream->runs)) shrink_run(stream, run);
    return true;
}

StreamId stream_first_id(const Stream *stream) {
    return stream->length ? stream_run_id(wide_tree_first(&stream->runs), 0) : 0;
}

StreamId stream_top_id(const Stream *stream) {
    return stream->length ? stream_run_id(stream->tail, stream->tail->count - 1) : 0;
}

// ---- Walking

// How many of the run's entries are at most `id`.
static size_t rank_through(const StreamRun *run, StreamId id) {
    return id == STREAM_ID_MAX ? run->count : stream_run_rank(run, id + 1);
}

StreamWalk stream_walk(const Stream *stream, StreamRange range, StreamDirection direction) {
    StreamWalk walk = {.stream = stream, .range = range, .direction = direction};
    if (range.first > range.last) return walk;
    if (direction == STREAM_BACKWARD) {
        walk.run = wide_tree_floor(&stream->runs, range.last);
        if (walk.run) walk.index = rank_through(walk.run, range.last);
    } else {
        walk.run = wide_tree_floor(&stream->runs, range.first);
        if (walk.run) walk.index = stream_run_rank(walk.run, range.first);
        else walk.run = wide_tree_first(&stream->runs);
    }
    return walk;
}

static void enter_next_run(StreamWalk *walk) {
    if (walk->direction == STREAM_FORWARD) {
        walk->run = run_after(walk->stream, walk->run);
        walk->index = 0;
    } else {
        walk->run = wide_tree_before(&walk->stream->runs, walk->run->base);
        walk->index = walk->run ? walk->run->count : 0;
    }
}

bool stream_next(StreamWalk *walk, StreamEntry *entry) {
    bool is_forward = walk->direction == STREAM_FORWARD;
    if (walk->run && walk->index == (is_forward ? walk->run->count : 0)) enter_next_run(walk);
    if (!walk->run) return false;
    stream_run_read(walk->run, is_forward ? walk->index++ : --walk->index, entry);
    return is_forward ? entry->id <= walk->range.last : entry->id >= walk->range.first;
}

size_t stream_walk_count(StreamWalk walk, size_t limit) {
    bool is_forward = walk.direction == STREAM_FORWARD;
    size_t count = 0;
    for (; walk.run; enter_next_run(&walk)) {
        size_t start = is_forward ? walk.index : stream_run_rank(walk.run, walk.range.first);
        size_t end = is_forward ? rank_through(walk.run, walk.range.last) : walk.index;
        count += end - start;
        if (count >= limit || (is_forward ? end < walk.run->count : start > 0)) break;
    }
    return MIN(count, limit);
}

void stream_check(const Stream *stream) {
    size_t length = 0, run_bytes = 0;
    wide_tree_check(&stream->runs);
    for (const StreamRun *run = wide_tree_first(&stream->runs); run; run = run_after(stream, run)) {
        const StreamRun *next = run_after(stream, run);
        stream_run_check(run);
        ASSERT(run->count > 0 && wide_tree_get(&stream->runs, run->base) == run);
        ASSERT(!next || stream_run_id(run, run->count - 1) < next->base);
        length += run->count;
        run_bytes += run->capacity;
    }
    ASSERT(length == stream->length && run_bytes == stream->run_bytes);
    ASSERT(stream->tail == wide_tree_last(&stream->runs));
    ASSERT(stream_top_id(stream) <= stream->last_id);
    stream_groups_check(stream);
}

// ---- The descriptor

static void free_value(Value value) { stream_free(value.root); }

static Value copy_value(Value value) { return value_object(TYPE_STREAM, stream_copy(value.root)); }

// Pending entries count too: they can outlive the entries, and take as long to free.
static size_t count_value(Value value) {
    const Stream *stream = value.root;
    return stream ? stream->length + stream->pending_count : 0;
}

static size_t measure_value(Value value, size_t) {
    const Stream *stream = value.root;
    size_t runs = stream->run_bytes + stream->runs.count * offsetof(StreamRun, bytes);
    return mem_size(stream) + runs + wide_tree_memory(&stream->runs) +
           stream_groups_memory(stream) + stream_dedup_memory(stream);
}

static const char *name_encoding(Value) { return "stream"; }

const ValueType stream_type = {
    .name = "stream",
    .may_be_empty = true,
    .free = free_value,
    .copy = copy_value,
    .count = count_value,
    .memory = measure_value,
    .encoding = name_encoding,
};
