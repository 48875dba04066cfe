#include "containers/btree_index.h"

#include "base/check.h"
#include "containers/directory.h"

constexpr size_t ADDRESS_SIZE = ENTRY_WORD;

typedef struct Fingerprint {
    uint32_t bits;
    uint64_t hash; // Of `bits` as a key.
} Fingerprint;

static uint32_t fingerprint_bits(uint64_t member_hash) { return (uint32_t)(member_hash >> 32); }

static Slice key_of(const Fingerprint *print) {
    return (Slice){(const char *)&print->bits, sizeof print->bits};
}

static Fingerprint fingerprint_of(uint64_t member_hash) {
    Fingerprint print = {.bits = fingerprint_bits(member_hash)};
    print.hash = keyhash(key_of(&print));
    return print;
}

static Leaf *leaf_listed(Slice list, size_t offset) {
    return (Leaf *)entry_load_pointer((const uint8_t *)list.data + offset);
}

// The size of the list if the leaf is not in it.
static size_t offset_in(Slice list, const Leaf *leaf) {
    size_t offset = 0;
    while (offset < list.size && leaf_listed(list, offset) != leaf) offset += ADDRESS_SIZE;
    return offset;
}

// Empty, and `spot` unset, if no member has the fingerprint.
static Slice list_of(const Table *index, const Fingerprint *print, Spot *spot) {
    Entry entry;
    if (!table_find(index, key_of(print), print->hash, spot, &entry)) return SLICE("");
    return (Slice){entry.value.data, entry.value.size};
}

bool btree_index_find(const Table *index, Slice member, uint64_t hash, ScoredCursor *cursor) {
    Fingerprint print = fingerprint_of(hash);
    Slice list = list_of(index, &print, &(Spot){});
    for (size_t offset = 0, position; offset < list.size; offset += ADDRESS_SIZE) {
        Leaf *leaf = leaf_listed(list, offset);
        prefetch_bytes(leaf->block, LEAF_USUAL_BYTES);
        if (!scored_block_find(leaf->block, member, hash, &position)) continue;
        *cursor = scored_block_at(leaf->block, position, leaf);
        return true;
    }
    return false;
}

// This chain is longer than a table's, so it runs one stage ahead. The first link is a short step,
// whose misses the processor overlaps unaided.
void btree_index_prefetch(const Table *index, uint64_t hash, PrefetchStage stage) {
    Fingerprint print = fingerprint_of(hash);
    if (stage <= PREFETCH_BUCKET) {
        prefetch_bytes(table_blocks(index)[table_bucket_of(index, print.hash)], 3 * CACHE_LINE);
        return;
    }
    Slice list = list_of(index, &print, &(Spot){});
    if (list.size == 0) return;
    const Leaf *leaf = leaf_listed(list, 0);
    if (stage == PREFETCH_BLOCK) {
        __builtin_prefetch(leaf);
        return;
    }
    prefetch_bytes(leaf->block, LEAF_USUAL_BYTES);
    const Branch *parent = leaf->node.parent;
    if (parent) prefetch_bytes(parent->counts, (leaf->node.slot + 1) * sizeof *parent->counts);
}

static void move(Table *index, const Fingerprint *print, const Leaf *from, const Leaf *to) {
    Spot spot;
    Slice old = list_of(index, print, &spot);
    char list[VALUE_PACKED_MAX];
    size_t size = old.size;
    bytes_copy(list, old.data, size);
    if (from) {
        size_t offset = offset_in(old, from);
        ASSERT(offset < size);
        size -= ADDRESS_SIZE;
        memcpy(list + offset, old.data + size, ADDRESS_SIZE);
    }
    if (to) {
        // The hash is secret, so 27 members with one fingerprint take more than memory can hold.
        ASSERT(size + ADDRESS_SIZE <= sizeof list);
        store_uint(list + size, (uintptr_t)to, ADDRESS_SIZE);
        size += ADDRESS_SIZE;
    }
    Entry entry = {key_of(print), value_packed((Slice){list, size}), NEVER, false};
    if (old.size == 0) table_insert(index, (TableShape){}, print->hash, &entry, 0);
    else if (size == 0) table_remove(index, &spot);
    else table_update(index, &spot, &entry);
}

void btree_index_move(Table *index, uint64_t hash, const Leaf *from, const Leaf *to) {
    Fingerprint print = fingerprint_of(hash);
    move(index, &print, from, to);
}

void btree_index_move_all(Table *index, const Block *block, size_t first, size_t count,
                          const Leaf *from, const Leaf *to) {
    ASSERT(count <= SCORED_BLOCK_MAX);
    Fingerprint prints[SCORED_BLOCK_MAX];
    for (size_t i = 0; i < count; i++)
        prints[i] = fingerprint_of(keyhash(scored_block_get(block, first + i).member));
    for (PrefetchStage stage = PREFETCH_BUCKET; count > 1 && stage <= PREFETCH_ENTRY; stage++)
        for (size_t i = 0; i < count; i++) table_prefetch(index, prints[i].hash, stage);
    for (size_t i = 0; i < count; i++) move(index, &prints[i], from, to);
}

static void visit_matches(const Block *block, uint32_t bits, ScoredVisitor *visit, void *context) {
    uint8_t tag = keyhash_tag((uint64_t)bits << 32);
    for (size_t first = 0; first < block->count; first += LANES) {
        for (unsigned matches = block_match(block, first, tag); matches; matches &= matches - 1) {
            Scored item = scored_block_get(block, first + (size_t)__builtin_ctz(matches));
            if (fingerprint_bits(keyhash(item.member)) == bits) visit(context, &item);
        }
    }
}

void btree_index_scan(const Table *index, uint32_t *cursor, ScoredVisitor *visit, void *context) {
    Entry entry;
    for (TableWalk walk = table_scan(index, cursor); table_next(&walk, &entry);) {
        Slice list = {entry.value.data, entry.value.size};
        for (size_t offset = 0; offset < list.size; offset += ADDRESS_SIZE) {
            const Leaf *leaf = leaf_listed(list, offset);
            bool is_repeat = offset_in(list, leaf) < offset;
            if (!is_repeat) visit_matches(leaf->block, load_u32(entry.key.data), visit, context);
        }
    }
}

size_t btree_index_memory(const Table *index) {
    // An entry has a tag, a size, a header, a key and an address. A bucket has a pointer, a count
    // and what its size class adds.
    constexpr size_t ENTRY_BYTES = 3 + sizeof(uint32_t) + ADDRESS_SIZE;
    constexpr size_t BUCKET_BYTES = 24;
    return table_count(index) * ENTRY_BYTES + table_bucket_count(index) * BUCKET_BYTES;
}
