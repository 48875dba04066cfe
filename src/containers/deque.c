#include "containers/deque.h"

#include "base/check.h"
#include "base/mem.h"
#include "containers/deque_spine.h"

// A deque of this many chunks is likely to fill its next one, which therefore starts at full size.
constexpr size_t LONG_DEQUE_CHUNKS = 8;

// Null unless there are two chunks or more.
static Spine *spine_of(const Deque *deque) {
    return (uintptr_t)deque->root & 1 ? (Spine *)((char *)deque->root - 1) : nullptr;
}

static Deque deque_of(Spine *spine) { return (Deque){(char *)spine + 1}; }

size_t deque_chunk_count(const Deque *deque) {
    return spine_of(deque) ? spine_of(deque)->length : deque->root != nullptr;
}

static Chunk *chunk_at(const Deque *deque, size_t slot) {
    return spine_of(deque) ? spine_of(deque)->slots[slot].chunk : deque->root;
}

size_t deque_count(const Deque *deque) {
    if (spine_of(deque)) return spine_of(deque)->item_count;
    return deque->root ? chunk_at(deque, 0)->count : 0;
}

void deque_free(Deque *deque) {
    for (size_t i = 0; i < deque_chunk_count(deque); i++) mem_free(chunk_at(deque, i));
    mem_free(spine_of(deque));
    deque->root = nullptr;
}

Deque deque_copy(const Deque *deque) {
    if (spine_of(deque)) return deque_of(spine_copy(spine_of(deque)));
    return (Deque){deque->root ? chunk_copy(deque->root) : nullptr};
}

size_t deque_memory(const Deque *deque, size_t samples) {
    constexpr size_t ITEMS_PER_LOOK = 16; // A chunk has more, but its size is all that is read.
    size_t length = deque_chunk_count(deque), bytes = 0;
    samples = MIN(length, samples / ITEMS_PER_LOOK + 1);
    for (size_t i = 0; i < samples; i++) bytes += mem_size(chunk_at(deque, i * length / samples));
    return mem_size(spine_of(deque)) + (samples ? bytes * length / samples : 0);
}

void deque_check(const Deque *deque) {
    const Spine *spine = spine_of(deque);
    size_t length = deque_chunk_count(deque), count = 0;
    ASSERT(!spine || length >= 2);
    for (size_t i = 0; i < length; i++) {
        const Chunk *chunk = chunk_at(deque, i);
        chunk_check(chunk);
        ASSERT(chunk->count > 0 && (!chunk->compressed || (i > 0 && i < length - 1)));
        ASSERT(!spine || spine->slots[i].first == spine->slots[0].first + (int64_t)count);
        count += chunk->count;
    }
    ASSERT(count == deque_count(deque));
}

// An edit that may add or remove chunks works on a spine, even if the deque has only one chunk.
static Spine *edit_begin(Deque *deque) {
    return spine_of(deque) ? spine_of(deque) : spine_new(deque->root);
}

// Ends an edit of the slots from `from` up to `to`.
static void edit_end(Deque *deque, Spine *spine, size_t from, size_t to, size_t depth) {
    spine_mend(&spine, from, to, depth);
    if (spine->length > 1) {
        *deque = deque_of(spine);
    } else {
        deque->root = spine->length ? spine->slots[0].chunk : nullptr;
        mem_free(spine);
    }
}

static Chunk *chunk_holding(const Item *item, size_t size_hint) {
    Chunk *chunk = chunk_new(MAX(size_hint, item->width + 1));
    chunk_insert(&chunk, chunk_end(chunk, END_BACK), item);
    return chunk;
}

static Chunk **end_chunk(Deque *deque, End end) {
    Spine *spine = spine_of(deque);
    if (!spine) return (Chunk **)&deque->root;
    return &spine->slots[end == END_FRONT ? 0 : spine->length - 1].chunk;
}

// Accounts for a change in the count of an end chunk, which needs no other mending.
static void end_chunk_changed(Deque *deque, End end, int64_t delta) {
    Spine *spine = spine_of(deque);
    if (!spine) return;
    spine->item_count += (size_t)delta;
    if (end == END_FRONT) spine->slots[0].first -= delta;
}

static NOINLINE void push_chunk(Deque *deque, End end, const Item *item, size_t depth) {
    Spine *spine = edit_begin(deque);
    size_t size_hint = spine->length >= LONG_DEQUE_CHUNKS ? CHUNK_BYTES - sizeof(Chunk) - 1 : 0;
    size_t at = end == END_FRONT ? 0 : spine->length;
    spine_insert(&spine, at, chunk_holding(item, size_hint));
    edit_end(deque, spine, at, at + 1, depth);
}

void deque_push(Deque *deque, End end, Slice text, size_t depth) {
    Item item = item_of(text);
    Chunk **chunk = end_chunk(deque, end);
    if (!*chunk) {
        *chunk = chunk_holding(&item, 0);
    } else if (LIKELY(chunk_fits(*chunk, &item))) {
        chunk_insert(chunk, chunk_end(*chunk, end), &item);
        end_chunk_changed(deque, end, 1);
    } else {
        push_chunk(deque, end, &item, depth);
    }
}

static void erase_at_end(Chunk **chunk, End end, size_t count) {
    Gap outer = chunk_end(*chunk, end);
    if (end == END_FRONT) chunk_erase(chunk, outer, chunk_seek(*chunk, count), count);
    else chunk_erase(chunk, chunk_seek(*chunk, (*chunk)->count - count), outer, count);
}

// The slot with `distance` others between it and `end`.
static size_t slot_from(const Spine *spine, End end, size_t distance) {
    return end == END_FRONT ? distance : spine->length - 1 - distance;
}

// Ends an edit of the slots at the distances from `near` up to `far`.
static void edit_end_from(Deque *deque, Spine *spine, End end, size_t near, size_t far,
                          size_t depth) {
    if (end == END_FRONT) edit_end(deque, spine, near, far, depth);
    else edit_end(deque, spine, spine->length - far, spine->length - near, depth);
}

static NOINLINE void drop_chunks(Deque *deque, End end, size_t count, size_t depth) {
    Spine *spine = spine_of(deque);
    for (size_t distance = 0;; distance++) {
        Chunk **chunk = &spine->slots[slot_from(spine, end, distance)].chunk;
        if (count < (*chunk)->count) {
            chunk_expand(chunk);
            erase_at_end(chunk, end, count);
            edit_end_from(deque, spine, end, 0, distance + 1, depth);
            return;
        }
        count -= (*chunk)->count;
        mem_free(*chunk);
        *chunk = nullptr;
    }
}

void deque_drop(Deque *deque, End end, size_t count, size_t depth) {
    Chunk **chunk = end_chunk(deque, end);
    if (count >= deque_count(deque)) {
        deque_free(deque);
    } else if (LIKELY(count < (*chunk)->count)) {
        erase_at_end(chunk, end, count);
        end_chunk_changed(deque, end, -(int64_t)count);
    } else {
        drop_chunks(deque, end, count, depth);
    }
}

// Puts `text` at `index`, in place of the item there or before it.
static void put(Deque *deque, size_t index, Slice text, bool replaces, size_t depth) {
    Item item = item_of(text);
    Spine *spine = edit_begin(deque);
    size_t at = spine_locate(spine, &index);
    Chunk **chunk = &spine->slots[at].chunk;
    chunk_expand(chunk);
    Gap gap = chunk_seek(*chunk, index);
    if (replaces) {
        Gap next = gap;
        chunk_step(chunk_bytes(*chunk), &next, END_BACK, &(Stored){});
        chunk_erase(chunk, gap, next, 1);
    }
    if (chunk_fits(*chunk, &item)) {
        chunk_insert(chunk, gap, &item);
        edit_end(deque, spine, at, at + 1, depth);
    } else {
        spine_insert(&spine, at + 1, chunk_split(chunk, gap, index));
        spine_insert(&spine, at + 1, chunk_holding(&item, 0));
        edit_end(deque, spine, at, at + 3, depth);
    }
}

void deque_insert(Deque *deque, size_t index, Slice text, size_t depth) {
    ASSERT(index <= deque_count(deque));
    if (index == 0) deque_push(deque, END_FRONT, text, depth);
    else if (index == deque_count(deque)) deque_push(deque, END_BACK, text, depth);
    else put(deque, index, text, false, depth);
}

void deque_replace(Deque *deque, size_t index, Slice text, size_t depth) {
    ASSERT(index < deque_count(deque));
    put(deque, index, text, true, depth);
}

// deque_remove for one chunk that is not compressed.
static size_t remove_from_chunk(Chunk **chunk, End end, const Item *item, size_t limit) {
    size_t removed = 0;
    Gap gap = chunk_end(*chunk, end), next = gap;
    Stored stored;
    while (removed < limit && chunk_step(chunk_bytes(*chunk), &next, end_opposite(end), &stored)) {
        if (stored_equals(stored, item)) {
            Gap from = end == END_FRONT ? gap : next, to = end == END_FRONT ? next : gap;
            chunk_erase(chunk, from, to, 1);
            next = from;
            removed++;
        }
        gap = next;
    }
    return removed;
}

// The same for any chunk. A compressed one stays as it is unless it holds the item.
static size_t remove_from_slot(Chunk **chunk, End end, const Item *item, size_t limit) {
    if (!(*chunk)->compressed) return remove_from_chunk(chunk, end, item, limit);
    Chunk *copy = chunk_copy_expanded(*chunk);
    size_t removed = remove_from_chunk(&copy, end, item, limit);
    mem_free(removed ? *chunk : copy);
    if (removed) *chunk = copy;
    return removed;
}

size_t deque_remove(Deque *deque, End end, Slice text, size_t limit, size_t depth) {
    if (!deque->root) return 0;
    Item item = item_of(text);
    Spine *spine = edit_begin(deque);
    size_t removed = 0, near = 0, far = 0;
    for (size_t distance = 0; distance < spine->length && removed < limit; distance++) {
        Chunk **chunk = &spine->slots[slot_from(spine, end, distance)].chunk;
        size_t found = remove_from_slot(chunk, end, &item, limit - removed);
        if (found && !removed) near = distance;
        if (found) far = distance + 1;
        removed += found;
    }
    edit_end_from(deque, spine, end, near, far, depth);
    return removed;
}

static const Chunk *cursor_enter(DequeCursor *cursor, size_t slot) {
    const Chunk *chunk = chunk_at(cursor->deque, slot);
    deque_cursor_close(cursor);
    if (UNLIKELY(chunk->compressed)) chunk = cursor->expanded = chunk_copy_expanded(chunk);
    cursor->slot = slot;
    cursor->bytes = chunk_bytes(chunk);
    cursor->gap = chunk_end(chunk, end_opposite(cursor->towards));
    return chunk;
}

void deque_cursor_open(DequeCursor *cursor, const Deque *deque, End end, size_t skip) {
    static const uint8_t no_items[] = {ITEM_NONE};
    *cursor = (DequeCursor){.deque = deque, .bytes = no_items, .towards = end_opposite(end)};
    if (!deque->root) return;
    if (skip == 0) {
        cursor_enter(cursor, end == END_FRONT ? 0 : deque_chunk_count(deque) - 1);
        return;
    }
    ASSERT(skip <= deque_count(deque));
    size_t index = end == END_FRONT ? skip : deque_count(deque) - skip;
    size_t slot = spine_of(deque) ? spine_locate(spine_of(deque), &index) : 0;
    const Chunk *chunk = cursor_enter(cursor, slot);
    cursor->gap = chunk_seek(chunk, index);
}

void deque_cursor_close(DequeCursor *cursor) {
    if (UNLIKELY(cursor->expanded)) mem_free(cursor->expanded);
    cursor->expanded = nullptr;
}

bool deque_cursor_next_chunk(DequeCursor *cursor) {
    // Before the first slot, this wraps around to past the last.
    size_t slot = cursor->towards == END_BACK ? cursor->slot + 1 : cursor->slot - 1;
    if (slot >= deque_chunk_count(cursor->deque)) return false;
    cursor_enter(cursor, slot);
    return true;
}

bool deque_cursor_find(DequeCursor *cursor, Slice text, size_t *seen, size_t limit) {
    Item item = item_of(text);
    size_t count = *seen;
    bool found = false;
    do { // Locals keep the walk in registers.
        Gap gap = cursor->gap;
        Stored stored;
        while (!found && count < limit &&
               chunk_step(cursor->bytes, &gap, cursor->towards, &stored)) {
            found = stored_equals(stored, &item);
            count++;
        }
        cursor->gap = gap;
    } while (!found && count < limit && deque_cursor_next_chunk(cursor));
    *seen = count;
    return found;
}
