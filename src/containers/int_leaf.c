#include "containers/int_leaf.h"

#include "base/bytes.h"
#include "base/mem.h"

constexpr size_t CAPACITY_MAX = INT_LEAF_MEMORY_MAX - sizeof(IntLeaf);
constexpr int WORD_BITS = 64;
constexpr size_t WORD_BYTES = 8;
static_assert(INT_LEAF_ALWAYS_FITS * sizeof(int64_t) <= CAPACITY_MAX, "offsets of full width");

// Unsigned, because two members may be up to 2^64 - 1 apart.
static uint64_t distance(int64_t low, int64_t high) { return (uint64_t)high - (uint64_t)low; }
static int64_t advance(int64_t low, uint64_t offset) { return (int64_t)((uint64_t)low + offset); }

static bool is_bitmap(const IntLeaf *leaf) { return leaf->width == 0; }

// ---- The array form

static uint64_t largest_offset(size_t width) { return UINT64_MAX >> (WORD_BITS - 8 * width); }

// Loads the word that ends where the offset does; before the first offsets lies the header.
ALWAYS_INLINE uint64_t array_offset(const IntLeaf *leaf, size_t index) {
    const uint8_t *end = (const uint8_t *)leaf + sizeof *leaf + (index + 1) * leaf->width;
    return load_u64(end - WORD_BYTES) >> (WORD_BITS - 8 * leaf->width);
}

// The last index whose offset is at most `offset`, or else zero. No branch depends on the data, so
// the processor overlaps one search with the next.
ALWAYS_INLINE size_t array_floor(const IntLeaf *leaf, uint64_t offset) {
    size_t index = 0;
    for (size_t left = leaf->count; left > 1; left -= left / 2)
        index = array_offset(leaf, index + left / 2) <= offset ? index + left / 2 : index;
    return index;
}

static size_t array_rank(const IntLeaf *leaf, uint64_t offset) {
    size_t index = array_floor(leaf, offset);
    return index + (array_offset(leaf, index) < offset);
}

static size_t array_read(const IntLeaf *leaf, uint64_t from, int64_t *members, size_t capacity) {
    size_t first = from ? array_rank(leaf, from) : 0, count = MIN(capacity, leaf->count - first);
    for (size_t i = 0; i < count; i++)
        members[i] = advance(leaf->base, array_offset(leaf, first + i));
    return count;
}

// ---- The bitmap form

static size_t word_count(const IntLeaf *leaf) { return leaf->capacity / WORD_BYTES; }

static uint64_t bitmap_word(const IntLeaf *leaf, size_t word) {
    return load_u64(leaf->bytes + word * WORD_BYTES);
}

static bool bitmap_covers(const IntLeaf *leaf, uint64_t offset) {
    return offset / 8 < leaf->capacity;
}

static void bitmap_flip(IntLeaf *leaf, uint64_t offset) {
    leaf->bytes[offset / 8] ^= 1U << offset % 8;
}

static size_t bitmap_rank(const IntLeaf *leaf, uint64_t offset) {
    if (!bitmap_covers(leaf, offset)) return leaf->count;
    uint64_t below = ((uint64_t)1 << offset % WORD_BITS) - 1;
    size_t rank = __builtin_popcountll(bitmap_word(leaf, offset / WORD_BITS) & below);
    for (size_t word = 0; word < offset / WORD_BITS; word++)
        rank += __builtin_popcountll(bitmap_word(leaf, word));
    return rank;
}

static uint64_t bitmap_select(const IntLeaf *leaf, size_t rank) {
    for (size_t word = 0;; word++) {
        uint64_t bits = bitmap_word(leaf, word);
        size_t count = __builtin_popcountll(bits);
        if (rank < count) {
            for (; rank; rank--) bits &= bits - 1;
            return word * WORD_BITS + __builtin_ctzll(bits);
        }
        rank -= count;
    }
}

static size_t bitmap_read(const IntLeaf *leaf, uint64_t from, int64_t *members, size_t capacity) {
    size_t count = 0;
    uint64_t mask = UINT64_MAX << from % WORD_BITS;
    for (size_t word = from / WORD_BITS; word < word_count(leaf); word++, mask = UINT64_MAX) {
        for (uint64_t bits = bitmap_word(leaf, word) & mask; bits; bits &= bits - 1) {
            if (count == capacity) return count;
            members[count++] = advance(leaf->base, word * WORD_BITS + __builtin_ctzll(bits));
        }
    }
    return count;
}

// ---- Reading either form

ALWAYS_INLINE bool contains(const IntLeaf *leaf, int64_t value) {
    uint64_t offset = distance(leaf->base, value);
    if (value < leaf->base) return false;
    if (!is_bitmap(leaf)) return array_offset(leaf, array_floor(leaf, offset)) == offset;
    return bitmap_covers(leaf, offset) && leaf->bytes[offset / 8] >> offset % 8 & 1;
}

bool int_leaf_contains(const IntLeaf *leaf, int64_t value) {
    // Each step of a search in a cold array would otherwise wait for a cache miss of its own.
    for (size_t at = 0; at < (size_t)leaf->count * leaf->width; at += CACHE_LINE)
        __builtin_prefetch(leaf->bytes + at);
    return contains(leaf, value);
}

size_t int_leaf_rank(const IntLeaf *leaf, int64_t value) {
    if (value <= leaf->base) return 0;
    uint64_t offset = distance(leaf->base, value);
    return is_bitmap(leaf) ? bitmap_rank(leaf, offset) : array_rank(leaf, offset);
}

int64_t int_leaf_select(const IntLeaf *leaf, size_t rank) {
    uint64_t offset = is_bitmap(leaf) ? bitmap_select(leaf, rank) : array_offset(leaf, rank);
    return advance(leaf->base, offset);
}

size_t int_leaf_read(const IntLeaf *leaf, int64_t from, int64_t *members, size_t capacity) {
    uint64_t offset = from > leaf->base ? distance(leaf->base, from) : 0;
    return is_bitmap(leaf) ? bitmap_read(leaf, offset, members, capacity)
                           : array_read(leaf, offset, members, capacity);
}

size_t int_leaf_filter(const IntLeaf *leaf, bool wanted, const int64_t *values, size_t count,
                       int64_t *kept) {
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = values[i];
        kept[kept_count] = value;
        kept_count += contains(leaf, value) == wanted;
    }
    return kept_count;
}

// ---- Packing

typedef struct Layout {
    uint8_t width;
    size_t size;
} Layout;

// The smaller form for the first `count` of `members`.
static Layout best_layout(const int64_t *members, size_t count) {
    uint64_t span = distance(members[0], members[count - 1]);
    uint8_t width = (uint8_t)uint_size(span | 1);
    size_t bitmap_size = (span / WORD_BITS + 1) * WORD_BYTES;
    return bitmap_size < count * width ? (Layout){0, bitmap_size} : (Layout){width, count * width};
}

// The size of the best layout never falls as members are added, so bisection finds the limit.
static size_t count_that_fits(const int64_t *members, size_t count) {
    size_t fits = 1, too_many = MIN(count, 8 * CAPACITY_MAX) + 1;
    for (size_t guess = too_many - 1; fits + 1 < too_many; guess = (fits + too_many) / 2) {
        if (best_layout(members, guess).size <= CAPACITY_MAX) fits = guess;
        else too_many = guess;
    }
    return fits;
}

// Puts half of the unused offsets below the first member, so that the leaf can grow both ways.
static int64_t centred_base(int64_t first, int64_t last, uint64_t offset_max) {
    uint64_t slack = (offset_max - distance(first, last)) / 2;
    return advance(first, -MIN(slack, distance(INT64_MIN, first)));
}

IntLeaf *int_leaf_new(const int64_t *members, size_t count) {
    count = count_that_fits(members, count);
    Layout layout = best_layout(members, count);
    size_t memory = mem_class(sizeof(IntLeaf) + layout.size), capacity = memory - sizeof(IntLeaf);
    uint64_t offset_max = layout.width ? largest_offset(layout.width) : 8 * capacity - 1;
    int64_t base = centred_base(members[0], members[count - 1], offset_max);

    IntLeaf *leaf = mem_zalloc(memory);
    *leaf = (IntLeaf){.width = layout.width, .count = count, .capacity = capacity, .base = base};
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = distance(base, members[i]);
        if (layout.width) store_uint(leaf->bytes + i * layout.width, offset, layout.width);
        else bitmap_flip(leaf, offset);
    }
    return leaf;
}

// Frees the leaf and returns its members, with room for one more.
static int64_t *unpack(IntLeaf *leaf) {
    int64_t *members = mem_alloc((leaf->count + 1) * sizeof *members);
    int_leaf_read(leaf, INT64_MIN, members, leaf->count);
    mem_free(leaf);
    return members;
}

// ---- Changes

static bool add_in_place(IntLeaf *leaf, int64_t value) {
    uint64_t offset = distance(leaf->base, value);
    size_t width = leaf->width, used = leaf->count * width;
    if (value < leaf->base) return false;
    if (is_bitmap(leaf)) {
        if (!bitmap_covers(leaf, offset)) return false;
        bitmap_flip(leaf, offset);
    } else {
        if (offset > largest_offset(width) || used + width > leaf->capacity) return false;
        size_t at = array_rank(leaf, offset) * width;
        memmove(leaf->bytes + at + width, leaf->bytes + at, used - at);
        store_uint(leaf->bytes + at, offset, width);
    }
    leaf->count++;
    return true;
}

// A new member at either end starts a leaf of its own, which gets the whole gap between the two:
// members that arrive in order then leave full leaves behind. One in the middle halves the leaf.
static void add_by_repacking(IntLeaf **leaf, int64_t value, IntLeafSplit *split) {
    size_t rank = int_leaf_rank(*leaf, value), count = (*leaf)->count + 1;
    int64_t *members = unpack(*leaf);
    memmove(members + rank + 1, members + rank, (count - 1 - rank) * sizeof *members);
    members[rank] = value;

    size_t kept = count;
    if (best_layout(members, count).size > CAPACITY_MAX) {
        bool is_last = rank == count - 1;
        kept = is_last ? rank : rank == 0 ? 1 : count / 2;
        split->leaf = int_leaf_new(members + kept, count - kept);
        split->low = is_last ? members[kept - 1] + 1 : members[kept];
    }
    *leaf = int_leaf_new(members, kept);
    mem_free(members);
}

bool int_leaf_add(IntLeaf **leaf, int64_t value, IntLeafSplit *split) {
    if (int_leaf_contains(*leaf, value)) return false;
    if (!add_in_place(*leaf, value)) add_by_repacking(leaf, value, split);
    return true;
}

// Whether an array would take at most two thirds of the memory. Two bytes span any bitmap.
static bool is_wasteful(const IntLeaf *leaf) {
    size_t width = is_bitmap(leaf) ? 2 : leaf->width;
    return 3 * mem_class(sizeof *leaf + leaf->count * width) <= 2 * int_leaf_memory(leaf);
}

static void remove_in_place(IntLeaf *leaf, int64_t value) {
    uint64_t offset = distance(leaf->base, value);
    if (is_bitmap(leaf)) {
        bitmap_flip(leaf, offset);
    } else {
        size_t width = leaf->width, after = (array_floor(leaf, offset) + 1) * width;
        memmove(leaf->bytes + after - width, leaf->bytes + after, leaf->count * width - after);
    }
    leaf->count--;
}

bool int_leaf_remove(IntLeaf **leaf, int64_t value) {
    if (!int_leaf_contains(*leaf, value)) return false;
    remove_in_place(*leaf, value);
    size_t count = (*leaf)->count;
    if (count == 0) {
        mem_free(*leaf);
        *leaf = nullptr;
    } else if (is_wasteful(*leaf)) {
        int64_t *members = unpack(*leaf);
        *leaf = int_leaf_new(members, count);
        mem_free(members);
    }
    return true;
}
