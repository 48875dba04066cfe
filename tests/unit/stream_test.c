#include "types/stream.h"

#include "persist/rdb_payload.h"
#include "types/stream_dedup.h"
#include "types/stream_lag.h"
#include "types/stream_trim.h"
#include "unit.h"

constexpr int ENTRIES = 4000;
constexpr int FIELDS_MAX = 3;
constexpr int CONSUMERS = 3;

// Entry number n has this ID, and fields that follow from n.
static StreamId id_of(size_t n) { return stream_id(1 + n / 5 * 1000, n % 5 * (UINT64_MAX / 4)); }

static StreamFields fields_of(size_t n, Slice words[2 * FIELDS_MAX]) {
    static const char *const texts[] = {
        "", "ok", "007", "-1000", "1720077729705", "1e3", "12345", "21.5", "-9223372036854775808"};
    static const char filler[2 * STREAM_RUN_BYTES_MAX] = "filler";
    size_t count = n % 11 ? 2 : 1 + n % FIELDS_MAX;
    for (size_t i = 0; i < count; i++) {
        words[2 * i] = slice_of(texts[n % 13 ? i + 1 : n % COUNT_OF(texts)]);
        words[2 * i + 1] = slice_of(texts[(n + i) % COUNT_OF(texts)]);
    }
    if (n % 97 == 0) words[1] = (Slice){filler, n};
    if (n % 1499 == 0) words[n % 2] = (Slice){filler, sizeof filler};
    return (StreamFields){words, count};
}

typedef struct Model {
    size_t added_count, length, read_count; // The one group has read entries below `read_count`.
    struct {
        bool is_present, is_pending;
        int owner; // CONSUMERS if released.
        StreamDelivery delivery;
    } entries[ENTRIES];
} Model;

static Slice consumer_name(int number) { return (Slice){&"abc"[number], 1}; }
static StreamGroup *the_group(const Stream *stream) {
    return stream_group_find(stream, SLICE("g"));
}

static Stream *new_stream_with_group() {
    Stream *stream = stream_new();
    StreamGroup *group = stream_group_add(stream, SLICE("g"), 0, STREAM_UNKNOWN);
    for (int i = 0; i < CONSUMERS; i++) stream_consumer_add(group, consumer_name(i), 1);
    return stream;
}

static void check_entry(StreamEntry *entry, size_t n) {
    Slice words[2 * FIELDS_MAX];
    StreamFields fields = fields_of(n, words);
    CHECK(entry->id == id_of(n) && entry->field_count == fields.count);
    for (size_t i = 0; i < fields.count; i++) {
        CHECK(slice_equal(stream_entry_next_name(entry), words[2 * i]));
        CHECK(slice_equal(stream_entry_next_value(entry, &(Digits){}), words[2 * i + 1]));
    }
}

static void check_range(const Stream *stream, const Model *model, size_t first, size_t last,
                        StreamDirection direction) {
    StreamRange range = {id_of(first), id_of(last)};
    StreamWalk walk = stream_walk(stream, range, direction);
    StreamEntry entry;
    size_t count = 0;
    for (size_t i = first; i <= last; i++) {
        size_t n = direction == STREAM_FORWARD ? i : last - (i - first);
        if (!model->entries[n].is_present) continue;
        CHECK(stream_next(&walk, &entry));
        check_entry(&entry, n);
        count++;
    }
    CHECK(!stream_next(&walk, &entry));
    CHECK(stream_walk_count(stream_walk(stream, range, direction), SIZE_MAX) == count);
    CHECK(stream_walk_count(stream_walk(stream, range, direction), 150) == MIN(count, 150));
}

static void check_group(const Stream *stream, const Model *model) {
    const StreamGroup *group = the_group(stream);
    int64_t unread_count = 0, lag = stream_group_lag(group);
    for (size_t n = 0; n < ENTRIES; n++) {
        const StreamPending *pending = stream_pending_find(group, id_of(n));
        unread_count += n >= model->read_count && model->entries[n].is_present;
        CHECK(!pending == !model->entries[n].is_pending);
        if (!pending) continue;
        int owner = model->entries[n].owner;
        CHECK(owner < CONSUMERS ? slice_equal(pending->owner->name, consumer_name(owner))
                                : !pending->owner);
        CHECK(pending->delivery.time_ms == model->entries[n].delivery.time_ms);
        CHECK(pending->delivery.count == model->entries[n].delivery.count);
    }
    CHECK(lag == STREAM_UNKNOWN || lag == unread_count);
}

static void check_all(const Stream *stream, const Model *model) {
    stream_check(stream);
    CHECK(stream->length == model->length && stream->added_count == model->added_count);
    check_range(stream, model, 0, ENTRIES - 1, STREAM_FORWARD);
    check_group(stream, model);
}

static void add(Stream *stream, Model *model) {
    Slice words[2 * FIELDS_MAX];
    size_t n = model->added_count++;
    stream_append(stream, id_of(n), fields_of(n, words));
    model->entries[n].is_present = true;
    model->length++;
}

static void remove_from(Model *model, size_t n) {
    model->length -= model->entries[n].is_present;
    model->entries[n].is_present = false;
}

static void hand_out(Stream *stream, Model *model, size_t n, Rng *rng) {
    StreamGroup *group = the_group(stream);
    int owner = (int)rng_below(rng, CONSUMERS + 1);
    bool is_released = owner == CONSUMERS;
    StreamDelivery delivery = {is_released ? 0 : (int64_t)rng_below(rng, 50), (int64_t)n % 300};
    stream_pending_set(group, id_of(n),
                       is_released ? nullptr : stream_consumer_find(group, consumer_name(owner)),
                       delivery);
    model->entries[n].is_pending = true;
    model->entries[n].owner = owner;
    model->entries[n].delivery = delivery;
}

static void read_next(Stream *stream, Model *model, Rng *rng) {
    size_t n = model->read_count;
    while (n < model->added_count && !model->entries[n].is_present) n++;
    if (n == model->added_count) return;
    stream_group_advance(the_group(stream), id_of(n));
    model->read_count = n + 1;
    hand_out(stream, model, n, rng);
}

static void acknowledge(Stream *stream, Model *model, size_t n) {
    CHECK(stream_groups_forget(stream, id_of(n), (StreamWitness){}) ==
          model->entries[n].is_pending);
    model->entries[n].is_pending = false;
}

static void trim_below(Stream *stream, Model *model, size_t end, StreamRefPolicy policy) {
    size_t length = model->length;
    for (size_t n = 0; n < end; n++) {
        bool is_needed = n >= model->read_count || model->entries[n].is_pending;
        if (!model->entries[n].is_present || (policy == STREAM_ONLY_ACKED && is_needed)) continue;
        remove_from(model, n);
        if (policy == STREAM_DELETE_REFS) model->entries[n].is_pending = false;
    }
    StreamTrim trim = {.has_min_id = true, .min_id = id_of(end), .policy = policy};
    CHECK(stream_trim(stream, &trim).count == length - model->length);
}

static void check_claimable(Stream *stream, const Model *model) {
    int64_t earliest = INT64_MAX;
    for (size_t n = 0; n < model->added_count; n++) {
        if (!model->entries[n].is_pending || !model->entries[n].is_present) continue;
        bool is_released = model->entries[n].owner == CONSUMERS;
        earliest = MIN(earliest, is_released ? -1 : model->entries[n].delivery.time_ms);
    }
    const StreamPending *first = stream_queue_claimable(the_group(stream));
    CHECK(earliest == (!first ? INT64_MAX : first->owner ? first->delivery.time_ms : -1));
}

static Stream *through_payload(const Stream *stream) {
    Buffer payload = {};
    Value value;
    char room[VALUE_PACKED_MAX];
    rdb_payload_write(value_object(TYPE_STREAM, (void *)stream), &payload);
    CHECK(rdb_payload_read(buffer_slice(&payload), room, &value) == PAYLOAD_OK);
    buffer_free(&payload);
    return value.root;
}

static void random_step(Stream *stream, Model *model, Rng *rng, uint64_t deletions_in_100) {
    size_t n = rng_below(rng, model->added_count);
    if (rng_below(rng, 10)) read_next(stream, model, rng);
    if (rng_below(rng, 4) == 0) acknowledge(stream, model, n);
    else if (model->entries[n].is_pending) hand_out(stream, model, n, rng);
    if (rng_below(rng, 100) < deletions_in_100) {
        CHECK(stream_delete(stream, id_of(n)) == model->entries[n].is_present);
        remove_from(model, n);
    }
    switch (rng_below(rng, 100)) {
    case 0: trim_below(stream, model, n / 8, STREAM_KEEP_REFS); break;
    case 1: trim_below(stream, model, n / 8, STREAM_DELETE_REFS); break;
    case 2 ... 9: trim_below(stream, model, n, STREAM_ONLY_ACKED); break;
    case 10: check_range(stream, model, n, n + rng_below(rng, ENTRIES - n), STREAM_FORWARD); break;
    case 11: check_range(stream, model, rng_below(rng, n + 1), n, STREAM_BACKWARD); break;
    case 12: check_claimable(stream, model); break;
    default: break;
    }
}

SEEDED_TEST(stream_agrees_with_an_array, rng) {
    static Model model;
    for (uint64_t deletions_in_100 = 0; deletions_in_100 <= 100; deletions_in_100 += 50) {
        Stream *stream = new_stream_with_group();
        model = (Model){};
        while (model.added_count < ENTRIES) {
            add(stream, &model);
            random_step(stream, &model, rng, deletions_in_100);
            if (model.added_count % 100 == 0) check_all(stream, &model);
            if (model.added_count % 700) continue;
            Stream *copy = rng_below(rng, 2) ? stream_copy(stream) : through_payload(stream);
            stream_free(stream);
            stream = copy;
            check_all(stream, &model);
        }
        stream_free(stream);
    }
}

TEST(stream_dedup_forgets_by_age_and_by_count) {
    Stream *stream = stream_new();
    Slice producer = SLICE("p");
    stream->dedup_duration_s = 10;
    stream->dedup_max_count = 2;
    stream_dedup_record(stream, producer, SLICE("a"), stream_id(1000, 0));
    stream_dedup_record(stream, producer, SLICE("b"), stream_id(2000, 0));
    stream_dedup_record(stream, SLICE("q"), SLICE("a"), stream_id(2500, 0));
    stream_dedup_record(stream, producer, SLICE("c"), stream_id(3000, 0));
    Stream *loaded = through_payload(stream), *copy = stream_copy(loaded);

    CHECK(!stream_dedup_find(copy, producer, SLICE("a"), 3000));
    CHECK(stream_dedup_find(copy, producer, SLICE("b"), 11999)->id == stream_id(2000, 0));
    CHECK(!stream_dedup_find(copy, producer, SLICE("b"), 12000));
    StreamDedupCounts counts = stream_dedup_count(copy, 12500);
    CHECK(counts.producers == 1 && counts.records == 1 && copy->dedup->added_count == 4);
    stream_dedup_expire(copy, 13000);
    CHECK(!stream_dedup_next(copy, nullptr) && copy->dedup->bytes == 0);
    stream_free(stream);
    stream_free(loaded);
    stream_free(copy);
}

TEST(stream_auto_token_is_the_one_that_redis_saves) {
    char token[STREAM_AUTO_TOKEN_SIZE];
    Slice words[] = {SLICE("b"), SLICE("3"), SLICE("a"), SLICE("2")};
    CHECK_TEXT(stream_auto_token(token, (StreamFields){words, 2}),
               "\x43\x14\xc0\xc5\xbf\x8c\xc5\xa3\xc7\x72\xaa\xdc\x6d\x89\x72\x16");
}

// Whatever a changed byte turns a payload into, it is refused or is a sound stream.
SEEDED_TEST(stream_payload_with_a_changed_byte_is_refused_or_sound, rng) {
    static Model model = {.added_count = 1};
    Stream *stream = new_stream_with_group();
    for (int i = 0; i < 14; i++) add(stream, &model), read_next(stream, &model, rng);
    stream_dedup_record(stream, SLICE("p"), SLICE("a"), id_of(1));
    Buffer good = {}, changed = {};
    Slice body;
    unsigned version;
    rdb_payload_write(value_object(TYPE_STREAM, stream), &good);
    CHECK(rdb_payload_open(buffer_slice(&good), &body, &version));
    for (size_t step = 0; step < 20 * body.size; step++) {
        Value value;
        char room[VALUE_PACKED_MAX];
        changed.size = 0;
        buffer_append(&changed, body);
        changed.data[1 + step % (body.size - 1)] = (char)rng_next(rng);
        rdb_payload_seal(&changed, 0, version);
        if (rdb_payload_read(buffer_slice(&changed), room, &value) != PAYLOAD_OK) continue;
        stream_check(value.root);
        value_free(value);
    }
    buffer_free(&good);
    buffer_free(&changed);
    stream_free(stream);
}
