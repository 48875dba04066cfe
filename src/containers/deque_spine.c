#include "containers/deque_spine.h"

#include "base/mem.h"

// The most slots that an edit adds before it calls spine_mend.
constexpr size_t ADDED_MAX = 2;

// A copy of the slots in the middle of room for twice as many. The chunks are shared.
static Spine *centred(const Spine *old) {
    size_t slack = old->length / 2 + 1, capacity = old->length + 2 * slack;
    Spine *spine = mem_alloc(sizeof(Spine) + capacity * sizeof(SpineSlot));
    *spine = (Spine){old->item_count, old->length, capacity, spine->room + slack};
    memcpy(spine->slots, old->slots, old->length * sizeof(SpineSlot));
    return spine;
}

static void recentre(Spine **place) {
    Spine *old = *place;
    *place = centred(old);
    mem_free(old);
}

Spine *spine_new(Chunk *only) {
    SpineSlot slot = {only, 0};
    return centred(&(Spine){.item_count = only->count, .length = 1, .slots = &slot});
}

Spine *spine_copy(const Spine *spine) {
    Spine *copy = centred(spine);
    for (size_t i = 0; i < copy->length; i++)
        copy->slots[i].chunk = chunk_copy(copy->slots[i].chunk);
    return copy;
}

size_t spine_locate(const Spine *spine, size_t *index) {
    const SpineSlot *slots = spine->slots;
    int64_t number = slots[0].first + (int64_t)*index;
    size_t at = 0;
    for (size_t left = spine->length; left > 1; left -= left / 2)
        if (slots[at + left / 2].first <= number) at += left / 2;
    *index = (size_t)(number - slots[at].first);
    return at;
}

void spine_insert(Spine **place, size_t at, Chunk *chunk) {
    Spine *spine = *place;
    bool moves_front = at < spine->length - at;
    size_t before = (size_t)(spine->slots - spine->room);
    if (moves_front ? before == 0 : before + spine->length == spine->capacity) recentre(place);

    spine = *place;
    SpineSlot *slots = spine->slots;
    int64_t first = at < spine->length ? slots[at].first : slots[at - 1].first;
    if (moves_front) memmove(--spine->slots, slots, at * sizeof *slots);
    else memmove(slots + at + 1, slots + at, (spine->length - at) * sizeof *slots);
    spine->slots[at] = (SpineSlot){chunk, first};
    spine->length++;
}

// Frees the empty chunks in a range, joins what fits together, and numbers the remaining slots from
// `*number`, which it advances. Returns where they end.
static size_t compact(SpineSlot *slots, size_t from, size_t to, int64_t *number) {
    size_t end = from;
    for (size_t i = from; i < to; i++) {
        Chunk *chunk = slots[i].chunk;
        size_t count = chunk ? chunk->count : 0;
        if (count == 0) {
            mem_free(chunk);
        } else if (end > from && chunk_joins(slots[end - 1].chunk, chunk)) {
            chunk_expand(&slots[end - 1].chunk);
            chunk_expand(&chunk);
            chunk_join(&slots[end - 1].chunk, chunk);
        } else {
            slots[end++] = (SpineSlot){chunk, *number};
        }
        *number += (int64_t)count;
    }
    return end;
}

// Removes the slots from `from` up to `to`. Those after them are numbered `lag` too low.
static void close_up(Spine *spine, size_t from, size_t to, int64_t lag) {
    SpineSlot *slots = spine->slots;
    size_t hole = to - from;
    if (hole == 0 && lag == 0) return;
    if (from < spine->length - to) {
        for (size_t i = from; i-- > 0;)
            slots[i + hole] = (SpineSlot){slots[i].chunk, slots[i].first - lag};
        spine->slots += hole;
    } else {
        for (size_t i = to; i < spine->length; i++)
            slots[i - hole] = (SpineSlot){slots[i].chunk, slots[i].first + lag};
    }
    spine->length -= hole;
}

// Gives a chunk the form that suits its distance from the ends.
static void settle(Spine *spine, size_t at, size_t depth) {
    Chunk **chunk = &spine->slots[at].chunk;
    size_t distance = MIN(at, spine->length - 1 - at);
    if (depth && distance >= depth) chunk_compress(chunk);
    else chunk_expand(chunk);
    if (distance > 0) chunk_trim(chunk);
}

// Settles the chunks that may have crossed the border at `depth`, when at most `removed` slots
// have gone and ADDED_MAX have come. The ends are included, in case `depth` has changed.
static void settle_borders(Spine *spine, size_t depth, size_t removed) {
    if (spine->length == 0) return;
    size_t last = spine->length - 1;
    chunk_expand(&spine->slots[0].chunk);
    chunk_expand(&spine->slots[last].chunk);
    if (depth == 0) return;
    for (size_t i = depth - MIN(depth, removed); i < depth + ADDED_MAX && i <= last; i++) {
        settle(spine, i, depth);
        settle(spine, last - i, depth);
    }
}

void spine_mend(Spine **place, size_t from, size_t to, size_t depth) {
    Spine *spine = *place;
    // The neighbours take part, as a chunk that has shrunk may now fit with one.
    from -= from > 0;
    to += to < spine->length;

    int64_t number = spine->slots[from].first;
    int64_t old_end = to < spine->length ? spine->slots[to].first
                                         : spine->slots[0].first + (int64_t)spine->item_count;
    size_t end = compact(spine->slots, from, to, &number);
    spine->item_count += (size_t)(number - old_end);
    close_up(spine, end, to, number - old_end);

    for (size_t i = from; i < end; i++) settle(spine, i, depth);
    settle_borders(spine, depth, to - end);
    if (spine->length < spine->capacity / 8) recentre(place);
}
