#include "containers/deque.h"

#include "base/buffer.h"
#include "base/vector.h"
#include "containers/deque_spine.h"
#include "unit.h"

// The model holds numbers, each of which stands for a text.
typedef struct Trial {
    Deque deque;
    VECTOR(uint32_t) model;
    Buffer text;
    size_t depth;
    uint32_t kinds; // How many of text_of's kinds are in use.
    Rng *rng;
} Trial;

constexpr int KINDS = 8;

// Different numbers give different texts. Together they reach every way of storing an item.
static Slice text_of(Trial *trial, uint32_t number) {
    static const size_t sizes[KINDS] = {0, 0, 12, 40, ITEM_SHORT_MAX, 700, CHUNK_BYTES - 20, 70000};
    Buffer *text = &trial->text;
    uint32_t kind = number % KINDS, variant = number / KINDS;
    text->size = 0;
    if (kind == 0) buffer_printf(text, "%lld", variant ? (long long)(1ULL << variant) : 0);
    else if (number != 1) buffer_printf(text, "%ux", number);
    Rng noise = {number};
    for (size_t size = sizes[kind] + variant % 3; kind > 1 && text->size < size;) {
        store_u64(buffer_reserve(text, 8), variant % 2 ? 0 : rng_next(&noise));
        text->size = MIN(text->size + 8, size);
    }
    return buffer_slice(text);
}

// Large kinds are rare.
static uint32_t random_number(Trial *trial) {
    uint32_t kind = rng_below(trial->rng, rng_below(trial->rng, 30) ? 4 : trial->kinds);
    return kind + KINDS * rng_below(trial->rng, 64);
}

static size_t index_from(const Trial *trial, End end, size_t distance) {
    return end == END_FRONT ? distance : trial->model.count - 1 - distance;
}

static void model_insert(Trial *trial, size_t index, uint32_t number) {
    vector_push(&trial->model, 0);
    uint32_t *at = trial->model.items + index;
    memmove(at + 1, at, (trial->model.count - 1 - index) * sizeof *at);
    *at = number;
}

static void model_erase(Trial *trial, size_t index) {
    uint32_t *at = trial->model.items + index;
    memmove(at, at + 1, (--trial->model.count - index) * sizeof *at);
}

static void check_range(Trial *trial, const Deque *deque, End end, size_t skip, size_t count) {
    DequeCursor cursor;
    deque_cursor_open(&cursor, deque, end, skip);
    for (size_t i = skip; i < skip + count; i++) {
        Slice text = {};
        CHECK(deque_cursor_next(&cursor, &text) == (i < trial->model.count));
        if (i >= trial->model.count) break;
        CHECK(slice_equal(text, text_of(trial, trial->model.items[index_from(trial, end, i)])));
    }
    deque_cursor_close(&cursor);
}

static void check_find(Trial *trial, End end, uint32_t number, size_t limit) {
    DequeCursor cursor;
    deque_cursor_open(&cursor, &trial->deque, end, 0);
    size_t seen = 0;
    for (size_t i = 0; i < MIN(limit, trial->model.count); i++) {
        if (trial->model.items[index_from(trial, end, i)] != number) continue;
        CHECK(deque_cursor_find(&cursor, text_of(trial, number), &seen, limit) && seen == i + 1);
    }
    CHECK(!deque_cursor_find(&cursor, text_of(trial, number), &seen, limit));
    deque_cursor_close(&cursor);
}

static void check_compression(const Trial *trial) {
    size_t length = deque_chunk_count(&trial->deque);
    if (!trial->deque.root || length < 2) return;
    const Spine *spine = (const Spine *)((char *)trial->deque.root - 1);
    for (size_t i = 0; i < length; i++) {
        const Chunk *chunk = spine->slots[i].chunk;
        bool inner = trial->depth && MIN(i, length - 1 - i) >= trial->depth;
        CHECK(inner ? chunk->compressed || chunk->incompressible : !chunk->compressed);
    }
}

static void remove_some(Trial *trial, End end, uint32_t number, size_t limit) {
    size_t removed = 0;
    for (size_t i = 0; i < trial->model.count && removed < limit;) {
        size_t index = index_from(trial, end, i);
        if (trial->model.items[index] == number) model_erase(trial, index), removed++;
        else i++;
    }
    CHECK(deque_remove(&trial->deque, end, text_of(trial, number), limit, trial->depth) == removed);
}

static void drop_some(Trial *trial, End end, size_t count) {
    deque_drop(&trial->deque, end, count, trial->depth);
    for (; count && trial->model.count; count--) model_erase(trial, index_from(trial, end, 0));
}

static void change(Trial *trial, bool growing) {
    Rng *rng = trial->rng;
    End end = rng_below(rng, 2) ? END_FRONT : END_BACK;
    uint32_t number = random_number(trial);
    size_t count = trial->model.count, index = rng_below(rng, count), choice = rng_below(rng, 100);
    if (choice < (growing ? 55 : 10)) {
        deque_push(&trial->deque, end, text_of(trial, number), trial->depth);
        model_insert(trial, end == END_FRONT ? 0 : count, number);
    } else if (choice < 65) {
        drop_some(trial, end, growing || rng_below(rng, 200) ? 1 : rng_below(rng, 1000));
    } else if (choice < 80) {
        index = rng_below(rng, count + 1);
        deque_insert(&trial->deque, index, text_of(trial, number), trial->depth);
        model_insert(trial, index, number);
    } else if (choice < 95 && count) {
        deque_replace(&trial->deque, index, text_of(trial, number), trial->depth);
        trial->model.items[index] = number;
    } else if (choice < 98) {
        remove_some(trial, end, number, growing ? 2 : SIZE_MAX);
    } else {
        check_find(trial, end, number, rng_below(rng, 2 * count));
    }
    check_range(trial, &trial->deque, end, rng_below(rng, trial->model.count + 1), 3);
}

static void run_trial(Trial trial, bool depth_changes) {
    for (int step = 0; step < 7000; step++) {
        change(&trial, step < 4500);
        CHECK(deque_count(&trial.deque) == trial.model.count);
        if (!depth_changes) check_compression(&trial);
        else if (step % 100 == 0) trial.depth = rng_below(trial.rng, 4);
        if (step % 250) continue;
        Deque copy = deque_copy(&trial.deque);
        deque_check(&copy);
        check_range(&trial, &copy, step % 500 ? END_FRONT : END_BACK, 0, trial.model.count + 1);
        deque_free(&copy);
    }
    deque_free(&trial.deque);
    vector_free(&trial.model);
    buffer_free(&trial.text);
}

SEEDED_TEST(deque_agrees_with_an_array, rng) {
    run_trial((Trial){.rng = rng, .kinds = 4}, false);
    run_trial((Trial){.rng = rng, .kinds = KINDS}, false);
}

SEEDED_TEST(deque_compresses_exactly_its_inner_chunks, rng) {
    run_trial((Trial){.rng = rng, .kinds = KINDS - 1, .depth = 1}, false);
    run_trial((Trial){.rng = rng, .kinds = KINDS, .depth = 3}, false);
}

SEEDED_TEST(deque_survives_changes_of_depth, rng) {
    run_trial((Trial){.rng = rng, .kinds = KINDS}, true);
}

TEST(deque_takes_little_more_than_its_items_and_gives_memory_back) {
    constexpr int COUNT = 100000;
    Deque deque = {};
    for (size_t i = 0; i < COUNT; i++) {
        deque_push(&deque, END_FRONT, i % 100 ? SLICE("item:1234567") : SLICE("kept:1234567"), 0);
        if (i == 2) CHECK(deque_memory(&deque, SIZE_MAX) <= 64);
    }
    CHECK(deque_memory(&deque, SIZE_MAX) <= COUNT * 13.5);
    CHECK(deque_remove(&deque, END_BACK, SLICE("item:1234567"), SIZE_MAX, 0) == COUNT * 99 / 100);
    CHECK(deque_memory(&deque, SIZE_MAX) <= COUNT / 100 * 16);
    deque_drop(&deque, END_FRONT, deque_count(&deque) - 1, 0);
    CHECK(deque_memory(&deque, SIZE_MAX) <= 64);
    deque_free(&deque);
}
