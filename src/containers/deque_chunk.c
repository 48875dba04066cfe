#include "containers/deque_chunk.h"

#include <lzf.h>

#include "base/check.h"
#include "base/mem.h"

Item item_of(Slice text) {
    int64_t integer;
    if (text.size <= 20 && slice_to_int64(text, &integer)) {
        uint64_t bits = zigzag_encode(integer);
        return (Item){text, bits, uint_size(bits), ITEM_INTEGER + uint_size(bits)};
    }
    if (text.size <= ITEM_SHORT_MAX) return (Item){text, 0, text.size, ITEM_SHORT + text.size};
    return (Item){text, 0, text.size + 8, ITEM_LONG};
}

static void item_write(uint8_t *out, const Item *item) {
    if (item->code >= ITEM_SHORT) {
        bytes_copy(out, item->text.data, item->text.size);
    } else if (item->code == ITEM_LONG) {
        store_u32(out, item->text.size);
        store_u32(bytes_copy(out + 4, item->text.data, item->text.size), item->text.size);
    } else {
        store_uint(out, item->bits, item->width);
    }
}

static size_t capacity_for(size_t size) { return mem_class(sizeof(Chunk) + size) - sizeof(Chunk); }

// A chunk of `size` bytes that are not yet filled in.
static Chunk *allocate(size_t size, size_t count) {
    size_t capacity = capacity_for(size);
    Chunk *chunk = mem_alloc(sizeof(Chunk) + capacity);
    *chunk = (Chunk){.size = size, .capacity = capacity, .count = count};
    return chunk;
}

Chunk *chunk_new(size_t size_hint) {
    Chunk *chunk = allocate(size_hint + 1, 0);
    chunk->size = 1;
    chunk->room[0] = ITEM_NONE;
    return chunk;
}

Chunk *chunk_copy(const Chunk *chunk) {
    Chunk *copy = mem_alloc(sizeof(Chunk) + chunk->capacity);
    size_t used = chunk->compressed ? chunk->capacity : chunk->start + chunk->size;
    return memcpy(copy, chunk, sizeof(Chunk) + used);
}

// Gives the chunk exactly `capacity`, with its bytes at `start`.
static void lay_out(Chunk **place, size_t capacity, size_t start) {
    Chunk *old = *place, *chunk = old;
    if (capacity != old->capacity) {
        chunk = mem_alloc(sizeof(Chunk) + capacity);
        *chunk = *old;
        chunk->capacity = capacity;
    }
    memmove(chunk->room + start, chunk_bytes(old), old->size);
    chunk->start = start;
    if (chunk != old) mem_free(old);
    *place = chunk;
}

// Makes the slack at one end at least `extra` bytes. That end gets all there is, as the next
// insertion is likely to come there too.
static NOINLINE void make_slack(Chunk **place, End end, size_t extra) {
    size_t size = (*place)->size;
    size_t capacity = MAX((*place)->capacity, capacity_for(size + extra));
    lay_out(place, capacity, end == END_FRONT ? capacity - size : 0);
}

// The end that is nearer to a range of bytes, and so has less to move. A tie goes to the back, so
// `start`, which is narrow, never has to reach across a huge item.
static End cheaper_side(const Chunk *chunk, size_t from, size_t to) {
    return from < chunk->size - 1 - to ? END_FRONT : END_BACK;
}

void chunk_insert(Chunk **place, Gap gap, const Item *item) {
    DEBUG_ASSERT(chunk_fits(*place, item));
    size_t extra = item->width + 1, after = (*place)->size - 1 - gap.offset;
    uint8_t right = chunk_bytes(*place)[gap.offset] ^ gap.left, *joint;
    if (cheaper_side(*place, gap.offset, gap.offset) == END_FRONT) {
        if ((*place)->start < extra) make_slack(place, END_FRONT, extra);
        uint8_t *first = (*place)->room + ((*place)->start -= extra);
        if (gap.offset) memmove(first, first + extra, gap.offset);
        joint = first + gap.offset;
    } else {
        if ((*place)->capacity - (*place)->start - (*place)->size < extra)
            make_slack(place, END_BACK, extra);
        joint = (*place)->room + (*place)->start + gap.offset;
        if (after) memmove(joint + 1 + extra, joint + 1, after);
    }
    joint[0] = gap.left ^ item->code;
    item_write(joint + 1, item);
    joint[extra] = item->code ^ right;
    (*place)->size += extra;
    (*place)->count++;
    (*place)->incompressible = false;
}

void chunk_erase(Chunk **place, Gap from, Gap to, size_t count) {
    Chunk *chunk = *place;
    uint8_t *first = chunk->room + chunk->start;
    uint8_t joint = from.left ^ first[to.offset] ^ to.left;
    size_t erased = to.offset - from.offset, after = chunk->size - 1 - to.offset;
    if (cheaper_side(chunk, from.offset, to.offset) == END_FRONT) {
        if (from.offset) memmove(first + erased, first, from.offset);
        first[to.offset] = joint;
        chunk->start += erased;
    } else {
        if (after) memmove(first + from.offset + 1, first + to.offset + 1, after);
        first[from.offset] = joint;
    }
    chunk->size -= erased;
    chunk->count -= count;
    // Waiting for a third spares a short queue from moving at every push and pop.
    if (UNLIKELY(chunk->size + 32 < chunk->capacity / 3)) chunk_trim(place);
}

Gap chunk_seek(const Chunk *chunk, size_t index) {
    const uint8_t *bytes = chunk_bytes(chunk);
    Stored item;
    Gap gap;
    if (index <= chunk->count / 2u) {
        gap = chunk_end(chunk, END_FRONT);
        for (size_t i = 0; i < index; i++) chunk_step(bytes, &gap, END_BACK, &item);
    } else {
        gap = chunk_end(chunk, END_BACK);
        for (size_t i = chunk->count; i > index; i--) chunk_step(bytes, &gap, END_FRONT, &item);
    }
    return gap;
}

Chunk *chunk_split(Chunk **place, Gap gap, size_t index) {
    Chunk *rest = allocate((*place)->size - gap.offset, (*place)->count - index);
    memcpy(rest->room, chunk_bytes(*place) + gap.offset, rest->size);
    rest->room[0] ^= gap.left;
    chunk_erase(place, gap, chunk_end(*place, END_BACK), rest->count);
    return rest;
}

void chunk_join(Chunk **place, Chunk *next) {
    size_t extra = next->size - 1;
    if ((*place)->capacity - (*place)->start - (*place)->size < extra)
        make_slack(place, END_BACK, extra);
    Chunk *chunk = *place;
    uint8_t *joint = chunk->room + chunk->start + chunk->size - 1;
    *joint ^= chunk_bytes(next)[0];
    memcpy(joint + 1, chunk_bytes(next) + 1, extra);
    chunk->size += extra;
    chunk->count += next->count;
    chunk->incompressible = false;
    mem_free(next);
}

void chunk_trim(Chunk **place) {
    size_t capacity = capacity_for((*place)->size);
    if (capacity < (*place)->capacity) lay_out(place, capacity, 0);
}

void chunk_compress(Chunk **place) {
    Chunk *chunk = *place;
    if (chunk->compressed || chunk->incompressible) return;
    // A smaller gain would be lost to the allocator's rounding.
    size_t limit = chunk->size - chunk->size / 8;
    Chunk *scratch = mem_alloc(sizeof(Chunk) + limit);
    size_t size = lzf_compress(chunk_bytes(chunk), chunk->size, scratch->room, limit);
    if (size) {
        *scratch = (Chunk){chunk->size, size, .count = chunk->count, .compressed = true};
        *place = chunk_copy(scratch);
        mem_free(chunk);
    } else {
        chunk->incompressible = true;
    }
    mem_free(scratch);
}

Chunk *chunk_copy_expanded(const Chunk *compressed) {
    Chunk *chunk = allocate(compressed->size, compressed->count);
    size_t size = lzf_decompress(compressed->room, compressed->capacity, chunk->room, chunk->size);
    ASSERT(size == chunk->size);
    return chunk;
}

void chunk_expand(Chunk **place) {
    Chunk *chunk = *place;
    if (!chunk->compressed) return;
    *place = chunk_copy_expanded(chunk);
    mem_free(chunk);
}

void chunk_check(const Chunk *chunk) {
    Chunk *expanded = chunk->compressed ? chunk_copy_expanded(chunk) : nullptr;
    if (expanded) chunk = expanded;
    ASSERT(chunk->start + chunk->size <= chunk->capacity);
    ASSERT(chunk->count == 1 || sizeof(Chunk) + chunk->capacity <= CHUNK_BYTES);
    Gap gap = chunk_end(chunk, END_FRONT);
    size_t count = 0;
    for (Stored stored; chunk_step(chunk_bytes(chunk), &gap, END_BACK, &stored); count++) {
        Digits digits;
        Item item = item_of(stored_text(stored, &digits));
        ASSERT(stored_equals(stored, &item));
    }
    ASSERT(count == chunk->count && gap.offset == chunk->size - 1);
    mem_free(expanded);
}
