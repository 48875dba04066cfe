#include "persist/backlog.h"

#include <poll.h>

#include "base/mem.h"
#include "unit.h"

// The stream repeats a random text. Its size is prime, so that a misplaced byte shows.
constexpr int PERIOD = 1'000'003;
constexpr int READERS = 4;
constexpr int64_t MB = 1 << 20;
constexpr BacklogLimits LIMITS = {.history_bytes = MB, .lag_bytes = 48 * MB};

typedef struct Follower {
    BacklogReader reader;
    int64_t offset;
    bool is_attached, may_be_lost, is_waiting;
    _Atomic bool was_woken;
} Follower;

typedef struct Model {
    Backlog *backlog;
    char *text; // Two periods.
    int64_t first, end;
    Follower followers[READERS];
    Buffer piece;
} Model;

static void wake(BacklogReader *reader) {
    CONTAINER_OF(reader, Follower, reader)->was_woken = true;
}

static Model model_start(Rng *rng) {
    Model model = {.backlog = backlog_new(LIMITS), .text = mem_alloc(2 * (size_t)PERIOD)};
    for (int i = 0; i < PERIOD; i++) model.text[i] = model.text[PERIOD + i] = (char)rng_next(rng);
    return model;
}

static void detach(Model *model, Follower *follower) {
    if (follower->is_attached) backlog_detach(model->backlog, &follower->reader);
    follower->is_attached = false;
}

static void model_end(Model *model) {
    for (int i = 0; i < READERS; i++) detach(model, &model->followers[i]);
    backlog_free(model->backlog);
    buffer_free(&model->piece);
    mem_free(model->text);
}

static void append(Model *model, size_t size) {
    backlog_append_relayed(model->backlog, (Slice){model->text + model->end % PERIOD, size}, 0);
    model->end += (int64_t)size;
    CHECK(backlog_state(model->backlog).end == model->end);
    for (Follower *each = model->followers; each < model->followers + READERS; each++) {
        if (!each->is_attached) continue;
        CHECK(!each->is_waiting || each->was_woken);
        each->is_waiting = false;
        each->may_be_lost |= model->end - each->offset > LIMITS.lag_bytes;
    }
}

// Whatever is older than the history may or may not be there still.
static void attach(Model *model, Follower *follower, int64_t offset) {
    detach(model, follower);
    *follower = (Follower){.reader.wake = wake, .offset = offset};
    follower->is_attached = backlog_attach(model->backlog, &follower->reader, offset);
    if (offset < model->first || offset > model->end) CHECK(!follower->is_attached);
    else if (offset >= model->end - LIMITS.history_bytes) CHECK(follower->is_attached);
}

static void read_some(Model *model, Follower *follower, size_t size) {
    Buffer *piece = &model->piece;
    piece->size = 0;
    follower->was_woken = false;
    if (!backlog_read(model->backlog, &follower->reader, piece, size)) {
        CHECK(follower->may_be_lost);
        detach(model, follower);
        return;
    }
    follower->is_waiting = follower->offset == model->end;
    CHECK(piece->size <= size && (piece->size == 0) == follower->is_waiting);
    Slice expected = {model->text + follower->offset % PERIOD, piece->size};
    CHECK(slice_equal(buffer_slice(piece), expected));
    follower->offset += (int64_t)piece->size;
}

static void restart(Model *model, int64_t offset) {
    backlog_restart(model->backlog, offset, 0);
    model->first = model->end = offset;
    for (Follower *each = model->followers; each < model->followers + READERS; each++) {
        if (!each->is_attached) continue;
        each->may_be_lost = true;
        read_some(model, each, 1);
        CHECK(!each->is_attached);
    }
}

static size_t any_size(Rng *rng) { return 1 + rng_below(rng, 1 << rng_below(rng, 20)); }

// Follower n reads 4^n times less often than the first, so the last ones go to the disk or are
// lost.
SEEDED_TEST(backlog_readers_get_every_byte_or_are_lost, rng) {
    Model model = model_start(rng);
    for (int step = 1; step <= 8000; step++) {
        append(&model, any_size(rng));
        for (int i = 0; i < READERS; i++) {
            Follower *follower = &model.followers[i];
            if (!follower->is_attached || rng_below(rng, 3000) == 0)
                attach(&model, follower, model.end + 100 - (int64_t)(4 * any_size(rng)));
            for (int reads = 0; reads < 8 && follower->is_attached; reads++)
                if (rng_below(rng, 1 << 2 * i) == 0) read_some(&model, follower, any_size(rng));
        }
        if (step % 3000 == 0) restart(&model, (int64_t)rng_below(rng, 1ULL << 40));
    }
    model_end(&model);
}

// The backlog's own thread brings it about.
#define AWAIT(condition)                                                    \
    for (int waited_ms = 0; !(condition); waited_ms++, poll(nullptr, 0, 1)) \
    CHECK(waited_ms < 60'000)

SEEDED_TEST(backlog_moves_a_slow_readers_bytes_to_the_disk_and_gives_up_at_the_limit, rng) {
    Model model = model_start(rng);
    Follower *slow = &model.followers[0], *stuck = &model.followers[1];
    attach(&model, slow, 0);
    attach(&model, stuck, 0);
    while (model.end < 40 * MB) append(&model, any_size(rng));
    AWAIT(backlog_state(model.backlog).spilled_bytes > 7 * MB);
    while (slow->offset < model.end) read_some(&model, slow, any_size(rng));
    while (model.end < 50 * MB) append(&model, any_size(rng));
    AWAIT(stuck->was_woken);
    read_some(&model, stuck, 1);
    CHECK(!stuck->is_attached);
    while (slow->offset < model.end) read_some(&model, slow, any_size(rng));
    AWAIT(backlog_state(model.backlog).start > model.end - 2 * MB);
    AWAIT(backlog_state(model.backlog).spilled_bytes == 0);
    model_end(&model);
}

TEST(backlog_selects_a_database_only_where_a_reader_may_not_know_it) {
    Backlog *backlog = backlog_new(LIMITS);
    Follower follower = {.reader.wake = wake};
    CHECK(backlog_attach(backlog, &follower.reader, 0));
    backlog_append_effects(backlog, 0, 3, SLICE("a"));
    backlog_append_effects(backlog, 3, 3, SLICE("b"));
    backlog_append_effects(backlog, 1, 1, SLICE("c"));
    backlog_select_again(backlog);
    backlog_append_effects(backlog, 1, 2, SLICE("d"));
    backlog_append_control(backlog, SLICE("!"));
    Buffer out = {};
    CHECK(backlog_read(backlog, &follower.reader, &out, MB));
#define SELECT(db) "*2\r\n$6\r\nSELECT\r\n$1\r\n" #db "\r\n"
    CHECK_TEXT(buffer_slice(&out), SELECT(0) "ab" SELECT(1) "c" SELECT(1) "d!");
    BacklogState state = backlog_state(backlog);
    CHECK(state.db == 2 && state.effects_end == state.end - 1);
    backlog_detach(backlog, &follower.reader);
    backlog_free(backlog);
    buffer_free(&out);
}
