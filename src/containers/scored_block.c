#include "containers/scored_block.h"

#include "base/check.h"
#include "base/mem.h"
#include "base/real.h"

// `previous` is as for entry_pack.
static BlockItem pack(uint8_t out[ENTRY_MAX], const Scored *item, uint8_t tag,
                      const uint8_t *previous) {
    int64_t integer;
    Entry entry = {.key = item->member, .deadline_ms = NEVER};
    if (double_to_int64(item->score, &integer)) entry.value = value_integer(integer);
    else entry.value = value_packed((Slice){(const char *)&item->score, sizeof item->score});
    return (BlockItem){out, (uint8_t)entry_pack(out, &entry, previous), tag};
}

Block *scored_block_new(const Scored *items, size_t count) {
    ASSERT(count <= SCORED_BLOCK_MAX);
    uint8_t bytes[SCORED_BLOCK_MAX * ENTRY_MAX], *end = bytes;
    BlockItem packed[SCORED_BLOCK_MAX];
    for (size_t i = 0; i < count; end += packed[i++].size)
        packed[i] = pack(end, &items[i], keyhash_tag(keyhash(items[i].member)), nullptr);
    return count ? block_new(packed, count, 0) : nullptr;
}

Block *scored_block_copy(const Block *block) {
    if (!block) return nullptr;
    Block *copy = block_copy(block);
    uint8_t *packed = block_item(copy, 0);
    for (size_t i = 0; i < copy->count; packed += block_sizes(copy)[i++]) entry_unshare_key(packed);
    return copy;
}

static void free_long_members(const Block *block, size_t first, size_t count) {
    const uint8_t *packed = block_item(block, first);
    for (size_t i = first; i < first + count; packed += block_sizes(block)[i++])
        if (UNLIKELY(entry_heap_key(packed))) mem_free(entry_heap_key(packed));
}

void scored_block_free(Block *block) {
    if (block) free_long_members(block, 0, block->count);
    block_free(block);
}

size_t scored_block_memory(const Block *block) {
    if (!block) return 0;
    size_t bytes = block_memory(block);
    const uint8_t *packed = block_item(block, 0);
    for (size_t i = 0; i < block->count; packed += block_sizes(block)[i++])
        bytes += mem_size(entry_heap_key(packed));
    return bytes;
}

void scored_block_check(const Block *block) {
    ASSERT(block_count(block) <= SCORED_BLOCK_MAX);
    for (size_t i = 0; i < block_count(block); i++) {
        Scored item = scored_block_get(block, i);
        size_t found;
        ASSERT(scored_block_find(block, item.member, keyhash(item.member), &found) && found == i);
        if (i == 0) continue;
        Scored previous = scored_block_get(block, i - 1);
        ASSERT(scored_compare(&previous, &item) < 0);
    }
}

bool scored_block_find(const Block *block, Slice member, uint64_t hash, size_t *index) {
    for (size_t first = 0; first < block_count(block); first += LANES) {
        unsigned matches = block_match(block, first, keyhash_tag(hash));
        for (; matches; matches &= matches - 1) {
            Slice candidate;
            *index = first + (size_t)__builtin_ctz(matches);
            entry_unpack_key(block_item(block, *index), &candidate);
            if (slice_equal(candidate, member)) return true;
        }
    }
    return false;
}

size_t scored_block_rank(const Block *block, const Bound *bound) {
    size_t rank = 0;
    for (size_t left = block_count(block) + 1; left > 1; left -= left / 2) {
        Scored item = scored_block_get(block, rank + left / 2 - 1);
        rank += scored_precedes(&item, bound) * (left / 2);
    }
    return rank;
}

static void insert_packed(Block **block, size_t index, BlockItem item) {
    if (*block) block_insert(block, index, item);
    else *block = block_new(&item, 1, 0);
}

void scored_block_insert(Block **block, size_t index, const Scored *item, uint64_t hash) {
    uint8_t bytes[ENTRY_MAX];
    insert_packed(block, index, pack(bytes, item, keyhash_tag(hash), nullptr));
}

void scored_block_remove(Block **block, size_t first, size_t count) {
    free_long_members(*block, first, count);
    if (count == 1) block_remove(block, first);
    else block_free(scored_block_cut(block, first, count));
}

void scored_block_move(Block **from, size_t index, Block **to, size_t place, double score) {
    uint8_t bytes[ENTRY_MAX];
    const uint8_t *old = block_item(*from, index);
    Scored item = {.score = score};
    entry_unpack_key(old, &item.member);
    BlockItem packed = pack(bytes, &item, (*from)->tags[index], old);

    if (from == to && place > index) place--;
    if (from == to && place == index) {
        bytes_copy(block_resize_item(from, index, packed.size), bytes, packed.size);
    } else {
        block_remove(from, index);
        insert_packed(to, place, packed);
    }
}

Block *scored_block_cut(Block **block, size_t first, size_t count) {
    size_t total = block_count(*block), end = first + count;
    ASSERT(end <= total && total <= SCORED_BLOCK_MAX);
    BlockItem items[SCORED_BLOCK_MAX];
    block_list(*block, items);
    Block *cut = block_new(items + first, count, 0), *old = *block;
    memmove(items + first, items + end, (total - end) * sizeof *items);
    *block = block_new(items, total - count, 0);
    block_free(old);
    return cut;
}

Block *scored_block_join(Block *left, Block *right) {
    size_t total = block_count(left) + block_count(right);
    ASSERT(total <= SCORED_BLOCK_MAX);
    BlockItem items[SCORED_BLOCK_MAX];
    block_list(left, items);
    block_list(right, items + block_count(left));
    Block *joined = block_new(items, total, 0);
    block_free(left);
    block_free(right);
    return joined;
}
